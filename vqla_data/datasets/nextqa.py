"""NExT-QA's open-ended questions (NExT-OE). Each video is one frame, whose path is the video file."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, Field, TypeAdapter

from vqla_data.datasets.named_objects import SUBSTITUTE, NamedObjects
from vqla_data.datasets.nextqa_setting import GROUPS, TYPES
from vqla_data.errors import nearest
from vqla_data.formats.reading import file_split
from vqla_data.formats.sheets import read_sheets
from vqla_data.questions.names import fold
from vqla_data.schema import Frame, Question, Rule, Scene
from vqla_data.scoring.predictions import nextqa_id
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.files import is_hidden, walk
from vqla_data.source.naming import stem
from vqla_data.video import VIDEO_SUFFIXES

REPEATED = Rule("question-id-repeated", "warning", "Both are kept; the later one's id ends in its line number.")
TWO_FILES = Rule("video-in-two-files", "error", "Keep one copy of each split's file in the source.")
ONE_REFERENCE = Rule("second-references-missing", "warning", "Without them, test scores are lower than published ones.")
MULTIPLE_CHOICE = Rule("multiple-choice", "error", "Use the open-ended files, from the NExT-OE repository.")


class _Row(BaseModel):
    video: str
    width: int = Field(gt=0)
    height: int = Field(gt=0)
    question: str
    answer: str
    qid: int
    type: str


def _second_references(source: Source) -> dict[str, str]:
    references: dict[str, str] = {}
    for file in source.files(".json"):
        if "add_reference" in stem(file).lower():
            with source.record(file):
                videos = TypeAdapter(dict[str, dict[str, str]]).validate_json(source.read_text(file))
                references |= {nextqa_id(video, qid): text for video in videos for qid, text in videos[video].items()}
    return references


def _rows(source: Source, file: str) -> Iterator[tuple[int, _Row]]:
    for sheet in read_sheets(source, file, lambda cells: set(_Row.model_fields) <= set(map(fold, cells))):
        if sheet.header is None:
            raise BadRecord(UNREADABLE, f"no row has the headings {', '.join(_Row.model_fields)}")
        header = list(map(fold, sheet.header))
        if "a0" in header:
            raise BadRecord(MULTIPLE_CHOICE, "its answers are the numbers of options")
        for line, cells in sheet.rows:
            with source.record(file, line):
                row = _Row.model_validate(dict(zip(header, cells, strict=True)))
                if not re.fullmatch(r"[\w-]+", row.video, re.ASCII):
                    raise BadRecord(UNREADABLE, f"'{row.video[:80]}' is no video id; was it reformatted as a number?")
                row.type = row.type[:80].upper()
                if row.type not in TYPES:
                    raise BadRecord(UNREADABLE, f"'{row.type}' is no question type. {nearest(row.type, TYPES)}")
                yield line, row


def _video_files(source: Source) -> dict[str, str]:
    if source.image_root == source.path:
        return {stem(file): file for file in source.files(*VIDEO_SUFFIXES)}
    listing = walk(source.image_root, source.workspace.root)
    return {stem(file): file for file in listing if file.lower().endswith(VIDEO_SUFFIXES) and not is_hidden(file)}


def read(source: Source) -> Iterator[Scene]:
    second, paths = _second_references(source), _video_files(source)
    scenes: dict[str, Scene] = {}
    ids = set()
    for file in source.files(".csv"):
        split = file_split(file) or "unassigned"
        with source.record(file):
            for line, row in _rows(source, file):
                if row.video not in scenes:
                    frame = Frame(
                        collection=source.collection, video=row.video, frame=0, width=row.width, height=row.height
                    )
                    scenes[row.video] = Scene(frame=frame, split=split, templated=False, file=file)
                scene, id = scenes[row.video], nextqa_id(row.video, row.qid)
                if scene.file != file:
                    raise BadRecord(TWO_FILES, f"video {row.video} is also in {scene.file}", line)
                if id in ids:
                    source.report(REPEATED(f"video {row.video} has two questions with the qid {row.qid}", file, line))
                    id = f"{id}:{line}"
                ids.add(id)
                answers = dict.fromkeys((row.answer, second[id]), 1.0) if id in second else None
                scene.questions.append(
                    Question(id=id, type=row.type, question=row.question, answer=row.answer, answers=answers, line=line)
                )
    substitute = NamedObjects(GROUPS)
    for video, scene in scenes.items():
        concept = substitute.find(video, (question.question for question in scene.questions))
        for question in scene.questions:
            question.subject, question.group = concept
        scene.frame.path = paths.get(video)
        if scene.frame.path and source.image_root == source.root:
            source.use(scene.frame.path)
        yield scene
    if not second and any(scene.split == "test" for scene in scenes.values()):
        source.report(ONE_REFERENCE("the source lacks NExT-OE's add_reference_answer_test.json"))
    if scenes:
        source.report(SUBSTITUTE(f"VQACL's object labels are not public: {substitute.describe('videos')}"))


READER = Reader(read, "NExT-OE's train.csv, val.csv and test.csv", collection="nextqa", keeps_split=True, metric="wups")
