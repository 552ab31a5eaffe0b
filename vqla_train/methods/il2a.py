"""IL2A (Zhu et al., 2021)."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from vqla_data.errors import UsageError
from vqla_train.core.batch import Batch
from vqla_train.core.stage import Stage
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.distillation import feature_distance
from vqla_train.methods.parts.prototypes import PrototypeMethod

PAIRINGS, MOST_CLASSES = 4, 200


def semantic_margins(weight: Tensor, covariances: Tensor, eta: float) -> Tensor:
    """(η/2)(w_c - w_y)ᵀ Σ_y (w_c - w_y) for each old class y and each class c. Σ is full or its diagonal."""
    differences = weight[None] - weight[: len(covariances), None]
    spread = differences @ covariances if covariances.dim() == 3 else differences * covariances[:, None]
    return eta / 2 * (spread * differences).sum(-1).clamp_min(0)


class Il2a(PrototypeMethod):
    summary = "Invent classes by mixing pairs, and replay old classes through their mean and covariance."
    stores = "P1: weights, each class's mean and covariance"
    fixed_settings = ("covariance",)

    class Settings(PrototypeMethod.Settings):
        eta: float = Field(2.5, ge=0, description="η, the strength of semantic augmentation.")
        covariance: Literal["full", "diagonal"] = Field("full", description="A full one is 16 MiB a class at `paper`.")

    settings: Settings

    def statistics(self, features: Tensor) -> dict[str, Tensor]:
        centred = (features - features.mean(0)) / max(len(features) - 1, 1) ** 0.5
        covariance = centred.T @ centred if self.settings.covariance == "full" else centred.square().sum(0)
        return {**super().statistics(features), "covariances": covariance}

    def prototype_logits(self, classes: Tensor) -> Tensor:
        margins = semantic_margins(self.model.heads.weight, self.state["covariances"], self.settings.eta)
        return super().prototype_logits(classes) + margins.index_select(0, classes)

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        super().before_stage(stage, table)
        classes, table.columns["rank"] = table.columns["label"].unique(return_inverse=True)
        if len(classes) > MOST_CLASSES:
            raise UsageError(f"il2a adds an output for each pair of classes, and takes {MOST_CLASSES} classes at most.")
        pairs = max(len(classes) * (len(classes) - 1) // 2, 1)
        self.model.extras["mixed"] = nn.Linear(self.model.width, pairs, device=self.device)
        twenty = torch.tensor(20.0, device=self.device)
        self.shares = torch.distributions.Beta(twenty, twenty, validate_args=False)

    def loss(self, batch: Batch) -> Tensor:
        output, size = self.model(batch), batch.size
        partners = torch.rand(PAIRINGS, size, device=self.device).argsort(1).flatten()
        share = self.shares.sample((len(partners), 1))
        share = torch.where((share - 0.5).abs() > 0.1, 0.5, share)
        blends = share * output.features.repeat(PAIRINGS, 1) + (1 - share) * output.features.index_select(0, partners)
        low, high = torch.stack([batch["rank"].repeat(PAIRINGS), batch["rank"][partners]]).aminmax(dim=0)
        mixed = torch.where(low < high, len(self.model.answers) + high * (high - 1) // 2 + low, 0)
        features = torch.cat([output.features, blends])
        logits = torch.cat([self.model.heads.classify(features), self.model.extras["mixed"](features).float()], 1)
        counts = torch.cat([torch.ones(size, device=self.device), low < high])
        answers = (self.cross_entropy(logits, torch.cat([batch["label"], mixed])) * counts).sum() / counts.sum()
        if self.stages:
            moved = feature_distance(output.features, batch["teacher_features"])
            answers = answers + self.prototype_loss(size) + self.settings.feature_weight * moved
        return self.mu * answers + self.box_term(output, batch)

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        del self.model.extras["mixed"]
        super().after_stage(stage, table)
