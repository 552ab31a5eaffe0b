"""Cholec80: the phase of every frame of 80 cholecystectomies, and once a second which tools are in view."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from vqla_data.datasets.numbered_frames import IN_VIDEO_FOLDER, NumberedFrames, listed_split, video_number
from vqla_data.datasets.vocabularies import CHOLEC80
from vqla_data.formats.clips import Clip, clip_named, find_videos
from vqla_data.formats.reading import whole
from vqla_data.formats.sheets import read_sheets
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
Rows = dict[int, tuple[int, dict[str, str]]]
"""By frame number: the line, and its other cells by their headings."""


def _step(fps: float) -> int:
    """The distance between the frames that are taken. Where it can, it keeps to those that have tool labels."""
    return FRAME_RATE * round(1 / fps) if fps <= 1 else max(1, round(FRAME_RATE / fps))


def _rows(source: Source, file: str) -> Rows:
    rows: Rows = {}
    step = _step(source.options.fps)
    for sheet in read_sheets(source, file, lambda cells: len(cells) > 1 and cells[0].casefold() == "frame"):
        if sheet.header is None:
            raise BadRecord(UNREADABLE, "the file has no header that starts with 'Frame'")
        for line, cells in sheet.rows:
            with source.record(file, line):
                number = whole(parse_number(cells[0], "the frame"), "the frame")
                if number % step == 0:
                    rows[number] = (
                        line,
                        {name: cell for name, cell in zip(sheet.header[1:], cells[1:], strict=True) if name},
                    )
    return rows


def _tools(line: int, cells: dict[str, str]) -> list[SceneObject]:
    for name, cell in cells.items():
        if cell.removesuffix(".0") not in ("0", "1"):
            raise BadRecord(UNREADABLE, f"{name} is '{cell[:40]}', not 0 or 1", line)
    return [SceneObject(name=name, line=line) for name, cell in cells.items() if float(cell)]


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
    tools, phases = (_rows(source, files[kind]) if kind in files else {} for kind in ("tool", "phase"))
    numbers, name, file = tools.keys() | phases.keys(), NAME.format(video), files.get("tool") or files["phase"]
    _check_numbering(frames, video, max(numbers, default=0))
    for number in sorted(_within(clip, numbers) if clip else numbers):
        with source.record(file, about=f"{name}/{number}.jpg"):
            yield Scene(
                frame=clip.frame(name, number) if clip else frames.frame(video, number, time=number / FRAME_RATE),
                split=listed_split(video, TEST),
                objects=_tools(*tools[number]) if number in tools else [],
                tags={"phase": next(iter(phases[number][1].values()), "")} if number in phases else {},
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
