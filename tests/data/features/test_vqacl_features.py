import json

import h5py
import numpy as np
import pytest

from tests.data.features.helpers import stored
from tests.data.test_images import write_video
from vqla_data import VqlaError, build_dataset
from vqla_data.features.backbone import Backbone
from vqla_data.features.extract import extract_features
from vqla_data.features.importing import import_features
from vqla_data.features.recipe import IMPORTED
from vqla_data.features.store import open_features
from vqla_data.video import load_clip


@pytest.fixture
def videos(tmp_path, workspace):
    """NExT-QA with the videos 11 and 22."""
    (source := tmp_path / "nextqa").mkdir()
    rows = [f"{video},40,64,48,why did the dog run,to play,0,CW" for video in (11, 22)]
    header = "video,frame_count,width,height,question,answer,qid,type"
    (source / "train.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    write_video(source / "11.mp4", 40)
    write_video(source / "22.mp4", 5)
    return build_dataset("nextqa", source)


def write_images(path, images):
    with h5py.File(path, "w") as file:
        for image, features in images.items():
            group = file.create_group(f"COCO_val2014_{image:012}")
            group.update(features=features, boxes=len(features) * [[20.0, 10, 100, 51]], img_w=200, img_h=50)
    return path


def test_a_video_file_gives_16_tokens(videos, recipe):
    extract_features([videos], recipe)
    assert open_features(videos, recipe, "train").grid == (1, 16)
    for found, frame in zip(stored(videos, recipe), videos.frames().values(), strict=True):
        expected = Backbone(recipe).embed(list(load_clip(videos.image_path(frame), 16))).mean(dim=1)
        np.testing.assert_allclose(found, expected, atol=0.02)


def test_imported_videos_keep_their_motion_half(cli, videos, tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 16, 8)).astype(np.float32)
    with h5py.File(tmp_path / "app_mot.h5", "w") as file:
        file.update(ids=[22, 5, 11], feat=values)
    result = cli("vqla-data", "extract-features", "nextqa", "--from-hdf5", tmp_path / "app_mot.h5", "--json")
    assert json.loads(result.stdout)["datasets"][0]["frames"] == 2
    np.testing.assert_array_equal(stored(videos, IMPORTED), values[[2, 0], :, 4:].astype(np.float16))
    assert open_features(videos, IMPORTED, "train").read_boxes([0]) is None
    assert extract_features([videos], IMPORTED)[0].computed == 0


def test_imported_regions_keep_their_boxes(videos, tmp_path):
    files = [write_images(tmp_path / f"{image}.h5", {image: np.full((3, 4), image)}) for image in (22, 11)]
    import_features(videos, files)
    np.testing.assert_array_equal(stored(videos, IMPORTED), [np.full((3, 4), 11), np.full((3, 4), 22)])
    np.testing.assert_allclose(open_features(videos, IMPORTED, "train").read_boxes([1]), [3 * [[0.1, 0.2, 0.5, 1]]])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({}, r"lack 1 of the 2 .*\(22\)"),
        ({22: np.ones((2, 4))}, "another shape"),
        ({22: np.full((3, 4), 1e9)}, "float16"),
    ],
)
def test_a_faulty_import_stores_nothing(videos, tmp_path, workspace, second, message):
    path = write_images(tmp_path / "a.h5", {11: np.ones((3, 4)), **second})
    with pytest.raises(VqlaError, match=message):
        import_features(videos, [path])
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(VqlaError, match="truncated"):
        import_features(videos, [path])
    assert not list(workspace.root.rglob("*.h5"))
