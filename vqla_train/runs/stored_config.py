"""A run's config as its files hold it."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from vqla_train.core.code import split_reference
from vqla_train.engine.config import RunConfig
from vqla_train.engine.learner import Learner

_OTHER_MODELS_SETTINGS = {"visualbert": ("question_tokens", "answer_tokens"), "vl-t5": ("positions", "init_gain")}


def _upgraded(config: Any) -> Any:
    """In format version 1, which alone has the key `vqacl`, every run has every model's settings."""
    if not isinstance(config, dict) or "vqacl" not in config:
        return config
    config = {key: value for key, value in config.items() if key != "vqacl"}
    if config.get("method") in ("blind", "analytic"):
        return config | {"preset": None, "model": None, "train": None}
    model = config.get("model") or {}
    unused = _OTHER_MODELS_SETTINGS.get(model.get("architecture", ""), ())
    return config | {"model": {key: value for key, value in model.items() if key not in unused}}


StoredConfig = Annotated[RunConfig, BeforeValidator(_upgraded)]


def without_file(name: str) -> str:
    """`FILE.py:Net` for the class `Net` of any file."""
    reference = split_reference(name)
    return f"FILE.py:{reference[1]}" if reference else name


def shareable(learner: Learner) -> RunConfig:
    """A learner's config with no name from a path. The recipe and the saved tokenizer stand for those."""
    config = learner.config.model_copy(deep=True)
    config.method = without_file(config.method)
    config.backbone = None if learner.recipe else config.backbone
    config.settings = {key: value for key, value in config.settings.items() if key not in learner.private_settings}
    if config.model:
        folder = {"tokenizer": "bundled"} if Path(config.model.settings["tokenizer"]).expanduser().is_dir() else {}
        config.model = config.model.model_copy(
            update={"architecture": without_file(config.model.architecture)} | folder
        )
    return config
