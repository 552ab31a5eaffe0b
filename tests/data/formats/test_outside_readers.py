"""Our exports, opened by the programs that their users have."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

from tests.data.formats.files import boxes, yolo
from tests.data.formats.labelled import BOXES, labelled
from vqla_data import build_dataset
from vqla_data.export import export_dataset

pytestmark = pytest.mark.usefixtures("workspace")
# Neither library takes the 1 off all four of VOC's corners.
VOC_IN_SUPERVISION, VOC_IN_DATUMARO = (0, 0, 1, 1), 1


@pytest.fixture
def exports(tmp_path):
    dataset = labelled(tmp_path / "s")
    return {
        format: export_dataset(dataset, format, tmp_path / format).path for format in ("cvat", "coco", "voc", "yolo")
    }


def test_supervision_and_pycocotools(exports):
    from supervision import DetectionDataset

    coco, voc, yolo = (exports[format] for format in ("coco", "voc", "yolo"))
    for dataset, frames, shift in (
        (DetectionDataset.from_coco(str(coco), str(coco / "annotations.json")), 3, 0),
        (DetectionDataset.from_coco(str(coco / "images"), str(coco / "annotations/instances_train.json")), 2, 0),
        (DetectionDataset.from_pascal_voc(str(voc / "JPEGImages"), str(voc / "Annotations")), 3, VOC_IN_SUPERVISION),
        (
            DetectionDataset.from_yolo(*(str(yolo / part) for part in ("images/train", "labels/train", "data.yaml"))),
            2,
            0,
        ),
    ):
        assert len(dataset) == frames
        for _, pixels, found in dataset:
            assert pixels.shape == (100, 200, 3)
            assert [dataset.classes[id] for id in found.class_id] == list(BOXES)
            np.testing.assert_allclose(found.xyxy, np.add(list(BOXES.values()), shift), atol=1e-3)
    test = COCO(coco / "annotations/instances_test.json")
    assert test.loadAnns(test.getAnnIds())[0]["bbox"] == [10.5, 20, 49.5, 50]


@pytest.mark.parametrize(("videos", "folder"), [(["case1", "case2"], "train"), (["case1"], "unassigned")])
def test_yolo_has_pictures_to_train_and_validate_on_and_none_is_for_testing(tmp_path, videos, folder):
    first = build_dataset("yolo", yolo(tmp_path / "s", *(f"images/{video}_1.png" for video in videos)))
    out = export_dataset(first, "yolo", tmp_path / "out").path
    settings = yaml.safe_load((out / "data.yaml").read_bytes())
    assert settings["train"] == settings["val"] == f"images/{folder}"
    assert len(list((out / settings["val"]).iterdir())) == 1
    assert build_dataset("yolo", out, "back").manifest.videos == first.manifest.videos


@pytest.mark.skipif("VQLA_TEST_DATUMARO" not in os.environ, reason="set VQLA_TEST_DATUMARO to a Python with Datumaro")
def test_datumaro_reads_ours_and_we_read_its(tmp_path, exports):
    command = [os.environ["VQLA_TEST_DATUMARO"], "-I", Path(__file__).with_name("with_datumaro.py"), tmp_path]
    for format, items in json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout).items():
        assert sorted(item["subset"] for item in items) == ["test", "train", "train"], format
        for item in items:
            assert (item["shape"], item["boxes"].keys()) == ([100, 200, 3], BOXES.keys())
            expected = np.add(list(BOXES.values()), VOC_IN_DATUMARO * (format == "voc"))
            np.testing.assert_allclose([item["boxes"][name] for name in BOXES], expected, atol=1e-2)
            assert item["actions"] == ([] if format == "yolo" else ["Cut"])
    for format in ("coco", "voc"):
        dataset = build_dataset(format, tmp_path / f"their-{format}")
        assert boxes(dataset) == {("case1", 1): [("hook", 28, 4, 36, 44), ("grasper", 44, 30, 60, 40)]}
        objects = next(dataset.scenes()).objects
        assert [(item.action, item.track, item.doubt) for item in objects] == [("Cut", "3", None), (None, None, None)]
