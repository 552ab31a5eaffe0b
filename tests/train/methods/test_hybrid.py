from pathlib import Path

import pytest

from tests.train.tiny import NAMES, learner_after, tiny
from vqla_data import UsageError
from vqla_data.schema import Box
from vqla_train import load_model, run_sequence
from vqla_train.core.results import load_predictions
from vqla_train.engine.learner import StageContext
from vqla_train.runs.settings import gather, make_config

SETTINGS = {"model": "grounder", "epochs": 12, "later_epochs": 12, "later_learning_rate": 1e-2, "batch_size": 20}
RIDGE = {"units": 128, "ridge": 3}


@pytest.fixture(scope="module")
def trained(stages):
    return learner_after(stages, "hybrid", 3, **SETTINGS, **RIDGE)


def predictions(learner, samples):
    return learner.predict(samples.queries(learner.recipe))


def test_it_keeps_the_names_that_fine_tuning_forgets(stages, trained):
    hybrid, plan = trained
    test = plan[0].tests[0]
    old = test.select("old", [pair for pair in test.pairs if pair.answer in ("hook", "stapler")])

    def accuracy(learner):
        found = zip(predictions(learner, old), old.pairs, strict=True)
        return sum(prediction.answer == pair.answer for prediction, pair in found) / len(old.pairs)

    assert accuracy(hybrid) > 0.85
    assert accuracy(learner_after(stages, "ft", 3, **SETTINGS)[0]) < 0.4
    assert not hybrid.keeps_samples


def test_an_old_object_s_box_comes_from_the_trunk_that_learned_it(trained, monkeypatch):
    hybrid, plan = trained
    test = plan[0].tests[0]
    hooks = test.select("hooks", [pair for pair in test.pairs if (pair.type, pair.subject) == ("location", "hook")])
    before = predictions(hybrid, hooks)

    def overlap_after_spoiling(trunk):
        with monkeypatch.context() as patch:
            bias = hybrid.trunks[trunk].box_codes.bias
            patch.setattr(bias, "data", bias.data + 3)
            after = predictions(hybrid, hooks)
        return sum(Box.iou(a.box, b.box) for a, b in zip(before, after, strict=True)) / len(before)

    assert overlap_after_spoiling(1) > 0.9 > 0.7 > overlap_after_spoiling(0)


def test_a_trunk_of_another_domain_has_no_say_in_a_shared_class(trained, monkeypatch):
    hybrid, plan = trained
    test = plan[0].tests[0]
    graspers = test.select("graspers", [pair for pair in test.pairs if pair.subject == "grasper"])

    def spoiling_the_second_trunk_shows():
        before, bias = predictions(hybrid, graspers), hybrid.trunks[1].box_codes.bias
        with monkeypatch.context() as patch:
            patch.setattr(bias, "data", bias.data + 3)
            return predictions(hybrid, graspers) != before

    assert spoiling_the_second_trunk_shows()
    monkeypatch.setitem(hybrid.state, "mean1", hybrid.state["mean1"] + 100)
    assert not spoiling_the_second_trunk_shows()


def test_a_stage_without_boxes_trains_no_trunk(stages, monkeypatch):
    hybrid, plan = learner_after(stages, "hybrid", 0, **RIDGE)
    dataset, test, contexts = plan[0].stage.train.dataset, plan[1].tests[1], [StageContext(), StageContext()]
    scenes = [scene.model_copy(deep=True) for scene in dataset.scenes("train")]
    for item in (item for scene in scenes for item in scene.objects):
        item.box = None
    monkeypatch.setattr(dataset, "scenes", lambda *splits: scenes)
    for step, context in zip(plan, contexts, strict=False):
        hybrid.learn(step.stage, context)
        assert len(predictions(hybrid, test)) == len(test.pairs)
    assert [len(context.losses) for context in contexts] == [0, 2]
    assert all(prediction.box for prediction in predictions(hybrid, test) if prediction.answer == "clipper")


def test_a_second_hospital_goes_on_from_the_model_folder(stages, no_report, tmp_path):
    values = tiny(method="hybrid", **RIDGE)
    whole = run_sequence(NAMES, values, out=tmp_path / "whole", workspace=stages)
    begun = run_sequence(NAMES[:2], values, out=tmp_path / "begun", workspace=stages)
    continued = run_sequence(["three"], start_from=begun / "model", out=tmp_path / "continued", workspace=stages)
    for name in NAMES:
        assert load_predictions(continued, name) == load_predictions(whole, name)
    assert load_model(continued).learner.lists_objects


def test_flags_override_the_best_config(stages, no_report, cli, tmp_path):
    flags = "--config", "best", "--backbone", "imported", "--set", "epochs=1", "--set", "device=cpu"
    done = cli("vqla-train", "sequence", "one", *flags, "--out", tmp_path / "run", "--workspace", stages.root)
    assert done.returncode == 0, done.stderr
    learner = load_model(tmp_path / "run").learner
    assert (learner.config.method, learner.recipe.name, learner.train_config.epochs) == ("hybrid", "imported", 1)


def test_best_is_this_method_on_any_device_and_other_models_are_refused(stages):
    for values in (gather(Path("best"), None, device="cuda"), {"method": "hybrid", "device": "cuda"}):
        config = make_config(values)
        assert (config.method, config.model_name) == ("hybrid", "grounder")
    with pytest.raises(UsageError, match="needs the grounder"):
        learner_after(stages, "hybrid", 0, preset="small")
