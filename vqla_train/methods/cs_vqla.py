"""CS-VQLA (Bai, Islam and Ren, 2023): RP-Dist on the logits, SH-Dist on the feature, and weight aligning."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from vqla_train.core.batch import Batch
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import ClassifierMethod
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.calibration import Calibration
from vqla_train.methods.parts.distillation import (
    align_weights,
    feature_distance,
    knowledge_distillation,
    teacher_columns,
)
from vqla_train.models.base import Answers, Output


def rp_distillation(logits: Tensor, teacher: Tensor, overlapping: Tensor, settings: "CsVqla.Settings") -> Tensor:
    """KL from a pseudo-teacher, averaged within the samples whose teacher says an overlapping or an old-only class."""
    classes, said = teacher.shape[1], teacher.argmax(-1, keepdim=True)
    group = overlapping[said]
    temperature = torch.where(group, settings.t_overlapping, settings.t_old_only)
    pseudo = torch.full_like(teacher, (1 - settings.lambda_) / max(classes - 1, 1)).scatter(1, said, settings.lambda_)
    released = settings.losses == "released"
    student = (logits[:, :classes] / (1 if released else temperature)).log_softmax(-1)
    divergence = F.kl_div(student, (pseudo / temperature).softmax(-1), reduction="none").sum(-1, keepdim=True)
    members = torch.cat([group, ~group], 1)
    return ((divergence * members).sum(0) / members.sum(0).clamp_min(1)).sum() / (classes if released else 1)


class CsVqla(ClassifierMethod):
    summary = "RP-Dist, SH-Dist and weight aligning: the CS-VQLA paper's method."
    stores = "P0: weights"
    capturable = plain_first_stage = True
    fixed_settings = ("losses", "sh_dist")

    class Settings(ClassifierMethod.Settings):
        losses: Literal["paper", "released"] = Field("paper", description="The paper's equations, or its code's.")
        rp_dist: bool = Field(True, description="Off: plain distillation of the logits.")
        sh_dist: bool = Field(True, description="Off: plain distillation of the feature.")
        weight_aligning: bool = True
        t_overlapping: float = Field(25, gt=0, description="RP-Dist's temperature for overlapping classes.")
        t_old_only: float = Field(20, gt=0)
        lambda_: float = Field(0.9, gt=0, le=1, description="λ, the pseudo-teacher's belief in its answer.")
        alpha: float = Field(1, ge=0, description="α, the weight of the task loss.")
        beta: float = Field(1, ge=0, description="β, the weight of RP-Dist.")
        gamma: float = Field(5, ge=0, description="γ, the weight of SH-Dist. The released code doubles it at t = 1.")

    settings: Settings

    @property
    def released(self) -> bool:
        return self.settings.losses == "released"

    @property
    def mu(self) -> float:
        """The released code weighs answers and boxes equally in the first stage."""
        return self.train_config.box_scale if self.released and not self.stages else super().mu

    def equip(self, stage: int) -> None:
        if stage == 1 and self.settings.sh_dist:
            self.model.extras["calibration"] = Calibration(self.model.width, identity=not self.released)

    def forward(self, batch: Batch) -> tuple[Output, Tensor]:
        """The output, whose `features` are f, and the calibrated f′."""
        pooled = self.model.pool(batch)
        features = calibrated = pooled.features.float()
        if "calibration" in self.model.extras:
            calibrated = self.model.extras["calibration"](features)
        output = self.model.heads(pooled if self.released else pooled._replace(features=calibrated))
        return output._replace(features=features), calibrated

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        if self.stages:
            table.columns.update(teacher_columns(self, table, lambda batch: self.forward(batch)[0]))
            self.overlapping = table.columns["label"].bincount(minlength=self.old_classes)[: self.old_classes] > 0

    def loss(self, batch: Batch) -> Tensor:
        (output, calibrated), settings = self.forward(batch), self.settings
        task = self.task_loss(output, batch)
        if not self.stages:
            return task
        if settings.rp_dist:
            on_logits = rp_distillation(output.logits, batch["teacher_logits"], self.overlapping, settings)
        else:
            on_logits = knowledge_distillation(output.logits, batch["teacher_logits"])
        if self.released:
            on_features = feature_distance(calibrated, batch["teacher_features"]) * (2 if len(self.stages) == 1 else 1)
        else:
            on_features = (calibrated - batch["teacher_features"]).square().sum(-1).mean()
        return settings.alpha * task + settings.beta * on_logits + settings.gamma * on_features

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        if self.settings.weight_aligning:
            align_weights(self.model.heads.weight, self.old_classes)

    def answer(self, batch: Batch, stage: str | None) -> Answers:
        return self.model.choose(self.forward(batch)[0])
