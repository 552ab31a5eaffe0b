"""CVAT's shapes, groups, tags and tracks as objects."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from vqla_data.formats import reading
from vqla_data.formats.attributes import UNDEFINED, to_object
from vqla_data.schema import Box, SceneObject
from vqla_data.source.parsing import parse_number
from vqla_data.video.tracks import Keyframe

SHAPES = ("box", "polygon", "ellipse", "mask")


class Drawn(NamedTuple):
    """One shape of a frame."""

    item: SceneObject
    group: str | None
    is_box: bool


def is_set(element: Any, flag: str, default: bool = False) -> bool:
    value = element.get(flag)
    return default if value is None else value.strip().lower() in ("1", "true")


def group_of(element: Any) -> str | None:
    return None if (group := element.get("group_id", "0").strip()) in ("", "0") else group


def _attributes(element: Any) -> list[tuple[str, str]]:
    return [(item.get("name", ""), (item.text or "").strip()) for item in element.iterchildren("attribute")]


def _extent(shape: Any) -> Box | None:
    def numbers(*names: str) -> list[float]:
        return [parse_number(shape.get(name), name) for name in names]

    rotation = parse_number(shape.get("rotation", "0"), "rotation")
    if shape.tag == "box":
        box = reading.box_of(*numbers("xtl", "ytl", "xbr", "ybr"))
        return reading.turned(box, rotation, box.centre)
    if shape.tag == "polygon":
        return reading.around([parse_number(text, "a point") for text in re.split("[;,]", shape.get("points", ""))])
    if shape.tag == "ellipse":
        x, y, rx, ry = numbers("cx", "cy", "rx", "ry")
        return reading.around_ellipse(x, y, rx, ry, rotation)
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return reading.box_of(left, top, left + width, top + height)
    return None


def read_object(shape: Any, parent: Any, **fields: Any) -> SceneObject:
    """The object of a shape, or of a tag that stands for one without a box. `parent` is its track, else itself."""
    origin = "model" if (shape.get("source") or parent.get("source")) == "auto" else "imported"
    origin = origin if is_set(shape, "keyframe", True) else "interpolated"
    name, attributes = parent.get("label") or "", _attributes(shape)
    return to_object(name, _extent(shape), attributes, origin=origin, line=shape.sourceline, **fields)


def read_tag(tag: Any) -> dict[str, str] | None:
    """What a `<tag>` says of its frame, or None if it stands for an object.

    The label `phase` with one attribute gives the phase; a label without attributes is a tag whose value is "yes".
    """
    label, attributes = tag.get("label", ""), dict(_attributes(tag))
    if "kind" in attributes:
        return None
    values = {name: value for name, value in attributes.items() if value not in ("", UNDEFINED)}
    if len(attributes) > 1 or (attributes and not values):
        return values
    return {label: next(iter(values.values()), "yes")}


def merge_groups(shapes: Iterable[Drawn]) -> list[SceneObject]:
    """Grouped shapes of one label are one object: the box around its boxes or, if it has none, its outlines."""
    groups: dict[object, list[Drawn]] = {}
    for index, shape in enumerate(shapes):
        groups.setdefault((shape.group, shape.item.name) if shape.group else index, []).append(shape)
    objects = []
    for members in groups.values():
        boxes = [shape.item.box for shape in [shape for shape in members if shape.is_box] or members]
        item = next((shape.item for shape in members if shape.item.interactions), members[0].item)
        if len(members) > 1:
            item = item.model_copy(update={"box": reading.around([value for box in boxes for value in box or ()])})
        objects.append(item)
    return objects


def holds_only_keyframes(tracks: list[list[Keyframe]], step: int, from_cvat: bool) -> bool:
    """Whether gaps in the tracks are to be filled.

    CVAT itself lists every frame of a track, so a gap in its export is footage that someone deleted. Scripts often
    write keyframes alone, as CVAT's import allows.
    """
    if any(key.item.origin == "interpolated" for track in tracks for key in track):
        return False
    steps = [(a, b) for track in tracks for a, b in pairwise(sorted(track, key=lambda key: key.frame)) if a.shown]
    gaps = [(a.frame, b.frame) for a, b in steps if b.frame - a.frame > step]
    listed = sorted({key.frame for track in tracks for key in track if key.shown})
    rank = {frame: position for position, frame in enumerate(listed)}
    # A deleted frame is missing from every track.
    if any(rank[start] + 1 < len(listed) and listed[rank[start] + 1] < end for start, end in gaps):
        return True
    neighbours = sum(b.shown and b.frame - a.frame <= step for a, b in steps)
    return not from_cvat and len(gaps) >= max(neighbours, 1)
