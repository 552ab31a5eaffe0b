"""Choosing frames by their times."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from vqla_data.video.decoding import Video
from vqla_data.video.packets import VideoError

if TYPE_CHECKING:
    import numpy as np


class _Timed(Protocol):
    @property
    def time(self) -> float: ...


T = TypeVar("T", bound=_Timed)


class Span(NamedTuple):
    """The moments, in seconds, to which one frame is nearer than its neighbours."""

    start: float
    end: float

    def is_sampled(self, fps: float) -> bool:
        """Whether a multiple of 1 / `fps` seconds lies in it. One halfway between two frames goes to the later."""
        slack = 2e-6  # times are rounded to microseconds
        return math.ceil((self.start - slack) * fps) < math.ceil((self.end - slack) * fps)


def with_spans(frames: Iterable[T]) -> Iterator[tuple[T, Span]]:
    """Each frame with its span. Looks one frame ahead."""
    held, start = None, 0.0
    for frame in frames:
        if held is not None:
            end = (held.time + frame.time) / 2
            yield held, Span(start, end)
            start = end
        held = frame
    if held is not None:
        yield held, Span(start, max(2 * held.time - start, start + 1e-3))


def sample(frames: Iterable[T], fps: float) -> Iterator[T]:
    """The frames nearest to 0, 1 / `fps`, 2 / `fps`, ... seconds, each at most once."""
    return (frame for frame, span in with_spans(frames) if span.is_sampled(fps))


def load_clip(path: Path, count: int) -> Iterator["np.ndarray"]:
    """The middle frames of `count` equal parts of a video, each as height × width × RGB bytes."""
    video = Video(path)
    length = video.count_frames()
    wanted = [(2 * part + 1) * length // (2 * count) for part in reversed(range(count))]
    for frame in video.frames():
        while wanted and wanted[-1] <= frame.number:
            wanted.pop()
            yield frame.pixels()
        if not wanted:
            return
    if video.missing_end or video.damage:
        raise VideoError(f"{path} is truncated or corrupt: it does not decode to its end.")
    yield from (frame.pixels() for _ in wanted)  # a live recording's first packets give no frame
