"""A run's settings. Each is explained where it is declared, and all are saved with the run."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from vqla_data.schema import Record
from vqla_train.core.code import without_folder


class TrainConfig(Record):
    """The gradient loop's settings. A model's presets change these defaults."""

    model_config = ConfigDict(allow_inf_nan=False)

    epochs: int = Field(10, gt=0, description="In the first stage.")
    later_epochs: int = Field(6, gt=0, description="In each later stage.")
    learning_rate: float = Field(1e-3, gt=0)
    later_learning_rate: float = Field(1e-3, gt=0)
    batch_size: int = Field(16, gt=0, description="Frames; but questions for visualbert and vl-t5.")
    mu: float = Field(1.0, ge=0, description="μ, the weight of the answer loss against the box loss.")
    box_scale: float = Field(1.0, ge=0, description="The weight of the box loss. At the paper's 1, μ drowns it.")
    warmup: float = Field(0.0, ge=0, lt=1, description="The share of a stage's steps over which the rate rises.")
    decay: bool = Field(False, description="Whether the rate then falls to 0.")
    cosine: bool = Field(False, description="It rises and falls along a cosine, not a line: the one-cycle schedule.")
    weight_decay: float = Field(0.0, ge=0, description="Decoupled, as in AdamW.")
    epsilon: float = Field(1e-8, gt=0, description="Adam's ε.")
    clip: float | None = Field(None, gt=0, description="The largest gradient norm.")
    precision: Literal["auto", "fp32"] = Field("auto", description="auto is bf16 where the hardware has it.")
    cuda_graphs: bool = Field(True, description="On a GPU, capture a step once and replay it.")
    feature_gb: float | None = Field(
        None, ge=0, description="Larger features are streamed from disk. Default: 2 on CPU, 40% of a GPU's free memory."
    )


class ModelChoice(Record):
    """A model's name, beside the fields of its `Config`. Reading a stored one thus imports no model."""

    model_config = ConfigDict(extra="allow")

    architecture: str

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_dump(exclude={"architecture"})


class RunConfig(Record):
    """All settings of a run. A learner that trains no network has no preset, model or train."""

    method: str
    preset: str | None = None
    seed: int = Field(0, ge=0)
    device: Literal["cpu", "cuda"] = "cpu"
    backbone: str | None = Field(None, description="As for extract-features, or 'none'. Default: the learner's own.")
    model: ModelChoice | None = None
    train: TrainConfig | None = None
    settings: dict[str, Any] = Field({}, description="The fields of the method's `Settings`.")

    @property
    def name(self) -> str:
        """The method's name, with no folder in it."""
        return without_folder(self.method)

    @property
    def model_name(self) -> str | None:
        """The model's name, with no folder in it."""
        return without_folder(self.model.architecture) if self.model else None
