"""Reading another program's predictions."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, model_validator

from vqla_data import limits
from vqla_data.errors import VqlaError, first_few
from vqla_data.store.records import explain

EXPECTED = (
    'Each line should be like {"id": "...", "answer": "...", "box": [x1, y1, x2, y2]}, or {"id": "...", "text": "..."}.'
)
_SPACE = re.compile(r"\s*")


def nextqa_id(video: str, qid: str | int) -> str:
    """The id of the pair that NExT-QA's files name by its video and `qid`."""
    return f"{video}:{qid}"


class Entry(BaseModel):
    """One prediction as it was written. Other keys are ignored, so that a file may hold a program's own notes."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, frozen=True)

    id: str = Field(validation_alias=AliasChoices("id", "question_id"))
    answer: str | None = Field(None, max_length=limits.REPLY_CHARACTERS)
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    text: str | None = Field(
        None, max_length=limits.REPLY_CHARACTERS, validation_alias=AliasChoices("text", "response", "predict")
    )
    """A model's whole reply; ms-swift calls it `response`, and LLaMA-Factory `predict`."""
    dataset: str | None = None
    stage: str | None = None
    seed: int | None = None
    fold: int | None = None

    @model_validator(mode="after")
    def _says_something(self) -> "Entry":
        if self.answer is None and "text" not in self.model_fields_set:
            raise ValueError("answer or text is required")
        return self

    @property
    def reply(self) -> str:
        """What the answer is read from. A server's null reply is empty."""
        return (self.text or "") if self.answer is None else self.answer


class _Object(dict[str, Any]):
    """A JSON object that also keeps the entries whose key is repeated."""

    def __init__(self, entries: list[tuple[str, Any]]) -> None:
        super().__init__((key.strip().lower(), value) for key, value in entries)
        self.entries = entries


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """The JSON values that follow each other in the text, each with its line."""
    decoder, end, line = json.JSONDecoder(object_pairs_hook=_Object), 0, 1
    start = 0
    while (next_start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", start, next_start)
        start = next_start
        document, end = decoder.raw_decode(text, start)
        yield line, document


def _entries(text: str) -> Iterator[tuple[str, Any]]:
    for line, document in _documents(text):
        if isinstance(document, list):
            yield from ((f"entry {place:,}", entry) for place, entry in enumerate(document, 1))
        elif isinstance(document, _Object) and all(isinstance(value, _Object) for value in document.values()):
            for video, answers in document.entries:
                for qid, answer in answers.entries:
                    yield f"video {video}, qid {qid}", {"id": nextqa_id(video, qid), "answer": answer}
        else:
            yield f"line {line:,}", document


def read_entries(path: Path) -> list[Entry]:
    """The entries of a file of JSON Lines, a JSON list (as VQA v2's results are), or NExT-OE's JSON. Ids may repeat."""
    if not path.is_file():
        raise VqlaError(f"{path} is not a file; give the file of predictions.")
    if path.stat().st_size > limits.LABEL_FILE_BYTES:
        raise VqlaError(f"{path} is larger than the limit of {limits.LABEL_FILE_BYTES:,} bytes.")
    entries = []
    try:
        for place, given in _entries(path.read_text(encoding="utf-8-sig")):
            try:
                entries.append(Entry.model_validate(given))
            except ValidationError as error:
                reason = explain(error) if isinstance(given, dict) else "this is not a JSON object"
                raise VqlaError(f"{path}, {place}: {reason}. {EXPECTED}") from error
    except UnicodeDecodeError as error:
        raise VqlaError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise VqlaError(f"{path} is not JSON or JSON Lines ({error}). {EXPECTED}") from error
    if not entries:
        raise VqlaError(f"{path} holds no predictions. {EXPECTED}")
    return entries


def by_id(entries: Sequence[Entry], source: object) -> dict[str, Entry]:
    """The entries by their ids, which must not repeat. `source` names them in the error."""
    if repeated := [f"'{id}'" for id, count in Counter(entry.id for entry in entries).items() if count > 1]:
        raise VqlaError(f"{source} has repeated ids: {first_few(repeated)}. Give one prediction for each id.")
    return {entry.id: entry for entry in entries}
