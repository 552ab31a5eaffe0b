"""From tracks of keyframes to the objects of each frame."""

import heapq
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from vqla_data import limits
from vqla_data.formats.reading import box_of
from vqla_data.schema import Rule, SceneObject
from vqla_data.source import BadRecord

TOO_LONG = Rule("track-too-long", "error", "Check the frame numbers, or export the video in parts.")
UNTRACKED = Rule("frames-untracked", "warning", "They were left out, since nothing says that anyone looked at them.")


class Keyframe(NamedTuple):
    frame: int
    item: SceneObject
    shown: bool = True
    continues: bool = True
    """Whether the object stays until the next keyframe, or else until the last frame."""


def _spans(track: list[Keyframe], last: int, step: int) -> Iterator[tuple[Keyframe, Keyframe | None, range]]:
    keys = sorted({key.frame: key for key in track}.values(), key=lambda key: key.frame)
    for key, following in zip(keys, [*keys[1:], None], strict=False):
        if key.shown:
            end = (following.frame if following else last + 1) if key.continues else 0
            yield key, following, range(key.frame, max(end, key.frame + 1), step)


def _follow(track: list[Keyframe], last: int, step: int) -> Iterator[tuple[int, SceneObject]]:
    for key, following, frames in _spans(track, last, step):
        yield key.frame, key.item
        for frame in frames[1:]:
            box = key.item.box
            if following:
                share = (frame - key.frame) / (following.frame - key.frame)
                box = box_of(*(a + share * (b - a) for a, b in zip(box, following.item.box, strict=True)))
            yield frame, key.item.model_copy(update={"box": box, "origin": "interpolated"})


def covered(tracks: list[list[Keyframe]], last: int, step: int = 1) -> set[int]:
    """The frames that some track shows. Refuses tracks that would expand past the limit."""
    spans = [frames for track in tracks for *_, frames in _spans(track, last, step)]
    if (count := sum(map(len, spans))) > limits.TRACK_BOXES:
        raise BadRecord(TOO_LONG, f"the tracks hold {count:,} boxes; the limit is {limits.TRACK_BOXES:,}")
    return set().union(*spans)


def objects_by_frame(tracks: list[list[Keyframe]], last: int, step: int = 1) -> Iterator[tuple[int, list[SceneObject]]]:
    """Each frame's objects, in order, interpolated linearly at every `step`th frame."""
    merged = heapq.merge(*(_follow(track, last, step) for track in tracks), key=itemgetter(0))
    for frame, found in groupby(merged, key=itemgetter(0)):
        yield frame, [item for _, item in found]
