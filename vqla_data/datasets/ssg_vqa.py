"""SSG-VQA: questions without boxes, generated from scene graphs of CholecT45's frames."""

import re
from collections.abc import Iterator

from vqla_data.datasets.numbered_frames import IN_VIDEO_FOLDER, NumberedFrames, listed_split
from vqla_data.datasets.vocabularies import M2CAI
from vqla_data.questions.names import Names
from vqla_data.questions.types import FREE
from vqla_data.schema import Question, Scene
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source

VAL = (1, 18, 31, 35, 48)
TEST = (2, 22, 43, 60, 74)
LAST_VIDEO = 80  # the official split holds CholecT45's videos, and none of the five that CholecT50 adds
OPENING_LINES = 2  # they list the frame's anatomy and its tools, and the official loader passes over them

_FILE = re.compile(IN_VIDEO_FOLDER + r"\.txt$", re.IGNORECASE)
_TOOLS = Names(M2CAI)


def _questions(source: Source, file: str) -> Iterator[Question]:
    lines = [(line, text) for line, text in enumerate(source.read_text(file).splitlines(), 1) if text.strip()]
    for place, (line, text) in enumerate(lines):
        question, *fields = (field.strip() for field in text.split("|"))
        if place < OPENING_LINES and not any(fields[1:]):
            continue
        with source.record(file, line, file):
            if not fields:
                raise BadRecord(UNREADABLE, f"'{text[:80]}' is not question|answer|type")
            # A field such as `one_hop.json` names the file of templates, and `[157.0, 60.0]` is a point.
            type = next((field for field in fields[1:3] if re.fullmatch(r"[a-z]\w*", field)), FREE)
            answer = _TOOLS.find(fields[0], "tool") or fields[0]
            yield Question(type=type, question=question, answer=answer, line=line)


def read(source: Source) -> Iterator[Scene]:
    frames = NumberedFrames(source, IN_VIDEO_FOLDER, "VID{:02d}")
    matches = ((_FILE.search(f"{source.root.name}/{file}"), file) for file in source.files(".txt"))
    for video, second, file in sorted((int(m["video"]), int(m["frame"]), file) for m, file in matches if m):
        with source.record(file, about=file):
            yield Scene(
                frame=frames.frame(video, second, time=second),
                split=listed_split(video, TEST, VAL) if video <= LAST_VIDEO else "unassigned",
                questions=list(_questions(source, file)),
                templated=False,
                complete=[],
                file=file,
            )


READER = Reader(
    read, "qa_txt/VIDnn/N.txt, with CholecT45's frames in --images", collection="ssg-vqa", questions=("all",)
)
