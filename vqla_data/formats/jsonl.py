"""JSON Lines: a line a pair."""

import json
from typing import Any

from vqla_data.formats.target import Target, Writer
from vqla_data.schema import QAPair

_ALWAYS = ("id", "video", "frame", "split", "type", "question", "answer", "box")


def pair_fields(pair: QAPair) -> dict[str, Any]:
    """The fields that every pair has, and its weighted answers if it has several."""
    return {field: getattr(pair, field) for field in _ALWAYS} | ({"answers": pair.answers} if pair.answers else {})


def write(target: Target) -> None:
    with target.file("qa.jsonl").open("w", encoding="ascii", newline="\n") as file:
        for _, pairs in target.scenes():
            file.writelines(json.dumps(pair_fields(pair)) + "\n" for pair in pairs)


WRITER = Writer(write, "pictures, frame sizes, objects, subjects, label origins and frames without pairs", (".jsonl",))
