"""The published counts, and each dataset against another account of the same labels."""

import json
from collections import Counter
from xml.etree import ElementTree

import pytest

from tests.data.building.sources import boxes
from vqla_data import build_dataset

M2CAI_VIDEO = {"VID68": "v02", "VID70": "v04", "VID73": "v07", "VID74": "v08", "VID75": "v09"}
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def test_cholect50s_boxes_are_m2cais(real_data, workspace):
    scenes = list(build_dataset("cholect50", real_data / "cholect50").scenes())
    assert (len(scenes), sum(len(scene.objects) for scene in scenes)) == (1128, 1319)
    for scene in scenes:
        name = f"{M2CAI_VIDEO[scene.frame.video]}_{scene.frame.frame * 25:06d}.xml"
        voc = ElementTree.parse(real_data / "m2cai16-tool-locations/Annotations" / name)
        width, height = (float(voc.findtext(f"size/{side}")) for side in ("width", "height"))
        theirs = [[float(box.findtext(corner)) for corner in CORNERS] for box in voc.iter("bndbox")]
        theirs = [[max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)] for x1, y1, x2, y2 in theirs]
        for item in scene.objects:
            ours = item.box.scaled(width / scene.frame.width, height / scene.frame.height)
            assert pytest.approx(list(ours), abs=1.5) in theirs


def test_endoscapes_masks_give_the_official_boxes(real_data, workspace):
    dataset = build_dataset("endoscapes", real_data / "endoscapes", questions=["anatomy"])
    assert [(split, counts.frames) for split, counts in dataset.manifest.splits.items()] == [
        ("train", 343),
        ("test", 76),
    ]
    coco = json.loads((real_data / "endoscapes/25/train_2/annotation_coco_vid.json").read_bytes())
    files = {image["id"]: image["file_name"] for image in coco["images"]}
    names = {category["id"]: category["name"] for category in coco["categories"] if category["name"] != "tool"}
    official = {
        (files[entry["image_id"]], names[entry["category_id"]]): tuple(entry["bbox"])
        for entry in coco["annotations"]
        if entry["category_id"] in names
    }
    ours = {
        (f"{pair.video}_{pair.frame}.jpg", pair.subject): (*pair.box[:2], pair.box.width, pair.box.height)
        for pair in dataset.pairs("train")
    }
    assert ours == official and len(ours) == 1052


def test_psi_ava(real_data, workspace):
    dataset = build_dataset("psi-ava", real_data / "formats/psi-ava", questions=["action"])
    counts = dataset.manifest.splits["test"]
    assert (counts.frames, len(boxes(dataset)), counts.pairs) == (1029, 2623, 1146 + 2 * 1301 + 3 * 176)


def test_cholec80s_tool_files(real_data, workspace):
    source = real_data / "formats/cholec80"
    dataset = build_dataset("cholec80", source, test=["80"], fps=0.25)
    rows = [
        line.split() for line in (source / "tool_annotations/video80-tool.txt").read_text("utf-8").splitlines()[1::4]
    ]
    seen = Counter(name for name, _ in boxes(dataset))
    assert (seen["hook"], seen["specimenbag"]) == tuple(sum(int(row[column]) for row in rows) for column in (3, 7))
    assert len(dataset.frames("test")) == len(rows)


def test_cholecseg8k_and_cholecinstanceseg(real_data, workspace):
    names = Counter(name for name, _ in boxes(build_dataset("cholecseg8k", real_data / "formats/cholecseg8k")))
    assert names == dict.fromkeys(
        ("abdominal_wall", "fat", "gastrointestinal_tract", "liver", "gallbladder", "grasper"), 3
    )
    dataset = build_dataset("labelme", real_data / "formats/labelme-cholecinstanceseg")
    assert [len(scene.objects) for scene in dataset.scenes() if scene.frame.path] == [0, 3, 3]


def test_the_standard_endovis18_benchmark(real_data, workspace):
    dataset = build_dataset("endovis18", real_data / "endovis18-vqla", questions=["organ", "action", "location"])
    assert [dataset.manifest.splits[split].pairs for split in ("train", "test")] == [9014, 2769]
