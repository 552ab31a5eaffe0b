"""COCO instances: boxes, polygons and RLE masks. Our own files add the QA pairs as `qa_pairs`."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import Annotated, Any, get_args

from pydantic import AliasChoices, Field

from vqla_data import limits
from vqla_data.errors import first_few
from vqla_data.formats import reading
from vqla_data.formats.attributes import rotated, to_object
from vqla_data.formats.coco_writer import WHOLE, WRITER
from vqla_data.formats.entries import Entry, checked, lower_keys, parse_json
from vqla_data.formats.exported_pairs import restore_pairs
from vqla_data.schema import Box, Origin, Question, Rule, Scene, SceneObject
from vqla_data.schema.scene import LabelKind
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.naming import folder_split

__all__ = ["READER", "WRITER"]

ID_REPEATED = Rule("id-repeated", "warning", "All were kept. Other programs may lose one: give each its own id.")

_KINDS = {"organ": "organ", "anatomy": "organ", "tool": "tool", "instrument": "tool"}
Rectangle = Annotated[list[float], Field(min_length=4, max_length=4)]
Side = Annotated[int, Field(ge=0, le=limits.IMAGE_PIXELS)]


class _File(Entry):
    info: Any = None
    images: list[Any]
    annotations: list[Any] = []
    objects_without_box: list[Any] = []
    categories: list[Any] = []
    videos: list[Any] = []
    qa_pairs: list[Any] | None = None


class _Named(Entry):
    id: str
    name: str = Field(validation_alias=AliasChoices("name", "file_name"))
    supercategory: str | None = None


class _Image(Entry):
    id: str
    file_name: str
    width: Side | None = None
    height: Side | None = None
    video_id: str | None = None
    video: str | None = None
    frame: int | None = Field(None, ge=0, lt=10**15)
    frame_id: Any = None
    split: str | None = None
    time: Any = None
    tags: Any = None
    complete: Any = None


class _OwnLabels(Entry):
    """What our exports add to an image. Other files may mean anything by these keys."""

    time: float | None = None
    tags: dict[str, str] | None = None
    complete: list[LabelKind] | None = None


class _Rle(Entry):
    size: tuple[Side, Side]
    counts: str | list[Side]


class _Annotation(Entry):
    id: str | None = None
    image_id: str = Field(title="image", description="an id")
    category_id: str = Field(title="category", description="an id")
    track_id: str | None = Field(None, validation_alias=AliasChoices("track_id", "instance_id"))
    bbox: Rectangle | tuple[()] | None = Field(None, description="the four numbers x, y, width and height")
    segmentation: list[list[float]] | list[float] | _Rle | None = Field(None, description="polygons or an RLE mask")
    iscrowd: bool | None = None
    attributes: dict[str, Any] | list[Any] | None = None
    origin: Any = None


class _Pair(Entry):
    image_id: str
    bbox: Rectangle | None = None
    id: str | None = None
    type: str | None = None
    subject: str | None = None
    group: int | None = None
    question: str
    answer: str
    answers: dict[str, float] | None = None
    origin: Origin = "imported"


def _box(bbox: list[float]) -> Box:
    x, y, width, height = bbox
    return reading.box_of(x, y, x + width, y + height)


def _mask_box(rle: _Rle, image: _Image) -> Box:
    from pycocotools import mask

    height, width = rle.size
    if not 0 < height * width <= limits.IMAGE_PIXELS or (image.width or width, image.height or height) != (
        width,
        height,
    ):
        raise BadRecord(UNREADABLE, f"its mask is {width}×{height}, which is not the size of its image")
    # pycocotools trusts its input: a run that is cut short would make it read past the end of the text.
    if isinstance(rle.counts, str) and not re.fullmatch(r"(?:[P-o]{0,5}[0-O])+", rle.counts):
        raise BadRecord(UNREADABLE, "its mask is not run-length encoded")
    if isinstance(rle.counts, list) and sum(rle.counts) != height * width:
        raise BadRecord(UNREADABLE, "its mask's runs do not add up to its size")
    encoded = {"size": [height, width], "counts": rle.counts}
    return _box(
        mask.toBbox(encoded if isinstance(rle.counts, str) else mask.frPyObjects(encoded, height, width)).tolist()
    )


def _extent(annotation: _Annotation, image: _Image) -> Box | None:
    """The annotation's own box, else the one around its outline or mask."""
    if annotation.bbox and (any(annotation.bbox) or not annotation.segmentation):
        return _box(annotation.bbox)
    return _outline(annotation, image)


def _outline(annotation: _Annotation, image: _Image) -> Box | None:
    if isinstance(outline := annotation.segmentation, _Rle):
        return _mask_box(outline, image)
    if not outline:
        return None
    polygons: Any = outline if isinstance(outline[0], list) else [outline]
    return reduce(Box.union, map(reading.around, polygons))


def _by_id(entries: list[Any], what: str) -> dict[str, _Named]:
    found: dict[str, _Named] = {}
    for item in (checked(_Named, data, f"a {what}") for data in entries):
        if found.setdefault(item.id, item).name != item.name:
            raise BadRecord(UNREADABLE, f"{what} id {item.id} is both '{found[item.id].name}' and '{item.name}'")
    return found


def _attributes(annotation: _Annotation) -> dict[str, Any]:
    """CVAT writes them by name; other tools as a list of names with values."""
    if isinstance(annotation.attributes, list):
        named = (lower_keys(entry) for entry in annotation.attributes if isinstance(entry, dict))
        return {str(entry["name"]).lower(): entry.get("value") for entry in named if "name" in entry}
    return {name.lower(): value for name, value in (annotation.attributes or {}).items()}


def _object(annotation: _Annotation, category: _Named, image: _Image) -> SceneObject:
    attributes = _attributes(annotation)
    # The bbox of a rotated box is the one before rotation, but an outline beside it is already turned.
    if annotation.segmentation and attributes.get("rotation"):
        box = _outline(annotation, image)
    elif box := _extent(annotation, image):
        box = rotated(box, attributes.items())
    # CVAT, known by `occluded`, sets iscrowd on every brush mask, since that is how COCO marks run-length encoding.
    brushed = isinstance(annotation.segmentation, _Rle) and "occluded" in attributes and not attributes.get("is_crowd")
    return to_object(
        category.name,
        box,
        attributes.items(),
        kind=_KINDS.get((category.supercategory or "").lower().removesuffix("s"), "object"),
        track=annotation.track_id,
        origin=annotation.origin if annotation.origin in get_args(Origin) else "imported",
        doubt="it is a crowd of several objects" if annotation.iscrowd and not brushed else None,
    )


def _objects(source: Source, file: str, document: _File, images: dict[str, _Image]) -> dict[str, list[SceneObject]]:
    categories = _by_id(document.categories, "category")
    objects, ids, not_read = defaultdict(list), Counter[str](), Counter[str]()
    for index, data in enumerate((*document.annotations, *document.objects_without_box), 1):
        with source.record(file):
            annotation = checked(_Annotation, data, f"entry {index} of annotations")
            try:
                if annotation.image_id not in images:
                    raise BadRecord(UNREADABLE, f"there is no image {annotation.image_id}")
                if not (category := categories.get(annotation.category_id)):
                    raise BadRecord(UNREADABLE, f"there is no category {annotation.category_id}")
                item = _object(annotation, category, images[annotation.image_id])
            except BadRecord as bad:
                raise BadRecord(bad.rule, f"annotation {annotation.id or index}: {bad}") from bad
            if item.box is None and index <= len(document.annotations):
                not_read["annotations without a box, outline or mask"] += 1
                continue
            ids.update([annotation.id] if annotation.id else [])
            objects[annotation.image_id].append(item)
    if repeated := [id for id, count in ids.items() if count > 1]:
        source.report(ID_REPEATED(f"several annotations have the id {first_few(repeated)}", file))
    reading.report_not_read(source, file, not_read)
    return objects


def _questions(source: Source, file: str, document: _File, images: dict[str, _Image]) -> dict[str, list[Question]]:
    questions = defaultdict(list)
    for index, data in enumerate(document.qa_pairs or [], 1):
        with source.record(file):
            pair = checked(_Pair, data, f"entry {index} of qa_pairs")
            if pair.image_id not in images:
                raise BadRecord(UNREADABLE, f"entry {index} of qa_pairs: there is no image {pair.image_id}")
            fields = pair.model_dump(exclude={"image_id", "bbox"})
            questions[pair.image_id].append(Question(**fields, box=_box(pair.bbox) if pair.bbox else None))
    return questions


def _scenes(source: Source, file: str, document: _File, names: reading.ImageNames) -> Iterator[Scene]:
    images: dict[str, _Image] = {}
    for index, data in enumerate(document.images, 1):
        with source.record(file):
            image = checked(_Image, data, f"entry {index} of images")
            if (first := images.setdefault(image.id, image)) != image:
                raise BadRecord(UNREADABLE, f"the image id {image.id} is both {first.file_name} and {image.file_name}")
    objects, questions = _objects(source, file, document, images), _questions(source, file, document, images)
    paths = {}
    for image in images.values():
        with source.record(file):
            paths[image.id] = names(image.file_name, file)
    places = _places(source, document, [(images[id], path) for id, path in paths.items()])
    for (id, path), (video, number) in zip(paths.items(), places, strict=True):
        with source.record(file):
            image = images[id]
            size = (image.width, image.height) if image.width and image.height else None
            frame = source.frame(path, size=size, video=video, number=number)
            split = reading.split_named(image.split) or folder_split(path) or reading.file_split(file)
            if image.split == "unassigned":
                split = None
            scene = Scene(frame=frame, objects=objects.get(id, []), split=split or "unassigned", file=file)
            if isinstance(document.info, dict) and "format_version" in document.info:
                own = checked(_OwnLabels, dict(image), image.file_name)
                frame.time, scene.tags, scene.complete = own.time, own.tags or {}, own.complete
            if document.qa_pairs is not None:
                restore_pairs(scene, questions.get(id, []), source.vocabulary.questions)
            yield scene


def _places(source: Source, document: _File, images: list[tuple[_Image, str]]) -> list[tuple[str | None, int | None]]:
    """Each image's video and frame number, as far as its record says more than its name."""
    listed = [video for video in map(lower_keys, document.videos) if isinstance(video, dict)]
    named = _by_id([video for video in listed if video.get("name") or video.get("file_name")], "video")
    told = [source.images.tell(path) for _, path in images]
    # Names that tell the videos apart just as the ids do say more than a number.
    pairs = {(image.video_id, name.video) for (image, _), name in zip(images, told, strict=True) if image.video_id}
    names_agree = len(pairs) == len(dict(pairs)) == len({video for _, video in pairs if video})
    videos = [
        named[image.video_id].name
        if image.video_id in named
        else image.video or (None if names_agree else image.video_id)
        for image, _ in images
    ]
    if source.options.video_pattern:
        videos = [None] * len(images)
    uses = Counter((video or name.video, name.number) for video, name in zip(videos, told, strict=True))
    numbered = all(number is not None and count == 1 for (_, number), count in uses.items())
    return [
        (video, image.frame if image.frame is not None or numbered else _whole(image.frame_id))
        for video, (image, _) in zip(videos, images, strict=True)
    ]


def _whole(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 10**15 else None


def read(source: Source) -> Iterator[Scene]:
    files = source.files(".json")
    names = reading.ImageNames(source, files)
    for file in files:
        with source.record(file):
            data = lower_keys(parse_json(source.read_text(file)))
            if not (isinstance(data, dict) and ("images" in data or "annotations" in data)):
                source.skip(file, "not a COCO file")
            elif _is_part(data) and posixpath.join(posixpath.dirname(posixpath.dirname(file)), WHOLE) in files:
                source.skip(file, f"one split of {WHOLE}")
            else:
                yield from _scenes(source, file, checked(_File, data, "not a COCO file"), names)


def _is_part(document: dict[str, Any]) -> bool:
    return isinstance(document.get("info"), dict) and document["info"].get("part_of") == WHOLE


READER = Reader(read, "COCO JSON files, with `images`, `annotations` and `categories`")
