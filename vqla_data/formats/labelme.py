"""LabelMe: one JSON file a picture, with its shapes."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from vqla_data.formats import reading
from vqla_data.formats.attributes import to_object
from vqla_data.formats.entries import Entry, checked, parse_json
from vqla_data.schema import Box, Scene, SceneObject
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.naming import folder_split

NO_OBJECT = ("__ignore__", "_background_")
WITHOUT_AREA = ("point", "points", "line", "linestrip")


class _Shape(Entry):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: str | None = None
    attributes: dict[str, Any] | None = None


class _File(Entry):
    shapes: list[_Shape]
    flags: dict[str, bool] | str | None = None
    imagepath: str | None = None
    imagewidth: int | None = None
    imageheight: int | None = None


def _extent(shape: _Shape) -> Box:
    if shape.shape_type == "circle":
        if len(shape.points) != 2:
            raise BadRecord(UNREADABLE, f"the circle of '{shape.label}' is not a centre and a point of its rim")
        radius = math.dist(*shape.points)
        return reading.around_ellipse(*shape.points[0], radius, radius, 0)
    box = reading.around([value for point in shape.points for value in point])
    # A mask's points are its first and its last pixel.
    return box._replace(x2=box.x2 + 1, y2=box.y2 + 1) if shape.shape_type == "mask" else box


def _objects(source: Source, file: str, shapes: list[_Shape]) -> list[SceneObject]:
    """Pieces with one label and one group id are one object."""
    objects: dict[tuple[str, str | int], SceneObject] = {}
    not_read = Counter[str]()
    for place, shape in enumerate(shapes):
        if shape.shape_type in WITHOUT_AREA:
            not_read["points and lines"] += 1
        elif shape.label not in NO_OBJECT:
            box, key = _extent(shape), (shape.label, place if shape.group_id is None else shape.group_id)
            piece = to_object(shape.label, box, (shape.attributes or {}).items(), operated=False)
            item = objects.setdefault(key, piece)
            item.box = box.union(item.box or box)
            if not item.interactions:
                item.action, item.target, item.also = piece.action, piece.target, piece.also
    reading.report_not_read(source, file, not_read)
    return list(objects.values())


def _image_name(source: Source, file: str, document: _File, names: reading.ImageNames) -> str:
    """`imagePath` goes stale when files are renamed, so the picture beside the file and named like it comes first."""
    beside = names(file.rpartition("/")[2][: -len(".json")] + ".png", file)
    if beside in source.images.identities or not document.imagepath:
        return beside
    return names(document.imagepath, file)


def read(source: Source) -> Iterator[Scene]:
    files = source.files(".json")
    names = reading.ImageNames(source, files)
    for file in files:
        with source.record(file, about=file):
            data = parse_json(source.read_text(file))
            if not isinstance(data, dict) or "shapes" not in data:
                source.skip(file, "not a LabelMe file")
                continue
            document = checked(_File, data, "the LabelMe file")
            width, height = document.imagewidth, document.imageheight
            flags = document.flags if isinstance(document.flags, dict) else {}
            yield Scene(
                frame=source.frame(
                    _image_name(source, file, document, names), size=(width, height) if width and height else None
                ),
                split=folder_split(file) or "unassigned",
                objects=_objects(source, file, document.shapes),
                tags={name: "yes" if on else "no" for name, on in flags.items() if name not in NO_OBJECT},
                file=file,
            )


READER = Reader(read, "one JSON file with `shapes` for each picture", questions=("all",))
