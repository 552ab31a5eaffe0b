import json
import random
from collections import Counter
from statistics import fmean

import pytest

from tests.data.audit.sources import build, write_source
from tests.train.tiny import TINY
from tools.benchmarks.train_data import generate_dataset
from vqla_data import VqlaError
from vqla_train import compare, load_results
from vqla_train.scenarios.folds import VideoFolds, deal_folds


@pytest.mark.parametrize("seed", range(20))
def test_no_fold_is_empty_and_each_dataset_is_spread(seed):
    draw = random.Random(seed)
    pairs = {
        video: Counter({name: draw.randint(1, 500) for name in draw.sample("abc", draw.randint(1, 3))})
        for video in range(draw.randint(6, 30))
    }
    count = draw.randint(2, 6)
    folds = deal_folds(pairs, count)
    assert set(folds.values()) == set(range(1, count + 1))
    for name in "abc":
        own = [fold for video, fold in folds.items() if name in pairs[video]]
        assert len(set(own)) >= min(len(own), 2)


def test_videos_that_all_stages_share_leave_no_fold_without_a_dataset():
    own = [{"a": 600}, {"a": 700}, {"a": 545}, {"b": 700}, {"b": 760}, {"c": 678}]
    pairs = dict(enumerate(map(Counter, [*own, {"a": 260, "b": 200, "c": 250}, {"a": 240, "b": 190, "c": 236}])))
    folds = deal_folds(pairs, 3)
    assert all(len({folds[video] for video in pairs if name in pairs[video]}) == 3 for name in "abc")


def test_a_video_has_one_fold_in_every_stage_whatever_it_is_called(workspace, tmp_path):
    tools = ["grasper", "hook"] * 3
    build(
        write_source(tmp_path / "a", dict.fromkeys(["v01", "v02", "v03", "v04"], tools)), "a", "v01 v02", "v03", "v04"
    )
    write_source(tmp_path / "b", {"case7": tools}, seed=6)  # the pictures of v02
    build(write_source(tmp_path / "b", {"case8": tools, "case9": tools}, seed=100), "b", "case7 case8", "case9")
    scenario, tested = VideoFolds(("a", "b"), workspace, 3), Counter()
    for fold, videos in scenario.test_videos().items():
        assert ("v02" in videos["a"]) == ("case7" in videos["b"])
        plan = scenario.plan(fold=fold)
        tests = {pair.video for test in plan[-1].tests for pair in test.pairs}
        assert tests == {*videos["a"], *videos["b"]}
        assert not tests & {pair.video for step in plan for pair in step.stage.train.pairs}
        assert (plan[0].stage.val is None) == ("v04" in tests)
        tested.update(tests)
    assert len(tested) == 7 and set(tested.values()) == {1}
    with pytest.raises(VqlaError, match="6 at most"):
        VideoFolds(("a", "b"), workspace, 7).folds()


def test_a_cross_validation_is_the_mean_of_its_folds(workspace, tmp_path, no_report, no_charts):
    generate_dataset(workspace, "one", ["grasper", "hook"], {"train": 20, "val": 6, "test": 12}, channels=16)
    generate_dataset(workspace, "two", ["grasper", "clipper"], {"train": 20, "test": 12}, channels=16)
    folder, summary = compare(["one", "two"], ["ft"], settings=TINY, folds=3)
    finals = [load_results(folder / f"ft-seed0-fold-{fold}").final.datasets for fold in (1, 2, 3)]
    assert Counter(test for final in finals for test in final) == {"one": 3, "two": 2}
    expected = fmean(fmean(final[test]["miou"] for final in finals if test in final) for test in ("one", "two"))
    ft = summary["methods"]["ft"]
    assert ft["final"]["miou"]["mean"] == pytest.approx(expected) == ft["intervals"]["miou"]["value"]
    assert "over whole videos" in (folder / "tables/differences.tex").read_text(encoding="utf-8")
    assert len(json.loads((folder / "folds.json").read_bytes())) == 3

    runs = {"again": list(folder.glob("ft-seed0-*"))}
    again = compare(["one", "two"], predictions=runs, folds=3, out=tmp_path / "again")[1]["methods"]["again"]
    assert (again["intervals"], again["forgetting"]["miou"]) == (ft["intervals"], ft["forgetting"]["miou"])


def test_a_fold_learns_from_frames_that_are_stored_as_test_frames(workspace, no_report, no_charts):
    generate_dataset(workspace, "one", ["grasper", "hook"], {"train": 20, "test": 20}, channels=16)
    _, summary = compare(["one"], ["analytic"], settings={"backbone": "imported"}, folds=2)
    ours, blind = ([fold["accuracy"] for fold in row["folds"].values()] for row in summary["methods"].values())
    assert min(ours) > max(blind) + 15
