"""A workspace of each released format version opens whole, away from where it was made."""

import json
import shutil
from pathlib import Path

import pytest

from vqla_data import Workspace, build_dataset, extract_features, open_dataset, recipe_for
from vqla_data.store.annotations import open_annotations
from vqla_train import evaluate, load_model, load_results, run_sequence
from vqla_train.core.results import load_predictions


@pytest.fixture(params=sorted(Path(__file__).parent.glob("version-*.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return Workspace(tmp_path)


def test_datasets_annotations_and_features(stored):
    def pairs():
        found = open_dataset("first", stored).pairs()
        return [pair.model_dump(mode="json", include={"id", "question", "answer", "box"}) for pair in found]

    expected = json.loads((stored.root / "expected.json").read_bytes())
    assert [40, 30, 70.5, 55] in [pair["box"] for pair in expected]
    assert pairs() == expected
    (report,) = extract_features([open_dataset("first", stored)], recipe_for(stored.raw("backbone")))
    assert (report.frames, report.computed) == (4, 0)
    with open_annotations(stored.annotations("first")) as annotations:
        assert annotations.proposals()["v01", 1][0].confidence == 0.75
    build_dataset("m2cai", stored.raw("frames"), "first", stored, train=["v01"], test=["v03"])
    assert pairs() == expected


@pytest.mark.parametrize("method", ["cs-vqla", "er", "analytic", "blind"])
def test_runs_answer_as_they_did_and_go_on(stored, method):
    run, dataset = stored.run(method), open_dataset("second", stored)
    assert evaluate(run, workspace=stored).final.average == pytest.approx(load_results(run).final.average, abs=1)
    pair, before = next(dataset.pairs("test")), load_predictions(run, "second")[0]
    answer = load_model(run).ask(dataset.image_path(dataset.frames()[pair.key]), pair.question)
    assert (answer.answer, answer.box) == (before.answer, pytest.approx(before.box, abs=1))
    build_dataset("m2cai", stored.raw("frames"), "third", stored, train=["v02"], test=["v03"])
    continued = run_sequence(["third"], start_from=run, workspace=stored)
    assert list(load_results(continued).final.datasets) == ["first", "second", "third"]
