"""The layouts of EndoVis18, EndoVis17 and M2CAI, on generated files."""

import numpy as np
import pytest
from PIL import Image

from tests.data.building.sources import HOOK, LOCATION, boxes, errors, found, picture, put, qa, said, voc, xml
from vqla_data import build_dataset
from vqla_data.datasets.vocabularies import ENDOVIS17, ENDOVIS18, M2CAI
from vqla_data.schema import QUADRANTS

pytestmark = pytest.mark.usefixtures("workspace")
SIZE = (400, 300)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def mask(path, *patches, size=SIZE, mode="L"):
    """Each patch is a value and a box."""
    values = np.zeros(size[::-1], np.uint8)
    for value, (x1, y1, x2, y2) in patches:
        values[y1:y2, x1:x2] = value
    image = Image.fromarray(values).convert(mode)
    if mode == "P":
        image.putpalette([(37 * index) % 256 for index in range(768)])
    image.save(put(path))


def test_the_papers_classes():
    def classes(vocabulary):
        return {*QUADRANTS, *vocabulary.organs, *vocabulary.actions, *vocabulary.tools}

    assert len(classes(ENDOVIS18)) == 26
    assert classes(ENDOVIS17) - classes(ENDOVIS18) == {"grasping_retractor", "vessel_sealer"}
    assert len(classes(ENDOVIS17).union(M2CAI.tools, M2CAI.actions)) == 33


@pytest.mark.parametrize(
    "place",
    [
        "seq_2/vqla/frame005_QAL.txt",
        "seq_2/vqla/label/frame005_QA.txt",
        "download/seq_2/vqla/Classification/frame005_QA.txt",
        "vqla/seq2_frame005.txt",
        "train/vqla/label/seq2_frame005.txt",
    ],
)
def test_every_known_place_of_endovis18_labels(source, place):
    put(source / place, LOCATION), picture(source / "seq_2/left_frames/frame005.png")
    for other in ("right_frames", "labels"):
        picture(source / f"seq_2/{other}/frame005.png")
    put(source / "seq_2/vqa/Classification/frame005_QA.txt", "What organ is being operated?|kidney")
    put(source / "seq_2/xml/frame005.xml", xml(HOOK)), put(source / "seq_2/vqla/README.txt", "notes")
    dataset = build_dataset("endovis18", source)
    assert boxes(dataset) == [("bipolar_forceps", (10, 20, 40, 50))]
    assert dataset.frames()["seq_2", 5].path == "seq_2/left_frames/frame005.png"


def test_a_parts_mask_is_never_taken_for_a_missing_frame(source):
    qa(source), picture(source / "seq_2/labels/frame000.png")
    assert build_dataset("endovis18", source).frames()["seq_2", 0].path is None


@pytest.mark.parametrize("folders", [("left_frames", "vqla"), ("test/img", "test/vqla/label")])
def test_the_flat_m2cai_release_has_organs_and_actions(source, folders):
    text = "What is the state of Scissors?|Cutting|1,1,99,99\nWhat organ is being operated?|Gallbladder|1,1,99,99"
    picture(source / folders[0] / "v01_002075.jpg"), put(source / folders[1] / "v01_002075.txt", text)
    pairs = [(pair.key, pair.subject, pair.answer) for pair in build_dataset("m2cai", source).pairs()]
    assert pairs == [
        (("v01", 2075), "monopolar_curved_scissors", "Cutting"),
        (("v01", 2075), "gallbladder", "gallbladder"),
    ]


def test_m2cais_own_lists_give_way_to_the_default_split(source):
    voc(source, ["v01_1", "v07_1"], images=False)
    put(source / "ImageSets/Main/test.txt", "v01_1"), put(source / "ImageSets/Main/train.txt", "v07_1")
    assert build_dataset("m2cai", source).manifest.videos == {"v01": "train", "v07": "test"}


def test_raw_endovis17_is_cropped_and_its_folders_give_the_classes(source):
    raw, video = (1920, 1080), source / "train/instrument_dataset_4"
    Image.new("RGB", raw).save(put(video / "left_frames/frame007.png"))
    for folder, mode, patches in [
        ("Large_Needle_Driver_Left_labels", "L", [(10, (330, 128, 420, 228)), (30, (500, 300, 520, 328))]),
        ("Maryland_Bipolar_Forceps_labels", "RGB", [(20, (1500, 1000, 1700, 1080))]),
        ("Right_Vessel_Sealer", "L", []),
    ]:
        mask(video / "ground_truth" / folder / "frame007.png", *patches, size=raw, mode=mode)
    dataset = build_dataset("endovis17", source)
    assert boxes(dataset) == [
        ("large_needle_driver", (10, 100, 200, 300)),
        ("bipolar_forceps", (1180, 972, 1280, 1024)),
    ]
    frame = dataset.frames()["seq_4", 7]
    assert (frame.width, frame.height, frame.crop) == (1280, 1024, (320, 28, 1600, 1052))


@pytest.mark.parametrize(
    ("place", "image", "value", "mode"),
    [
        (
            "instrument_dataset_3/ground_truth/TypeSegmentation/frame001.png",
            "instrument_dataset_3/left_frames/frame001.png",
            4,
            "L",
        ),
        ("instrument_dataset_3/instruments_masks/frame001.png", "instrument_dataset_3/images/frame001.jpg", 128, "RGB"),
        ("fold0/annotations/seq3_frame001.png", "fold0/images/seq3_frame001.png", 4, "P"),
    ],
)
def test_type_masks(source, place, image, value, mode):
    mask(source / place, (value, (0, 50, 90, 80)), mode=mode), picture(source / image, SIZE)
    dataset = build_dataset("endovis17", source)
    assert boxes(dataset) == [("vessel_sealer", (0, 50, 90, 80))]
    assert dataset.frames()["seq_3", 1].path == image
    if value == 4:
        assert boxes(build_dataset("endovis18", source))[0][0] == "monopolar_curved_scissors"


@pytest.mark.parametrize(
    ("patches", "doubtful"),
    [
        ([(3, (0, 50, 90, 80)), (3, (93, 50, 150, 80))], False),
        ([(3, (0, 50, 150, 80)), (3, (300, 200, 302, 202)), (8, (200, 200, 202, 202))], False),
        ([(3, (0, 50, 150, 80)), (3, (250, 150, 400, 180))], True),
        ([(3, (0, 50, 200, 80)), (3, (200, 60, 400, 90))], True),
        ([(7, (0, 50, 150, 80))], True),
        ([(9, (0, 50, 150, 80))], True),
    ],
    ids=["cut by a thread", "specks", "two apart", "two that touch", "other", "unknown value"],
)
def test_nothing_is_asked_where_a_mask_cannot_be_told_to_be_one_tool(source, patches, doubtful):
    mask(source / "annotations/seq3_frame001.png", *patches)
    dataset = build_dataset("endovis17", source)
    assert len(found(dataset, "needs-review")) == doubtful
    assert [pair[4] for pair in said(dataset)] == ([] if doubtful else [(0, 50, 150, 80)] * 2)


def test_test_frames_that_continue_a_training_video_stay_with_it(source):
    for name in (
        "train/instrument_dataset_1/ground_truth/Other_labels/frame224",
        "test/instrument_dataset_1/ground_truth/TypeSegmentation/frame225",
        "test/instrument_dataset_9/ground_truth/TypeSegmentation/frame000",
    ):
        mask(source / f"{name}.png", (2, (0, 50, 90, 80)))
    dataset = build_dataset("endovis17", source)
    assert sorted(dataset.frames("train")) == [("seq_1", 224), ("seq_1", 225)]
    assert found(dataset, "source-split-leaks") and ("ultrasound_probe", (0, 50, 90, 80)) in boxes(dataset)


def test_bad_masks_are_named(source):
    put(source / "annotations/seq3_frame001.png", "not a picture")
    Image.new("RGB", SIZE, "green").save(source / "annotations/seq3_frame002.png")
    mask(source / "annotations/seq3_frame003.png"), picture(source / "images/seq3_frame003.png", (40, 30))
    assert [(error.code, error.file[-7:]) for error in errors("endovis17", source)] == [
        ("image-corrupt", "001.png"),
        ("unreadable", "002.png"),
        ("image-size", "003.png"),
    ]
