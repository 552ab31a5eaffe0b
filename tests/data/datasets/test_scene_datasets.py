"""The readers of actions, anatomy and phases, on generated files in the official layouts."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.data.building.sources import boxes, errors, picture, put
from vqla_data import build_dataset

ABSENT = [-1] * 4


def mask(path, *regions, background=0):
    """Each region is a value or a colour, and x1, y1, x2, y2."""
    pixels = np.full((100, 200, *np.shape(background)), background, np.uint8)
    for value, x1, y1, x2, y2 in regions:
        pixels[y1:y2, x1:x2] = value
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def said(dataset, *types):
    return [(pair.frame, pair.question, pair.answer, pair.box) for pair in dataset.pairs() if pair.type in types]


def test_cholect50(workspace, tmp_path):
    def row(tool, box, verb, target, phase=1):
        return [0, tool, 1.0, *box, verb, target, 1.0, *ABSENT, phase]

    place = [0.1, 0.2, 0.3, 0.4]
    frames = {
        "7": [row(1, place, 3, 8), row(1, place, 9, 14)],
        "8": [row(3, ABSENT, 5, 2)],
        "9": [row(-1, ABSENT, -1, -1)],
    }
    phases = {"phase": {"1": "carlot-triangle-dissection"}}
    for video in ("VID01", "VID06", "VID08"):
        put(tmp_path / "s/labels" / f"{video}.json", json.dumps({"annotations": frames, "categories": phases}))
    picture(tmp_path / "s/videos/VID01/000007.png")
    picture(tmp_path / "s/videos/VID01/000007 (1).png", (50, 50))
    assert build_dataset("cholect50", tmp_path / "s").manifest.videos == {
        "VID01": "train",
        "VID06": "test",
        "VID08": "val",
    }
    dataset = build_dataset("cholect50", tmp_path / "s", "one", train=["VID01"])
    assert boxes(dataset) == [("bipolar_forceps", (20, 20, 80, 60)), ("monopolar_curved_scissors", None)]
    assert said(dataset, "target", "presence", "count") == [
        (7, "What is bipolar forceps working on?", "liver", (20, 20, 80, 60)),
        (7, "What is bipolar forceps working on?", "null_target", (20, 20, 80, 60)),
        (8, "What is monopolar curved scissors working on?", "cystic_duct", None),
    ]
    assert [pair[2] for pair in said(dataset, "phase")] == ["calot_triangle_dissection"] * 3


def test_endoscapes(workspace, tmp_path):
    source, names = (
        tmp_path / "s",
        ["cystic_plate", "calot_triangle", "cystic_artery", "cystic_duct", "gallbladder", "tool"],
    )
    images = [
        {"id": 1, "file_name": "4_25.jpg", "width": 200, "height": 100, "is_det_keyframe": True, "ds": [0.67, 0.33, 0]},
        {
            "id": 2,
            "file_name": "4_50.jpg",
            "width": 100,
            "height": 200,
            "is_det_keyframe": False,
            "is_ds_keyframe": False,
        },
        {"id": 3, "file_name": "4_75.jpg", "width": 100, "height": 200, "is_det_keyframe": False, "ds": [1, 1, 1]},
    ]
    coco = {
        "images": images,
        "categories": [{"id": id, "name": name} for id, name in enumerate(names, 1)],
        "annotations": [{"image_id": 1, "category_id": id, "bbox": [10, 20, 30, 40]} for id in (4, 6)],
    }
    for folder in ("train", "25/train_2"):
        put(source / folder / "annotation_coco_vid.json", json.dumps(coco))
    for name in ("train/4_25", "train/4_50", "train/4_75", "25/train_2/4_25", "val_seg/9_100"):
        picture(source / f"{name}.jpg")
    mask(
        source / "semseg/9_100.png", (5, 0, 0, 20, 20), (5, 150, 70, 200, 100), (6, 50, 50, 70, 70), (255, 0, 90, 9, 99)
    )
    dataset = build_dataset("endoscapes", source, questions=["anatomy"])
    assert dataset.manifest.videos == {"4": "train", "9": "test"}
    assert [frame.path for frame in dataset.frames().values()] == ["train/4_25.jpg", "val_seg/9_100.jpg"]
    assert boxes(dataset) == [("cystic_duct", (10, 20, 40, 60)), ("gallbladder", (0, 0, 200, 100))]
    whole = build_dataset("endoscapes", source, "whole")
    assert [pair[::2] for pair in said(whole, "cvs_triangle_cleared", "organ", "count")] == [(25, "no"), (75, "yes")]


@pytest.fixture
def cholec80(tmp_path):
    phases = "".join(f"{n}\t{'Preparation' if n < 30 else 'GallbladderRetraction'}\n" for n in range(51))
    put(tmp_path / "s/phase_annotations/video41-phase.txt", f"Frame\tPhase\n{phases}")
    put(tmp_path / "s/tool_annotations/video41-tool.txt", "Frame\tGrasper\tBipolar\n0\t0\t0\n25\t0\t1\n")
    return tmp_path / "s"


def test_cholec80_takes_its_frames_from_the_videos(workspace, cholec80):
    import av

    (cholec80 / "videos").mkdir()
    with av.open(cholec80 / "videos/video41.mp4", "w") as file:
        stream = file.add_stream("mpeg4", rate=25, width=64, height=48)
        for number in range(51):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), 4 * number, np.uint8), "rgb24")))
        file.mux(stream.encode())
    dataset = build_dataset("cholec80", cholec80, questions=["all"])
    assert [(pair.frame, pair.question, pair.answer) for pair in dataset.pairs()] == [
        (0, "Is there a bipolar forceps?", "no"),
        (0, "What is the surgical phase?", "preparation"),
        (25, "Is there a bipolar forceps?", "yes"),
        (25, "What is the surgical phase?", "preparation"),
        (50, "What is the surgical phase?", "gallbladder_extraction"),
    ]
    greys = [np.mean(Image.open(dataset.image_path(frame))) for frame in dataset.frames().values()]
    assert greys == pytest.approx([0, 100, 200], abs=3)


def test_cholec80_refuses_pictures_numbered_by_second(workspace, cholec80):
    for number in (1, 2, 3):
        picture(cholec80 / f"frames/video41/{number}.jpg")
    assert [error.code for error in errors("cholec80", cholec80)] == ["frames-renumbered"]


def test_cholec80_columns_are_found_by_their_headings(workspace, cholec80):
    put(cholec80 / "phase_annotations/video41-phase.txt", "Remarks;PHASE;Frame\nsmoke;Preparation;25\n")
    put(cholec80 / "tool_annotations/video41-tool.txt", "Hook,Frame,Remarks,Grasper\n1,25,check,0\n")
    (scene,) = build_dataset("cholec80", cholec80).scenes()
    assert (scene.frame.frame, scene.tags, [tool.name for tool in scene.objects]) == (
        25,
        {"phase": "preparation"},
        ["hook"],
    )


@pytest.mark.parametrize(
    ("text", "line"), [("Frame\tPhase\n0\tPreparation\n25\tPrep\n", 3), ("0\tPreparation\n", None)]
)
def test_cholec80_names_the_file_that_is_at_fault(workspace, cholec80, text, line):
    put(cholec80 / "phase_annotations/video41-phase.txt", text)
    found = [(error.file, error.line) for error in errors("cholec80", cholec80)]
    assert found == [("phase_annotations/video41-phase.txt", line)]


def test_cholecseg8k_clips_are_parts_of_their_video(workspace, tmp_path):
    for video, first in ((1, 80), (1, 160), (43, 0)):
        name = tmp_path / f"s/video{video:02d}/video{video:02d}_{first:05d}/frame_{first}_endo"
        picture(name.with_suffix(".png"))
        picture(name.with_name(f"{name.name}_color_mask.png"))
        regions = (21, 0, 0, 90, 40), (32, 120, 60, 200, 80), (255, 0, 99, 200, 100)
        mask(name.with_name(f"{name.name}_watershed_mask.png"), *regions, background=(50, 50, 50))
    dataset = build_dataset("cholecseg8k", tmp_path / "s")
    assert dataset.manifest.videos == {"video01": "train", "video43": "test"}
    assert [(key, frame.path[-9:]) for key, frame in dataset.frames("train").items()] == [
        (("video01", 80), "_endo.png"),
        (("video01", 160), "_endo.png"),
    ]
    assert boxes(dataset)[:2] == [("liver", (0, 0, 90, 40)), ("hook", (120, 60, 200, 80))]


def test_psi_ava_reads_each_frame_once_and_no_detections(workspace, tmp_path):
    coco = {
        "images": [{"id": 5, "file_name": "CASE001/00035.jpg", "width": 200, "height": 100}],
        "categories": [{"id": 7, "name": "Laparoscopic Grasper"}],
        "action_categories": [{"id": 1, "name": "Hold"}, {"id": 2, "name": "Pull"}],
        "phase_categories": [{"id": 0, "name": "Idle"}],
        "annotations": [{"image_id": 5, "category_id": 7, "bbox": [1, 2, 30, 40], "actions": [2, 1], "phase": 0}],
    }
    for file in ("fold1/train_coco_anns.json", "fold2/val_coco_anns.json"):
        put(tmp_path / "s" / file, json.dumps(coco))
    put(tmp_path / "s/fold1/train_coco_preds.json", "never read")
    dataset = build_dataset("psi-ava", tmp_path / "s")
    assert boxes(dataset) == [("grasper", (1, 2, 31, 42))]
    assert [pair[2] for pair in said(dataset, "action", "count", "phase")] == ["Pull", "Hold", "1", "Idle"]


def test_ssg_vqa(workspace, tmp_path):
    lines = [
        "Which anatomical structures are present?|liver, gut",
        "Which tools are present?|bipolar",
        "Which tool is cutting?|scissors",
        "What is at the top?|liver|[15.0, 6.5]",
        "Which tool is at the top?|bipolar|zero_hop.json|query_component|NA",
        "Is there a red thing?|False|exist|one_hop.json",
        "How many things are above the gut?|2|one_hop.json|count|relate_spatial",
    ]
    for video in ("VID02", "VID04", "VID18", "VID92"):
        put(tmp_path / f"s/qa_txt/{video}/12.txt", "\n".join(lines))
    picture(tmp_path / "frames/VID02/000012.png")
    dataset = build_dataset("ssg-vqa", tmp_path / "s", images=tmp_path / "frames")
    assert dataset.manifest.videos == {"VID02": "test", "VID04": "train", "VID18": "val", "VID92": "unassigned"}
    assert dataset.frames()["VID02", 12].path == "VID02/000012.png"
    assert [(pair.type, pair.answer) for pair in dataset.pairs("test")] == [
        ("other", "monopolar_curved_scissors"),
        ("other", "liver"),
        ("query_component", "bipolar_forceps"),
        ("exist", "False"),
        ("count", "2"),
    ]


NUMBERS, COLOURS = (1, 2, 0), ((255, 0, 0), (0, 128, 0), (0, 0, 0))


@pytest.mark.parametrize(
    ("file", "text", "values"),
    [
        ("classes.csv", "Our classes\n\nName;Pixel Value\nbackground;0\nhook;1\nliver;2\n", NUMBERS),
        ("classes.csv", "1,hook\n2,liver\n", NUMBERS),
        ("class_names.txt", "_background_\nhook\nliver\n", NUMBERS),
        ("labels.json", '{"hook": 1, "liver": 2}', NUMBERS),
        ("labels.json", '[{"name": "hook", "color": [255, 0, 0]}, {"name": "liver", "hex": "008000"}]', COLOURS),
        ("class_dict.csv", "name,r,g,b\nhook,255,0,0\nliver,0,128,0\n", COLOURS),
        ("labelmap.txt", "# label:color_rgb\nbackground:0,0,0::\nhook:255,0,0::\nliver:0,128,0::\n", COLOURS),
    ],
)  # fmt: skip
@pytest.mark.parametrize("place", ["masks/case1/frame3.png", "images/case1/frame3_mask.png"])
def test_masks_with_each_kind_of_table(workspace, tmp_path, file, text, values, place):
    hook, liver, background = values
    put(tmp_path / "s" / file, text)
    picture(tmp_path / "s/images/case1/frame3.jpg")
    regions = (hook, 0, 10, 60, 30), (liver, 100, 50, 120, 70), (liver, 170, 80, 190, 95)
    mask(tmp_path / "s" / place, *regions, background=background)
    dataset = build_dataset("masks", tmp_path / "s")
    assert sorted(boxes(dataset)) == [("hook", (0, 10, 60, 30)), ("liver", (100, 50, 190, 95))]
    assert dataset.frames()["case1", 3].path == "images/case1/frame3.jpg"
    assert {pair.type for pair in dataset.pairs()} == {"location", "tool", "anatomy", "count"}


@pytest.mark.parametrize(
    ("text", "words"),
    [(None, "is missing"), ("hook\nliver\n", "would be the value 0"), ("1 hook\n1 liver\n", "the same value")],
)
def test_a_class_table_that_leaves_doubt_is_refused(workspace, tmp_path, text, words):
    mask(tmp_path / "s/masks/case1_3.png", (1, 0, 10, 60, 30))
    if text:
        put(tmp_path / "s/classes.txt", text)
    assert words in errors("masks", tmp_path / "s")[0].message


def test_labelme_shapes_and_groups(workspace, tmp_path):
    shapes = [
        {"label": "grasper", "points": [[10, 10], [20, 30], [15, 12]], "group_id": 1, "shape_type": "polygon"},
        {"label": "grasper", "points": [[60, 50], [40, 40]], "group_id": 1, "shape_type": "rectangle"},
        {"label": "hook", "points": [[100, 50], [103, 54]], "group_id": 1, "shape_type": "circle"},
        {"label": "grasper", "points": [[150, 10], [160, 20]], "group_id": None, "shape_type": "rectangle"},
        {"label": "tip", "points": [[5, 5]], "shape_type": "point"},
    ]
    put(tmp_path / "s/case1_5.json", json.dumps({"shapes": shapes, "imagePath": "..\\old name.jpg"}))
    picture(tmp_path / "s/case1_5.jpg")
    dataset = build_dataset("labelme", tmp_path / "s")
    assert boxes(dataset) == [
        ("grasper", (10, 10, 60, 50)),
        ("hook", (95, 45, 105, 55)),
        ("grasper", (150, 10, 160, 20)),
    ]
    assert dataset.frames()["case1", 5].path == "case1_5.jpg"
