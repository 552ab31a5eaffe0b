"""Cholec80: the phase of every frame of 80 cholecystectomies, and once a second which tools are in view."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from vqla_data.datasets.numbered_frames import IN_VIDEO_FOLDER, NumberedFrames, listed_split, video_number
from vqla_data.datasets.vocabularies import CHOLEC80
from vqla_data.formats.clips import Clip, clip_named, find_videos
from vqla_data.formats.reading import whole
from vqla_data.formats.sheets import read_sheets
from vqla_data.questions.names import Names, fold
from vqla_data.schema import Rule, Scene, SceneObject
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.naming import stem
from vqla_data.source.parsing import parse_number

RENUMBERED = Rule(
    "frames-renumbered",
    "error",
    "Give the videos themselves, or name each picture by its frame in the video (0, 25, ...).",
)

FRAME_RATE = 25
TEST = range(41, 81)
NAME = "video{:02d}"
Cells = dict[str, str]
"""A row's cells by their headings."""
T = TypeVar("T")


def _step(fps: float) -> int:
    """The distance between the frames that are taken. Where it can, it keeps to those that have tool labels."""
    return FRAME_RATE * round(1 / fps) if fps <= 1 else max(1, round(FRAME_RATE / fps))


def _rows(source: Source, file: str | None, video: str, parse: Callable[[int, Cells], T]) -> dict[int, T]:
    """By frame number, what `parse` makes of the line and the other cells of each row that is taken."""
    rows: dict[int, T] = {}
    if file is None:
        return rows
    step = _step(source.options.fps)
    with source.record(file, about=f"{video}/0.jpg"):
        sheet = next(read_sheets(source, file, lambda cells: len(cells) > 1 and "frame" in map(fold, cells)))
        if sheet.header is None:
            raise BadRecord(UNREADABLE, "the file has no header with 'Frame' and the tools or 'Phase'")
        column = list(map(fold, sheet.header)).index("frame")
        others = {name: place for place, name in enumerate(sheet.header) if name and place != column}
        for line, cells in sheet.rows:
            with source.record(file, line, f"{video}/0.jpg"):
                number = whole(parse_number(cells[column], "the frame"), "the frame")
                if number % step == 0:
                    rows[number] = parse(line, {name: cells[place] for name, place in others.items()})
    return rows


def _tools(names: Names, line: int, cells: Cells) -> list[SceneObject]:
    """A column of remarks is passed over. One of 0 and 1 is a tool's, so that a misspelt name is an error."""
    marks = {name: cell.removesuffix(".0") for name, cell in cells.items()}
    for name, mark in marks.items():
        if mark not in ("0", "1") and names.find(name, "tool"):
            raise BadRecord(UNREADABLE, f"{name} is '{mark[:40]}', not 0 or 1")
    return [SceneObject(name=name, line=line) for name, mark in marks.items() if mark == "1"]


def _phase(names: Names, _line: int, cells: Cells) -> str:
    phase = next((cell for name, cell in cells.items() if fold(name) == "phase"), next(iter(cells.values()), ""))
    if phase and not names.resolve(phase, "phase"):
        raise BadRecord(UNREADABLE, f"'{phase[:40]}' is not a known phase. {names.suggest(phase, 'phase')}")
    return phase


def _within(clip: Clip, numbers: set[int]) -> set[int]:
    """Save these frames of a video. Labels may run on for a moment after its end; those are left out."""
    clip.take(lambda number, _: number in numbers)
    return numbers - set(range(clip.facts.frames, clip.facts.frames + FRAME_RATE))


def _check_numbering(frames: NumberedFrames, video: int, last: int) -> None:
    """Pictures that were taken once a second and numbered 1, 2, 3 would get the labels of other frames."""
    numbers = frames.paths.get(video, {})
    if any(number % FRAME_RATE for number in numbers) and max(numbers) <= last // FRAME_RATE + 2:
        raise BadRecord(RENUMBERED, f"the pictures of {NAME.format(video)} seem to be numbered by second, not by frame")


def _scenes(
    source: Source, frames: NumberedFrames, clip: Clip | None, video: int, files: dict[str, str]
) -> Iterator[Scene]:
    name, names = NAME.format(video), Names(source.vocabulary)
    tools = _rows(source, files.get("tool"), name, partial(_tools, names))
    phases = _rows(source, files.get("phase"), name, partial(_phase, names))
    numbers, file = tools.keys() | phases.keys(), files.get("tool") or files["phase"]
    _check_numbering(frames, video, max(numbers, default=0))
    for number in sorted(_within(clip, numbers) if clip else numbers):
        with source.record(file, about=f"{name}/{number}.jpg"):
            yield Scene(
                frame=clip.frame(name, number) if clip else frames.frame(video, number, time=number / FRAME_RATE),
                split=listed_split(video, TEST),
                objects=tools.get(number, []),
                tags={"phase": phases[number]} if number in phases else {},
                complete=["tool"] if number in tools else [],
                file=file,
            )


def _read(source: Source, frames: NumberedFrames, videos: dict[str, Path]) -> Iterator[Scene]:
    label_files: dict[int, dict[str, str]] = defaultdict(dict)
    for file in source.files("-tool.txt", "-phase.txt"):
        if (video := video_number(file)) is not None:
            label_files[video].setdefault(stem(file).lower().rpartition("-")[2], file)
    for video, files in sorted(label_files.items()):
        with source.record(files.get("tool") or files["phase"], about=f"{NAME.format(video)}/0.jpg"):
            yield from _scenes(source, frames, clip_named(source, videos, NAME.format(video)), video, files)


def read(source: Source) -> Iterator[Scene]:
    return _read(source, NumberedFrames(source, IN_VIDEO_FOLDER, NAME), find_videos(source))


READER = Reader(
    read,
    "phase_annotations/videoNN-phase.txt or tool_annotations/videoNN-tool.txt, beside videos/",
    CHOLEC80,
    "cholec80",
    questions=("all",),
)
