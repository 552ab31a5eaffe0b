"""iCaRL (Rebuffi et al., 2017)."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from vqla_train.core.batch import Batch
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import ClassifierMethod
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.distillation import add_teacher, knowledge_distillation
from vqla_train.methods.parts.memory import class_sums, features_of, herded_memory, with_replay
from vqla_train.models.base import Answers

COSINE_SCALE = 20  # turns cosines into confidences; the nearest mean is the same at any scale


class Icarl(ClassifierMethod):
    summary = "Distil; with a memory, also replay herded exemplars and answer by the nearest class mean."
    stores = "P0: weights; P2: exemplars, if memory > 0"
    capturable = plain_first_stage = True

    class Settings(ClassifierMethod.Settings):
        memory: int = Field(0, ge=0, description="How many exemplars are kept. The CS-VQLA paper kept none.")
        temperature: float = Field(2, gt=0)

    settings: Settings

    @property
    def keeps_samples(self) -> bool:
        return self.settings.memory > 0

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        self.state.clear()  # the means are of the old model; validation uses the answer head
        add_teacher(self, table)

    def loss(self, batch: Batch) -> Tensor:
        batch = with_replay(batch, self.memory)
        output = self.model(batch)
        loss = self.task_loss(output, batch)
        if self.stages:
            distilled = knowledge_distillation(output.logits, batch["teacher_logits"], self.settings.temperature)
            loss = loss + self.mu * distilled
        return loss

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        if self.keeps_samples:
            self.memory = herded_memory(self, table, self.settings.memory)
            kept = features_of(self, self.memory)
            sums, counts = class_sums(F.normalize(kept["features"]), kept["label"], len(self.model.answers))
            # A class without exemplars, as after `--from` a shared model, is stood for by its row of the head.
            self.state["means"] = F.normalize(torch.where(counts[:, None] > 0, sums, self.model.heads.weight.detach()))

    def answer(self, batch: Batch, stage: str | None) -> Answers:
        output = self.model(batch)
        if "means" in self.state:
            with torch.autocast(self.device, enabled=False):
                output = output._replace(logits=COSINE_SCALE * F.normalize(output.features) @ self.state["means"].T)
        return self.model.choose(output)
