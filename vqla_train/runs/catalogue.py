"""What the methods say about themselves."""

from typing import Any

from vqla_data.schema import Record
from vqla_train.engine.gradient import Method
from vqla_train.methods import get_method, method_names
from vqla_train.runs.settings import make_config


def describe_methods() -> list[dict[str, Any]]:
    """Each method with its default settings."""
    learners = {name: get_method(name)(make_config({"method": name, "device": "cpu"})) for name in method_names()}
    traits = ("summary", "stores", "keeps_samples", "told_stage")
    return [{"name": name} | {key: getattr(learner, key) for key in traits} for name, learner in learners.items()]


def describe_settings(method: str, model: str | None = None) -> list[dict[str, Any]]:
    """The keys that `--set` takes for a method on a model, with their defaults on this machine."""
    learner = get_method(method)(make_config({"method": method, "model": model}))
    sections: dict[str, Record] = {"settings.": learner.settings}
    if isinstance(learner, Method):
        sections |= {"model.": learner.model_config, "train.": learner.train_config}
    return [
        {
            "key": (prefix + key).removeprefix("settings.").rstrip("_"),
            "default": getattr(record, key),
            "description": field.description or "",
        }
        for prefix, record in sections.items()
        for key, field in type(record).model_fields.items()
        if prefix + key not in learner.unused_settings
    ]
