from tests.data.building.sources import boxes, found
from tools.benchmarks.build import generate
from vqla_data import build_dataset


def test_the_benchmarks_data_builds_as_m2cai_does(workspace):
    count = generate(workspace.raw("m2cai"), 50)
    dataset = build_dataset("m2cai")
    assert (len(dataset.frames()), len(boxes(dataset)), dataset.manifest.missing_frames) == (50, count, 0)
    assert found(dataset, "source-split-leaks")
