"""COCO instances: boxes, polygons and RLE masks. Our own files add the QA pairs as `qa_pairs`."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import Annotated, Any, get_args

from pydantic import AliasChoices, Field

from vqla_data import __version__, limits
from vqla_data.errors import first_few
from vqla_data.formats import reading
from vqla_data.formats.exported_pairs import restore_pairs
from vqla_data.formats.reading import Entry, checked
from vqla_data.formats.target import Target, Writer
from vqla_data.schema import FORMAT_VERSION, Box, Origin, Question, Rule, Scene, SceneObject
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.naming import folder_split

ID_REPEATED = Rule("id-repeated", "warning", "All were kept. Other programs may lose one: give each its own id.")

Rectangle = Annotated[list[float], Field(min_length=4, max_length=4)]
Side = Annotated[int, Field(ge=0, le=limits.IMAGE_PIXELS)]


class _File(Entry):
    images: list[Any]
    annotations: list[Any] = []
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
    split: str | None = None


class _Rle(Entry):
    size: tuple[Side, Side]
    counts: str | list[Side]


class _Annotation(Entry):
    id: str | None = None
    image_id: str
    category_id: str
    bbox: Rectangle | tuple[()] | None = None
    segmentation: list[list[float]] | list[float] | _Rle | None = None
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


def _bbox(box: Box) -> list[float]:
    return [round(value, 6) for value in (box.x1, box.y1, box.width, box.height)]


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
    if isinstance(outline := annotation.segmentation, _Rle):
        return _mask_box(outline, image)
    if not outline:
        return None
    polygons: Any = outline if isinstance(outline[0], list) else [outline]
    return reduce(Box.union, map(reading.around, polygons))


def _by_id(entries: list[Any], what: str) -> dict[str, _Named]:
    found: dict[str, _Named] = {}
    for item in (checked(_Named, data, what) for data in entries):
        if found.setdefault(item.id, item).name != item.name:
            raise BadRecord(UNREADABLE, f"{what} id {item.id} is both '{found[item.id].name}' and '{item.name}'")
    return found


def _objects(source: Source, file: str, document: _File, images: dict[str, _Image]) -> dict[str, list[SceneObject]]:
    categories = _by_id(document.categories, "category")
    objects, ids, not_read = defaultdict(list), Counter[str](), Counter[str]()
    for index, data in enumerate(document.annotations, 1):
        with source.record(file):
            annotation = checked(_Annotation, data, f"entry {index} of annotations")
            try:
                if annotation.image_id not in images:
                    raise BadRecord(UNREADABLE, f"there is no image {annotation.image_id}")
                if not (category := categories.get(annotation.category_id)):
                    raise BadRecord(UNREADABLE, f"there is no category {annotation.category_id}")
                box = _extent(annotation, images[annotation.image_id])
            except BadRecord as bad:
                raise BadRecord(bad.rule, f"annotation {annotation.id or index}: {bad}") from bad
            if box is None:
                not_read["annotations without a box, outline or mask"] += 1
                continue
            ids.update([annotation.id] if annotation.id else [])
            attributes = annotation.attributes if isinstance(annotation.attributes, dict) else {}
            item = SceneObject(
                name=category.name,
                kind="organ" if (category.supercategory or "").lower() == "organ" else "tool",
                box=box,
                action=reading.action_in(attributes.items()),
                origin=annotation.origin if annotation.origin in get_args(Origin) else "imported",
                doubt="it is a crowd of several objects" if annotation.iscrowd else None,
            )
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
    videos = _by_id([video for video in document.videos if isinstance(video, dict)], "video")
    for image in images.values():
        with source.record(file):
            name = names(image.file_name, file)
            video = videos[image.video_id].name if image.video_id in videos else image.video
            size = (image.width, image.height) if image.width and image.height else None
            frame = source.frame(
                name, size=size, video=None if source.options.video_pattern else video, number=image.frame
            )
            split = reading.split_named(image.split) or folder_split(name) or reading.file_split(file)
            if image.split == "unassigned":
                split = None
            scene = Scene(frame=frame, objects=objects.get(image.id, []), split=split or "unassigned", file=file)
            if document.qa_pairs is not None:
                restore_pairs(scene, questions.get(image.id, []), source.vocabulary.questions)
            yield scene


def read(source: Source) -> Iterator[Scene]:
    files = source.files(".json")
    names = reading.ImageNames(source, files)
    for file in files:
        with source.record(file):
            data = reading.parse_json(source.read_text(file))
            if isinstance(data, dict) and ("images" in data or "annotations" in data):
                yield from _scenes(source, file, checked(_File, data, "not a COCO file"), names)
            else:
                source.skip(file, "not a COCO file")


def write(target: Target) -> None:
    vocabulary = target.dataset.manifest.vocabulary
    classes = [*(("organ", name) for name in vocabulary.organs), *(("tool", name) for name in vocabulary.tools)]
    category_ids = {key: id for id, key in enumerate(classes, 1)}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    qa_pairs: list[dict[str, Any]] = []
    for id, (scene, pairs) in enumerate(target.scenes(), 1):
        frame, stem = scene.frame, f"images/{target.stem(scene.frame)}"
        name = target.image(frame, stem) or target.absent_image(frame, stem)
        place = {"video": frame.video, "frame": frame.frame, "split": scene.split}
        images.append({"id": id, "file_name": name, "width": frame.width, "height": frame.height, **place})
        for item in target.objects(scene):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": id,
                    "category_id": category_ids[item.kind, item.name],
                    "bbox": _bbox(item.box),
                    "area": round(item.box.area, 6),
                    "iscrowd": 0,
                    "segmentation": [],
                    "attributes": {"action": item.action} if item.action else {},
                    "origin": item.origin,
                }
            )
        for pair in pairs:
            fields = pair.model_dump(include=set(_Pair.model_fields), exclude_none=True)
            qa_pairs.append({**fields, "image_id": id, "bbox": _bbox(pair.box) if pair.box else None})
    document = {
        "info": {"description": target.dataset.name, "version": __version__, "format_version": FORMAT_VERSION},
        "licenses": [],
        "categories": [{"id": id, "name": name, "supercategory": kind} for (kind, name), id in category_ids.items()],
        "images": images,
        "annotations": annotations,
        "qa_pairs": qa_pairs,
    }
    # ASCII, because pycocotools opens the file in the locale's encoding.
    target.write_text("annotations.json", json.dumps(document))


READER = Reader(read, "COCO JSON files, with `images`, `annotations` and `categories`")
WRITER = Writer(write, "the vocabulary's aliases and wordings", (".json",))
