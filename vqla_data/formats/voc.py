"""Pascal VOC, and the EndoVis scene XML that derives from it. Both are 1-based."""

from collections.abc import Iterator
from typing import Any

from vqla_data.schema import Box, Scene, SceneObject, Split
from vqla_data.source import Reader, Source
from vqla_data.source.naming import SPLIT_NAMES, folder_split, stem
from vqla_data.source.parsing import parse_number, parse_xml


def _listed_splits(source: Source) -> dict[str, Split]:
    """Each frame's split by the `ImageSets` lists."""
    listed: dict[str, Split] = {}
    for file in source.files(".txt"):
        if "imagesets/" in file.lower() and (split := SPLIT_NAMES.get(stem(file).lower())):
            with source.record(file):
                listed |= {stem(line.strip()): split for line in source.read_text(file).splitlines()}
    return listed


def _object(element: Any) -> SceneObject:
    corners = (parse_number(element.findtext(f"bndbox/{tag}"), tag) for tag in ("xmin", "ymin", "xmax", "ymax"))
    return SceneObject(
        name=element.findtext("name") or "",
        box=Box(*corners).shifted(-1),
        action=(element.findtext("interaction") or "").strip() or None,
        line=element.sourceline,
    )


def read(source: Source, usual_size: tuple[int, int] | None = None) -> Iterator[Scene]:
    listed = _listed_splits(source)
    for file in source.files(".xml"):
        with source.record(file):
            root = parse_xml(source.read_bytes(file))
            size = None
            if (given := root.find("size")) is not None:
                size = (
                    int(parse_number(given.findtext("width"), "width")),
                    int(parse_number(given.findtext("height"), "height")),
                )
            frame = source.frame(file, size=size, usual_size=usual_size)
            objects = []
            for element in root.iterchildren("object", "objects"):
                with source.record(file, element.sourceline):
                    objects.append(_object(element))
            split = listed.get(stem(file)) or folder_split(file) or "unassigned"
            yield Scene(frame=frame, objects=objects, split=split, file=file)


READER = Reader(read, "Pascal VOC XML files, one a frame")
