"""Elastic Weight Consolidation (Kirkpatrick et al., 2017)."""

from pydantic import Field
from torch import Tensor

from vqla_train.core.batch import Batch
from vqla_train.methods.parts.importance import ImportanceMethod
from vqla_train.models.base import Output


class Ewc(ImportanceMethod):
    summary = "Pull weights to their old values, by their Fisher information."
    power, scale = 2, 0.5

    class Settings(ImportanceMethod.Settings):
        lambda_: float = Field(100, ge=0, description="λ, the weight of the pull.")

    settings: Settings

    def sensitive(self, output: Output, batch: Batch) -> Tensor:
        return self.model.answer_loss(output, batch).sum() + self.model.box_loss(output, batch).sum()
