"""Label Studio's JSON export: rectangles, polygons and ellipses on images, and tracks on videos. All are in percent."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote

from pydantic import AliasChoices, Field

from vqla_data.errors import first_few
from vqla_data.formats import reading, tracks
from vqla_data.formats.clips import clip_named, find_videos
from vqla_data.formats.reading import Entry, checked
from vqla_data.images import IMAGE_SUFFIXES
from vqla_data.schema import Box, Frame, Rule, Scene, SceneObject
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.naming import folder_split, identify, stem, video_name
from vqla_data.video import VIDEO_SUFFIXES

SEVERAL = Rule("several-annotations", "warning", "To use another, mark it as the ground truth in Label Studio.")

_SHAPES = ("rectangle", "polygon", "ellipse", "videorectangle")
_UPLOAD = re.compile(r".*/upload/(?:\d+/)?(?=[^/]*$)")
_HASH = re.compile(r"^[0-9a-f]{8}-(?=.)")


class _Result(Entry):
    id: str | None = None
    type: str
    from_name: str = ""
    to_name: str = ""
    value: dict[str, Any] = {}
    original_width: int | None = None
    original_height: int | None = None


class _Annotation(Entry):
    result: list[_Result] = []
    was_cancelled: bool | None = False
    ground_truth: bool | None = False
    updated_at: str | None = None


class _Task(Entry):
    id: str = "?"
    data: dict[str, Any]
    file_upload: str | None = None
    annotations: list[_Annotation] = Field([], validation_alias=AliasChoices("annotations", "completions"))


class _Rectangle(Entry):
    x: float
    y: float
    width: float
    height: float
    rotation: float = 0

    def box(self, frame: Frame) -> Box:
        percent = Box(self.x, self.y, self.x + self.width, self.y + self.height)
        box = percent.scaled(frame.width / 100, frame.height / 100)
        return reading.box_of(*reading.turned(box, self.rotation, (box.x1, box.y1)))


class _Ellipse(Entry):
    x: float
    y: float
    radiusX: float
    radiusY: float
    rotation: float = 0

    def box(self, frame: Frame) -> Box:
        x, y = frame.width / 100, frame.height / 100
        return reading.around_ellipse(self.x * x, self.y * y, self.radiusX * x, self.radiusY * y, self.rotation)


class _Polygon(Entry):
    points: list[tuple[float, float]]

    def box(self, frame: Frame) -> Box:
        return reading.around([v / 100 for x, y in self.points for v in (x * frame.width, y * frame.height)])


class _Keyframe(_Rectangle):
    frame: int = Field(ge=0, lt=10**15)
    enabled: bool = True


class _Track(Entry):
    sequence: list[_Keyframe]
    framesCount: int = Field(0, ge=0, lt=10**15)


class _Region(NamedTuple):
    shape: _Result
    label: str
    action: str | None


def _regions(annotation: _Annotation, not_read: Counter[str]) -> Iterator[_Region]:
    """Each shape with its name and action, which may come as further results with the shape's id."""
    parts = defaultdict(list)
    for result in annotation.result:
        parts[result.id].append(result)
    for id, results in parts.items():
        shapes = [result for result in results if result.type.removesuffix("labels") in _SHAPES]
        if not shapes:
            not_read.update(f"'{result.type}' results" for result in results)
        # Results with one id are one region, unless they repeat a control, as in files that a script wrote.
        one_region = id is not None and len({shape.from_name for shape in shapes}) == len(shapes)
        for shape in shapes[:1] if one_region else shapes:
            said = [
                (result.from_name, key, value)
                for result in (results if one_region else [shape])
                for key, values in result.value.items()
                if (key.endswith("labels") or key in ("choices", "text")) and isinstance(values, list)
                for value in values
            ]
            names = {
                str(v) for control, key, v in said if key.endswith("labels") and not reading.action_in([(control, v)])
            }
            if len(names) != 1:
                raise BadRecord(
                    UNREADABLE, f"region {id} has {len(names)} labels ({first_few(sorted(names))}); it needs one"
                )
            yield _Region(shape, names.pop(), reading.action_in((control, value) for control, _, value in said))


def _media(task: _Task, regions: list[_Region]) -> str:
    """The path of the task's image or video."""
    targets = {shape.to_name for shape, *_ in regions}
    if len(targets) > 1:
        raise BadRecord(UNREADABLE, "it labels several images at once")
    texts = {key: value for key, value in task.data.items() if isinstance(value, str) and not value.startswith("data:")}
    named = [texts[key] for key in (*targets, "image", "video", "img", "video_url") if key in texts]
    paths = []
    for address in (*named, *texts.values()):
        path, _, query = address.partition("?")
        query_path = parse_qs(query.replace("+", "%2B")).get("d")
        paths.append(_UPLOAD.sub("", query_path[0] if query_path else unquote(path)))
    paths.append(task.file_upload or "")
    if (
        found := [path for path in paths if path.lower().endswith(IMAGE_SUFFIXES + VIDEO_SUFFIXES)]
        or paths[: len(named)]
    ):
        return found[0]
    raise BadRecord(UNREADABLE, "its data names no image or video")


class _File:
    def __init__(self, source: Source, file: str, names: reading.ImageNames, videos: dict[str, Path]) -> None:
        self.source, self.file, self.names, self.videos = source, file, names, videos
        self.not_read: Counter[str] = Counter()

    def chosen(self, task: _Task) -> _Annotation | None:
        """The ground truth, else the one that was changed last: two people's boxes would count each tool twice."""
        done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        if len(done) > 1 and sum(bool(annotation.ground_truth) for annotation in done) != 1:
            self.source.report(SEVERAL(f"task {task.id} has {len(done)} annotations; the latest was read", self.file))
        return max(reversed(done), key=lambda a: (bool(a.ground_truth), a.updated_at or ""), default=None)

    def image(self, task: _Task, media: str, regions: list[_Region], labelled: bool) -> Iterator[Scene]:
        name = self.names(media, self.file)
        if name not in self.source.images.identities:
            # An upload gains a prefix that the user's own copy of the picture lacks.
            plain = self.names(_HASH.sub("", media), self.file)
            name = plain if self.source.images.find(plain, *identify(plain, self.source.pattern)) else name
        sizes = [(r.original_width, r.original_height) for r, *_ in regions if r.original_width and r.original_height]
        if not regions and not self.source.images.find(name, *identify(name, self.source.pattern)):
            self.not_read["tasks without a shape or an image"] += 1
            return
        frame = self.source.frame(name, size=sizes[0] if sizes else None)
        objects = []
        for shape, label, action in regions:
            with self.source.record(self.file):
                entry: Any = {"polygon": _Polygon, "ellipse": _Ellipse}.get(
                    shape.type.removesuffix("labels"), _Rectangle
                )
                box = checked(entry, shape.value, f"task {task.id}, region {shape.id}").box(frame)
                objects.append(SceneObject(name=label, box=box, action=action))
        split = folder_split(name) or reading.file_split(self.file) or "unassigned"
        yield Scene(frame=frame, objects=objects, labelled=labelled, split=split, file=self.file)

    def video(self, media: str, regions: list[_Region]) -> Iterator[Scene]:
        plain = _HASH.sub("", media.rpartition("/")[2])
        video = video_name((identify(media, self.source.pattern).video if self.source.pattern else None) or stem(plain))
        clip = clip_named(self.source, self.videos, media, plain)
        found = [
            (checked(_Track, shape.value, f"region {shape.id}"), label, action) for shape, label, action in regions
        ]
        counted = max(track.framesCount for track, *_ in found)
        # Label Studio counts from 1, at the rate of its own settings (24 unless told), whatever the video's is.
        scale = clip.facts.frames / counted if clip and counted and abs(clip.facts.frames - counted) > 2 else 1
        last = clip.facts.frames - 1 if clip else counted - 1

        def own(number: int) -> int:
            number = math.floor(max(number - 1, 0) * scale + 1e-6)
            return min(number, last) if number <= last + 2 else number

        def frame_at(number: int, size: tuple[int, int] | None = None) -> Frame:
            if clip:
                return clip.frame(video, number)
            return self.source.frame(f"{video}/frame_{number:06d}.png", usual_size=size, video=video, number=number)

        def keyframes(frame: Frame) -> list[list[tracks.Keyframe]]:
            return [
                [
                    tracks.Keyframe(
                        own(key.frame), SceneObject(name=label, box=key.box(frame), action=action), True, key.enabled
                    )
                    for key in track.sequence
                ]
                for track, label, action in found
            ]

        covered = tracks.covered(keyframes(Frame(collection="", video="", frame=0, width=100, height=100)), last)
        if not covered:
            return
        if clip:
            clip.take(lambda number, _: number in covered)
        if last + 1 > len(covered):
            self.source.report(
                tracks.UNTRACKED(f"{last + 1 - len(covered):,} frames of {video} are in no track", self.file)
            )
        first = frame_at(min(covered))
        split = folder_split(media) or reading.file_split(self.file) or "unassigned"
        for number, objects in tracks.objects_by_frame(keyframes(first), last):
            yield Scene(
                frame=frame_at(number, (first.width, first.height)), objects=objects, split=split, file=self.file
            )

    def scenes(self, tasks: list[Any]) -> Iterator[Scene]:
        for index, data in enumerate(tasks, 1):
            with self.source.record(self.file):
                task = checked(_Task, data, f"entry {index} is no task of a full JSON export (JSON-MIN is not read)")
                annotation = self.chosen(task)
                try:
                    regions = list(_regions(annotation, self.not_read)) if annotation else []
                    media = _media(task, regions)
                    if any(shape.type == "videorectangle" for shape, *_ in regions):
                        yield from self.video(media, regions)
                    else:
                        yield from self.image(task, media, regions, labelled=annotation is not None)
                except BadRecord as bad:
                    raise BadRecord(bad.rule, f"task {task.id}: {bad}") from bad
        reading.report_not_read(self.source, self.file, self.not_read)


def _scenes(source: Source, videos: dict[str, Path]) -> Iterator[Scene]:
    files = source.files(".json")
    names = reading.ImageNames(source, files)
    for file in files:
        with source.record(file):
            document = reading.parse_json(source.read_text(file))
            if isinstance(document, dict) and "data" in document:
                document = [document]
            if isinstance(document, list):
                yield from _File(source, file, names, videos).scenes(document)
            else:
                source.skip(file, "not a Label Studio file")


def read(source: Source) -> Iterator[Scene]:
    return _scenes(source, find_videos(source))


READER = Reader(read, "a Label Studio export in the format JSON")
