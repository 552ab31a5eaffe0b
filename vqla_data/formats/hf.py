"""A Hugging Face image folder: a row a pair in each split's `metadata.jsonl`."""

import json
from contextlib import ExitStack
from typing import TextIO

from vqla_data.formats.jsonl import pair_fields
from vqla_data.formats.target import Target, Writer

FOLDERS = {"train": "train", "val": "validation", "test": "test", "unassigned": "unassigned"}
WITHOUT_IMAGES = "without_images.jsonl"
# Not null: `datasets` refuses splits whose columns differ in type, as they would where one has no boxes.
NO_BOX = [0.0] * 4


def write(target: Target) -> None:
    files: dict[str, TextIO] = {}
    mixed = len(target.dataset.manifest.splits) > 1
    with ExitStack() as stack:
        for index, (scene, pairs) in enumerate(target.scenes()):
            if not pairs:
                target.left_out["frames without pairs"] += 1
                continue
            # Numbered, because `datasets` takes a word such as "test" in a video's name for a split.
            folder = FOLDERS[scene.split]
            image = target.image(scene.frame, f"{folder}/{index:08d}")
            name = f"{folder}/metadata.jsonl" if image else WITHOUT_IMAGES
            if name not in files:
                files[name] = stack.enter_context(target.file(name).open("w", encoding="ascii", newline="\n"))
            if not image:
                target.left_out[f"pairs without a picture; they are in {WITHOUT_IMAGES}"] += len(pairs)
            elif mixed and scene.split == "unassigned":
                target.left_out["pairs in no split; load them from the folder unassigned/"] += len(pairs)
            for pair in pairs:
                row = pair_fields(pair) | {"subject": pair.subject or ""}
                row.pop("answers", None)
                if image and pair.box is None:
                    row["box"] = NO_BOX
                files[name].write(json.dumps({"file_name": image.rpartition("/")[2], **row} if image else row) + "\n")


WRITER = Writer(write, "objects, label origins and weighted answers")
