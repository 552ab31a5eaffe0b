"""A run's settings. Each is explained where it is declared, and all are saved with the run."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator

from vqla_data.schema import Record
from vqla_train.scenarios.vqacl_config import VqaclConfig

Preset = Literal["paper", "small"]
Architecture = Literal["visualbert", "vl-t5"]


class ModelConfig(Record):
    architecture: Architecture = "visualbert"
    hidden: int = Field(gt=0, multiple_of=8, description="The width of a token.")
    layers: int = Field(gt=0)
    heads: int = Field(gt=0)
    feed_forward: int = Field(gt=0)
    dropout: float = Field(0.1, ge=0, lt=1)
    positions: bool = Field(description="Give each image patch its own position; VisualBERT gives them all the same.")
    init_gain: float = Field(
        0.0, ge=0, description="Start weights at this over √inputs. 0 is BERT's 0.02, too small for a narrow model."
    )
    question_tokens: int = Field(32, gt=0, description="VL-T5 cuts questions here; VisualBERT always at 64.")
    answer_tokens: int = Field(16, gt=0, description="VL-T5 cuts answers here.")
    tokenizer: str = Field("google-bert/bert-base-uncased", description="A hub id, or a folder with tokenizer.json.")

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> "ModelConfig":
        if self.hidden % self.heads:
            raise ValueError("hidden must be a multiple of heads")
        return self


class TrainConfig(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    epochs: int = Field(gt=0, description="In the first stage.")
    later_epochs: int = Field(gt=0, description="In each later stage.")
    learning_rate: float = Field(gt=0)
    later_learning_rate: float = Field(gt=0)
    batch_size: int = Field(gt=0)
    mu: float = Field(ge=0, description="μ, the weight of the answer loss against the box loss.")
    box_scale: float = Field(1.0, ge=0, description="The weight of the box loss. At the paper's 1, μ drowns it.")
    warmup: float = Field(0.0, ge=0, lt=1, description="The share of a stage's steps over which the rate rises.")
    decay: bool = Field(False, description="Whether the rate then falls linearly to 0.")
    weight_decay: float = Field(0.0, ge=0, description="Decoupled, as in AdamW.")
    epsilon: float = Field(1e-8, gt=0, description="Adam's ε.")
    clip: float | None = Field(None, gt=0, description="The largest gradient norm.")
    precision: Literal["auto", "fp32"] = Field("auto", description="auto is bf16 where the hardware has it.")
    cuda_graphs: bool = Field(True, description="On a GPU, capture a step once and replay it.")
    feature_gb: float | None = Field(
        None, ge=0, description="Larger features are streamed from disk. Default: 2 on CPU, 40% of a GPU's free memory."
    )


class RunConfig(Record):
    method: str
    preset: Preset
    seed: int = Field(0, ge=0)
    device: Literal["cpu", "cuda"] = "cpu"
    backbone: str | None = Field(None, description="As for extract-features, or 'none'. Default: the method's own.")
    model: ModelConfig
    train: TrainConfig
    settings: dict[str, Any] = Field({}, description="The method's own.")
    vqacl: VqaclConfig | None = None


PRESETS: dict[tuple[Architecture, Preset], dict[str, dict[str, Any]]] = {
    ("visualbert", "paper"): {
        "model": {"hidden": 2048, "layers": 6, "heads": 8, "feed_forward": 3072, "positions": False},
        "train": {
            "epochs": 60, "later_epochs": 30, "learning_rate": 1e-5, "later_learning_rate": 5e-5,
            "batch_size": 64, "mu": 100,
        },
    },
    ("visualbert", "small"): {
        "model": {"hidden": 128, "layers": 2, "heads": 4, "feed_forward": 256, "positions": True, "init_gain": 1},
        "train": {
            "epochs": 30, "later_epochs": 15, "learning_rate": 1e-3, "later_learning_rate": 5e-4,
            "batch_size": 32, "mu": 100, "box_scale": 100, "warmup": 0.1, "decay": True,
        },
    },
    ("vl-t5", "paper"): {
        "model": {
            "hidden": 768, "layers": 12, "heads": 12, "feed_forward": 3072, "positions": True,
            "tokenizer": "google-t5/t5-small",
        },
        "train": {
            "epochs": 3, "later_epochs": 3, "learning_rate": 1e-4, "later_learning_rate": 1e-4, "batch_size": 80,
            "mu": 1, "warmup": 0.1, "decay": True, "weight_decay": 0.01, "epsilon": 1e-6, "clip": 5,
        },
    },
    ("vl-t5", "small"): {
        "model": {
            "hidden": 128, "layers": 2, "heads": 4, "feed_forward": 256, "positions": True,
            "tokenizer": "google-t5/t5-small",
        },
        "train": {
            "epochs": 3, "later_epochs": 3, "learning_rate": 1e-3, "later_learning_rate": 1e-3, "batch_size": 80,
            "mu": 1, "warmup": 0.1, "decay": True, "weight_decay": 0.01, "epsilon": 1e-6, "clip": 5,
        },
    },
}  # fmt: skip
