"""What every gradient method, and `blind`, must do."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from tests.train.tiny import NAMES, TINY, generate_stages, learner_after, tiny
from vqla_data import Workspace
from vqla_train import evaluate, load_model, load_results, run_sequence
from vqla_train.core.results import load_predictions
from vqla_train.core.stage import Samples
from vqla_train.engine.learner import SAMPLES, StageContext
from vqla_train.methods import get_method, method_names
from vqla_train.scenarios.sequence import plan_datasets

CASES = [(name, {}) for name in method_names() if name != "vlm"]
CASES += [("icarl", {"memory": 60}), ("cs-vqla", {"losses": "released"})]
CASES += [(name, {"model": "grounder"}) for name in ("cs-vqla", "der", "clvqa")]
CASES += [(name, {"architecture": "vl-t5"}) for name in ("der", "vqacl")]
IDS = ["-".join([name, *map(str, settings.values())]) for name, settings in CASES]
PINNED = json.loads(Path(__file__).with_name("pinned_losses.json").read_bytes())
"""Each epoch's loss at seed 0, as the first release gave it. Changing one changes published results."""
FEW = {"ewc": {"samples": 10}, "mas": {"samples": 10}}
# Logits divided by 0.1 need more and gentler steps.
GENTLE = {name: {"learning_rate": 2e-3, "batch_size": 16} for name in ("il2a", "pass", "ssre")}
OWN = FEW | GENTLE


@pytest.mark.parametrize(("method", "settings"), CASES, ids=IDS)
def test_learns_grows_saves_and_loads_without_earlier_data(
    stages, no_report, tmp_path, monkeypatch, request, method, settings
):
    learner_class, opened, learning = get_method(method), [], []
    learn, features = learner_class.learn, Samples.features

    def watched_learn(self, stage, session):
        learning.append(stage.name)
        learn(self, stage, session)
        learning.append(None)

    def watched_features(self, recipe):
        opened.append((learning[-1] if learning else None, self.name, self.split))
        return features(self, recipe)

    monkeypatch.setattr(learner_class, "learn", watched_learn)
    monkeypatch.setattr(Samples, "features", watched_features)
    values = tiny(method=method, precision="fp32", **FEW.get(method, {}), **settings)
    run = run_sequence(NAMES, values, out=tmp_path / "run", workspace=stages)
    results, trained = load_results(run), load_model(run / "model", device="cpu")

    if request.node.callspec.id not in PINNED:
        # Always answering "kidney" scores 14; so does guessing.
        assert trained.learner.uses_preset or results.stages[0].average["accuracy"] > 25
    elif torch.backends.mkl.is_available():  # other builds draw other dropout masks
        losses = [loss for stage in results.stages for loss in stage.losses]
        assert losses == pytest.approx(PINNED[request.node.callspec.id], rel=0.01)
    assert [stage.classes["new"] for stage in results.stages[1:]] == [["clipper"], ["irrigator"]]
    if trained.learner.uses_preset:
        assert results.stages[0].losses[-1] < results.stages[0].losses[0]
        assert {"hook", "clipper", "irrigator"} < set(trained.learner.model.answers)
    strays = [entry for entry in opened if entry[0] and entry[1:] != (entry[0], "train")]
    assert bool(strays) == (method == "joint")
    for test in plan_datasets(NAMES, stages)[-1].tests:
        assert trained.predict(test) == load_predictions(run, test.name)
    assert (run / "checkpoints/stage-3" / SAMPLES).exists() == (results.keeps_samples and method != "joint")
    assert not (run / "model" / SAMPLES).exists()


@pytest.mark.parametrize("method", ["cs-vqla", "der", "climb", "il2a", "ssre", "clvqa", "ewc", "vs", "blind"])
def test_a_second_hospital_needs_only_the_run(no_report, tmp_path, method):
    here, values = generate_stages(Workspace(tmp_path / "here")), TINY | {"method": method} | FEW.get(method, {})
    values |= {"epochs": 1, "later_epochs": 1}
    whole = run_sequence(NAMES, values, workspace=here)
    begun = run_sequence(NAMES[:2], values, workspace=here)
    for name in NAMES[:2]:
        for folder in (here.dataset(name), here.features(name), here.raw(name)):
            shutil.rmtree(folder)
    continued = run_sequence(["three"], {"device": "cpu"}, start_from=begun, workspace=here)
    assert load_predictions(continued, "three") == load_predictions(whole, "three")
    assert list(load_results(continued).final.datasets) == ["three"]
    assert list(evaluate(continued, workspace=here).final.datasets) == ["three"]


@pytest.mark.cuda
@pytest.mark.parametrize(("method", "settings"), CASES[:-2], ids=IDS[:-2])
def test_learns_on_cuda(stages, no_report, tmp_path, method, settings):
    values = tiny(method=method, epochs=6, later_epochs=4, device="cuda", **OWN.get(method, {}), **settings)
    run = run_sequence(NAMES, values, out=tmp_path, workspace=stages)
    assert load_results(run).stages[0].average["accuracy"] > 25
    test = plan_datasets(NAMES, stages)[-1].tests[-1]
    on_cpu = load_model(run, device="cpu").predict(test)
    same = [a.answer == b.answer for a, b in zip(on_cpu, load_predictions(run, "three"), strict=True)]
    assert sum(same) > 0.8 * len(same)


@pytest.mark.cuda
@pytest.mark.parametrize("feature_gb", [1, 0])
def test_a_replayed_graph_trains_as_eager_steps_do(stages, feature_gb):
    def trained(graphs):
        settings = {"device": "cuda", "precision": "fp32", "dropout": 0, "epochs": 4, "later_epochs": 4, "clip": 5}
        learner, plan = learner_after(
            stages, "cs-vqla", 1, **settings, cuda_graphs=graphs, feature_gb=feature_gb, learning_rate=1e-3
        )
        learner.learn(plan[1].stage, session := StageContext())
        return session.losses

    replayed = trained(True)
    assert replayed == pytest.approx(trained(False), rel=2e-3)
    assert replayed[-1] < replayed[0]


@pytest.mark.cuda
def test_no_step_makes_the_host_wait(stages):
    learner, plan = learner_after(stages, "cs-vqla", 1, device="cuda")
    table = learner.prepare(plan[1].stage)
    stepper, batches = learner.stepper(), table.batches(8)
    for _ in range(4):
        stepper(next(batches), 1e-3)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [stepper(next(batches), 1e-3).clone() for _ in range(4)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len({loss.item() for loss in losses}) == 4
