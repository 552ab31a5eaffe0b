"""SSRE (Zhu et al., 2022)."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from vqla_train.core.batch import Batch
from vqla_train.core.stage import Stage
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.prototypes import PrototypeMethod


class SideBranch(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros_like(weight))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.change


class Ssre(PrototypeMethod):
    summary = "Learn in side branches of a frozen encoder, and distil the samples that resemble old classes."
    stores = "P1: weights, each class's mean"

    class Settings(PrototypeMethod.Settings):
        feature_weight: float = Field(1, ge=0)

    settings: Settings

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        super().before_stage(stage, table)
        if self.stages:
            self.model.requires_grad_(False).heads.requires_grad_(True)
            for layer in self.model.linear_layers():
                parametrize.register_parametrization(layer, "weight", SideBranch(layer.weight))
            present = table.columns["label"].bincount(minlength=self.old_classes)[: self.old_classes] > 0
            # Overlapping classes are zeroed: their samples resemble them, and would then hardly be learned.
            self.old_only = F.normalize(self.state["means"]) * ~present[:, None]

    def loss(self, batch: Batch) -> Tensor:
        output = self.model(batch)
        each = self.cross_entropy(output.logits, batch["label"])
        if not self.stages:
            return self.mu * each.mean() + self.box_term(output, batch)
        alike = (F.normalize(output.features.detach()) @ self.old_only.T).amax(1).clamp(0, 1)
        moved = (alike * (output.features - batch["teacher_features"]).norm(dim=1)).sum()
        answers = ((1 - alike) * each).mean() + self.settings.feature_weight * moved + self.prototype_loss(batch.size)
        return self.mu * answers + self.box_term(output, batch)

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        if self.stages:
            for layer in self.model.linear_layers():
                parametrize.remove_parametrizations(layer, "weight")
        super().after_stage(stage, table)
