"""Backward-consistent embeddings for visual search (Wan et al., 2022)."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from vqla_train.core.batch import Batch, padded
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import Method
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.distillation import add_teacher
from vqla_train.methods.parts.memory import class_sums, features_of, herded_memory, with_replay

MARGIN = 0.1


def model_coherence(unit: Tensor, teacher: Tensor, labels: Tensor) -> Tensor:
    """Each embedding must lie nearer to its own old one than to the nearest old one of another class."""
    distances = (unit[:, None] - teacher[None]).norm(dim=-1)
    others = labels[:, None] != labels[None]
    nearest = distances.masked_fill(~others, 3.0).amin(1)  # unit vectors are at most 2 apart
    return F.relu(distances.diagonal() - nearest + MARGIN).sum() / others.any(1).sum().clamp_min(1)


def data_coherence(unit: Tensor, labels: Tensor, centres: Tensor) -> Tensor:
    """Samples of old classes must stay near their class's centre."""
    old = labels < len(centres)
    distances = (unit - centres[labels.clamp_max(len(centres) - 1)]).square().sum(-1)
    return (distances * old).sum() / old.sum().clamp_min(1)


class VisualSearch(Method):
    summary = "Replay herded exemplars, and keep embeddings compatible with earlier stages'."
    stores = "P2: weights, exemplars, class centres"
    capturable = plain_first_stage = True

    class Settings(Method.Settings):
        memory: int = Field(500, gt=0, description="How many exemplars are kept.")
        model_weight: float = Field(10, ge=0, description="The weight of neighbour-session model coherence.")
        data_weight: float = Field(1, ge=0, description="The weight of inter-session data coherence.")

    settings: Settings

    @property
    def keeps_samples(self) -> bool:
        return True

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        add_teacher(self, table)
        if self.stages:
            self.centres = self.state["sums"] / self.state["counts"][:, None].clamp_min(1)

    def loss(self, batch: Batch) -> Tensor:
        batch = with_replay(batch, self.memory)
        output = self.model(batch)
        loss = self.task_loss(output, batch)
        if self.stages:
            unit, labels = F.normalize(output.features), batch["label"]
            near_teacher = model_coherence(unit, F.normalize(batch["teacher_features"]), labels)
            near_centres = data_coherence(unit, labels, self.centres)
            loss = loss + self.mu * (
                self.settings.model_weight * near_teacher + self.settings.data_weight * near_centres
            )
        return loss

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        found = features_of(self, table)
        totals = class_sums(F.normalize(found["features"]), found["label"], len(self.model.answers))
        for name, total in zip(("sums", "counts"), totals, strict=True):
            self.state[name] = total + padded(self.state.get(name, torch.zeros_like(total)), total.shape)
        self.memory = herded_memory(self, table, self.settings.memory)
