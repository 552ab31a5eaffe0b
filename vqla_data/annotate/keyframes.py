"""Boxes between keyframes. They are stored like any others, with the origin `interpolated`."""

from itertools import pairwise

from vqla_data.annotate import tracks
from vqla_data.annotate.change import Change
from vqla_data.schema import UNKNOWN_VIDEO, SceneObject
from vqla_data.store.annotations import Edit


def _mark(item: SceneObject) -> str:
    return f"interpolated {item.name}"


def revise_with_keyframes(change: Change, index: int, edit: Edit) -> None:
    """Take a draft of the frame in view, and let the interpolated boxes around it follow."""
    state = change.session.frames[index]
    before = state.labels.objects
    kept = tracks.match(before, edit.labels.objects)
    # An interpolated box that was deleted or renamed must not come back.
    edit.dismissed += [_mark(item) for i, item in enumerate(before) if item.origin == "interpolated" and i not in kept]
    change.revise(index, edit)
    if edit.keyframe != state.keyframe or (edit.keyframe and edit.labels.objects != before):
        interpolate_around(change, index, edit.keyframe)


def interpolate_around(change: Change, index: int, keyframe: bool) -> None:
    """Work out the boxes on both sides of a frame that became a keyframe, changed as one, or stopped being one."""
    frames, video = change.session.frames, change.session.video_of(index)
    if frames[index].source.frame.video == UNKNOWN_VIDEO:  # these frames have no order
        return
    before = next((other for other in range(index - 1, video.start - 1, -1) if frames[other].keyframe), None)
    after = next((other for other in range(index + 1, video.stop) if frames[other].keyframe), None)
    keys = [key for key in (before, index if keyframe else None, after) if key is not None]
    if not keyframe and len(keys) == 1:
        for other in range(min(keys[0], index) + 1, max(keys[0], index)):
            _fill(change, other, [], set())
    for start, end in pairwise(keys):
        first, last = frames[start].source.frame.frame, frames[end].source.frame.frame
        ends = change.labels(start).objects, change.labels(end).objects
        inherited = {(item.name, item.action) for item in frames[start].labels.objects}
        for other in range(start + 1, end):
            if other != index:
                share = (frames[other].source.frame.frame - first) / (last - first)
                _fill(change, other, list(tracks.between(*ends, share)), inherited)


def _fill(change: Change, index: int, boxes: list[SceneObject], inherited: set[tuple[str, str | None]]) -> None:
    """Replace a frame's interpolated boxes. An action stays, unless it was only `inherited` from the keyframe."""
    state = change.session.frames[index]
    labels, frame = state.labels, state.source.frame
    settled = tracks.settled_kinds(labels)
    old = [item for item in labels.objects if item.kind not in settled]
    new = [item for item in boxes if item.kind not in settled and _mark(item) not in state.dismissed]
    for i, j in tracks.match(new, old).items():
        if old[j].action and (old[j].name, old[j].action) not in inherited:
            new[i].action = old[j].action
    for item in new:
        item.box = item.box.clipped(frame.width, frame.height)
    if new == old or state.conflict or frame.path is None:
        return
    edit = change.session.draft(state)
    edit.labels.objects = [item for item in edit.labels.objects if item.kind in settled] + new
    edit.labels.labelled = state.source.labelled
    change.revise(index, edit)
