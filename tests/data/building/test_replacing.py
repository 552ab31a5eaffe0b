import pytest

from tests.data.building.sources import voc
from vqla_data import UsageError, VqlaError, build_dataset, open_dataset

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.fixture
def dataset(tmp_path):
    return build_dataset("voc", voc(tmp_path / "first", ["v01_1", "v02_1"], images=False))


def test_another_source_replaces_a_dataset_only_when_forced(dataset, tmp_path, cli):
    other = voc(tmp_path / "second", ["v03_1", "v04_1"], images=False)
    refused = cli("vqla-data", "build", "voc", "--source", other)
    assert (refused.returncode, "--force" in refused.stderr) == (1, True)
    assert open_dataset("voc").manifest == dataset.manifest
    assert cli("vqla-data", "build", "voc", "--source", other, "--force").returncode == 0
    assert list(open_dataset("voc").manifest.videos) == ["v03", "v04"]


def test_a_moved_source_is_the_same_source(dataset, tmp_path):
    moved = build_dataset("voc", (tmp_path / "first").rename(tmp_path / "archive"))
    assert list(moved.scenes()) == list(dataset.scenes())


def test_a_newer_format_is_kept_and_a_damaged_dataset_is_replaced(dataset, tmp_path):
    (dataset.folder / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(VqlaError, match="newer format"):
        build_dataset("voc", tmp_path / "first")
    (dataset.folder / "manifest.json").write_text("{")
    assert build_dataset("voc", tmp_path / "first").manifest == dataset.manifest


def test_a_wrong_split_is_named(dataset):
    for read in (dataset.pairs, dataset.scenes, dataset.frames):
        with pytest.raises(UsageError, match="train, val, test"):
            read("validation")
