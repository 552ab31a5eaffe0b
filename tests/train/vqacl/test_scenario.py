import json
from statistics import fmean

import h5py
import numpy as np
import pytest

from tests.data.datasets.open_ended import write_official
from tests.train.tiny import TINY, flags
from vqla_data import UsageError, Workspace, build_dataset
from vqla_data.features.importing import import_features
from vqla_train import compare
from vqla_train.core.results import load_results
from vqla_train.engine.learner import StageContext
from vqla_train.runs.folder import RunFolder
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.vqacl import Vqacl, VqaclSettings, tool_groups
from vqla_train.workflows.compare import run_vqacl

QUICK = TINY | {"epochs": 1, "later_epochs": 1}
ASKED = {"where is the": "left", "how many": "2", "why": "for fun"}


def run_scenario(name, settings, workspace, out=None):
    return run_vqacl([name], settings, out, False, workspace)[0]


@pytest.fixture(scope="module")
def vqa(tmp_path_factory):
    """Three skills about two object groups, with no images."""
    workspace = Workspace(tmp_path_factory.mktemp("vqa"))
    for subset, images in (("train2014", range(8)), ("val2014", range(8, 12))):
        rows = [
            (10 * image + n, image, type, f"{type} {('dog', 'horse')[image % 2]}?", [answer] * 10)
            for image in images
            for n, (type, answer) in enumerate(ASKED.items())
        ]
        write_official(workspace.root / "source", subset, rows)
    build_dataset("vqa-v2", workspace.root / "source", workspace=workspace)
    return workspace


def test_skills_are_outside_and_groups_inside_and_each_pair_is_taught_once(stages):
    scenario = Vqacl(("one",), stages)
    plan = scenario.plan(0)
    assert [step.report_as for step in plan if step.tests] == ["tool", "location", "action", "organ"]
    assert [test.name for test in plan[5].tests] == ["tool", "location"]
    taught = [pair.id for step in plan for pair in step.stage.train.pairs]
    assert sorted(taught) == sorted(pair.id for pair in scenario.dataset.pairs("train"))
    assert all(len({(pair.type, pair.subject) for pair in step.stage.train.pairs}) == 1 for step in plan)
    orders = [[step.stage.name for step in scenario.plan(seed)] for seed in (0, 0, 1)]
    assert orders[0] == orders[1] != orders[2]


@pytest.mark.parametrize("at_once", [False, True])
def test_a_folds_tool_is_named_but_never_located(stages, at_once):
    scenario = Vqacl(("one",), stages, VqaclSettings(composition="novel"))
    assert list(scenario.folds()) == [1, 2, 3]
    for tool, fold in scenario.tools.items():
        plan = scenario.plan(0, fold, at_once)
        assert {pair.type for step in plan for pair in step.stage.train.pairs if pair.subject == tool} == {"tool"}
        subjects = {test.name: {pair.subject for pair in test.pairs} for test in plan[-1].tests}
        assert subjects["location-novel"] == subjects["action-novel"] == {tool}
        assert subjects["location-seen"] == set(scenario.tools) - {tool}


def test_tools_are_grouped_evenly():
    assert tool_groups({"a": 9, "b": 5, "c": 3, "d": 2}, 2) == {"a": 1, "b": 2, "c": 2, "d": 2}


def test_novel_composition_averages_its_folds(cli, stages, tmp_path, no_report, no_charts):
    command = ["sequence", "one", "--scenario", "vqacl", "--out", tmp_path / "out", "--workspace", stages.root]
    result = cli("vqla-train", *command, "--json", *flags(composition="novel", epochs=1, later_epochs=1))
    novel = json.loads(result.stdout)["vqacl"]
    runs = [load_results(tmp_path / f"out/fold-{fold}") for fold in (1, 2, 3)]
    for side, summary in (("novel", novel), ("seen", novel["other_subsets"][0])):
        row = summary["methods"]["vqacl"]
        finals = [run.final.datasets[f"{skill}-{side}"]["miou"] for run in runs for skill in ("location", "action")]
        assert row["final"]["miou"]["mean"] == pytest.approx(fmean(finals)) == row["intervals"]["miou"]["value"]
        located = [[stage.datasets[f"location-{side}"]["miou"] for stage in run.stages[1:]] for run in runs]
        acted = [[stage.datasets[f"action-{side}"]["miou"] for stage in run.stages[2:]] for run in runs]
        assert row["backward_transfer"]["miou"]["mean"] == pytest.approx(fmean(s[-1] - s[0] for s in located + acted))
    assert "| vqacl † |" in (tmp_path / "out/vqacl-novel.md").read_text(encoding="utf-8")
    assert "image/svg+xml" in (tmp_path / "out/vqacl-novel.html").read_text(encoding="utf-8")


def test_every_method_of_the_paper_runs_on_vl_t5(vqa, tmp_path, no_report, no_charts):
    methods = ["ft", "joint", "ewc", "mas", "er", "der", "vs", "vqacl"]
    settings = QUICK | {"backbone": "none", "layers": 1, "samples": 2, "memory": 30}
    _, summary = compare(["vqa-v2"], methods, 1, settings, scenario="vqacl", against="er", out=tmp_path, workspace=vqa)
    rows = summary["methods"]
    assert list(rows) == [*methods, "blind"] and rows["ft"]["model"] == "vl-t5 (small)"
    assert rows["blind"]["final"]["vqa_accuracy"]["mean"] == 100
    assert [method for method in methods if not rows[method]["forgetting"]] == ["joint"]
    assert [method for method in methods if not rows[method]["difference"]] == ["er"]
    assert "questions alone" in (tmp_path / "vqacl-standard.html").read_text(encoding="utf-8")


def test_replay_keeps_the_skills_that_fine_tuning_forgets(vqa, tmp_path, no_report, no_charts):
    settings = TINY | {"backbone": "none", "layers": 1, "epochs": 12, "later_epochs": 12, "later_learning_rate": 1e-2}
    _, summary = compare(["vqa-v2"], ["ft", "vqacl"], 1, settings, scenario="vqacl", out=tmp_path, workspace=vqa)
    ft, vqacl, _ = summary["methods"].values()
    figures = (ft["forgetting"], ft["backward_transfer"], vqacl["final"])
    assert [scores["vqa_accuracy"]["mean"] for scores in figures] == [100, -100, 100]


def test_a_stopped_run_ends_as_an_unbroken_one(vqa, tmp_path, no_report, no_charts, monkeypatch):
    settings, save = QUICK | {"backbone": "none", "layers": 1}, RunFolder.save_checkpoint

    def stopping(self, trained, state):
        save(self, trained, state)
        if state.steps == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunFolder, "save_checkpoint", stopping)
        run_scenario("vqa-v2", settings, out=tmp_path / "stopped", workspace=vqa)
    runs = [run_scenario("vqa-v2", settings, out=tmp_path / name, workspace=vqa) for name in ("stopped", "whole")]
    assert len({(run / "predictions/causal.jsonl").read_bytes() for run in runs}) == 1


def test_imported_regions_reach_the_model_with_their_boxes(vqa, tmp_path):
    with h5py.File(tmp_path / "regions.h5", "w") as file:
        for image in range(12):
            regions = {
                "features": np.full((3, 8), image),
                "boxes": [[0, 0, 10 + image, 25]] * 3,
                "img_w": 100,
                "img_h": 50,
            }
            file.create_group(f"COCO_val2014_{image:012}").update(regions)
    scenario = Vqacl(("vqa-v2",), vqa)
    import_features(scenario.dataset, [tmp_path / "regions.h5"])
    learner = TrainedModel(make_config(QUICK | {"method": "vqacl", "architecture": "vl-t5"})).learner
    for step in scenario.plan(0)[:3]:
        learner.learn(step.stage, StageContext())
    memory = learner.memory
    assert memory["regions"][:, 0, 2].tolist() == pytest.approx(
        ((memory["visual"][:, 0, 0] + 10) / 100).tolist(), abs=1e-3
    )


@pytest.mark.cuda
@pytest.mark.parametrize("architecture", ["visualbert", "vl-t5"])
def test_the_method_learns_on_a_gpu(stages, tmp_path, no_report, architecture):
    settings = TINY | {"device": "cuda", "architecture": architecture, "epochs": 30, "later_epochs": 30}
    run = run_scenario("one", settings, out=tmp_path, workspace=stages)
    assert load_results(run).final.datasets["organ"]["accuracy"] == 100


def test_missing_images_are_refused_unless_questions_alone_are_asked_for(cli, vqa):
    result = cli("vqla-train", "sequence", "vqa-v2", "--scenario", "vqacl", "--workspace", vqa.root)
    assert result.returncode == 1 and "backbone=none" in result.stderr


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"fold": 4}, "folds are 1, 2, 3"),
        ({"fold": 1, "composition": "standard"}, "Only composition=novel"),
        ({"memroy": 1}, "memory"),
        ({"method": "analytic"}, "keeps back"),
        ({"method": "climb"}, "no task label"),
    ],
)
def test_wrong_settings_are_named(stages, settings, said):
    with pytest.raises(UsageError, match=said):
        run_scenario("one", QUICK | settings, workspace=stages)
