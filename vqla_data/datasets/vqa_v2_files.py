"""VQA v2's JSON files, streamed into a temporary database that joins them and sorts them by image."""

import codecs
import gzip
import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar

import ijson
from pydantic import BaseModel, Field, ValidationError

from vqla_data import limits
from vqla_data.datasets.vqa_v2_setting import SKILL_OF, SKILLS
from vqla_data.errors import nearest
from vqla_data.formats.reading import file_split
from vqla_data.schema import Rule, Split
from vqla_data.scoring.vqa import soft_scores
from vqla_data.source import UNREADABLE, BadRecord, Source
from vqla_data.source.faults import NOT_UTF8
from vqla_data.store.records import explain

UNMATCHED = Rule("question-unmatched", "error", "Give the questions and the annotations of the same release and split.")
REPEATED = Rule("question-repeated", "error", "Keep one copy of each file in the source.")

_PARTITION = re.compile(r"karpathy_(train|val|test)_q_([a-z]+)\.json(?:\.gz)?$", re.IGNORECASE)
_ID = Field(ge=0, lt=1 << 63)
# The official test sets have no public answers, so the official validation set is the one to test on.
_OFFICIAL_SPLITS: dict[Split | None, Split] = {"train": "train", "val": "test"}
_TABLES = """
    CREATE TABLE asked (id INTEGER PRIMARY KEY, question);
    CREATE TABLE answered (id INTEGER, skill, image, split, file, answer, answers, PRIMARY KEY (id, skill));
"""


class _Asked(BaseModel):
    question_id: int = _ID
    question: str


class _Answer(BaseModel):
    answer: str


class _Annotation(BaseModel):
    question_id: int = _ID
    image_id: int = _ID
    question_type: str
    multiple_choice_answer: str | None = None
    answers: list[_Answer] = Field(min_length=1)


class _Entry(BaseModel):
    question_id: int = _ID
    img_id: str = Field(pattern=r"^(.*\D)?[0-9]{1,15}$")
    sent: str
    answers: list[_Answer] = Field(min_length=1)


R = TypeVar("R", bound=BaseModel)


def image_number(name: str) -> int:
    """131089 for `COCO_val2014_000000131089`."""
    return int(name[len(name.rstrip("0123456789")) :][-15:] or -1)


class _Shallow:
    """UTF-8 without its byte order mark, refused if nested too deeply: ijson's memory grows with the depth squared."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.depth = codecs.EncodedFile(stream, "utf-8", "utf-8-sig"), 0

    def read(self, size: int) -> bytes:
        data = self.stream.read(min(size, 4096))
        self.depth = max(0, self.depth + sum(map(data.count, b"[{")) - sum(map(data.count, b"]}")))
        if self.depth > limits.STREAMED_JSON_DEPTH:
            raise BadRecord(UNREADABLE, f"the JSON is nested over the limit of {limits.STREAMED_JSON_DEPTH:,} levels")
        return data


@contextmanager
def open_json(source: Source, file: str) -> Iterator[_Shallow]:
    """A JSON file, which may be gzipped. If it does not parse, that becomes a finding."""
    opener: Any = gzip.open if file.lower().endswith(".gz") else open
    with source.record(file), opener(source.use(file), "rb") as stream:
        try:
            yield _Shallow(stream)
        except UnicodeDecodeError as error:
            raise BadRecord(NOT_UTF8, "the text is not UTF-8") from error
        except (ijson.JSONError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise BadRecord(UNREADABLE, f"the JSON does not parse: {str(error).splitlines()[0]}") from error


def _records(source: Source, file: str, key: str, record: type[R]) -> Iterator[R]:
    """The entries of the list under `key`, or of the file if it is one list."""
    with open_json(source, file) as stream:
        place = 0
        for place, item in enumerate(ijson.items(stream, f"{key}.item".lstrip("."), use_float=True), 1):
            try:
                yield record.model_validate(item)
            except ValidationError as error:
                source.report(UNREADABLE(f"entry {place:,}: {explain(error)}", file))
        if not place:
            raise BadRecord(UNREADABLE, f"the file holds no list of {key or 'questions'}")


class Spool:
    def __init__(self, source: Source, database: sqlite3.Connection) -> None:
        self.source, self.database = source, database
        database.executescript(_TABLES)

    def load(self) -> None:
        """Read VQACL's partition files if there are any, and else the official ones."""
        names = {file: file.rpartition("/")[2].lower() for file in self.source.files(".json", ".json.gz")}
        partitions = {file: match for file, name in names.items() if (match := _PARTITION.match(name))}
        official = [file for file, name in names.items() if "questions" in name or "annotations" in name]
        for file, match in partitions.items():
            with self.source.record(file):
                self._partition(file, match[1], match[2])
        for file in official:
            if partitions:
                self.source.skip(file, "the partition files are used instead")
            elif "annotations" in names[file]:
                self._annotations(file, _OFFICIAL_SPLITS.get(file_split(file)))
            elif re.search(r"test(?:-dev)?\d{4}", names[file]):
                self.source.skip(file, "the test answers are not public")
            else:
                asked = ((item.question_id, item.question) for item in _records(self.source, file, "questions", _Asked))
                self.database.executemany("INSERT OR IGNORE INTO asked VALUES (?, ?)", asked)
        for have, lack, what in (("asked", "answered", "questions have no annotation"),
                                 ("answered", "asked", "annotations have no question")):  # fmt: skip
            count, first = self.database.execute(
                f"SELECT COUNT(*), MIN(id) FROM {have} WHERE id NOT IN (SELECT id FROM {lack})"
            ).fetchone()
            if count:
                self.source.report(UNMATCHED(f"{count:,} {what}; the first has the question_id {first}"))

    def _partition(self, file: str, split: str, skill: str) -> None:
        if skill not in SKILLS:
            raise BadRecord(UNREADABLE, f"'{skill}' is not one of VQACL's skills. {nearest(skill, SKILLS)}")
        repeats = 0
        for entry in _records(self.source, file, "", _Entry):
            self.database.execute("INSERT OR IGNORE INTO asked VALUES (?, ?)", (entry.question_id, entry.sent))
            repeats += not self._add(entry, skill, image_number(entry.img_id), split, file, None)
        self._report_repeats(repeats, file)

    def _annotations(self, file: str, split: str | None) -> None:
        repeats = 0
        for item in _records(self.source, file, "annotations", _Annotation):
            if skill := SKILL_OF.get(item.question_type.strip().lower()):
                repeats += not self._add(item, skill, item.image_id, split, file, item.multiple_choice_answer)
            else:
                message = f"question {item.question_id} has the unknown type '{item.question_type[:80]}'"
                self.source.report(UNREADABLE(f"{message}. {nearest(item.question_type[:80], SKILL_OF)}", file))
        self._report_repeats(repeats, file)

    def _add(
        self, item: _Annotation | _Entry, skill: str, image: int, split: str | None, file: str, main: str | None
    ) -> bool:
        scores = soft_scores([given.answer for given in item.answers])
        row = item.question_id, skill, image, split, file, main or next(iter(scores)), json.dumps(scores)
        return bool(self.database.execute("INSERT OR IGNORE INTO answered VALUES (?, ?, ?, ?, ?, ?, ?)", row).rowcount)

    def _report_repeats(self, repeats: int, file: str) -> None:
        if repeats:
            self.source.report(REPEATED(f"{repeats:,} of its questions were read before", file))

    def rows(self) -> Iterator[sqlite3.Row]:
        """Every answered question, image by image."""
        self.database.row_factory = sqlite3.Row
        return self.database.execute("SELECT * FROM answered JOIN asked USING (id) ORDER BY image, id, skill")
