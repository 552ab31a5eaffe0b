"""Decoding a video file into numbered, timed frames, past any damage."""

import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, dropwhile
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, Any, NamedTuple

from vqla_data.video.packets import Fault, Packets, VideoError

if TYPE_CHECKING:
    import numpy as np

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dv"),
    *(".mpg", ".mpeg", ".m2v", ".vob", ".ts", ".mts", ".m2t", ".m2ts", ".h264", ".h265", ".hevc"),
)
# Decoders hold frames back to reorder them, so the frames that a bad packet cost are missed up to this many later.
_REORDERED_FRAMES = 16
_CLOCK_RESET = 0.5  # seconds; timestamps that step back by less are jitter
_TIME_TOLERANCE = 1e-4


class Damage(NamedTuple):
    """A stretch of a video, in seconds, whose frames are lost or garbled."""

    start: float
    end: float


@dataclass(frozen=True, slots=True)
class VideoFrame:
    """One decoded frame. Its pixels are converted only when asked for, so passing over a frame is cheap."""

    number: int
    """Its position from 0. Frames that were lost to a bad packet keep their numbers, which are then skipped."""
    time: float
    """Seconds from the start of the video. It grows from each frame to the next."""
    _decoded: Any = field(repr=False)

    def pixels(self, longest_side: int | None = None) -> "np.ndarray":
        """The upright picture as height × width × RGB bytes, shrunk if a side is longer than `longest_side`."""
        import numpy as np

        width, height = self._decoded.width, self._decoded.height
        scale = min(1, longest_side / max(width, height)) if longest_side else 1
        size = {"width": max(round(width * scale), 1), "height": max(round(height * scale), 1)}
        pixels = self._decoded.to_ndarray(format="rgb24", interpolation="BICUBIC", **size)
        return np.ascontiguousarray(np.rot90(pixels, round(self._decoded.rotation / 90)))


def is_video(path: str) -> bool:
    """Whether the name ends like a video file's."""
    return path.lower().endswith(VIDEO_SUFFIXES)


class Video:
    """A video file. Raises `VideoError` if it does not open, or no frame decodes.

    Attributes:
        size: width and height of the upright picture.
        rate: the frames a second that the file states. Trust the frames' times instead: the rate may vary.
        duration: the seconds that the file states, or None for a live recording that states none.
        damage: what `frames` has found lost or garbled so far.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.damage: list[Damage] = []
        self._packets = Packets(self.path)
        self.rate, self.duration, self._origin = self._packets.rate, self._packets.duration, self._packets.start
        with closing(self._frames(None)) as frames:
            first = next(frames)
        height, width = first.pixels().shape[:2]
        self.size = width, height
        if not self.damage:  # time counts from the first frame, unless frames before it were lost
            self._origin += first.time

    @property
    def missing_end(self) -> float:
        """Once `frames` is exhausted: the seconds by which the file is shorter than it states."""
        return self._packets.missing_end

    def count_frames(self) -> int:
        """How many frames the file holds, damaged ones included. Reads the file without decoding it."""
        return self._packets.count()

    def frames(self, start: tuple[int, float] | None = None) -> Iterator[VideoFrame]:
        """Every frame in order, in flat memory.

        Args:
            start: the number and time of a frame, from an earlier pass, to begin at. Decoding then seeks to it.
        """
        if start is None:
            return self._frames(None)
        return self._frames_from(*start)

    def seek(self, time: float) -> Iterator[VideoFrame]:
        """The frames from the one nearest to `time` seconds on. Their numbers are estimated from the stated rate."""
        earliest = time - 0.5 / self.rate
        frames = dropwhile(lambda frame: frame.time < earliest, self._frames(max(earliest, 0)))
        first = next(frames, None)
        if first is None or first.time > time + 1:  # a file without an index may seek past it
            frames = dropwhile(lambda frame: frame.time < earliest, self._frames(None))
            first = next(frames, None)
        for frame in chain([first], frames) if first else ():
            yield VideoFrame(round(frame.time * self.rate), frame.time, frame._decoded)

    def _frames_from(self, number: int, time: float) -> Iterator[VideoFrame]:
        frames = (frame for frame in self._frames(time) if frame.time > time - _TIME_TOLERANCE)
        first = next(frames, None)
        if first and first.time < time + _TIME_TOLERANCE:
            yield VideoFrame(number, first.time, first._decoded)
            for frame in frames:
                yield VideoFrame(frame.number - first.number + number, frame.time, frame._decoded)
        else:  # a file without an index may seek past the frame
            yield from (frame for frame in self._frames(None) if frame.number >= number)

    def _frames(self, seek: float | None) -> Generator[VideoFrame, None, None]:
        self.damage = []
        steps = deque([1 / self.rate], maxlen=9)
        number, time, shift = -1, -steps[0], 0.0
        troubled_until = refused_until = -2  # the last frame numbers that any fault, and a refused packet, may affect
        for found in self._packets.decode(None if seek is None else self._origin + seek):
            step = median_low(steps)
            if isinstance(found, Fault):
                troubled_until = number + _REORDERED_FRAMES
                refused_until = troubled_until if found is Fault.REFUSED else refused_until
                if found is not Fault.SUSPECTED:
                    self._note(max(time, 0), time + step)
                continue
            stamp = self._packets.time_of(found)
            now = time + step if stamp is None else stamp - self._origin + shift
            if now <= time and number <= refused_until:  # a leftover, whose number was counted as lost
                continue
            if now < time - _CLOCK_RESET:  # recordings that were joined, each with its own clock
                shift, now = shift + time + step - now, time + step
            now = max(now, time + 2 * _TIME_TOLERANCE)
            # Without a fault at hand, a step of two or three frames is only a timestamp that was guessed badly.
            longest = 1.6 if self.damage and time < self.damage[-1].end + 1 else 3.5 if number >= 0 else math.inf
            if number <= troubled_until and now - time > longest * step:
                self._note(max(time, 0), now)
                # Other programs count on over a gap unless decoding failed, and frame numbers must agree with theirs.
                number += round((now - time) / step - 1) if number <= refused_until else 0
            elif number >= 0:
                steps.append(now - time)
            number, time = number + 1, now
            yield VideoFrame(number, round(max(time, 0.0), 6), found)
        if number < 0 and seek is None:
            raise VideoError(f"No frame of {self.path.name} decodes.")

    def _note(self, start: float, end: float) -> None:
        if self.damage and start <= self.damage[-1].end + 1:
            start = self.damage.pop().start
        self.damage.append(Damage(round(start, 3), round(end, 3)))
