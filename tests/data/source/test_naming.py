import pytest

from vqla_data.source.frame_names import read_name
from vqla_data.source.naming import EXPORTED, folder_split, procedure_of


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
        ("case_2023_01_0042.png", "case_2023_01", 42),
        ("video1.0001.png", "video1", 1),
        ("VID_20240301_123045_0007.png", "VID_20240301_123045", 7),
        ("1/100.png", "1", 100),
        # Copies
        ("v01_002075_flip.jpg", "v01", 2075),
        ("images/case1_000025_aug1.png", "case1", 25),
        ("hernia3_0025_rot90_bright2.png", "hernia3", 25),
        ("aug_3_case1_0025.png", "case1", 25),
        ("case1_0025 - Copy.png", "case1", 25),
        ("case1_0025 (2).png", "case1", 25),
        ("case1_000025_1.png", "case1", 25),
        ("hernia_000025_1.png", None, 25),
        ("case_0012_5.png", "case_0012", 5),
        ("case1_0025_a3f9.png", "case1", 25),
        ("frame_000005_2.png", None, 5),
        ("hernia_mp4-12_jpg.rf.0a1b2c3d4e5f.jpg", "hernia_mp4", 12),
        ("augmented/0001.png", None, 1),
        ("case2_flip/0001.png", "case2_flip", 1),
        ("flipped/case2/0001.png", "case2_flipped", 1),
        # Clips, and folders that are no videos
        ("video01/video01_00080/frame_81_endo.png", "video01", 81),
        ("hernia/hernia_00080/0007.png", "hernia", 7),
        ("hernia/clip_003/0007.png", "hernia", 7),
        ("case1/00080-00160/frame81.png", "case1", 81),
        ("case1/2024-03-01/frame81.png", "case1", 81),
        ("clip_003/0007.png", None, 7),
        ("patient3/video1/0007.png", "patient3_video1", 7),
        ("v2/hernia/0007.png", "hernia", 7),
        ("chole/chole_01/0007.png", "chole_01", 7),
        ("grasper/0007.png", None, 7),
        ("Preparation/0007.png", None, 7),
        ("images/4/cfcd2084-frame_0003.png", None, 3),
        # Times and hashes
        ("case1_2024-03-01_12-30-45.png", "case1", None),
        ("case1_00_12_30.png", "case1", None),
        ("hernia3_00h12m30s.png", "hernia3", None),
        ("case1_12.5s.png", "case1", None),
        ("case1_20240301_123045_512.png", "case1", None),
        ("Screenshot 2024-03-01 at 12.30.45.png", None, None),
        ("vlcsnap-2024-03-01-12h30m45s123.png", None, None),
        ("550e8400-e29b-41d4-a716-446655440000.png", None, None),
        ("case1_0025_a3f9c2e1.png", "case1", 25),
        ("a3f9c2e1b7_case1_0025.png", "case1", 25),
        ("a3f9c2e1b7_frame_0025.png", None, 25),
    ],
)
def test_what_a_path_tells(path, video, number):
    assert read_name(path)[:2] == (video, number)


@pytest.mark.parametrize(
    "path", ["images/test/data_frame000007.png", "data/left_frames/frame007.png", "data_frame000007"]
)
def test_in_an_export_any_text_names_a_video(path):
    assert read_name(path, EXPORTED)[:2] == ("data", 7)


@pytest.mark.parametrize(
    "videos",
    [
        ("case2", "case2_flip", "Case_02_part1", "case2b", "flip_case2", "case2_mp4"),
        ("patient3_video1", "patient3_video2"),
        ("video01_00080", "video01_00160"),
        ("hernia", "hernia_part2", "hernia (2)", "hernia_part1_flipped"),
        ("part1", "part2"),
    ],
)
def test_videos_of_one_operation(videos):
    assert len(set(map(procedure_of, videos))) == 1


def test_videos_of_different_operations():
    videos = ("case2", "case20", "v01", "v02", "v2_hernia", "v2_chole", "case_2023_01", "case_2023_02", "1", "2")
    assert len(set(map(procedure_of, videos))) == len(videos)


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
