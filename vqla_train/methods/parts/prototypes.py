"""What PASS, IL2A and SSRE share: class means in place of samples, a teacher, and sharpened logits."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from vqla_train.core.batch import Batch, padded
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import ClassifierMethod
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.distillation import add_teacher
from vqla_train.methods.parts.memory import features_of
from vqla_train.models.base import Answers


class PrototypeMethod(ClassifierMethod):
    capturable = True

    class Settings(ClassifierMethod.Settings):
        tau: float = Field(0.1, gt=0, description="Every cross-entropy divides its logits by τ.")
        prototype_weight: float = Field(10, ge=0)
        feature_weight: float = Field(10, ge=0)

    settings: Settings

    def statistics(self, features: Tensor) -> dict[str, Tensor]:
        """What is kept of one class."""
        return {"means": features.mean(0)}

    def prototype_logits(self, classes: Tensor) -> Tensor:
        return self.model.heads.classify(self.state["means"][classes])

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits / self.settings.tau, labels, reduction="none")

    def prototype_loss(self, count: int) -> Tensor:
        """It trains the answer head alone."""
        classes = torch.randint(self.old_classes, (count,), device=self.device)
        return self.settings.prototype_weight * self.cross_entropy(self.prototype_logits(classes), classes).mean()

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        add_teacher(self, table)

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        """Classes of this stage get new statistics; the others keep theirs."""
        found = features_of(self, table)
        for label in found["label"].unique().tolist():
            for name, value in self.statistics(found["features"][found["label"] == label]).items():
                kept = self.state.get(name, value.new_zeros(0, *value.shape))
                self.state[name] = padded(kept, (len(self.model.answers), *value.shape))
                self.state[name][label] = value

    def answer(self, batch: Batch, stage: str | None) -> Answers:
        output = self.model(batch)
        return self.model.choose(output._replace(logits=output.logits / self.settings.tau))
