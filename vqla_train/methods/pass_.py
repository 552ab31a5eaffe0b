"""PASS (Zhu et al., 2021), without its rotations, which would change boxes and answers such as left-top."""

import torch
from torch import Tensor

from vqla_train.core.batch import Batch
from vqla_train.methods.parts.distillation import feature_distance
from vqla_train.methods.parts.prototypes import PrototypeMethod


class Pass(PrototypeMethod):
    summary = "Replay noisy class means, and keep features near the old ones."
    stores = "P1: weights, each class's mean and spread"

    def statistics(self, features: Tensor) -> dict[str, Tensor]:
        variance = features.var(0).mean() if len(features) > 1 else features.new_tensor(torch.nan)
        return {**super().statistics(features), "variances": variance}

    def noisy_means(self, classes: Tensor) -> Tensor:
        means = self.state["means"][classes]
        return means + self.state["variances"].nanmean().nan_to_num().sqrt() * torch.randn_like(means)

    def prototype_logits(self, classes: Tensor) -> Tensor:
        return self.model.heads.classify(self.noisy_means(classes))

    def loss(self, batch: Batch) -> Tensor:
        output = self.model(batch)
        answers = self.cross_entropy(output.logits, batch["label"]).mean()
        if self.stages:
            moved = feature_distance(output.features, batch["teacher_features"])
            answers = answers + self.prototype_loss(batch.size) + self.settings.feature_weight * moved
        return self.mu * answers + self.box_term(output, batch)
