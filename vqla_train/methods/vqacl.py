"""VQACL (Zhang et al., 2023): prototypes beside each sample's own features, and a memory by task and object group."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from vqla_train.core.batch import Batch, padded
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import Method
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.memory import pick, with_replay
from vqla_train.models.base import Encoding


class Prototypes(nn.Module):
    """A moving average of the features of each task, or of each object."""

    rows: Tensor
    met: Tensor

    def __init__(self, width: int, keep: float) -> None:
        super().__init__()
        self.keep = keep
        self.rows, self.met = nn.Buffer(torch.zeros(0, width)), nn.Buffer(torch.zeros(0, dtype=torch.bool))

    def grow(self, count: int) -> None:
        self.rows, self.met = padded(self.rows, (count, self.rows.shape[1])), padded(self.met, (count,))

    def update(self, features: Tensor, labels: Tensor) -> None:
        """Only the labels in the batch move, and each starts at its first mean."""
        members = (labels == torch.arange(len(self.rows), device=labels.device)[:, None]).float()
        counts = members.sum(1)
        share = (counts > 0) * (1 - self.keep * self.met)
        self.rows.lerp_(members @ features / counts.clamp_min(1)[:, None], share[:, None])
        self.met.logical_or_(counts > 0)

    def nearest(self, features: Tensor) -> Tensor:
        similarity = F.normalize(features.tanh()) @ F.normalize(self.rows.tanh()).T
        return self.rows[similarity.masked_fill(~self.met, -torch.inf).argmax(1)]


class InvariantFeatures(nn.Module):
    """Appends the nearest question prototype and the nearest visual one to the encoder's tokens."""

    def __init__(self, width: int, alpha: float, beta: float) -> None:
        super().__init__()
        self.question, self.visual = Prototypes(width, alpha), Prototypes(width, beta)

    def forward(self, encoding: Encoding, batch: Batch) -> Encoding:
        states, mask, length = encoding
        with torch.autocast(states.device.type, enabled=False):
            tokens = states.detach().float().where(mask[..., None], 0)
            question, visual = tokens[:, :length].sum(1) / mask[:, :length].sum(1, True), tokens[:, length:].mean(1)
            if self.training:
                self.question.update(question, batch["task"])
                self.visual.update(visual, batch["concept"] + 1)  # pictures of no known object share row 0
            found = torch.stack([self.question.nearest(question), self.visual.nearest(visual)], 1)
        return Encoding(torch.cat([states, found.to(states.dtype)], 1), F.pad(mask, (0, 2), value=True), length)


class Vqacl(Method):
    summary = "Read skill and object prototypes beside each sample's features, and replay by object group."
    stores = "P2: weights, prototypes, samples"
    capturable = True

    class Settings(Method.Settings):
        memory: int = Field(500, ge=0, description="How many samples are kept.")
        alpha: float = Field(0.5, ge=0, le=1, description="α, the share of a question prototype that a batch leaves.")
        beta: float = Field(0.3, ge=0, le=1, description="β, the same for a visual prototype.")

    settings: Settings

    @property
    def keeps_samples(self) -> bool:
        return self.settings.memory > 0

    def equip(self, stage: int) -> None:
        if stage == 0:
            self.invariant = InvariantFeatures(self.model.width, self.settings.alpha, self.settings.beta)
            self.model.context = self.invariant
            self._grow()

    def _grow(self) -> None:
        self.invariant.question.grow(self.notes.get("tasks", 0))
        self.invariant.visual.grow(len(self.model.subjects) + 1)

    def _in_group(self, stage: Stage) -> Tensor:
        """Which remembered samples are of the stage's group: all, if it has none."""
        return (self.memory["group"] == stage.group) | (not stage.group)

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        # In a sequence of datasets, which has no groups, each stage is a task.
        self.notes["tasks"] = 1 + (stage.task if stage.group else self.notes.get("tasks", 0))
        table.columns["task"].fill_(self.notes["tasks"] - 1)
        self._grow()
        same_group = self.memory and self.memory.take(self._in_group(stage))
        self.replayed = same_group if same_group and same_group.size else Batch()

    def loss(self, batch: Batch) -> Tensor:
        return super().loss(with_replay(batch, self.replayed))

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        """Each of this group's tasks keeps an equal share. Other groups' shrink after their own next sub-task."""
        share = self.settings.memory // self.notes["tasks"] // stage.groups
        kept, held = [], 0
        if self.memory:
            task, here, held = self.memory["task"].cpu(), self._in_group(stage).cpu(), self.memory.size
            kept = [(~here).nonzero()[:, 0], *((here & (task == one)).nonzero()[:share, 0] for one in task.unique())]
        self.memory = pick(
            self.memory, table, torch.cat([*kept, held + torch.cat(list(table.shuffled(len(table))))[:share]])
        )
