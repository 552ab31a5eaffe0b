"""Three small generated stages, and settings with which a method learns them in a second."""

from tools.benchmarks.train_data import generate_dataset
from vqla_train.engine.learner import StageContext
from vqla_train.methods import get_method
from vqla_train.runs.settings import full_key, make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.sequence import plan_datasets

STAGES = {"one": ["grasper", "hook", "stapler"], "two": ["grasper", "clipper"], "three": ["grasper", "irrigator"]}
NAMES = list(STAGES)
TINY = {
    "preset": "small", "backbone": "imported", "device": "cpu", "hidden": 32, "feed_forward": 32, "heads": 2,
    "epochs": 2, "later_epochs": 2, "batch_size": 64, "learning_rate": 1e-2, "later_learning_rate": 3e-3,
    "dropout": 0.1, "train.mu": 1, "box_scale": 1,
}  # fmt: skip


def generate_stages(workspace):
    for name, tools in STAGES.items():
        generate_dataset(workspace, name, tools, {"train": 40, "test": 12}, channels=16)
    return workspace


def tiny(**settings):
    """`settings`, over those of `TINY` that their method and model have."""
    usual = TINY | {"preset": get_method(settings.get("method", "ft")).default_preset or TINY["preset"]}
    return {key: value for key, value in usual.items() if full_key(key, usual | settings)} | settings


def flags(**changes):
    return [word for key, value in (TINY | changes).items() for word in ("--set", f"{key}={value}")]


def learner_after(workspace, method, stages, **settings):
    """The learner after some stages, and the whole plan."""
    learner = TrainedModel(make_config(tiny(method=method, **settings))).learner
    plan = plan_datasets(NAMES, workspace)
    for step in plan[:stages]:
        learner.learn(step.stage, StageContext())
    return learner, plan
