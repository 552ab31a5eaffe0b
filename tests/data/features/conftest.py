import pytest

from tests.data.features.helpers import build, tiny_resnet
from tools.benchmarks.extract_frames import write_frames


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    return tiny_resnet(tmp_path_factory.mktemp("tiny-resnet"))


@pytest.fixture
def frames(tmp_path):
    """Five frames each of v01, v02 and v03."""
    return write_frames(tmp_path / "source", ["v01", "v02", "v03"], 5, (80, 60), ".png")


@pytest.fixture
def dataset(frames, workspace):
    return build(frames)


@pytest.fixture
def packing(monkeypatch):
    """Even the tiny backbone's features count as large."""
    monkeypatch.setattr("vqla_data.features.recipe.LARGEST_UNPACKED_BYTES", 0)
