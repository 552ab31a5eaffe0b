"""The VQLA text layout: one file a frame, with 1-based lines `question|answer|x1,y1,x2,y2`."""

import re
from collections.abc import Iterator
from contextlib import suppress

from vqla_data.formats.target import Target, Writer, number, safe_name
from vqla_data.questions.templates import ask
from vqla_data.schema import Box, Frame, QAPair, Question, Record, Scene, Split, Wordings
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.faults import EMPTY, NO_BOX
from vqla_data.source.frame_names import read_name
from vqla_data.source.naming import folder_split, stem
from vqla_data.source.parsing import parse_number
from vqla_data.source.source import Crops, Size
from vqla_data.store.records import to_line

ENDOVIS_SIZE = (1280, 1024)
INDEX = "vqla-frames.jsonl"
_ENDING = re.compile(r"(?:_QAL?)?\.txt$", re.IGNORECASE)
_FOUR_NUMBERS = re.compile(r"\d(?:\s{0,3}[,;]\s{0,3}-?[\d.]{1,20}){3}[\s\])]{0,9}$")  # a box whose `|` was lost
_LINE_END = re.compile(r"\r\n?|\n")


class IndexEntry(Record):
    """What the layout itself cannot say of a frame. Exports hold these in one file, which other scripts ignore."""

    file: str
    split: Split
    width: int
    height: int
    struck: list[str] = []
    """Tool questions that were not asked, and that an import would otherwise add."""


def _frame_name(file: str) -> str:
    return _ENDING.sub(".txt", file)


def _is_marked(file: str) -> bool:
    return stem(file).upper().endswith(("_QA", "_QAL"))


def label_files(source: Source, anywhere: bool = False) -> list[str]:
    """The text files in `vqla` folders. Failing those, the ones named `_QA` or, with `anywhere`, after a frame."""
    texts = source.files(".txt")
    # A file with neither the ending nor a frame number is a note or a list.
    frames = [file for file in texts if _is_marked(file) or read_name(file, source.pattern).number is not None]
    return (
        [file for file in frames if "/vqla/" in f"/{file}".lower()]
        or list(filter(_is_marked, frames))
        or (frames if anywhere or source.root.name.lower() == "vqla" else [])
        or (texts if anywhere else [])
    )


def parse_line(text: str, line: int | None = None) -> Question:
    fields = text.strip().removesuffix("|").split("|")
    if all(len(field) > 1 and field[0] == field[-1] == '"' for field in fields):  # as a spreadsheet may save them
        fields = [field[1:-1].replace('""', '"') for field in fields]
    if len(fields) not in (2, 3) or (len(fields) == 2 and _FOUR_NUMBERS.search(fields[1])):
        raise BadRecord(UNREADABLE, f"'{text[:80]}' is not question|answer|x1,y1,x2,y2 or question|answer")
    if len(fields) == 2 or not fields[2].strip():
        return Question(question=fields[0].strip(), answer=fields[1].strip(), line=line)
    numbers = fields[2].strip(" \t[](),;")
    corners = numbers.split(next((mark for mark in ";," if mark in numbers), None))
    if len(corners) != 4:
        raise BadRecord(UNREADABLE, f"the box '{fields[2][:80]}' is not four numbers with commas between them")
    box = Box(*[parse_number(corner, "a corner of the box") for corner in corners]).shifted(-1)
    return Question(question=fields[0].strip(), answer=fields[1].strip(), box=box, line=line)


def _index(source: Source) -> dict[str, IndexEntry]:
    entries = {}
    for file in source.files(INDEX):
        with source.record(file):
            for line in filter(str.strip, source.read_text(file).split("\n")):
                entry = IndexEntry.model_validate_json(line)
                entries[file[: -len(INDEX)] + entry.file] = entry
    return entries


def read_files(
    source: Source, files: list[str], usual_size: Size | None = None, crops: Crops | None = None
) -> Iterator[Scene]:
    source.masks_in_label_folders |= any("vqla/" in file.lower() for file in files)
    index = _index(source)
    seen, boxless = set(), []
    for file in files:
        name = _frame_name(file)
        with source.record(file, about=name):
            text, key, entry = source.read_text(file), source.key(name), index.get(file)
            split = entry.split if entry else folder_split(file) or "unassigned"
            # Downloads that were unpacked over each other hold one file in two of its known places.
            if key and (key, split, hash(text)) in seen:
                source.skip(file, "copy of another label file")
                continue
            seen.add((key, split, hash(text)))
            usual = usual_size or (ENDOVIS_SIZE if key and key[0].startswith("seq_") else None)
            size = (entry.width, entry.height) if entry else None
            lines = [
                (number, line) for number, line in enumerate(_LINE_END.split(text), 1) if line.strip().strip("|,;")
            ]
            questions = []
            for line_number, line in lines:
                with source.record(file, line_number, name):
                    questions.append(parse_line(line, line_number))
            if not lines:
                with suppress(BadRecord):  # with nothing to ask, a frame of unknown size is no error
                    frame = source.frame(name, size=size, usual_size=usual, crops=crops)
                    yield Scene(frame=frame, split=split, file=file)
                    continue
                source.report(EMPTY("the file is empty", file, None, key))
            elif questions:
                frame = source.frame(name, size=size, usual_size=usual, crops=crops)
                boxless += [(file, question.line) for question in questions if question.box is None]
                struck = [":".join([frame.video, *id.split(":")[-3:]]) for id in (entry.struck if entry else ())]
                yield Scene(frame=frame, questions=questions, templated=False, struck=struck, split=split, file=file)
    if boxless:
        source.report(NO_BOX(f"{len(boxless):,} questions have no box", *boxless[0]))


def read(source: Source) -> Iterator[Scene]:
    return read_files(source, label_files(source, anywhere=True))


def to_text(question: str, answer: str, box: Box) -> str:
    return f"{question}|{answer}|{','.join(map(number, box.shifted(1)))}\n"


def _unasked(frame: Frame, pairs: list[QAPair], wordings: Wordings) -> list[str]:
    questions = [Question(**{field: getattr(pair, field) for field in Question.model_fields}) for pair in pairs]
    return [pair.id for pair in ask(Scene(frame=frame, questions=questions, templated=False), wordings)[len(pairs) :]]


def write(target: Target) -> None:
    from vqla_data.formats.feature_files import FeatureFiles

    features = FeatureFiles(target)
    with target.file(INDEX).open("wb") as index:
        for scene, pairs in target.scenes():
            frame, lines = scene.frame, []
            for pair in pairs:
                if held := re.search(r"[|\r\n]", pair.question + pair.answer):
                    raise target.refuse(pair, f"holds {held[0]!r}, which would end its field")
                if pair.box:
                    lines.append(to_text(pair.question, pair.answer, pair.box))
            target.left_out["pairs without a box"] += len(pairs) - len(lines)
            video, name = safe_name(frame.video), f"frame{frame.frame:03d}"
            file = f"{video}/vqla/label/{name}_QA.txt"
            target.write_text(file, "".join(lines))
            target.image(frame, f"{video}/left_frames/{name}", ".png")
            features.write(scene, f"{video}/vqla/img_features/5x5/{name}.hdf5")
            struck = _unasked(frame, pairs, target.dataset.manifest.vocabulary.questions)
            entry = IndexEntry(file=file, split=scene.split, width=frame.width, height=frame.height, struck=struck)
            index.write(to_line(entry))


READER = Reader(read, "text files of question|answer|x1,y1,x2,y2 lines, one a frame")
WRITER = Writer(write, drops="the pairs' ids and the labels' origins")
