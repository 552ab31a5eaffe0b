"""Boxes between keyframes. They are stored like any others, with the origin `interpolated`.

A track is interpolated between two neighbouring keyframes that both have it, through any box of it that was drawn,
corrected or accepted in between. Interpolation sets boxes only: it never changes the attributes of an object that is
there already.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Set
from itertools import pairwise

from vqla_data.annotate.change import Change
from vqla_data.annotate.effects import FIELDS, copy_attribute, value_of
from vqla_data.schema import UNKNOWN_VIDEO, Box
from vqla_data.store.labels import Attribute, Edit, EditedObject, Family

Tracks = Set[str | None]


def is_open(change: Change, index: int, family: Family) -> bool:
    """Whether a frame may be given anatomy, or tools: neither its source nor a person has said which it holds."""
    state, labels, edit = change.session.frames[index], change.labels(index), change.edit(index)
    if state.imports(family) or labels.nothing_in_view:
        return False
    alike = [item for item in labels.objects if item.family == family]
    return not alike or bool(edit and family in edit.interpolated) or any(map(state.follows_keyframes, alike))


def _boxes_between(change: Change, start: int, end: int, track: str | None) -> Iterator[tuple[int, Box]]:
    frames = change.session.frames
    fixed = {
        index: item.box
        for index in range(start, end + 1)
        if (item := change.labels(index).on_track(track)) and item.box and not item.doubt
        if index in (start, end) or not frames[index].follows_keyframes(item)
    }
    if start not in fixed or end not in fixed:
        return
    for one, other in pairwise(fixed):
        first, last = frames[one].source.frame.frame, frames[other].source.frame.frame
        for index in range(one + 1, other):
            frame = frames[index].source.frame
            share = (frame.frame - first) / (last - first)
            sides = (math.floor(a + (b - a) * share + 0.5) for a, b in zip(fixed[one], fixed[other], strict=True))
            if (box := Box(*sides).clipped(frame.width, frame.height)).area:
                yield index, box


def _park(edit: Edit, item: EditedObject, on_keyframe: EditedObject | None) -> None:
    """Take an interpolated object out, and keep what it did not have from its keyframe for when it comes back."""
    edit.labels.objects.remove(item)
    item.own = [a for a in FIELDS if a in item.own or (on_keyframe and value_of(item, a) != value_of(on_keyframe, a))]
    edit.parked = [other for other in edit.parked if other.track != item.track] + ([item] if item.own else [])


def _bring(edit: Edit, on_keyframe: EditedObject, box: Box) -> None:
    item = on_keyframe.for_another_frame("interpolated")
    item.box = box
    for parked in [other for other in edit.parked if other.track == item.track]:
        edit.parked.remove(parked)
        item.own = parked.own
        for attribute in parked.own:
            copy_attribute(parked, item, attribute)
    edit.labels.objects.append(item)
    edit.interpolated = sorted({*edit.interpolated, item.family})


def _is_deleted(edit: Edit | None, item: EditedObject) -> bool:
    # Format version 1 noted the name of a deleted box among the dismissed proposals.
    return bool(edit and (item.track in edit.deleted or f"interpolated {item.name}" in edit.dismissed))


def _fill(change: Change, index: int, boxes: dict[str | None, Box], tracks: Tracks, start: int, former: int) -> None:
    """Set a frame's interpolated boxes of these tracks. Its keyframe is `start`, and was `former` before the change."""
    state, labels = change.session.frames[index], change.labels(index)
    present = {
        item.track: item.box for item in labels.objects if item.track in tracks and state.follows_keyframes(item)
    }
    new = [
        item
        for item in (change.labels(start).objects if boxes else ())
        if item.track in boxes and not labels.on_track(item.track)
        if is_open(change, index, item.family) and not _is_deleted(change.edit(index), item)
    ]
    if state.conflict or state.source.frame.path is None or (not new and present.items() <= boxes.items()):
        return
    edit = change.draft(index)
    for item in [item for item in edit.labels.objects if item.track in present]:
        if item.track in boxes:
            item.box = boxes[item.track]
        else:
            _park(edit, item, change.session.frames[former].labels.on_track(item.track))
    for item in new:
        _bring(edit, item, boxes[item.track])
    change.revise(index, edit)


def interpolate(change: Change, first: int, last: int, tracks: Tracks | None = None) -> None:
    """Work out the interpolated boxes around and within the frames `first` to `last`, of these tracks or of all."""
    frames = change.session.frames
    if frames[first].source.frame.video == UNKNOWN_VIDEO or tracks == set():  # those frames have no order
        return
    keyframes = change.keyframes(first)
    keyframes = keyframes[max(bisect_left(keyframes, first) - 1, 0) : bisect_right(keyframes, last) + 1]
    span = range(min([first, *keyframes]), max([last, *keyframes]) + 1)
    if tracks is None:
        tracks = {item.track for index in span for item in change.labels(index).objects}
    boxes: dict[int, dict[str | None, Box]] = {index: {} for index in span}
    for start, end in pairwise(keyframes):
        for track in tracks:
            for index, box in _boxes_between(change, start, end, track):
                boxes[index][track] = box
    start = former = span.start
    for index in span:
        if change.is_keyframe(index):
            start = index
        elif keyframes or frames[index].keyframe:
            _fill(change, index, boxes[index], tracks, start, former)
        former = index if frames[index].keyframe else former


def carry_forward(change: Change, keyframe: int, old: EditedObject, new: EditedObject, attribute: Attribute) -> None:
    """Give a keyframe's changed attribute to the interpolated frames after it that still had it from the keyframe."""
    end = next((index for index in change.keyframes(keyframe) if index > keyframe), 0)
    for index in range(keyframe + 1, end):
        state, edit, item = change.session.frames[index], change.edit(index), change.labels(index).on_track(new.track)
        if not (item and edit) or attribute in item.own or value_of(item, attribute) != value_of(old, attribute):
            continue
        if state.follows_keyframes(item) or item.family in edit.interpolated:
            edit = change.draft(index)
            copy_attribute(new, edit.labels.objects[change.labels(index).objects.index(item)], attribute)
            change.revise(index, edit)
