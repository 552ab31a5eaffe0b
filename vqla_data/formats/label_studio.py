"""Label Studio's JSON export: rectangles, polygons and ellipses on images, and tracks on videos."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote

from pydantic import AliasChoices, Field

from vqla_data.formats import reading
from vqla_data.formats.clips import clip_named, find_videos
from vqla_data.formats.entries import Entry, checked, lower_keys, parse_json
from vqla_data.formats.label_studio_regions import Region, Result, read_results
from vqla_data.formats.label_studio_video import VideoTask
from vqla_data.images import IMAGE_SUFFIXES
from vqla_data.schema import Rule, Scene
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.frame_names import read_name
from vqla_data.source.naming import folder_name, folder_split, stem, video_name
from vqla_data.source.words import UPLOAD_PREFIX
from vqla_data.video import VIDEO_SUFFIXES

SEVERAL = Rule("several-annotations", "warning", "To use another, mark it as the ground truth in Label Studio.")

_UPLOAD = re.compile(r".*/upload/(?:\d+/)?(?=[^/]*$)")


class _Annotation(Entry):
    result: list[Result] = []
    was_cancelled: bool | None = False
    ground_truth: bool | None = False
    updated_at: str | None = None


class _Task(Entry):
    id: str = "?"
    data: dict[str, Any]
    file_upload: str | None = None
    annotations: list[_Annotation] = Field([], validation_alias=AliasChoices("annotations", "completions"))


def _media(task: _Task, regions: list[Region]) -> str:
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
        self.media_of: dict[str, str] = {}

    def chosen(self, task: _Task) -> _Annotation | None:
        """The ground truth, else the one that was changed last: two people's boxes would count each tool twice."""
        done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        if len(done) > 1 and sum(bool(annotation.ground_truth) for annotation in done) != 1:
            self.source.report(SEVERAL(f"task {task.id} has {len(done)} annotations; the latest was read", self.file))
        return max(reversed(done), key=lambda a: (bool(a.ground_truth), a.updated_at or ""), default=None)

    def image(self, media: str, regions: list[Region]) -> Iterator[Scene]:
        name, images = self.names(media, self.file), self.source.images
        if name not in images.identities:
            # An upload gains a prefix that the user's own copy of the picture lacks.
            plain = UPLOAD_PREFIX.sub("", media)
            name = self.names(plain, self.file) if images.find(plain) else name
        sizes = [(r.original_width, r.original_height) for r, *_ in regions if r.original_width and r.original_height]
        if not regions and not images.find(name):
            self.not_read["tasks without a shape or an image"] += 1
            return
        scene = Scene(frame=self.source.frame(name, size=sizes[0] if sizes else None), file=self.file)
        for region in regions:
            with self.source.record(self.file):
                try:
                    scene.objects.append(region.object(region.box(scene.frame)))
                except BadRecord as bad:
                    raise BadRecord(bad.rule, f"{media}, {bad}") from bad
        yield scene

    def video(self, media: str, regions: list[Region]) -> Iterator[Scene]:
        plain = UPLOAD_PREFIX.sub("", media.rpartition("/")[2])
        name = (read_name(media, self.source.pattern).video if self.source.pattern else None) or stem(plain)
        clip = clip_named(self.source, self.videos, media, plain)
        # Recorders name every patient's first file alike.
        if self.media_of.setdefault(name, media) != media and (folder := folder_name(media)):
            name = f"{folder}_{name}"
        return VideoTask(self.source, self.file, video_name(name), clip, regions).scenes()

    def task_scenes(self, task: _Task) -> Iterator[Scene]:
        annotation = self.chosen(task)
        regions, tags = read_results(annotation.result if annotation else [], self.not_read)
        media = _media(task, regions)
        is_video = any(region.shape.shape == "videorectangle" for region in regions)
        for scene in self.video(media, regions) if is_video else self.image(media, regions):
            named = folder_split(scene.frame.path or "") or folder_split(media) or reading.file_split(self.file)
            scene.split, scene.tags, scene.labelled = named or "unassigned", dict(tags), annotation is not None
            yield scene

    def scenes(self, tasks: list[Any]) -> Iterator[Scene]:
        for index, data in enumerate(tasks, 1):
            with self.source.record(self.file):
                task = checked(_Task, data, f"entry {index} is no task of a full JSON export (JSON-MIN is not read)")
                try:
                    yield from self.task_scenes(task)
                except BadRecord as bad:
                    raise BadRecord(bad.rule, f"task {task.id}: {bad}") from bad
        reading.report_not_read(self.source, self.file, self.not_read)


def _scenes(source: Source, videos: dict[str, Path]) -> Iterator[Scene]:
    files = source.files(".json")
    names = reading.ImageNames(source, files)
    for file in files:
        with source.record(file):
            document = lower_keys(parse_json(source.read_text(file)))
            if isinstance(document, dict) and "data" in document:
                document = [document]
            if isinstance(document, list):
                yield from _File(source, file, names, videos).scenes(document)
            else:
                source.skip(file, "not a Label Studio file")


def read(source: Source) -> Iterator[Scene]:
    return _scenes(source, find_videos(source))


READER = Reader(read, "a Label Studio export in the format JSON")
