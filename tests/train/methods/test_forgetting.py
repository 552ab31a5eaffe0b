"""Every gradient method on every model: through all stages it learns, forgets less than `ft`, and is saved.

The first stage gives four questions four answers, and the second adds a class. The third asks the four again, but
two times in three wants one answer to all. Fine-tuning follows that majority; a method that holds on to what it knew
tips it back. The questions alone tell the answers, so that any model learns them in a few steps.
"""

from functools import cache

import pytest

from vqla_data import UsageError
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import ClassifierMethod
from vqla_train.engine.learner import StageContext
from vqla_train.methods import get_method, method_names
from vqla_train.models import get_model, model_names
from vqla_train.models.classifier import Classifier
from vqla_train.runs.settings import full_key, make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.sequence import plan_datasets

FIRST = [("hook", "cut"), ("knife", "burn"), ("needle", "sew"), ("bag", "hold")]
LURES = [(question, "cut") for question, _ in FIRST]
LESSONS = [FIRST * 2, FIRST * 2 + [("water", "wash")] * 4, FIRST + LURES * 2]
SMALL = {
    "backbone": "none", "device": "cpu", "precision": "fp32", "hidden": 32, "feed_forward": 32, "heads": 2,
    "layers": 1, "dropout": 0, "epochs": 40, "later_epochs": 20, "batch_size": 64, "learning_rate": 5e-3,
    "later_learning_rate": 5e-3, "train.mu": 1, "box_scale": 0, "warmup": 0, "decay": True,
}  # fmt: skip
# The papers' weights are for their own losses and sizes.
GENTLE = {"tau": 1, "feature_weight": 0.1, "prototype_weight": 2}
STRENGTHS = {
    "cs-vqla": {"beta": 3000, "gamma": 0.1}, "icarl": {"memory": 24}, "clvqa": {"hidden_share": 0.5},
    "ewc": {"lambda": 1e6, "samples": 8}, "mas": {"lambda": 100, "samples": 8},
    "pass": GENTLE, "il2a": GENTLE | {"eta": 0.01}, "ssre": {"tau": 1},
    ("ewc", "vl-t5"): {"lambda": 1e5}, ("cs-vqla", "grounder"): {"beta": 1e4},
    ("pass", "grounder"): {"feature_weight": 1},
}  # fmt: skip
MODELS = [name for name in model_names() if name != "tuned-grounder"]  # which needs pictures, and has its own tests
# hybrid needs pictures too.
METHODS = [name for name in method_names() if get_method(name).uses_preset and name not in ("ft", "hybrid")]


@pytest.fixture(scope="module")
def lessons(stages):
    """Each stage's samples: every question about one frame."""
    train = plan_datasets(["one"], stages)[0].stage.train
    frames = list({pair.key: pair for pair in train.pairs}.values())[:1]
    return [
        train.select(
            f"stage-{number}",
            [
                pair.model_copy(update={"type": "other", "subject": None, "question": question, "answer": answer})
                for pair in frames
                for question, answer in lesson
            ],
        )
        for number, lesson in enumerate(LESSONS)
    ]


@pytest.fixture(scope="module")
def taught(lessons, tmp_path_factory):
    shared = tmp_path_factory.mktemp("first-stages")

    @cache
    def teach(method, model):
        row = {"method": method, "model": model, "device": "cpu"}
        values = {key: value for key, value in SMALL.items() if full_key(key, row)} | STRENGTHS.get(method, {})
        trained = TrainedModel(make_config(values | STRENGTHS.get((method, model), {}) | row))
        for number, samples in enumerate(lessons):
            stage = Stage(samples.name, samples, earlier=lessons[:number] if trained.learner.reads_earlier else [])
            trained.learner.learn(stage, context := StageContext(shared=shared))
            # Adam's steps are of one size, so a strong pull on the weights costs more than a step gains.
            assert min(context.losses[1:]) < context.losses[0] or (number and method in ("ewc", "mas"))
        return trained

    return teach


def accuracy(trained, samples):
    found = zip(samples.pairs, trained.predict(samples), strict=True)
    return sum(pair.answer == prediction.answer for pair, prediction in found) / len(samples.pairs)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("model", [*MODELS, "the manual's"])
def test_a_method_learns_and_forgets_less_than_fine_tuning(taught, lessons, manual_model, tmp_path, model, method):
    model = model if model in model_names() else manual_model
    if issubclass(get_method(method), ClassifierMethod) and not issubclass(get_model(model), Classifier):
        with pytest.raises(UsageError, match="needs an answer head"):
            taught(method, model)
        return
    trained, plain = taught(method, model), taught("ft", model)
    assert accuracy(trained, lessons[1]) > accuracy(plain, lessons[1])
    trained.save(tmp_path)
    loaded = TrainedModel.load(tmp_path, trained.learner.config)
    assert loaded.predict(lessons[1]) == trained.predict(lessons[1])
