"""Reading another program's predictions."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from vqla_data import limits
from vqla_data.datasets.nextqa import pair_id
from vqla_data.errors import VqlaError, first_few
from vqla_data.schema import Box, Prediction
from vqla_data.store.records import explain

EXPECTED = 'Each line should be like {"id": "...", "answer": "...", "box": [x1, y1, x2, y2]}.'


class _Entry(BaseModel):
    """Other keys are ignored, so that an exported dataset, or a file with a program's own notes, can be read."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = Field(validation_alias=AliasChoices("id", "question_id"))
    answer: str = Field(max_length=limits.TEXT_CHARACTERS)
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None


class _Object(dict[str, Any]):
    """A JSON object that also keeps the entries whose key is repeated."""

    def __init__(self, entries: list[tuple[str, Any]]) -> None:
        super().__init__((key.strip().lower(), value) for key, value in entries)
        self.entries = entries


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """The JSON values that follow each other in the text, each with its line."""
    decoder, end, line = json.JSONDecoder(object_pairs_hook=_Object), 0, 1
    start = 0
    while (next_start := json.decoder.WHITESPACE.match(text, end).end()) < len(text):  # type: ignore[attr-defined]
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
                    yield f"video {video}, qid {qid}", {"id": pair_id(video, qid), "answer": answer}
        else:
            yield f"line {line:,}", document


def read_predictions(path: Path) -> dict[str, Prediction]:
    """By id, from JSON Lines, a JSON list (as VQA v2's results are), or NExT-OE's JSON."""
    if not path.is_file():
        raise VqlaError(f"{path} is not a file; give the file of predictions.")
    if path.stat().st_size > limits.LABEL_FILE_BYTES:
        raise VqlaError(f"{path} is larger than the limit of {limits.LABEL_FILE_BYTES:,} bytes.")
    predictions: dict[str, Prediction] = {}
    repeated = []
    try:
        for place, given in _entries(path.read_text(encoding="utf-8-sig")):
            try:
                entry = _Entry.model_validate(given)
            except ValidationError as error:
                reason = explain(error) if isinstance(given, dict) else "this is not a JSON object"
                raise VqlaError(f"{path}, {place}: {reason}. {EXPECTED}") from error
            if entry.id in predictions:
                repeated.append(f"'{entry.id}' ({place})")
            predictions[entry.id] = Prediction(id=entry.id, answer=entry.answer, box=entry.box and Box(*entry.box))
    except UnicodeDecodeError as error:
        raise VqlaError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise VqlaError(f"{path} is not JSON or JSON Lines ({error}). {EXPECTED}") from error
    if repeated:
        raise VqlaError(f"{path} has repeated ids: {first_few(repeated)}. Give one prediction for each id.")
    if not predictions:
        raise VqlaError(f"{path} holds no predictions. {EXPECTED}")
    return predictions
