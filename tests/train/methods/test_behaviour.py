"""What is particular to each method, on a model that it has trained."""

import pytest
import torch

from tests.train.tiny import learner_after
from vqla_train.core.tensors import load_tensors
from vqla_train.engine.learner import StageContext
from vqla_train.methods.parts.distillation import knowledge_distillation


def weights(learner):
    return {name: value.clone() for name, value in learner.model.state_dict().items()}


def first_batch(learner, step):
    batch = next(learner.prepare(step.stage).batches(16))
    learner.model.eval()
    return batch


def test_cs_vqla_adds_up_as_equation_7(stages):
    learner, plan = learner_after(stages, "cs-vqla", 1, alpha=2, beta=3, gamma=7, rp_dist=False)
    batch = first_batch(learner, plan[1])
    batch["teacher_features"] = batch["teacher_features"] + 0.5
    output = learner.model(batch)
    expected = 2 * learner.task_loss(output, batch) + 3 * knowledge_distillation(output.logits, batch["teacher_logits"])
    torch.testing.assert_close(learner.loss(batch), expected + 7 * 32 * 0.25)
    old_only = {answer for answer, seen in zip(learner.model.answers, learner.overlapping, strict=False) if not seen}
    assert old_only == {"hook", "stapler"}


@pytest.mark.parametrize(("losses", "heads_read_it"), [("paper", True), ("released", False)])
def test_only_the_paper_s_heads_read_the_calibrated_feature(stages, losses, heads_read_it):
    learner, plan = learner_after(stages, "cs-vqla", 2, losses=losses)
    batch = first_batch(learner, plan[2])
    output, calibrated = learner.forward(batch)
    assert not torch.allclose(calibrated, output.features)
    assert torch.equal(output.logits, learner.model.heads.classify(calibrated)) == heads_read_it


@pytest.mark.parametrize(
    ("method", "settings", "aligned"),
    [("cs-vqla", {}, True), ("wa", {}, True), ("cs-vqla", {"weight_aligning": 0}, False)],
)
def test_weights_are_aligned_after_a_stage(stages, method, settings, aligned):
    learner, _ = learner_after(stages, method, 2, **settings)
    norms = learner.model.heads.weight.norm(dim=1)
    assert torch.isclose(norms[:-1].mean(), norms[-1]) == aligned


def test_the_teacher_runs_once_a_stage_and_the_student_once_a_step(stages):
    learner, plan = learner_after(stages, "cs-vqla", 1, later_epochs=3)
    seen = {True: 0, False: 0}

    def count(module, inputs, output):
        seen[module.training] += len(output)

    learner.model.pooler.register_forward_hook(count)
    learner.learn(plan[1].stage, StageContext())
    assert seen == {True: 3 * 280, False: 280}


@pytest.mark.parametrize(("method", "same", "settings"), [("er", "ft", {}), ("icarl", "lwf", {"lambda": 1})])
def test_without_memory_a_replay_method_is_its_base(stages, method, same, settings):
    replay, base = learner_after(stages, method, 2, memory=0)[0], learner_after(stages, same, 2, **settings)[0]
    torch.testing.assert_close(weights(replay), weights(base))
    assert not replay.keeps_samples


def test_icarl_shares_its_memory_equally_and_drops_tails(stages):
    learner, plan = learner_after(stages, "icarl", 1, memory=48)
    hook = learner.model.answers.index("hook")
    before = learner.memory["visual"][learner.memory["frame"][learner.memory["label"] == hook]]
    learner.learn(plan[1].stage, StageContext())
    assert learner.memory["label"].bincount().tolist() == [3] * 13
    assert torch.equal(learner.memory["visual"][learner.memory["frame"][learner.memory["label"] == hook]], before[:3])


@pytest.mark.parametrize("method", ["pass", "il2a", "ssre"])
def test_prototypes_train_only_the_answer_head(stages, method):
    learner, plan = learner_after(stages, method, 1)
    learner.prepare(plan[1].stage)
    learner.prototype_loss(8).backward()
    moved = {name for name, parameter in learner.model.named_parameters() if parameter.grad is not None}
    assert moved == {"heads.weight", "heads.bias"}


def test_pass_draws_around_the_mean_and_keeps_old_only_statistics(stages):
    learner, plan = learner_after(stages, "pass", 1)
    draws = learner.noisy_means(torch.zeros(20_000, dtype=torch.long))
    radius = learner.state["variances"].mean().sqrt()
    assert (draws.mean(0) - learner.state["means"][0]).abs().max() < 0.05 * radius
    assert (draws.std(0) / radius - 1).abs().max() < 0.03
    before = learner.state["means"].clone()
    learner.learn(plan[1].stage, StageContext())
    kept = {
        name for name, a, b in zip(learner.model.answers, before, learner.state["means"], strict=False) if a.equal(b)
    }
    assert kept == {"hook", "stapler"}


def test_ssre_merges_without_changing_outputs_or_size(stages):
    learner, plan = learner_after(stages, "ssre", 1)
    base = weights(learner)
    table = learner.prepare(plan[1].stage)
    batch, stepper = next(table.batches(16)), learner.stepper()
    stepper(batch, 1e-2)
    before = learner.model.eval()(batch).logits
    learner.after_stage(plan[1].stage, table)
    torch.testing.assert_close(learner.model(batch).logits, before)
    merged = weights(learner)
    assert merged.keys() == base.keys()
    assert not merged["layers.0.expand.weight"].equal(base["layers.0.expand.weight"])
    assert merged["visual_projection.weight"].equal(base["visual_projection.weight"])


def test_clvqa_keeps_only_counts_and_replays_old_classes(stages, tmp_path):
    learner, plan = learner_after(stages, "clvqa", 1)
    learner.save(tmp_path)
    tensors, notes = load_tensors(tmp_path / "weights.safetensors")
    assert {name.partition("/")[0] for name in tensors} == {"model"}
    assert sum(count for *_, count in notes["method"]["counts"]) == 280
    assert "video" not in str(notes)
    assert any(text == "Where is hook located? hook Idle kidney left-top" for text, *_ in notes["method"]["counts"])
    learner.prepare(plan[1].stage)
    assert learner.replayable["label"].max() < learner.old_classes < len(learner.model.answers)


def test_climb_never_changes_a_known_stage_s_outputs(stages):
    learner, plan = learner_after(stages, "climb", 0)
    tests, first = plan[-1].tests, {}
    for step in plan:
        learner.learn(step.stage, StageContext())
        # Asked of the last test set, whose words the early stages do not know.
        first[step.stage.name] = learner.predict(tests[-1].queries(learner.recipe, step.stage.name))
    for name, predictions in first.items():
        assert learner.predict(tests[-1].queries(learner.recipe, name)) == predictions
    assert learner.predict(tests[-1].queries(learner.recipe)) == first["three"] != first["two"]


@pytest.mark.parametrize(("method", "uses_labels"), [("mas", False), ("ewc", True)])
def test_only_ewc_s_importance_depends_on_labels(stages, method, uses_labels):
    learner, plan = learner_after(stages, method, 0, samples=20)
    table, found = learner.prepare(plan[0].stage), []
    learner.model.eval()
    for _ in range(2):
        torch.manual_seed(0)
        learner.state = {}
        learner.after_stage(plan[0].stage, table)
        found.append(learner.state["heads.weight"])
        table.columns["label"] = table.columns["label"].roll(1)
    assert found[0].equal(found[1]) != uses_labels


def test_der_s_stored_logits_never_change_and_beta_weighs_only_the_second_batch(stages):
    learner, plan = learner_after(stages, "der", 1, memory=1000, beta=0, alpha=0)
    stored = learner.memory["stored_logits"].clone()
    batch = first_batch(learner, plan[1])
    torch.testing.assert_close(learner.loss(batch), learner.task_loss(learner.model(batch), batch))
    learner.settings.alpha, learner.settings.beta = 0.3, 0.5
    learner.learn(plan[1].stage, StageContext())
    assert learner.memory["stored_logits"][:280, :12].equal(stored)
    assert learner.memory["stored_logits"][:280, 12:].isnan().all()
