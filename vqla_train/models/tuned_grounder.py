"""The grounder, learning from pixels: each stage ends by also training the backbone's last layers."""

from collections.abc import Iterable, Sequence

from pydantic import Field
from torch import Tensor

from vqla_data.features.recipe import Recipe
from vqla_data.features.tuning import TunedBackbone
from vqla_data.schema import QAPair
from vqla_train.core.batch import Batch
from vqla_train.core.detection import Detection
from vqla_train.models.augmentation import augment, mirror_columns, mirrored
from vqla_train.models.classifier import Pooled
from vqla_train.models.grounder import Grounder


class TunedGrounder(Grounder):
    """Its weights hold only what the backbone has learned; the pretrained ones are found as for any run."""

    class Config(Grounder.Config):
        pixel_epochs: int = Field(2, gt=0, description="So many epochs at each stage's end train the backbone too.")
        tuned_share: float = Field(0.25, gt=0, le=1, description="The share of the backbone's layers that learn.")
        backbone_rate: float = Field(0.1, gt=0, description="Their learning rate, as a multiple of the model's.")
        augmentation: bool = Field(True, description="Flip, crop and recolour the pictures in those epochs.")

    presets = {"tuned-grounder": Grounder.presets["grounder"]}
    config: Config

    @property
    def pixel_epochs(self) -> int:
        return self.config.pixel_epochs

    def attach(self, recipe: Recipe, device: str) -> None:
        super().attach(recipe, device)
        self.backbone = TunedBackbone(recipe, device, self.config.tuned_share, self.config.backbone_rate)
        self.backbone_changes = self.backbone.changes

    def texts_of(self, pairs: Sequence[QAPair]) -> Iterable[str]:
        return (text for question in super().texts_of(pairs) for text in (question, mirrored(question)))

    def target_columns(self, pairs: Sequence[QAPair]) -> dict[str, Tensor]:
        return super().target_columns(pairs) | mirror_columns(self, pairs)

    def augment(self, batch: Batch) -> Batch:
        return augment(batch) if "pixels" in batch and self.config.augmentation else batch

    def encode(self, batch: Batch) -> Pooled:
        if "pixels" in batch:
            batch = batch.plus(visual=self.backbone.features(batch["pixels"]))
        return super().encode(batch)

    def detect(self, visual: Tensor, min_confidence: float) -> list[list[Detection]]:
        return super().detect(self.backbone.features(visual), min_confidence)
