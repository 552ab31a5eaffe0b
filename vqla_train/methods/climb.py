"""Adapters, as in the CLiMB benchmark (Srinivasan et al., 2022)."""

from copy import deepcopy
from functools import partial

from pydantic import Field
from torch import Tensor, nn

from vqla_train.core.batch import Batch
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import ClassifierMethod
from vqla_train.engine.table import SampleTable
from vqla_train.models.base import Answers


def adapter(width: int) -> nn.Module:
    up = nn.Linear(max(width // 16, 1), width, bias=False)
    nn.init.zeros_(up.weight)
    return nn.Sequential(nn.Linear(width, up.in_features, bias=False), nn.SiLU(), up)


class Climb(ClassifierMethod):
    summary = "Freeze the encoder after the first stage; each later one gets its own adapters and heads."
    stores = "P0: weights, adapters and heads for each stage"
    capturable = plain_first_stage = True
    active = 0

    class Settings(ClassifierMethod.Settings):
        known_stage: bool = Field(True, description="Use each test set's own adapter; off, the latest for all.")

    settings: Settings

    @property
    def told_stage(self) -> bool:
        return self.settings.known_stage

    def equip(self, stage: int) -> None:
        if stage == 0:
            return
        model = self.model
        sites = model.adapter_sites()
        heads = model.extras[f"heads{stage - 1}"] = deepcopy(model.heads)
        heads.keep(self.notes["classes"][stage - 1])
        model.requires_grad_(False).heads.requires_grad_(True)
        adapters = model.extras[f"adapters{stage}"] = nn.ModuleList(adapter(site.out_features) for site in sites)
        for site, module in zip(sites, adapters, strict=True):
            site.register_forward_hook(partial(self._adapt, stage, module))

    def _adapt(self, stage: int, module: nn.Module, site: nn.Module, inputs: object, output: Tensor) -> Tensor:
        return output + module(output) if stage == self.active else output

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        self.notes.setdefault("classes", []).append(len(self.model.answers))
        self.notes.setdefault("words", []).append(len(self.model.words))

    def loss(self, batch: Batch) -> Tensor:
        self.active = len(self.stages)
        return super().loss(batch)

    def answer(self, batch: Batch, stage: str | None) -> Answers:
        latest = len(self.notes["classes"]) - 1
        self.active = self.stages.index(stage) if stage in self.stages else latest
        # Words that later stages added were unknown to this one.
        tokens = self.model.known_words(batch["tokens"], self.notes["words"][self.active])
        heads = self.model.heads if self.active == latest else self.model.extras[f"heads{self.active}"]
        return self.model.choose(heads(self.model.pool(batch.plus(tokens=tokens))))
