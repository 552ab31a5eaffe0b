"""YOLO: a text file a frame, with class numbers and shares of the image's size; boxes, outlines or poses."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

import yaml
from pydantic import Field

from vqla_data import limits
from vqla_data.formats import reading
from vqla_data.formats.entries import Entry, checked, lower_keys, parse_json
from vqla_data.formats.target import Target, Writer
from vqla_data.formats.yolo_splits import Splits, is_picture_list
from vqla_data.questions.names import fold
from vqla_data.schema import FORMAT_VERSION, Box, Frame, ObjectKind, Rule, Scene, SceneObject
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.faults import TOO_LARGE
from vqla_data.source.naming import SPLIT_NAMES, stem
from vqla_data.source.parsing import parse_number

NO_CLASSES = Rule(
    "classes-unknown", "error", "Put data.yaml or classes.txt in the source, and keep only the right one."
)

SIZES = "sizes.json"
_NAME_LISTS = ("classes.txt", "classes.names", "obj.names", "labels.txt", "_darknet.labels")
_NOTES = re.compile(r"readme.*|licen[cs]e|requirements|notes?", re.IGNORECASE)


class _Classes(Entry):
    names: dict[int, str] = Field(description="a list of names, or names by their numbers")
    organs: list[str] | None = None
    """With `objects`, how our exports say that all other classes are tools."""
    objects: list[str] = []
    kpt_shape: Any = None

    def folded(self) -> dict[int, str]:
        return {number: fold(name) for number, name in self.names.items()}

    def kind(self, name: str) -> ObjectKind:
        if self.organs is None or name in self.objects:
            return "object"
        return "organ" if name in self.organs else "tool"


class _Sizes(Entry):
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


def _settings(source: Source) -> dict[str, dict[str, Any]]:
    """The YAML files that describe a dataset, with their keys in lower case."""
    found = {}
    for file in source.files(".yaml", ".yml"):
        with source.record(file):
            document = lower_keys(_parse_yaml(source.read_text(file)))
            if isinstance(document, dict) and document.keys() & {"names", "train"}:
                found[file] = document
            else:
                source.skip(file, "not a label file")
    return found


def _classes_in(source: Source, file: str, document: dict[str, Any] | None) -> _Classes:
    if document is None:
        lines = [line.strip() for line in source.read_text(file).rstrip().splitlines()]
        if not all(lines):
            raise BadRecord(UNREADABLE, "an empty line leaves the classes' numbers in doubt", lines.index("") + 1)
        return _Classes(names=dict(enumerate(lines)))
    names = document["names"]
    return checked(
        _Classes, document | {"names": dict(enumerate(names)) if isinstance(names, list) else names}, "the classes"
    )


def _class_lists(source: Source, settings: dict[str, dict[str, Any]], name_lists: list[str]) -> dict[str, _Classes]:
    """The classes that hold in each folder that names any."""
    found: dict[str, tuple[str, _Classes]] = {}
    for file in (*(file for file in settings if "names" in settings[file]), *name_lists):
        with source.record(file):
            classes = _classes_in(source, file, settings.get(file))
            other, first = found.setdefault(posixpath.dirname(file), (file, classes))
            if first.folded() != classes.folded():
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
    return SceneObject(name=name, kind=classes.kind(name), box=box)


def _exported_sizes(source: Source) -> dict[str, tuple[int, int]]:
    """The sizes of frames that were exported without their picture, by label file."""
    if SIZES in source.files(SIZES):
        with source.record(SIZES):
            return checked(_Sizes, parse_json(source.read_text(SIZES)), "frame sizes").sizes
    return {}


def read(source: Source) -> Iterator[Scene]:
    texts = source.files(".txt", ".names", ".labels")
    name_lists = [file for file in texts if posixpath.basename(file).lower() in _NAME_LISTS or file.endswith(".names")]
    settings = _settings(source)
    lists = _class_lists(source, settings, name_lists)
    labels, picture_lists = dict[str, str](), dict[str, str]()
    for file in sorted(set(source.files(".txt")).difference(name_lists)):
        if not _NOTES.fullmatch(stem(file)):
            with source.record(file, about=file):
                text = source.read_text(file)
                is_list = stem(file).lower() in (*SPLIT_NAMES, "trainval") or is_picture_list(text)
                (picture_lists if is_list or (not text.strip() and "autosplit" in file) else labels)[file] = text
    if labels and not lists:
        source.report(NO_CLASSES("no file gives the names of the class numbers"))
        return
    frames, sizes = reading.Frames(source), _exported_sizes(source)
    # Our exports may validate on their training folder, and have their split in the folders' names.
    splits = Splits(source, list(labels), picture_lists, {} if source.exported else settings)
    for file, text in labels.items():
        with source.record(file, about=file):
            frame = frames(file, file, size=sizes.get(file))
            classes, objects = _classes_for(file, lists), []
            for number, line in enumerate(text.splitlines(), 1):
                if line.strip() and not line.lstrip().startswith("#"):
                    with source.record(file, number, about=file):
                        objects.append(_object(line, classes, frame))
                        objects[-1].line = number
            yield Scene(frame=frame, objects=objects, split=splits.of(file), file=file)


def _folders(target: Target, splits: set[str]) -> dict[str, str]:
    """The splits of `data.yaml`. Ultralytics needs `train` and `val`, and test videos must choose no epoch."""
    folders: dict[str, str] = {split: f"images/{split}" for split in ("train", "val", "test") if split in splits}
    if "train" not in folders and "unassigned" in splits:
        folders["train"] = "images/unassigned"
    if "train" in folders and "val" not in folders:
        folders["val"] = folders["train"]
        target.notes.append("with no validation videos, `val` is the training pictures; build with --val to get some")
    return folders


def write(target: Target) -> None:
    vocabulary, splits = target.dataset.manifest.vocabulary, set[str]()
    names = list(dict.fromkeys([*vocabulary.tools, *vocabulary.organs, *vocabulary.objects]))
    numbers, sizes = {name: number for number, name in enumerate(names)}, {}
    for scene, _ in target.scenes():
        frame, name = scene.frame, f"{scene.split}/{target.stem(scene.frame)}"
        lines = []
        splits.add(scene.split)
        for item, box in target.boxed(scene):
            box = box.shifted(0).scaled(1 / frame.width, 1 / frame.height)
            shares = (f"{value:.12f}".rstrip("0").rstrip(".") for value in (*box.centre, box.width, box.height))
            lines.append(f"{numbers[item.name]} {' '.join(shares)}\n")
        target.write_text(f"labels/{name}.txt", "".join(lines))
        if not target.image(frame, f"images/{name}"):
            sizes[f"labels/{name}.txt"] = frame.width, frame.height
    document = {"names": dict(enumerate(names)), "organs": vocabulary.organs, "objects": vocabulary.objects}
    document = _folders(target, splits) | document
    target.write_text("data.yaml", yaml.safe_dump(document, allow_unicode=True, sort_keys=False))
    if sizes:
        target.write_text(SIZES, json.dumps({"format_version": FORMAT_VERSION, "sizes": sizes}))


READER = Reader(read, "a .txt file a frame, and data.yaml or classes.txt")
WRITER = Writer(write, "questions and answers, actions and label origins")
