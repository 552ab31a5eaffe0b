"""Small sources for the tests of readers and exports."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from vqla_data import build_dataset
from vqla_data.build.assemble import BuildError


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict | list):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def picture(path, size=(200, 100), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("RGB", size, "navy")
    image.paste("white", (0, 0, size[0] // 2, size[1] // 2))
    image.save(path, **options)
    return path


def film(path, frames=30, rate=10, shade=8):
    """Frame n has the grey level n * shade."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), rate, (64, 48))
    for number in range(frames):
        writer.write(np.full((48, 64, 3), number * shade, np.uint8))
    writer.release()
    return path


def boxes(dataset):
    return {scene.frame.key: [(o.name, *o.box) for o in scene.objects] for scene in dataset.scenes()}


def codes(dataset):
    return {finding.code for finding in dataset.findings()}


def errors(reader, source, **flags):
    with pytest.raises(BuildError) as failure:
        build_dataset(reader, source, **flags)
    return [f for f in failure.value.findings if f.severity == "error" and f.code != "no-labels"]


def coco(*annotations, images=("v1_frame1.png",)):
    return {
        "images": [{"id": n, "file_name": name, "width": 200, "height": 100} for n, name in enumerate(images)],
        "categories": [{"id": 3, "name": "hook"}],
        "annotations": [{"id": n, "image_id": 0, "category_id": 3} | given for n, given in enumerate(annotations)],
    }


def cvat(body, meta="<name>op1</name><size>12</size>"):
    size = "<original_size><width>64</width><height>48</height></original_size>"
    return f"<annotations><meta><task><mode>interpolation</mode>{meta}{size}</task></meta>{body}</annotations>"


def key(frame, x, outside=0):
    return f'<box frame="{frame}" outside="{outside}" keyframe="1" xtl="{x}" ytl="5" xbr="{x + 10}" ybr="15"/>'


def task(*results, media="/data/upload/3/0a1b2c3d-v1_frame1.png"):
    return {"id": 1, "data": {"image": media}, "annotations": [{"result": list(results)}]}


def region(type="rectanglelabels", **value):
    return {"type": type, "original_width": 200, "original_height": 100, "value": value}


def placed(dataset):
    """Each picture's video and frame number."""
    return {scene.frame.path: scene.frame.key for scene in dataset.scenes()}


def yolo(folder, *pictures, yaml="names: [hook]"):
    """Each picture with one box, labelled where YOLO looks for it."""
    put(folder / "data.yaml", yaml)
    for name in pictures:
        picture(folder / name)
        put((folder / name.replace("images/", "labels/")).with_suffix(".txt"), "0 .5 .5 .2 .2")
    return folder
