import pytest

from vqla_data.source.naming import EXPORTED, folder_split, identify


@pytest.mark.parametrize(
    ("path", "video", "number"),
    [
        ("JPEGImages/v01_002075.jpg", "v01", 2075),
        ("seq_07/vqla/label/frame015.txt", "seq_7", 15),
        ("train/left_frames/seq1_frame015.png", "seq_1", 15),
        ("test/instrument_dataset_10/left_frames/frame000.png", "seq_10", 0),
        ("hernia/images/0003.png", "hernia", 3),
        ("hernia_frame_3.png", "hernia", 3),
        ("12_frame000421.png", "12", 421),
        ("video01_0012_jpg.rf.0a1b2c3d4e5f.jpg", "video01", 12),
        ("0a1b2c3d-video01_0012.jpg", "video01", 12),
        ("0a1b2c3d-frame_421.png", None, 421),
        ("images/train/IMG_0042.jpg", None, 42),
        ("training_set/images_train_2/0042.jpg", None, 42),
        ("grasper_12.jpg", None, 12),
        ("v01_002075_flip.jpg", None, None),
    ],
)
def test_identify(path, video, number):
    assert identify(path) == (video, number)


@pytest.mark.parametrize(
    "path", ["images/test/data_frame000007.png", "data/left_frames/frame007.png", "data_frame000007"]
)
def test_in_an_export_any_text_names_a_video(path):
    assert identify(path, EXPORTED) == ("data", 7)


def test_the_innermost_folder_names_the_split():
    assert [
        folder_split(path)
        for path in ("Train/fold0/valid/a.png", "test2017/a.png", "images_train/a.png", "test_case_1/a.png", "test.png")
    ] == [
        "val",
        "test",
        "train",
        None,
        None,
    ]
