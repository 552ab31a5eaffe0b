"""VQA v2, from the official JSON or from VQACL's partition files. Each image is a video of one frame."""

import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby

import ijson

from vqla_data.datasets.named_objects import SUBSTITUTE, NamedObjects
from vqla_data.datasets.vqa_v2_files import Spool, image_number, open_json
from vqla_data.datasets.vqa_v2_setting import CATEGORIES, GROUPS
from vqla_data.schema import Frame, Question, Rule, Scene, Split
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.naming import stem

UNGROUPED = Rule("image-ungrouped", "info", "VQACL leaves these out too. To keep them, remove the map from the source.")
DRAWN = Rule("split-by-image", "info", "For the official split, keep train2014 and val2014 in the files' names.")
TWO_SPLITS = Rule("image-in-two-splits", "error", "Use the files of one split of the dataset.")

CATEGORY_MAP = "imgid_cate_map.json"
USUAL_SIZE = 640, 480  # stands in for a missing image; there are no boxes that it could misplace


def _categories(source: Source) -> dict[int, int] | None:
    """The authors' COCO category of each image, if their map is there."""
    files = source.files(CATEGORY_MAP, f"{CATEGORY_MAP}.gz")
    categories = {}
    for file in files:
        with open_json(source, file) as stream:
            for name, category in ijson.kvitems(stream, ""):
                if not isinstance(category, int):
                    raise BadRecord(UNREADABLE, f"the category of {name[:80]} is not a whole number")
                categories[image_number(name)] = category
    return categories if files else None


def _questions(rows: list[sqlite3.Row], subject: str | None, group: int) -> list[Question]:
    questions: dict[str, Question] = {}
    for row in rows:
        id = str(row["id"])
        if id in questions:  # the authors' files give a few questions to two skills
            id = f"{id}:{row['skill']}"
        questions[id] = Question(
            id=id,
            type=row["skill"],
            subject=subject,
            group=group,
            question=row["question"],
            answer=row["answer"],
            answers=json.loads(row["answers"]),
        )
    return list(questions.values())


def _split(image: int, rows: list[sqlite3.Row]) -> Split:
    if len(splits := {row["split"] for row in rows}) > 1:
        raise BadRecord(TWO_SPLITS, f"image {image} is in {' and '.join(sorted({row['file'] for row in rows}))}")
    return splits.pop() or ("train" if zlib.crc32(str(image).encode()) % 5 else "test")


def _frame(source: Source, image: int, path: str | None) -> Frame:
    if path:
        return source.frame(path, video=str(image), number=0)
    return Frame(collection=source.collection, video=str(image), frame=0, width=USUAL_SIZE[0], height=USUAL_SIZE[1])


def read(source: Source) -> Iterator[Scene]:
    categories, substitute = _categories(source), NamedObjects([group.values() for group in GROUPS])
    paths = {image_number(stem(path)): path for path in source.images.identities}
    counts: Counter[str] = Counter()
    with closing(sqlite3.connect("")) as database:  # a temporary file, which SQLite deletes
        spool = Spool(source, database)
        spool.load()
        for image, found in groupby(spool.rows(), key=lambda row: row["image"]):
            rows = list(found)
            if categories is None:
                concept = substitute.find(str(image), (row["question"] for row in rows))
            elif categories.get(image) in CATEGORIES:
                concept = CATEGORIES[categories[image]]
            else:
                counts.update(images=1, questions=len(rows))
                continue
            counts["drawn"] += rows[0]["split"] is None
            with source.record(rows[0]["file"]):
                yield Scene(
                    frame=_frame(source, image, paths.get(image)),
                    split=_split(image, rows),
                    questions=_questions(rows, *concept),
                    templated=False,
                    file=rows[0]["file"],
                )
    if substitute.named or substitute.unnamed:
        source.report(SUBSTITUTE(f"without VQACL's ImgId_cate_map.json, {substitute.describe('images')}"))
    if counts["images"]:
        left_out = f"{counts['images']:,} images with {counts['questions']:,} questions"
        source.report(UNGROUPED(f"{left_out} are left out: the category map puts them in none of the five groups"))
    if counts["drawn"]:
        source.report(
            DRAWN(f"the files of {counts['drawn']:,} images name no split; a fifth, chosen by id, is for test")
        )


READER = Reader(
    read,
    "*questions.json with *annotations.json, or karpathy_SPLIT_q_SKILL.json",
    collection="vqa-v2",
    keeps_split=True,
    metric="vqa_accuracy",
)
