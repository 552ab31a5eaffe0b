"""Which video a frame is from, and which side of the source's own split."""

import pytest

from tests.data.formats.files import coco, codes, errors, picture, placed, put, yolo
from vqla_data import build_dataset
from vqla_data.schema import Box, SceneObject
from vqla_data.store.annotations import Edit, Labels, open_annotations

pytestmark = pytest.mark.usefixtures("workspace")
CASES = [f"images/case{n}/frame0.png" for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("yaml", "lists"),
    [
        ("train: [images/case3]\nval: images/case1\ntest: images/case2", {}),
        ("path: /home/x/data\nTrain: ../images/case3/\nvalidation: C:\\d\\images\\case1\ntest: ./images/case2", {}),
        ("path: images\ntrain: case3\nval: case1\ntest: case2/frame0.png", {}),
        (
            "train: a.txt\nval: [lists/b.txt]\ntest: /home/x/c.txt",
            {"a.txt": f"./{CASES[2]}", "lists/b.txt": f"../{CASES[0]}\r\n", "c.txt": f"/home/x/{CASES[1]}\n\n"},
        ),
        ("", {f"autosplit_{split}.txt": name for split, name in zip(("val", "test", "train"), CASES, strict=True)}),
    ],
)
def test_yolos_split_is_what_its_yaml_says(tmp_path, yaml, lists):
    for name, text in lists.items():
        put(tmp_path / "s" / name, text)
    dataset = build_dataset("yolo", yolo(tmp_path / "s", *CASES, yaml=f"Names: [hook]\n{yaml}"))
    assert dataset.manifest.videos == {"case1": "val", "case2": "test", "case3": "train"}


@pytest.mark.parametrize(
    ("yaml", "code"), [("train: images\ntest: images/case1", "source-split-leaks"), ("train: gone", "split-not-found")]
)
def test_a_yolo_split_that_cannot_be_used_is_reported(tmp_path, yaml, code):
    assert {code, "split-chosen"} <= codes(
        build_dataset("yolo", yolo(tmp_path / "s", *CASES, yaml=f"names: [hook]\n{yaml}"))
    )


def test_augmented_copies_are_one_frame(tmp_path):
    kept = ["images/case1_0001.png", "images/case1_0002_aug0.png", "train/images/case2_mp4-7_jpg.rf.aa11.jpg"]
    copies = ["images/case1_0001-flip.png", "images/case1_0002_aug1.png", "valid/images/case2_mp4-7_jpg.rf.bb22.jpg"]
    dataset = build_dataset("yolo", yolo(tmp_path / "s", *kept, *copies))
    assert placed(dataset) == dict(zip(kept, [("case1", 1), ("case1", 2), ("case2_mp4", 7)], strict=True))
    assert {"frame-copies", "videos-guessed"} <= codes(dataset)


def test_a_label_never_gets_a_copys_or_another_clips_picture(tmp_path):
    names = ["case1_0001.png", "case2/clip1/0001.png"]
    for name in ("case1_0001_flip.png", "case2/clip1/0002.png", "case2/clip2/0001.png"):
        picture(tmp_path / "s" / name)
    put(tmp_path / "s/a.json", coco({"bbox": [1, 2, 30, 40]}, images=names))
    assert [scene.frame.path for scene in build_dataset("coco", tmp_path / "s").scenes()] == [None, None]


def test_clips_that_count_afresh_are_numbered_on(tmp_path):
    names = [f"images/case1/clip{clip}/{number}.png" for clip in (10, 2) for number in (0, 1)]
    found = placed(build_dataset("yolo", yolo(tmp_path / "s", *names)))
    assert found == {name: ("case1", number) for name, number in zip(names, (2, 3, 0, 1), strict=True)}


@pytest.mark.parametrize(
    ("names", "videos"),
    [
        (["a3f9c2e1b7_frame1", "77b1c2e1ab_frame2"], {"unknown"}),
        (["a3f9c2e1b7_frame1", "a3f9c2e1b7_frame2"], {"a3f9c2e1b7"}),
        (["hernia3_25_0", "hernia3_25_1", "hernia3_50_0"], {"unknown"}),
        (["chole80_01_25", "chole80_01_125", "chole80_01_150"], {"chole80_01"}),
        (["case1_12-30-45", "case1_12-31-45", "case2_12-30-45"], {"case1", "case2"}),
    ],
)
def test_a_doubtful_name_is_a_video_only_if_the_others_show_it(tmp_path, names, videos):
    dataset = build_dataset("yolo", yolo(tmp_path / "s", *(f"images/{name}.png" for name in names)))
    assert (set(dataset.manifest.videos), len(placed(dataset))) == (videos, len(names))


def test_percent_encoded_label_names(tmp_path):
    folder = yolo(tmp_path / "s", "images/vésicule 1_0001.png")
    (folder / "labels/vésicule 1_0001.txt").rename(folder / "labels/v%C3%A9sicule%201_0001.txt")
    assert placed(build_dataset("yolo", folder)) == {"images/vésicule 1_0001.png": ("vésicule 1", 1)}


@pytest.mark.parametrize(
    ("names", "more", "expected"),
    [
        (["1_25.jpg", "2_25.jpg"], {}, [("1", 25), ("2", 25)]),
        (["a.jpg", "b.jpg"], {"videos": [{"id": 1, "name": "op7"}, {"id": 2}]}, [("op7", 9), ("2", 9)]),
        (["case5_25.jpg", "case6_25.jpg"], {}, [("case5", 25), ("case6", 25)]),
    ],
)
def test_cocos_video_ids(tmp_path, names, more, expected):
    document = coco({"bbox": [1, 2, 30, 40]}, images=names) | more
    for id, image in enumerate(document["images"], 1):
        image |= {"video_id": id, "frame_id": 9}
    assert list(build_dataset("coco", put(tmp_path / "s/a.json", document)).frames()) == expected


def test_label_studios_project_is_no_video(tmp_path):
    name = r"..\..\label-studio\media\upload\4\cfcd2084-frame_0003.png"
    dataset = build_dataset("coco", put(tmp_path / "s/a.json", coco({"bbox": [1, 2, 30, 40]}, images=[name])))
    assert list(dataset.frames()) == [("unknown", 3)]


@pytest.mark.parametrize(
    "paths", [(r"a\seq1_frame15.jpg", r"b\seq_1\frame15.png"), ("/d/a/images/case1_1.png", "/d/b/images/case1_1.png")]
)
def test_two_paths_are_never_one_frame(tmp_path, paths):
    rows = "".join(f"{path},Is there smoke?,no,64,48\n" for path in paths)
    put(tmp_path / "s/a.csv", f"image,question,answer,width,height\n{rows}")
    assert [(finding.code, finding.line) for finding in errors("table", tmp_path / "s")] == [("frame-repeated", 3)]


def test_annotated_pictures_keep_their_numbers(tmp_path, workspace):
    picture(tmp_path / "s/case1/b.png")
    build_dataset("video", tmp_path / "s")
    labels = Labels(objects=[SceneObject(name="hook", box=Box(1, 2, 30, 40))])
    with open_annotations(workspace.annotations("video"), write=True) as store:
        store.add_edit(("case1", 0), Edit(labels=labels, source_digest="", size=(200, 100)))
    picture(tmp_path / "s/case1/a.png")
    assert placed(build_dataset("video", tmp_path / "s")) == {"case1/b.png": ("case1", 0), "case1/a.png": ("case1", 1)}


@pytest.mark.parametrize(
    ("form", "pattern", "splits"),
    [
        ("hernia_{}_{}", None, {"unassigned"}),
        ("doe/hernia-{:02d}-{:02d}", None, {"unassigned"}),
        ("hernia_{}_{}_500", None, {"unassigned"}),
        ("hernia_{}_{}", r"([^/]+)[_-]\d+\.", {"train", "test"}),
        ("hernia_{}_{:04d}", None, {"train", "test"}),
        ("hernia_{}_{}0", None, {"train", "test"}),
        ("hernia_{0}/hernia_{0}_{1}", None, {"train", "test"}),
        ("case_{}_{}", None, {"train", "test"}),
    ],
)
def test_minutes_of_one_recording_are_not_split_as_videos(tmp_path, form, pattern, splits):
    names = [f"images/{form.format(minute, second)}.png" for minute in (11, 12) for second in (5, 30)]
    dataset = build_dataset("yolo", yolo(tmp_path / "s", *names), video_pattern=pattern)
    assert set(dataset.manifest.videos.values()) == splits
    assert any("minutes and seconds" in finding.message for finding in dataset.findings()) == ("unassigned" in splits)


def test_a_pattern_joins_the_minutes_of_a_recording_in_their_order(tmp_path):
    names = [f"images/hernia_{time}.png" for time in ("9_05", "9_30", "10_05")]
    dataset = build_dataset("yolo", yolo(tmp_path / "s", *names), video_pattern=r"([^/]+?)[_-]\d+[_-]\d")
    assert placed(dataset) == dict(zip(names, [("hernia", 5), ("hernia", 30), ("hernia", 36)], strict=True))
