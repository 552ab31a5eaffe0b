"""CVAT's XML 1.1, for images and for video, of a job, a task or a project."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from vqla_data.formats import reading
from vqla_data.formats.clips import Clip, clip_named, find_videos
from vqla_data.formats.cvat_shapes import (
    SHAPES,
    Drawn,
    group_of,
    holds_only_keyframes,
    is_set,
    merge_groups,
    read_object,
    read_tag,
)
from vqla_data.formats.cvat_tasks import Task, read_tasks, whole
from vqla_data.formats.cvat_writer import WRITER
from vqla_data.formats.tracked import pictures_in_order, tracked_frames
from vqla_data.schema import UNKNOWN_VIDEO, Frame, Rule, Scene, Split
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.frame_names import read_name
from vqla_data.source.naming import folder_name, folder_split, natural_order, stem, video_name
from vqla_data.source.parsing import parse_number, parse_xml
from vqla_data.source.words import names_no_video
from vqla_data.video.tracks import Keyframe, Tracks

__all__ = ["READER", "WRITER"]

ORDER_UNKNOWN = Rule(
    "frame-order-unknown", "error", "Export the task as 'CVAT for images 1.1', which names each picture."
)


class _File:
    def __init__(
        self, source: Source, file: str, root: Any, names: reading.ImageNames, videos: dict[str, Path]
    ) -> None:
        self.source, self.file, self.root, self.names, self.videos = source, file, root, names, videos
        self.tasks, self.is_project = read_tasks(root), root.find("meta/project") is not None
        self.not_read: Counter[str] = Counter()
        self.earlier_pictures: set[tuple[str, str]] = set()

    def task_of(self, element: Any) -> str:
        if len(self.tasks) == 1:
            return next(iter(self.tasks))
        if (id := element.get("task_id")) not in self.tasks:
            raise BadRecord(UNREADABLE, f"the project has no task {id}")
        return id

    def children(self, parent: Any, *tags: str) -> list[Any]:
        self.not_read.update(f"<{child.tag}> labels" for child in parent.iterchildren("*") if child.tag not in tags)
        return list(parent.iterchildren(*tags))

    def split(self, task: Task, subset: str | None = None) -> Split:
        if subset == "unassigned":
            return "unassigned"
        return reading.split_named(subset or task.subset) or reading.file_split(self.file) or "unassigned"

    def video(self, task: Task) -> tuple[str, Clip | None]:
        """A video task's name, and its file if that is there. A job's export does not name its video."""
        folder = posixpath.dirname(self.file)
        beside = [file for file in self.videos if posixpath.dirname(file) == folder]
        only = beside if len(beside) == len(self.tasks) == 1 else []
        own = [stem(self.file)] if not stem(self.file).lower().startswith("annotation") else []
        names = [*task.names, *own, *only]
        if self.source.options.video_pattern:
            name = read_name(task.names[0] if task.names else self.file, self.source.pattern).video
        else:
            name = stem(names[0]) if names else folder_name(self.file)
        return video_name(name or UNKNOWN_VIDEO), clip_named(self.source, self.videos, *names)

    def video_frames(self, task: Task, video: str, clip: Clip | None) -> Callable[[int, tuple[int, int] | None], Frame]:
        """From a video task's frame number and size to the frame."""
        if clip:
            return lambda number, size: clip.frame(video, number, size)
        # CVAT counts from 0, but pictures that FFmpeg took from the video count from 1.
        pictures = pictures_in_order(self.source, video) or (self.pictures(task) if len(self.tasks) == 1 else [])
        numbers = {self.source.images.tell(path).number: path for path in pictures}
        from_one = task.last + 1 == len(numbers) and all(number + 1 in numbers for number in range(len(numbers)))

        def frame(number: int, size: tuple[int, int] | None) -> Frame:
            if from_one and number + 1 in numbers:
                name = numbers[number + 1]
            else:
                name = self.names(f"frame_{number + task.offset:06d}.png", self.file, task.subset or "default")
            return self.source.frame(name, size=size, video=video, number=number)

        return frame

    def pictures(self, task: Task) -> list[str]:
        """The pictures that were exported with the task, in CVAT's default order."""
        folder = posixpath.dirname(self.file)
        for below in (posixpath.join(folder, "images", task.subset or "default", ""), posixpath.join(folder, "")):
            if found := sorted(path for path in self.source.images.identities if path.startswith(below)):
                return found
        return sorted(self.source.images.identities)

    def picture_frame(self, task: Task, name: str, size: tuple[int, int] | None, by_task: bool) -> Frame:
        """A picture of an image task. With `by_task`, the task is its video unless its name tells one."""
        told = self.source.images.tell(name)
        if told.video or not (by_task and task.names) or names_no_video(task.names[0]) or self.source.pattern:
            return self.source.frame(name, size=size)
        # A project's export adds `_1`, `_2`, ... to a name that an earlier task has too.
        plain = re.sub(r"_\d+(?=\.\w+$)", "", name)
        number = read_name(plain).number if (task.subset, plain) in self.earlier_pictures else told.number
        self.earlier_pictures.add((task.subset, name))
        return self.source.frame(name, size=size, video=task.names[0], number=number)

    def scene(self, image: Any, frame: Frame, split: Split) -> Scene:
        scene, shapes = Scene(frame=frame, split=split, file=self.file), []
        for child in self.children(image, *SHAPES, "tag"):
            with self.source.record(self.file, child.sourceline):
                if child.tag == "tag" and (tags := read_tag(child)) is not None:
                    scene.tags |= tags
                else:
                    shapes.append(Drawn(read_object(child, child), group_of(child), child.tag == "box"))
        scene.objects = merge_groups(shapes)
        scene.labelled = bool(scene.objects) or is_set(image, "labelled", True)
        if image.get("time"):
            frame.time = parse_number(image.get("time"), "time")
        if (complete := image.get("complete")) is not None:
            scene.complete = reading.label_kinds(complete.split())
        return scene

    def images(self, task: Task, images: list[Any]) -> Iterator[Scene]:
        numbers = [(read_name(image.get("name", "")).number or 0) - task.offset for image in images]
        wanted, video_frame = set(numbers), None
        if task.mode == "interpolation":
            video, clip = self.video(task)
            wanted, video_frame = clip.take_numbers(wanted) if clip else wanted, self.video_frames(task, video, clip)
        for image, number in zip(images, numbers, strict=True):
            with self.source.record(self.file, image.sourceline):
                if not (name := image.get("name")):
                    raise BadRecord(UNREADABLE, "the image has no name")
                size = whole(image.get("width"), "width"), whole(image.get("height"), "height")
                subset = image.get("subset") or task.subset
                if number not in wanted:
                    continue
                if video_frame and number < 0:
                    raise BadRecord(UNREADABLE, f"{name} lies before the start of its task")
                if video_frame:
                    frame = video_frame(number, size)
                else:
                    frame = self.picture_frame(task, self.names(name, self.file, subset), size, self.is_project)
                yield self.scene(image, frame, folder_split(name) or self.split(task, subset))

    def keyframes(self, task: Task, track: Any, position: int) -> list[Keyframe]:
        keys, group = [], group_of(track)
        id = f"group{group}-{track.get('label')}" if group else track.get("id", str(position))
        id = f"job{task.job}-{id}" if task.job else id  # each job of a video counts its tracks from 0
        for shape in self.children(track, *SHAPES):
            with self.source.record(self.file, shape.sourceline):
                if (number := whole(shape.get("frame"), "frame") - task.offset) < 0:
                    raise BadRecord(UNREADABLE, f"frame {shape.get('frame')} lies before the start of its task")
                keys.append(Keyframe(number, read_object(shape, track, track=id), not is_set(shape, "outside")))
        return keys

    def positioned_frames(self, task: Task) -> Callable[[int, tuple[int, int] | None], Frame]:
        """For the tracks of an image task, whose frame numbers are positions among its sorted pictures."""
        pictures = self.pictures(task)
        if len(pictures) != task.frames:
            problem = f"the task has {task.frames:,} pictures and the source {len(pictures):,}"
            raise BadRecord(ORDER_UNKNOWN, f"its tracks count pictures by position, but {problem}")
        if pictures != sorted(pictures, key=natural_order):
            raise BadRecord(ORDER_UNKNOWN, "its tracks count pictures by position, and the names sort in two ways")

        def frame(number: int, size: tuple[int, int] | None) -> Frame:
            if not task.start <= number <= task.last:
                raise BadRecord(UNREADABLE, f"frame {number} is labelled, but the task has {task.start} to {task.last}")
            return self.picture_frame(task, pictures[(number - task.start) // task.step], size, by_task=True)

        return frame

    def tracked(self, task: Task, elements: list[Any]) -> Iterator[Scene]:
        video, clip = self.video(task)
        frame_at = self.positioned_frames(task) if task.mode == "annotation" else self.video_frames(task, video, clip)
        keys = [self.keyframes(task, track, position) for position, track in enumerate(elements)]
        fill = holds_only_keyframes(keys, task.step, from_cvat=self.root.find("meta/dumped") is not None)
        # A single shape is exported as a track of one keyframe.
        keys = [
            track if fill and len(track) > 1 else [key._replace(continues=False) for key in track] for track in keys
        ]
        tracks = Tracks(keys, task.last, task.step)
        shown = tracked_frames(self.source, self.file, video, tracks, clip, task.frames)
        kinds = [(group_of(track), track.find("box") is not None) for track in elements]
        for number, found in tracks.by_frame():
            if number in shown:
                objects = merge_groups(Drawn(item, *kinds[position]) for position, item in found.items())
                yield Scene(frame=frame_at(number, task.size), objects=objects, split=self.split(task), file=self.file)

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
