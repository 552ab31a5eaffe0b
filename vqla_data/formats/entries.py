"""Records of other tools' JSON and YAML: keys in any letter case, and faults in the user's terms."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from vqla_data.source import UNREADABLE, BadRecord

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# By the first word of pydantic's type of error.
_EXPECTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "dict": "a set of named fields",
    "model": "a set of named fields",
    "greater": "a larger number",
    "less": "a smaller number",
}
M = TypeVar("M", bound=BaseModel)


def lower_keys(data: Any) -> Any:
    """A record with its own keys in lower case. Anything else is given back as it is."""
    if not isinstance(data, dict) or "".join(map(str, data)).islower():
        return data
    return {str(key).lower(): value for key, value in data.items()} | data


class Entry(BaseModel):
    """A record of another tool's file. Name its fields in lower case; those that we do not use are ignored.

    A field's `title` is what messages call it, and its `description` what they say it should be.
    """

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    _any_case = model_validator(mode="before")(lower_keys)


def parse_json(text: str) -> Any:
    try:
        document = json.loads(text)
        if _SURROGATE.search(text):
            json.dumps(document, ensure_ascii=False).encode()  # raises on half a character
    except json.JSONDecodeError as error:
        raise BadRecord(UNREADABLE, f"the JSON does not parse: {error.msg}", error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise BadRecord(UNREADABLE, f"the JSON is nested too deeply or holds a bad value ({error})") from error
    return document


def checked(entry: type[M], data: object, what: str) -> M:
    """The record, or a `BadRecord` that begins with `what` and names the first fault."""
    try:
        return entry.model_validate(data)
    except ValidationError as error:
        raise BadRecord(UNREADABLE, f"{what}: {_fault(entry, data, error.errors()[0])}") from error


def _fault(entry: type[BaseModel], data: Any, problem: Any) -> str:
    place, places = "", problem["loc"]
    for step in places:  # which also hold the names of the types that were tried
        if isinstance(data, dict) and step in (data := lower_keys(data)):
            data, place = data[step], f"{step} in {place}" if place else str(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data, place = data[step], f"entry {step + 1} of {place}"
    field = entry.model_fields.get(places[0]) if places else None
    if problem["type"] == "missing" and isinstance(places[-1], str):
        lacking = field.title if field and field.title and len(places) == 1 else places[-1]
        return f"{place or 'it'} has no {lacking}"
    if data is None and field and place == places[0]:
        return f"it has no {field.title or place} ({place} is null)"
    expected = (field and field.description) or _EXPECTED.get(problem["type"].partition("_")[0])
    if field and field.description and place != places[0]:
        return f"{place} is {_shown(data)}; {places[0]} should be {expected}"
    return f"{place or 'it'} is {_shown(data)}" + (f", not {expected}" if expected else f" ({problem['msg'].lower()})")


def _shown(value: object) -> str:
    if isinstance(value, dict | list) and any(
        isinstance(part, dict | list) for part in (value.values() if isinstance(value, dict) else value)
    ):
        return "a nested list" if isinstance(value, list) else "a set of named fields"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:57] + "..."
