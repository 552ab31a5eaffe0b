"""YOLO: a text file a frame, with class numbers and shares of the image's size; boxes, outlines or poses."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

import yaml

from vqla_data import limits
from vqla_data.formats import reading
from vqla_data.formats.target import Target, Writer
from vqla_data.questions.names import fold
from vqla_data.schema import FORMAT_VERSION, Box, Frame, Rule, Scene, SceneObject, Split
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.faults import TOO_LARGE
from vqla_data.source.naming import SPLIT_NAMES, folder_split, stem
from vqla_data.source.parsing import parse_number

NO_CLASSES = Rule(
    "classes-unknown", "error", "Put data.yaml or classes.txt in the source, and keep only the right one."
)

SIZES = "sizes.json"
_NAME_LISTS = ("classes.txt", "classes.names", "obj.names", "labels.txt", "_darknet.labels")
_NOT_LABELS = re.compile(r"readme.*|licen[cs]e|requirements|notes?|train|valid|val|test|trainval", re.IGNORECASE)


class _Classes(reading.Entry):
    names: dict[int, str]
    organs: list[str] = []
    kpt_shape: Any = None


class _Sizes(reading.Entry):
    sizes: dict[str, tuple[int, int]]


def _parse_yaml(text: str) -> Any:
    if len(text) > limits.YAML_BYTES:
        raise BadRecord(TOO_LARGE, f"the file is larger than the limit of {limits.YAML_BYTES:,} bytes")
    try:
        # Every value stays text: a class may be called `no`, `null` or `1.0`.
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        raise BadRecord(UNREADABLE, f"the YAML does not parse: {problem}", mark and mark.line + 1) from error


def _classes_in(source: Source, file: str) -> _Classes | None:
    text = source.read_text(file)
    if not file.lower().endswith((".yaml", ".yml")):
        lines = [line.strip() for line in text.rstrip().splitlines()]
        if not all(lines):
            raise BadRecord(UNREADABLE, "an empty line leaves the classes' numbers in doubt", lines.index("") + 1)
        return _Classes(names=dict(enumerate(lines)))
    document = _parse_yaml(text)
    if not isinstance(document, dict) or "names" not in document:
        source.skip(file, "not a label file")
        return None
    if isinstance(document["names"], list):
        document["names"] = dict(enumerate(document["names"]))
    return reading.checked(_Classes, document, "the class names")


def _class_lists(source: Source, files: list[str]) -> dict[str, _Classes]:
    """The classes that hold in each folder that names any."""
    found: dict[str, tuple[str, _Classes]] = {}
    for file in files:
        with source.record(file):
            if classes := _classes_in(source, file):
                other, first = found.setdefault(posixpath.dirname(file), (file, classes))
                if {n: fold(name) for n, name in first.names.items()} != {
                    n: fold(name) for n, name in classes.names.items()
                }:
                    raise BadRecord(NO_CLASSES, f"this and {other} number the classes differently")
    return {folder: classes for folder, (_, classes) in found.items()}


def _classes_for(file: str, lists: dict[str, _Classes]) -> _Classes:
    folder = file
    while folder:
        if (folder := posixpath.dirname(folder)) in lists:
            return lists[folder]
    first, *others = lists.values()
    if any(other.names != first.names for other in others):
        raise BadRecord(NO_CLASSES, "the source has several lists of classes, and none above this file")
    return first


def _object(line: str, classes: _Classes, frame: Frame) -> SceneObject:
    first, *rest = line.split()
    number = reading.whole(parse_number(first, "the class"), "the class")
    if number not in classes.names:
        raise BadRecord(UNREADABLE, f"class {number} has no name; the list has {len(classes.names)}, counted from 0")
    values = [parse_number(text.replace(",", "."), "a coordinate") for text in rest]
    if len(values) == 4 or (classes.kpt_shape and len(values) > 4):
        x, y, width, height = values[:4]
        shares = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    elif len(values) >= 6 and len(values) % 2 == 0:
        shares = [min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])]
    else:
        raise BadRecord(UNREADABLE, f"the class is followed by {len(values)} numbers, not a box's 4 or an outline's")
    name, box = classes.names[number], reading.box_of(*Box(*shares).scaled(frame.width, frame.height))
    return SceneObject(name=name, kind="organ" if name in classes.organs else "tool", box=box)


def _exported_sizes(source: Source) -> dict[str, tuple[int, int]]:
    """The sizes of frames that were exported without their picture, by label file."""
    if SIZES in source.files(SIZES):
        with source.record(SIZES):
            return reading.checked(_Sizes, reading.parse_json(source.read_text(SIZES)), "frame sizes").sizes
    return {}


def read(source: Source) -> Iterator[Scene]:
    texts = source.files(".txt", ".names", ".labels")
    name_lists = [file for file in texts if posixpath.basename(file).lower() in _NAME_LISTS or file.endswith(".names")]
    lists = _class_lists(source, source.files(".yaml", ".yml") + name_lists)
    listed: dict[str, Split] = {}
    labels = []
    for file in sorted(set(source.files(".txt")).difference(name_lists)):
        if split := SPLIT_NAMES.get(stem(file).lower()):
            with source.record(file):
                listed |= {stem(line.strip().replace("\\", "/")): split for line in source.read_text(file).splitlines()}
        elif not _NOT_LABELS.fullmatch(stem(file)):
            labels.append(file)
    if labels and not lists:
        source.report(NO_CLASSES("no file gives the names of the class numbers"))
        return
    frames, sizes = reading.Frames(source), _exported_sizes(source)
    for file in labels:
        with source.record(file, about=file):
            text, frame = source.read_text(file), frames(file, file, size=sizes.get(file))
            classes, objects = _classes_for(file, lists), []
            for number, line in enumerate(text.splitlines(), 1):
                if line.strip() and not line.lstrip().startswith("#"):
                    with source.record(file, number, about=file):
                        objects.append(_object(line, classes, frame))
                        objects[-1].line = number
            split = folder_split(file) or listed.get(stem(file))
            yield Scene(frame=frame, objects=objects, split=split or "unassigned", file=file)


def write(target: Target) -> None:
    manifest = target.dataset.manifest
    names = list(dict.fromkeys([*manifest.vocabulary.tools, *manifest.vocabulary.organs]))
    numbers, sizes = {name: number for number, name in enumerate(names)}, {}
    for scene, _ in target.scenes():
        frame, name = scene.frame, f"{scene.split}/{target.stem(scene.frame)}"
        lines = []
        for item in target.objects(scene):
            box = item.box.shifted(0).scaled(1 / frame.width, 1 / frame.height)
            shares = (f"{value:.12f}".rstrip("0").rstrip(".") for value in (*box.centre, box.width, box.height))
            lines.append(f"{numbers[item.name]} {' '.join(shares)}\n")
        target.write_text(f"labels/{name}.txt", "".join(lines))
        if not target.image(frame, f"images/{name}"):
            sizes[f"labels/{name}.txt"] = frame.width, frame.height
    # Ultralytics needs a `val` entry. It stays empty without validation videos: test videos must choose nothing.
    document: dict[str, Any] = {
        split: f"images/{split}" if split in manifest.splits else None for split in ("train", "val", "test")
    }
    document |= {"names": dict(enumerate(names)), "organs": manifest.vocabulary.organs}
    target.write_text("data.yaml", yaml.safe_dump(document, allow_unicode=True, sort_keys=False))
    if sizes:
        target.write_text(SIZES, json.dumps({"format_version": FORMAT_VERSION, "sizes": sizes}))


READER = Reader(read, "a .txt file a frame, and data.yaml or classes.txt")
WRITER = Writer(write, "questions and answers, actions and label origins")
