"""Following an object from frame to frame."""

import math
from collections.abc import Iterator

from vqla_data.schema import Box, SceneObject
from vqla_data.store.annotations import Labels


def match(first: list[SceneObject], second: list[SceneObject]) -> dict[int, int]:
    """Which object of `second` each one of `first` became: of those with its name, the nearest that is free."""
    candidates = sorted(
        (math.dist(one.box, other.box), i, j)
        for i, one in enumerate(first)
        for j, other in enumerate(second)
        if (one.kind, one.name) == (other.kind, other.name)
    )
    matched: dict[int, int] = {}
    for _, i, j in candidates:
        if i not in matched and j not in matched.values():
            matched[i] = j
    return dict(sorted(matched.items()))


def between(start: list[SceneObject], end: list[SceneObject], share: float) -> Iterator[SceneObject]:
    """The objects of both keyframes, `share` of the way from one to the other, with their action at the start."""
    for i, j in match(start, end).items():
        one, other = start[i], end[j]
        if not (one.doubt or other.doubt):
            box = Box(*(math.floor(a + (b - a) * share + 0.5) for a, b in zip(one.box, other.box, strict=True)))
            if box.area:
                yield SceneObject(name=one.name, kind=one.kind, box=box, action=one.action, origin="interpolated")


def settled_kinds(labels: Labels) -> set[str]:
    """Organs, tools or both, where the source or a person has said which are in the frame. None is added to them."""
    if labels.labelled and not labels.objects:
        return {"organ", "tool"}
    return {item.kind for item in labels.objects if item.origin != "interpolated"}
