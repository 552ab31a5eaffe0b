"""What a model says about its settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ConfigDict, Field, model_validator

from vqla_data.schema import Record


class ModelConfig(Record):
    """A model's own settings, which `--set` changes. Each model subclasses it as `Config`."""

    model_config = ConfigDict(allow_inf_nan=False)

    tokenizer: str = Field("google-bert/bert-base-uncased", description="A hub id, or a folder with tokenizer.json.")


class TransformerConfig(ModelConfig):
    hidden: int = Field(gt=0, multiple_of=8, description="The width of a token.")
    layers: int = Field(gt=0)
    heads: int = Field(gt=0)
    feed_forward: int = Field(gt=0)
    dropout: float = Field(0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> "TransformerConfig":
        if self.hidden % self.heads:
            raise ValueError("hidden must be a multiple of heads")
        return self


@dataclass(frozen=True)
class Preset:
    """Defaults that belong together: for the model's `Config`, for `TrainConfig`, and the backbone."""

    model: Mapping[str, Any] = field(default_factory=dict)
    train: Mapping[str, Any] = field(default_factory=dict)
    backbone: str = "resnet18"
