import shutil

import pytest

from tests.data.building.sources import put
from vqla_data import VqlaError, build_dataset
from vqla_data.images import load_image
from vqla_data.sample import draw_sample
from vqla_data.scoring.groups import class_groups


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    return [build_dataset(source.name, workspace=folder) for source in draw_sample(folder / "raw", 2)]


def test_it_builds_cleanly_with_the_default_splits(sample):
    tested = [{video for video, _ in dataset.frames("test")} for dataset in sample]
    assert tested == [{"seq_1", "seq_5", "seq_16"}, {"seq_9", "seq_10"}, {"v07", "v09"}]
    assert {finding.code for dataset in sample for finding in dataset.findings()} <= {"test-class-unseen"}
    assert set(sample[0].manifest.splits["train"].types) == {"organ", "action", "location", "tool"}
    assert all(dataset.manifest.collection.endswith("-synthetic") for dataset in sample)


@pytest.mark.parametrize("stages", [2, 3])
def test_later_stages_have_old_overlapping_and_new_tools(sample, stages):
    assert all(class_groups([dataset.manifest.splits["train"].subjects for dataset in sample[:stages]]))


def test_the_blue_tool_is_in_its_box_and_nowhere_else(sample):
    checked = 0
    for dataset in sample[1:]:
        for scene in dataset.scenes():
            for item in (item for item in scene.objects if item.name == "bipolar_forceps"):
                red, green, blue = load_image(dataset.image_path(scene.frame)).astype(int).transpose(2, 0, 1)
                is_blue = (blue > 1.8 * green) & (green > 2 * red) & (blue > 80)
                x1, y1, x2, y2 = map(int, item.box)
                assert is_blue[y1:y2, x1:x2].sum() > max(1000, 0.99 * is_blue.sum())
                checked += 1
    assert checked > 5


def test_the_same_sample_is_left_alone_and_a_changed_one_is_refused(sample, tmp_path, cli):
    folder = shutil.copytree(sample[0].workspace.root / "raw", tmp_path / "raw")
    assert cli("vqla-data", "sample", folder, "--frames", 2).returncode == 0
    edited = put(folder / "m2cai/Annotations/v01_000000.xml", "mine")
    with pytest.raises(VqlaError, match="never overwritten"):
        draw_sample(folder, 2)
    assert edited.read_bytes() == b"mine" and len(list(folder.iterdir())) == 3


def test_a_users_folder_is_refused_before_anything_is_written(tmp_path, cli):
    put(tmp_path / "raw/endovis17/notes.txt", "mine")
    assert cli("vqla-data", "sample", tmp_path / "raw").returncode == 1
    assert [path.name for path in (tmp_path / "raw").rglob("*")] == ["endovis17", "notes.txt"]
