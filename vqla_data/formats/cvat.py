"""CVAT's XML 1.1, for images and for video, of a job, a task or a project."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from vqla_data.formats import reading, tracks
from vqla_data.formats.clips import Clip, clip_named, find_videos
from vqla_data.formats.cvat_writer import write
from vqla_data.formats.target import Writer
from vqla_data.schema import UNKNOWN_VIDEO, Frame, Origin, Scene, SceneObject, Split
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.naming import folder_split, identify, stem, video_name
from vqla_data.source.parsing import parse_number, parse_xml

SHAPES = ("box", "polygon", "ellipse", "mask")


class _Task(NamedTuple):
    """A task or job. `offset` is what a project's export adds to its frame numbers."""

    names: tuple[str, ...] = ()
    is_video: bool = False
    size: tuple[int, int] | None = None
    subset: str = ""
    offset: int = 0
    step: int = 1
    frames: int = 0
    last: int = 0


def _whole(text: str | None, what: str) -> int:
    return reading.whole(parse_number(text, what), what)


def _text(element: Any, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _is(element: Any, flag: str, default: bool = False) -> bool:
    value = element.get(flag)
    return default if value is None else value.strip().lower() in ("1", "true")


def _tasks(root: Any) -> dict[str, _Task]:
    found: dict[str, _Task] = {}
    offsets: Counter[str] = Counter()
    for task in root.xpath("meta/task | meta/job | meta/project/tasks/task"):
        size = next(iter(task.xpath("original_size | ../original_size")), None)
        start, count = (_whole(_text(task, tag) or "0", tag) for tag in ("start_frame", "size"))
        stepped = re.search(r"step\s*=\s*([1-9]\d{0,8})", _text(task, "frame_filter"))
        step, subset = int(stepped[1]) if stepped else 1, _text(task, "subset")
        found[_text(task, "id")] = _Task(
            names=tuple(filter(None, (_text(task, "source") or _text(root, "meta/source"), _text(task, "name")))),
            is_video=_text(task, "mode") == "interpolation",
            size=None
            if size is None
            else (_whole(size.findtext("width"), "width"), _whole(size.findtext("height"), "height")),
            subset=subset,
            offset=offsets[subset],
            step=step,
            frames=count,
            last=start + (count - 1) * step,
        )
        offsets[subset] += start + count * step
    return found or {"": _Task()}


def _object(shape: Any, label: str | None) -> SceneObject:
    def numbers(*names: str) -> list[float]:
        return [parse_number(shape.get(name), name) for name in names]

    rotation = parse_number(shape.get("rotation", "0"), "rotation")
    if shape.tag == "box":
        box = reading.box_of(*numbers("xtl", "ytl", "xbr", "ybr"))
        box = reading.turned(box, rotation, box.centre)
    elif shape.tag == "polygon":
        box = reading.around([parse_number(text, "a point") for text in re.split("[;,]", shape.get("points", ""))])
    elif shape.tag == "ellipse":
        x, y, rx, ry = numbers("cx", "cy", "rx", "ry")
        box = reading.around_ellipse(x, y, rx, ry, rotation)
    else:
        left, top, width, height = numbers("left", "top", "width", "height")
        box = reading.box_of(left, top, left + width, top + height)
    attributes = {item.get("name", ""): (item.text or "").strip() for item in shape.iterchildren("attribute")}
    origin: Origin = "model" if shape.get("source") == "auto" else "imported"
    return SceneObject(
        name=label or "",
        kind="organ" if attributes.get("kind") == "organ" else "tool",
        box=box,
        action=reading.action_in(attributes.items()),
        origin=origin if _is(shape, "keyframe", True) else "interpolated",
        line=shape.sourceline,
    )


class _File:
    def __init__(
        self, source: Source, file: str, root: Any, names: reading.ImageNames, videos: dict[str, Path]
    ) -> None:
        self.source, self.file, self.root, self.names, self.videos = source, file, root, names, videos
        self.tasks = _tasks(root)
        self.not_read: Counter[str] = Counter()

    def task_of(self, element: Any) -> str:
        if len(self.tasks) == 1:
            return next(iter(self.tasks))
        if (id := element.get("task_id")) not in self.tasks:
            raise BadRecord(UNREADABLE, f"the project has no task {id}")
        return id

    def shapes(self, parent: Any) -> list[Any]:
        self.not_read.update(f"<{child.tag}> labels" for child in parent.iterchildren("*") if child.tag not in SHAPES)
        return list(parent.iterchildren(*SHAPES))

    def split(self, task: _Task, subset: str | None = None) -> Split:
        if subset == "unassigned":
            return "unassigned"
        return reading.split_named(subset or task.subset) or reading.file_split(self.file) or "unassigned"

    def video(self, task: _Task) -> tuple[str, Clip | None]:
        """A video task's name, and its file if that is there. A job's export does not name its video."""
        folder = posixpath.dirname(self.file)
        beside = [file for file in self.videos if posixpath.dirname(file) == folder]
        only = beside if len(beside) == len(self.tasks) == 1 else []
        own = [stem(self.file)] if not stem(self.file).lower().startswith("annotation") else []
        names = [*task.names, *own, *only]
        if self.source.options.video_pattern:
            name = identify(task.names[0] if task.names else self.file, self.source.pattern).video
        else:
            name = stem(names[0]) if names else identify(f"{folder}/0.png").video
        return video_name(name or UNKNOWN_VIDEO), clip_named(self.source, self.videos, *names)

    def frame(self, task: _Task, video: str, clip: Clip | None, number: int, size: tuple[int, int] | None) -> Frame:
        if clip:
            return clip.frame(video, number, size=size)
        name = self.names(f"frame_{number + task.offset:06d}.png", self.file, task.subset or "default")
        return self.source.frame(name, size=size, video=video, number=number)

    def image_objects(self, image: Any) -> list[SceneObject]:
        objects: dict[object, SceneObject] = {}
        for index, shape in enumerate(self.shapes(image)):
            with self.source.record(self.file, shape.sourceline):
                item, group = _object(shape, shape.get("label")), shape.get("group_id", "0")
                # Grouped outlines are the pieces of one object that something covers.
                first = objects.setdefault((group, item.name) if group != "0" and shape.tag != "box" else index, item)
                first.box = first.box.union(item.box)
        return list(objects.values())

    def images(self, task: _Task, images: list[Any]) -> Iterator[Scene]:
        video, clip = self.video(task) if task.is_video else ("", None)
        numbers = [identify(image.get("name", "")).number or 0 for image in images]
        if clip:
            wanted = {number - task.offset for number in numbers}
            clip.take(lambda number, _: number in wanted)
        for image, number in zip(images, numbers, strict=True):
            with self.source.record(self.file, image.sourceline):
                if not image.get("name"):
                    raise BadRecord(UNREADABLE, "the image has no name")
                size = _whole(image.get("width"), "width"), _whole(image.get("height"), "height")
                subset = image.get("subset") or task.subset
                if task.is_video:
                    frame = self.frame(task, video, clip, number - task.offset, size)
                else:
                    frame = self.source.frame(self.names(image.get("name"), self.file, subset), size=size)
                split = folder_split(image.get("name")) or self.split(task, subset)
                objects = self.image_objects(image)
                labelled = bool(objects) or _is(image, "labelled", True)
                yield Scene(frame=frame, objects=objects, split=split, labelled=labelled, file=self.file)

    def keyframes(self, task: _Task, track: Any) -> list[tracks.Keyframe]:
        keys = []
        for shape in self.shapes(track):
            with self.source.record(self.file, shape.sourceline):
                if (number := _whole(shape.get("frame"), "frame") - task.offset) < 0:
                    raise BadRecord(UNREADABLE, f"frame {shape.get('frame')} lies before the start of its task")
                keys.append(tracks.Keyframe(number, _object(shape, track.get("label")), not _is(shape, "outside")))
        return keys

    def tracked(self, task: _Task, elements: list[Any]) -> Iterator[Scene]:
        video, clip = self.video(task)
        keys = [self.keyframes(task, track) for track in elements]
        covered = tracks.covered(keys, task.last, task.step)
        if clip:
            clip.take(lambda number, _: number in covered)
        if task.frames > len(covered):
            self.source.report(tracks.UNTRACKED(f"{task.frames - len(covered):,} frames are in no track", self.file))
        for number, objects in tracks.objects_by_frame(keys, task.last, task.step):
            frame = self.frame(task, video, clip, number, task.size)
            yield Scene(frame=frame, objects=objects, split=self.split(task), file=self.file)

    def scenes(self) -> Iterator[Scene]:
        grouped = defaultdict(list)
        for element in self.root.iterchildren("image", "track"):
            with self.source.record(self.file, element.sourceline):
                grouped[self.task_of(element), element.tag].append(element)
        for (id, tag), elements in grouped.items():
            with self.source.record(self.file, elements[0].sourceline):
                yield from (self.images if tag == "image" else self.tracked)(self.tasks[id], elements)
        reading.report_not_read(self.source, self.file, self.not_read)


def _scenes(source: Source, videos: dict[str, Path]) -> Iterator[Scene]:
    files = source.files(".xml")
    names = reading.ImageNames(source, files)
    for file in files:
        with source.record(file):
            root = parse_xml(source.read_bytes(file))
            if root.tag == "annotations":
                yield from _File(source, file, root, names, videos).scenes()
            else:
                source.skip(file, "not a CVAT file")


def read(source: Source) -> Iterator[Scene]:
    return _scenes(source, find_videos(source))


READER = Reader(read, "the annotations.xml of a 'CVAT for images' or 'CVAT for video' export, unzipped")
WRITER = Writer(write, "questions and answers, and label origins", (".xml",))
