"""The networks that gradient methods train."""

from vqla_train.engine.config import ModelConfig
from vqla_train.models.base import Model
from vqla_train.models.visual_bert import VisualBert
from vqla_train.models.words import Words


def build_model(config: ModelConfig, visual_shape: tuple[int, int], words: Words) -> Model:
    if config.architecture == "vl-t5":
        from vqla_train.models.vl_t5 import VlT5  # imports transformers, which takes seconds

        return VlT5(config, visual_shape, words)
    return VisualBert(config, visual_shape, words)
