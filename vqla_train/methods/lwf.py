"""Learning without Forgetting (Li and Hoiem, 2017)."""

from pydantic import Field
from torch import Tensor

from vqla_train.core.batch import Batch
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import ClassifierMethod
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.distillation import add_teacher, knowledge_distillation


class Lwf(ClassifierMethod):
    summary = "Learning without Forgetting: keep the old model's soft answers on the new data."
    stores = "P0: weights"
    capturable = plain_first_stage = True

    class Settings(ClassifierMethod.Settings):
        lambda_: float = Field(3, ge=0, description="λ, the weight of distillation.")
        temperature: float = Field(2, gt=0)
        box_distillation: float = Field(0, ge=0, description="The weight of L1 to the teacher's box.")

    settings: Settings

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        add_teacher(self, table)

    def loss(self, batch: Batch) -> Tensor:
        output = self.model(batch)
        loss = self.task_loss(output, batch)
        if self.stages:
            distilled = knowledge_distillation(output.logits, batch["teacher_logits"], self.settings.temperature)
            moved = (output.boxes - batch["teacher_boxes"]).abs().sum(-1).mean()
            loss = (
                loss
                + self.mu * self.settings.lambda_ * distilled
                + self.train_config.box_scale * self.settings.box_distillation * moved
            )
        return loss
