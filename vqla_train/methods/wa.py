"""Weight Aligning (Zhao et al., 2020)."""

from pydantic import Field
from torch import Tensor

from vqla_train.core.batch import Batch
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import ClassifierMethod
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.distillation import add_teacher, align_weights, knowledge_distillation


class WeightAligning(ClassifierMethod):
    summary = "Distil, then shrink the new classes' weights to the size of the old ones."
    stores = "P0: weights"
    capturable = plain_first_stage = True

    class Settings(ClassifierMethod.Settings):
        temperature: float = Field(2, gt=0)

    settings: Settings

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        add_teacher(self, table)

    def loss(self, batch: Batch) -> Tensor:
        if not self.stages:
            return super().loss(batch)
        output, classes = self.model(batch), len(self.model.answers)
        # With no new class, the share of old classes would be 1 and the stage's answers would not be learned at all.
        old = self.old_classes / classes if self.old_classes < classes else 0.5
        distilled = knowledge_distillation(output.logits, batch["teacher_logits"], self.settings.temperature)
        answers = (1 - old) * self.model.answer_loss(output, batch).mean() + old * distilled
        return self.mu * answers + self.box_term(output, batch)

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        align_weights(self.model.heads.weight, self.old_classes)
