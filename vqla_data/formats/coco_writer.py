"""Writing COCO: `annotations.json` with everything, and a file for each split where COCO's tools look for it."""

import json
from typing import Any

from vqla_data import __version__
from vqla_data.formats.attributes import attributes_of
from vqla_data.formats.target import EXTRAS, Target, Writer
from vqla_data.schema import FORMAT_VERSION, Box, Scene, SceneObject

WHOLE = "annotations.json"
_PAIR_FIELDS = {"id", "type", "subject", "group", "question", "answer", "answers", "origin"}
Records = list[dict[str, Any]]


def _bbox(box: Box) -> list[float]:
    return [round(value, 6) for value in (box.x1, box.y1, box.width, box.height)]


def _image(target: Target, scene: Scene) -> dict[str, Any]:
    frame, stem = scene.frame, f"images/{target.stem(scene.frame)}"
    name = target.image(frame, stem) or target.absent_image(frame, stem)
    said = {"time": frame.time, "tags": scene.tags or None, "complete": scene.complete}
    image = {"file_name": name, "width": frame.width, "height": frame.height, "video": frame.video}
    return image | {"frame": frame.frame, "split": scene.split} | {k: v for k, v in said.items() if v is not None}


def _annotation(item: SceneObject) -> dict[str, Any]:
    attributes = {name: value for name, value in attributes_of(item).items() if name != "kind"}
    shape = {"bbox": _bbox(item.box), "area": round(item.box.area, 6), "segmentation": []} if item.box else {}
    return shape | {"iscrowd": 0, "attributes": attributes, "origin": item.origin}


def _split_file(document: dict[str, Any], split: str) -> dict[str, Any]:
    images = [image for image in document["images"] if image["split"] == split]
    ids = {image["id"] for image in images}
    return document | {
        "info": document["info"] | {"part_of": WHOLE},
        "images": [image | {"file_name": image["file_name"].removeprefix("images/")} for image in images],
        **{
            key: [record for record in document[key] if record["image_id"] in ids]
            for key in ("annotations", "objects_without_box", "qa_pairs")
        },
    }


def write(target: Target) -> None:
    vocabulary = target.dataset.manifest.vocabulary
    classes = [(kind, name) for kind in ("organ", "tool", "object") for name in vocabulary.names(kind)]
    category_ids = {key: id for id, key in enumerate(classes, 1)}
    images, annotations, boxless, qa_pairs = Records(), Records(), Records(), Records()
    for id, (scene, pairs) in enumerate(target.scenes(), 1):
        images.append({"id": id, **_image(target, scene)})
        for item in target.objects(scene):
            place = {"id": len(annotations) + len(boxless) + 1, "image_id": id}
            # Other readers need a box in every annotation.
            (annotations if item.box else boxless).append(
                place | {"category_id": category_ids[item.kind, item.name]} | _annotation(item)
            )
        for pair in pairs:
            fields = pair.model_dump(include=_PAIR_FIELDS, exclude_none=True)
            qa_pairs.append({**fields, "image_id": id, "bbox": _bbox(pair.box) if pair.box else None})
    document = {
        "info": {"description": "vqla", "version": __version__, "format_version": FORMAT_VERSION},
        "licenses": [],
        "categories": [{"id": id, "name": name, "supercategory": kind} for (kind, name), id in category_ids.items()],
        "images": images,
        "annotations": annotations,
        "objects_without_box": boxless,
        "qa_pairs": qa_pairs,
    }
    # ASCII, because pycocotools opens the file in the locale's encoding.
    target.write_text(WHOLE, json.dumps(document))
    if not target.suffix:
        (target.path / "images").mkdir(exist_ok=True)
        for split in dict.fromkeys(image["split"] for image in images):
            target.write_text(f"annotations/instances_{split}.json", json.dumps(_split_file(document, split)))


WRITER = Writer(write, "the vocabulary's aliases and wordings", (".json",), carries=tuple(EXTRAS))
