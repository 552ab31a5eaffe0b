"""What the methods say about themselves."""

from typing import Any

from vqla_train.methods import get_method, method_names
from vqla_train.runs.settings import make_config


def describe_methods() -> list[dict[str, Any]]:
    """Each method with its default settings."""
    learners = {name: get_method(name)(make_config({"method": name, "device": "cpu"})) for name in method_names()}
    traits = ("summary", "stores", "keeps_samples", "told_stage")
    return [{"name": name} | {key: getattr(learner, key) for key in traits} for name, learner in learners.items()]


def describe_settings(method: str) -> list[dict[str, Any]]:
    """The keys that `--set` takes for a method, with their defaults on this machine."""
    learner = get_method(method)(config := make_config({"method": method}))
    sections = {"": learner.settings} | (
        {"model.": config.model, "train.": config.train} if learner.uses_preset else {}
    )
    return [
        {"key": prefix + key.rstrip("_"), "default": getattr(record, key), "description": field.description or ""}
        for prefix, record in sections.items()
        for key, field in type(record).model_fields.items()
    ]
