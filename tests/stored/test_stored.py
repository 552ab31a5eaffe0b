"""A workspace of each released format version opens whole, away from where it was made."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.stored.make import METHODS, TINY
from vqla_data import Workspace, build_dataset, extract_features, open_dataset, recipe_for
from vqla_data.schema import FORMAT_VERSION
from vqla_data.store.annotations import open_annotations
from vqla_train import evaluate, load_model, load_results, run_sequence
from vqla_train.core.results import load_predictions


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"version-{request.param}.zip"), tmp_path)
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


def test_the_changelogs_settings_name_a_stored_analytic_run(stored):
    run, backbone = stored.run("analytic"), str(stored.raw("backbone"))
    line = re.search(r"--set products=.*", (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8"))
    former = dict(re.findall(r"--set (\w+)=(\w+)", line[0])) | METHODS["analytic"]
    values = TINY | former | {"method": "analytic", "backbone": backbone, "tokenizer": backbone}
    again = run_sequence(["first", "second"], values, workspace=stored)
    assert load_model(again).learner.settings == load_model(run).learner.settings
