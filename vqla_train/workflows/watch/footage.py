"""What is watched: a video file, or a folder of frames."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Protocol

import numpy as np
from PIL import Image

from vqla_data.errors import UsageError, VqlaError
from vqla_data.images import IMAGE_SUFFIXES, image_size, load_image
from vqla_data.source.files import is_hidden
from vqla_data.source.frame_names import read_name
from vqla_data.store.outputs import user_path
from vqla_data.video import Video, sample

_LONGEST_STEP = 2.5  # times the usual step between a folder's frame numbers; a longer one is a cut


class TimedFrame(Protocol):
    """A frame whose pixels are read only when they are asked for."""

    @property
    def number(self) -> int: ...

    @property
    def time(self) -> float: ...

    def pixels(self, longest_side: int | None = None) -> np.ndarray:
        """Height × width × RGB bytes, shrunk if a side is longer than `longest_side`."""


class VideoFootage:
    """A video file, of which `fps` frames a second are analysed. `duration` is in seconds."""

    def __init__(self, path: Path, fps: float) -> None:
        self.video = Video(path)
        self.size, self.rate, self.fps = self.video.size, self.video.rate, min(fps, self.video.rate)
        self.duration = self.video.duration or self.video.count_frames() / self.rate

    def frames(self, start: float = 0.0) -> Iterator[TimedFrame]:
        """Every frame from this second on. Each call has a decoder of its own."""
        video = Video(self.video.path)
        return video.seek(start) if start else video.frames()

    def samples(self) -> Iterator[tuple[TimedFrame, bool]]:
        """The frames to analyse, each with whether a cut comes before it."""
        return ((frame, False) for frame in sample(self.video.frames(), self.fps))

    def faults(self) -> list[str]:
        """What `samples` has found damaged."""
        faults = [f"the video is damaged from {start:.1f} to {end:.1f} s" for start, end in self.video.damage]
        missing = self.video.missing_end
        return faults + ([f"the video ends {missing:.0f} s before its stated length"] if missing else [])


@dataclass(frozen=True)
class _ImageFile:
    number: int
    time: float
    path: Path
    after_cut: bool

    def pixels(self, longest_side: int | None = None) -> np.ndarray:
        image = Image.fromarray(load_image(self.path))
        image.thumbnail((longest_side, longest_side) if longest_side else image.size)
        return np.asarray(image)


def _in_counting_order(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name.casefold()))]


class FolderFootage:
    """The pictures in a folder, in the order of their names, `fps` to a second. All are analysed."""

    def __init__(self, folder: Path, fps: float) -> None:
        found = (path.name for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
        names = sorted((name for name in found if not is_hidden(name)), key=_in_counting_order)
        if not names:
            raise VqlaError(f"{folder} holds no pictures; give a video, or the folder that holds one video's frames.")
        told = [read_name(name) for name in names]
        numbers = [place if one.number is None else one.number for place, one in enumerate(told)]
        steps = [later - earlier for earlier, later in pairwise(numbers)]
        usual = median([step for step in steps if step > 0] or [1])
        cuts = [False, *(not 0 <= step <= _LONGEST_STEP * usual for step in steps)]
        self.files = [
            _ImageFile(numbers[place], place / fps, folder / name, cuts[place]) for place, name in enumerate(names)
        ]
        self.size, self.rate, self.fps, self.duration = image_size(self.files[0].path), fps, fps, len(names) / fps

    def frames(self, start: float = 0.0) -> Iterator[TimedFrame]:
        """Every frame from the one that is on screen at this second."""
        return iter(self.files[math.floor(start * self.fps + 1e-6) :])

    def samples(self) -> Iterator[tuple[TimedFrame, bool]]:
        """The frames to analyse, each with whether its number says that frames before it are missing."""
        return ((file, file.after_cut) for file in self.files)

    def faults(self) -> list[str]:
        """None: a picture that does not decode is an error."""
        return []


Footage = VideoFootage | FolderFootage


def open_footage(path: Path | str, fps: float = 1.0) -> Footage:
    """A video, of which `fps` frames a second are analysed, or a folder of frames that were taken at that rate."""
    path = user_path(path)
    if not 0.001 <= fps <= 1000:
        raise UsageError("--fps must be from 0.001 to 1000.")
    if not path.exists():
        raise VqlaError(f"{path} does not exist; give a video, or a folder of frames.")
    return FolderFootage(path, fps) if path.is_dir() else VideoFootage(path, fps)
