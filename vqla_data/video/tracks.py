"""From tracks of keyframes to the objects of each frame."""

import heapq
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from vqla_data.schema import Box, SceneObject


class Keyframe(NamedTuple):
    """An object as someone drew it in one frame."""

    frame: int
    item: SceneObject
    shown: bool = True
    continues: bool = True
    """Whether the object stays until the next keyframe, or else until the last frame."""


class Tracks:
    """The tracks of one video.

    Args:
        tracks: each object's keyframes.
        last: the video's last frame.
        step: only every `step`th frame after a keyframe is labelled.
        time_of: a frame's time. Boxes move at an even speed in it, which matters where the frame rate varies.
    """

    def __init__(
        self, tracks: list[list[Keyframe]], last: int, step: int = 1, time_of: Callable[[int], float] = float
    ) -> None:
        self.tracks, self.last, self.step, self.time_of = tracks, last, step, time_of

    def _spans(self, track: list[Keyframe]) -> Iterator[tuple[Keyframe, Keyframe | None, range]]:
        keys = sorted({key.frame: key for key in track}.values(), key=lambda key: key.frame)
        for key, following in zip(keys, [*keys[1:], None], strict=False):
            if key.shown:
                end = (following.frame if following else self.last + 1) if key.continues else 0
                yield key, following, range(key.frame, max(end, key.frame + 1), self.step)

    def spans(self) -> list[range]:
        """The frames that each keyframe's object is seen in."""
        return [frames for track in self.tracks for *_, frames in self._spans(track)]

    def _follow(self, index: int) -> Iterator[tuple[int, int, SceneObject]]:
        for key, following, frames in self._spans(self.tracks[index]):
            yield key.frame, index, key.item
            for frame in frames[1:]:
                box = key.item.box
                if box and following and following.item.box:
                    start = self.time_of(key.frame)
                    share = (self.time_of(frame) - start) / (self.time_of(following.frame) - start)
                    box = Box(*(a + share * (b - a) for a, b in zip(box, following.item.box, strict=True))).shifted(0)
                yield frame, index, key.item.model_copy(update={"box": box, "origin": "interpolated"})

    def by_frame(self) -> Iterator[tuple[int, dict[int, SceneObject]]]:
        """Each frame that shows something, in order, with its objects by their tracks' positions in `tracks`."""
        merged = heapq.merge(*map(self._follow, range(len(self.tracks))), key=itemgetter(0))
        for frame, found in groupby(merged, key=itemgetter(0)):
            yield frame, {index: item for _, index, item in found}
