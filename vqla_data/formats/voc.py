"""Pascal VOC, and the EndoVis scene XML that derives from it. Both are 1-based."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from lxml import etree

from vqla_data.errors import VqlaError
from vqla_data.formats.attributes import attributes_of, rotated, to_object
from vqla_data.formats.target import Target, Writer, number
from vqla_data.formats.voc_masks import VocMasks
from vqla_data.schema import Box, Frame, Scene, SceneObject, Split
from vqla_data.source import BadRecord, Reader, Source
from vqla_data.source.faults import EMPTY
from vqla_data.source.naming import SPLIT_NAMES, folder_split, stem
from vqla_data.source.parsing import parse_number, parse_xml
from vqla_data.source.source import Crops, Size

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _entry(path: str) -> str:
    """How a list names a frame: by its path below the folder of labels or pictures, without a suffix."""
    return _below(path.rpartition("/")[0]) + stem(path)


@lru_cache(maxsize=1024)
def _below(folder: str) -> str:
    return re.sub(r"^(?:.*/)?(?:annotations|jpegimages)/", "", f"{folder}/", flags=re.IGNORECASE).lstrip("/")


def _listed_splits(source: Source) -> dict[str, Split]:
    """Each frame's split by the `ImageSets` lists. A frame in two lists stays in the first that was read."""
    listed: dict[str, Split] = {}
    # The lists of other tasks, such as Segmentation, are other splits of the same frames.
    for file in source.files(*(f"imagesets{task}/{name}.txt" for task in ("/main", "") for name in SPLIT_NAMES)):
        with source.record(file):
            for line in source.read_text(file).splitlines():
                listed.setdefault(_entry(line.strip().replace("\\", "/")), SPLIT_NAMES[stem(file).lower()])
    return {stem(entry): split for entry, split in reversed(listed.items())} | listed


def _children(element: Any) -> dict[Any, Any]:
    return {} if element is None else {child.tag: child for child in element}


def _text(element: Any) -> str | None:
    return None if element is None else (element.text or "").strip() or None


def _attributes(parts: dict[Any, Any]) -> list[tuple[str, str | None]]:
    """From EndoVis's own tags, from CVAT's `<attributes>`, and from VOC's `<actions>`."""
    found = [(tag, _text(parts[tag])) for tag in ("kind", "interaction", "action", "target") if tag in parts]
    for named in map(_children, parts.get("attributes", ())):
        found.append((_text(named.get("name")) or "", _text(named.get("value"))))
    found += (("action", action.tag) for action in parts.get("actions", ()) if _text(action) == "1")
    return found


def _object(element: Any, origin: int) -> SceneObject:
    parts = _children(element)
    corners = _children(parts.get("bndbox"))
    box = Box(*[parse_number(_text(corners.get(tag)), tag) for tag in CORNERS]).shifted(-origin)
    if attributes := _attributes(parts):
        box = rotated(box, attributes)
    return to_object(_text(parts.get("name")) or "", box, attributes, line=element.sourceline)


def _origin(source: Any) -> int:
    """The number of the first pixel. CVAT, which leaves all of `<source>` "Unknown", counts from 0 against the rule."""
    return 0 if source is not None and [child.text for child in source] == ["Unknown"] * 3 else 1


def _size(element: Any) -> Size | None:
    """Some labelling tools write 0 or nothing where they do not know the size."""
    parts = _children(element)
    width, height = [int(parse_number(_text(parts.get(tag)) or 0, tag)) for tag in ("width", "height")]
    return (width, height) if width and height else None


def _frame_name(source: Source, file: str, named: Any, own_names: set[str]) -> str:
    """The XML's own name. `<filename>` is often stale, so it counts only if it alone finds an unclaimed image."""
    name = (_text(named) or "").replace("\\", "/")
    if not name or stem(name) in own_names or source.images.find(file):
        return file
    return name if len(source.images.find(name)) == 1 else file


def read(source: Source, usual_size: Size | None = None, crops: Crops | None = None) -> Iterator[Scene]:
    listed, files = _listed_splits(source), source.files(".xml")
    own_names, masks = set(map(stem, files)), VocMasks(source)
    for file in files:
        with source.record(file, about=file):
            split = listed.get(_entry(file)) or listed.get(stem(file)) or folder_split(file) or "unassigned"
            data = source.read_bytes(file)
            if not data.strip():
                source.report(EMPTY("the file is empty", file, None, source.key(file)))
                continue
            root = parse_xml(data)
            if root.tag != "annotation":
                source.skip(file, "XML that is not Pascal VOC")
                continue
            parts = _children(root)
            name = _frame_name(source, file, parts.get("filename"), own_names)
            frame = source.frame(name, size=_size(parts.get("size")), usual_size=usual_size, crops=crops)
            objects, origin = [], _origin(parts.get("source"))
            for element in root.iterchildren("object", "objects"):
                try:
                    objects.append(_object(element, origin))
                except BadRecord as bad:
                    source.report(bad.rule(str(bad), file, element.sourceline, frame.key))
            masks.add_to(objects, file, frame)
            yield Scene(frame=frame, objects=objects, split=split, file=file)


def to_xml(image_name: str, frame: Frame, objects: Iterable[SceneObject], attributes: bool = False) -> str:
    """One frame's label file, without objects that have no box. With `attributes`, all else is written as CVAT does."""

    def add(parent: Any, tag: str, **texts: object) -> Any:
        element = etree.Element(tag) if parent is None else etree.SubElement(parent, tag)
        for name, text in texts.items():
            if text is not None:
                etree.SubElement(element, name).text = str(text)
        return element

    root = add(None, "annotation", filename=image_name)
    add(root, "size", width=frame.width, height=frame.height, depth=3)
    for item in objects:
        if item.box is None:
            continue
        own = {"kind": "organ" if item.kind == "organ" else None, "interaction": item.action}
        element = add(root, "object", name=item.name, **own, pose="Unspecified", truncated=0, difficult=0)
        add(element, "bndbox", **dict(zip(CORNERS, map(number, item.box.shifted(1)), strict=True)))
        if attributes:
            parent = add(element, "attributes")
            for name, value in attributes_of(item).items():
                etree.SubElement(named := add(parent, "attribute"), "name").text = name
                etree.SubElement(named, "value").text = value
    return etree.tostring(root, encoding="unicode", pretty_print=True)


def write(target: Target) -> None:
    lists = defaultdict(list)
    for scene, _ in target.scenes():
        name = target.stem(scene.frame)
        image = target.image(scene.frame, f"JPEGImages/{name}") or f"{name}.jpg"
        try:
            text = to_xml(image.rpartition("/")[2], scene.frame, target.objects(scene), attributes=True)
        except ValueError as error:
            raise VqlaError(f"A name in frame {name} holds a control character, which XML cannot hold.") from error
        target.write_text(f"Annotations/{name}.xml", text)
        lists[scene.split].append(name)
    for split, names in lists.items():
        target.write_text(f"ImageSets/Main/{split}.txt", "".join(f"{name}\n" for name in names))
    # Without it, Datumaro and CVAT accept only VOC's own twenty classes. `labelmap.txt` could hold no colon.
    vocabulary = target.dataset.manifest.vocabulary
    labels = dict.fromkeys([*vocabulary.tools, *vocabulary.organs, *vocabulary.objects])
    target.write_text("dataset_meta.json", json.dumps({"labels": list(labels)}))


READER = Reader(read, "Pascal VOC XML files, one a frame")
WRITER = Writer(
    write,
    drops="the QA pairs (the templates ask again on import) and the labels' origins",
    carries=("target", "also", "track"),
)
