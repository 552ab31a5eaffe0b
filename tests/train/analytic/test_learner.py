from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.train.tiny import NAMES, TINY, generate_stages, learner_after
from vqla_data import Workspace, build_dataset
from vqla_data.errors import UsageError
from vqla_data.schema import Box
from vqla_data.scoring.metrics import mark, summarise
from vqla_train import run_sequence
from vqla_train.core.results import load_predictions
from vqla_train.core.stage import Stage
from vqla_train.engine.learner import StageContext
from vqla_train.methods.analytic.model import labelled_names

SMALL = {"units": 128, "ridge": 3}


def taught(workspace, parts, **settings):
    learner, _ = learner_after(workspace, "analytic", 0, **SMALL | settings)
    for samples in parts:
        learner.learn(Stage(samples.name, samples), StageContext())
    return learner


def with_free_questions(samples):
    """Adds to each frame a question with a box and one without."""
    pairs = []
    for key in samples.frames:
        located = [pair for pair in samples.pairs if pair.key == key and pair.type == "location"]
        free = {"type": "other", "subject": None}
        staples = {"question": "Are staples about to go in?", "answer": "no", "box": None}
        lamp = {"question": "What shines?", "answer": "the lamp", "box": Box(64, 48, 320, 240)}
        pairs += [located[0].model_copy(update=free | one | {"id": f"{key}{one['answer']}"}) for one in (staples, lamp)]
    return replace(samples, pairs=[*samples.pairs, *pairs])


@pytest.fixture(scope="module")
def data(stages):
    """The three training sets and the first test set."""
    _, plan = learner_after(stages, "analytic", 0)
    train = [step.stage.train for step in plan]
    return [with_free_questions(train[0]), *train[1:]], with_free_questions(plan[0].tests[0])


@pytest.fixture(scope="module")
def learner(stages, data):
    return taught(stages, data[0])


def answers(learner, samples):
    return learner.predict(samples.queries(learner.recipe))


def ask(learner, samples, pair, question):
    return answers(learner, samples.select("one", [pair.model_copy(update={"question": question})]))[0]


def assert_same(first, second):
    assert [(one.answer, one.note, bool(one.box)) for one in first] == [(o.answer, o.note, bool(o.box)) for o in second]
    for field, tolerance in (("box", 0.5), ("confidence", 0.01)):
        values = ([getattr(one, field) for one in side if one.box] for side in (first, second))
        np.testing.assert_allclose(*values, atol=tolerance)


@pytest.mark.parametrize("type", ["organ", "action", "location", "tool", "other"])
def test_each_type_of_the_first_stage_is_answered_after_the_last(learner, data, type):
    test = data[1].select(type, [pair for pair in data[1].pairs if pair.type == type])
    scores = summarise(mark(test.pairs, answers(learner, test), test.frames))
    assert scores["accuracy"] > 85
    # These features place an object only to within a patch, which is about a tool's size.
    assert scores["miou"] > (35 if type in ("location", "tool") else 50)


def test_the_order_of_stages_does_not_matter(stages, learner, data):
    train, test = data
    assert_same(answers(taught(stages, [train[2], train[0], train[1]]), test), answers(learner, test))


def test_stages_equal_joint_training_and_the_state_does_not_grow(stages, data, tmp_path):
    whole, test = data[0][0], data[1]
    thirds = [whole.select(str(n), [pair for pair in whole.pairs if pair.frame % 3 == n]) for n in (2, 0, 1)]
    staged, joint, third = taught(stages, thirds), taught(stages, [whole]), taught(stages, thirds[:1])
    assert_same(answers(staged, test), answers(joint, test))
    torch.testing.assert_close(staged.model.state(), joint.model.state(), rtol=1e-4, atol=0.02)
    sizes = []
    for one in (third, joint):
        one.save(tmp_path)
        sizes.append(sum(file.stat().st_size for file in tmp_path.iterdir()))
    assert sizes[0] == pytest.approx(sizes[1], rel=1e-4)  # a rare answer adds its column


def test_a_loaded_learner_answers_as_the_saved_one(stages, learner, data, tmp_path):
    learner.save(tmp_path)
    loaded = taught(stages, [], seed=7)
    loaded.load(tmp_path)
    assert answers(loaded, data[1]) == answers(learner, data[1])


def test_saved_weights_are_solved_again_only_for_another_penalty(stages, learner, tmp_path):
    learner.save(tmp_path)
    same, stricter = taught(stages, []), taught(stages, [], ridge=3000)
    same.load(tmp_path)
    stricter.load(tmp_path)
    weights = learner.model.detectors["tool"].solve()
    same.model.detectors["tool"].objects.gram.upper.zero_()
    assert torch.equal(same.model.detectors["tool"].solve(), weights)
    assert stricter.model.detectors["tool"].solve()[:, -4:].norm() < weights[:, -4:].norm() / 2


def test_a_second_hospital_needs_only_the_model_folder(stages, no_report, tmp_path):
    values = TINY | SMALL | {"method": "analytic"}
    whole = run_sequence(NAMES, values, out=tmp_path / "whole", workspace=stages)
    begun = run_sequence(NAMES[:2], values, out=tmp_path / "begun", workspace=stages)
    there = generate_stages(Workspace(tmp_path / "there"))
    for name in NAMES[:2]:
        there.dataset(name).rename(tmp_path / name)
    continued = run_sequence(["three"], {"device": "cpu"}, start_from=begun / "model", workspace=there)
    assert load_predictions(continued, "three") == load_predictions(whole, "three")
    for key, value in (("units", 64), ("products", False), ("contrast", 1)):
        with pytest.raises(UsageError, match=key):
            run_sequence(["three"], {key: value}, start_from=begun, workspace=there)


def test_it_says_what_is_absent_or_unknown(learner, data):
    test = data[1]
    for pair in [pair for pair in test.pairs if pair.type == "location"][:6]:
        here = ask(learner, test, pair, f"where's the {pair.subject}?")
        absent = ask(learner, test, pair, "where's the clipper?")
        assert (here.answer, here.note) == (pair.answer, None)
        assert "not in the frame" in absent.note
        assert absent.confidence < 0.2 < here.confidence
        assert ask(learner, test, pair, "Is there a clipper?").answer == "no"
    for question in ("Where is banana located?", "what is the banana doing", "Combien?", "What is the kidney doing?"):
        unknown = ask(learner, test, pair, question)
        assert (unknown.answer, unknown.box, unknown.confidence) == ("unknown", None, 0)
        assert "never learned" in unknown.note


def test_a_free_question_has_a_box_only_if_it_was_taught_one(learner, data):
    pair = data[1].pairs[0]
    assert ask(learner, data[1], pair, "are staples about to go in").box is None
    assert ask(learner, data[1], pair, "What shines?").box.iou(Box(64, 48, 320, 240)) > 0.85
    reworded = ask(learner, data[1], pair, "What shines so brightly?")
    assert reworded.answer == "the lamp"
    assert "words were never learned" in reworded.note


def test_detect_lists_every_object_with_its_action(learner, data):
    test, right, extra = data[1], [], 0
    features = test.features(learner.recipe)
    for scene in test.dataset.scenes("test"):
        [found] = learner.detect(features.read([features.rows[scene.frame.key]]), [(640, 480)])
        assert [one.confidence for one in found] == sorted((one.confidence for one in found), reverse=True)
        extra += len(found) > len(scene.objects)
        for item in scene.objects:
            alike = [one for one in found if (one.name, one.kind, one.action) == (item.name, item.kind, item.action)]
            right.append(any(one.box.iou(item.box) > 0.1 for one in alike))
    assert np.mean(right) > 0.8
    assert extra <= 1


def test_a_closed_list_of_tools_counts_as_labelled_unless_tools_cuts_it(stages, workspace, tmp_path):
    vocabulary = tmp_path / "names.toml"
    vocabulary.write_text('organs = ["kidney"]\ntools = ["grasper", "clipper", "hook"]', encoding="utf-8")

    def labelled(**flags):
        dataset = build_dataset("voc", stages.raw("two"), "two", workspace, train=["video0"], **flags)
        return labelled_names(dataset.manifest, "tool")

    assert labelled() == {"grasper", "clipper"}
    assert labelled(vocabulary=vocabulary) == {"grasper", "clipper", "hook"}
    assert labelled(vocabulary=vocabulary, tools=["clipper"]) == {"clipper"}


@pytest.mark.cuda
def test_cuda_answers_as_the_cpu_does(stages, learner, data, tmp_path):
    on_gpu = taught(stages, data[0], device="cuda")
    assert_same(answers(on_gpu, data[1]), answers(learner, data[1]))
    on_gpu.save(tmp_path)
    loaded = taught(stages, [], device="cuda")
    loaded.load(tmp_path)
    assert answers(loaded, data[1]) == answers(on_gpu, data[1])
    features = data[1].features(learner.recipe).read([0])
    names = [[one.name for one in side.detect(features, [(640, 480)])[0]] for side in (loaded, learner)]
    assert names[0] == names[1] != []
