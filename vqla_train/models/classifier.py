"""Models that choose their answer among classes. Every method works on them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqla_train.core.batch import Batch
from vqla_train.models.base import NOTHING, Answers, Encoding, Model, Output
from vqla_train.models.boxes import box_head
from vqla_train.models.words import append_rows


class Pooled(NamedTuple):
    """What a classifier's encoder gives for Q questions. `Output` describes the fields."""

    features: Tensor
    boxes: Tensor | None = None
    """None leaves the box to the heads, which regress it from `features`."""
    heatmap: Tensor | None = None
    extra: Mapping[str, Tensor] = NOTHING


class AnswerHeads(nn.Module):
    """The classifier, which grows by a row for each new class, and a box head unless the encoder finds the box."""

    def __init__(self, width: int, box: bool = True) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.empty(0, width)), nn.Parameter(torch.empty(0))
        self.box = box_head(width) if box else None

    def resize(self, classes: int) -> None:
        fresh = nn.Linear(self.weight.shape[1], max(classes, 1))
        append_rows(self, "weight", fresh.weight.detach()[:classes])
        append_rows(self, "bias", fresh.bias.detach()[:classes])

    def keep(self, classes: int) -> None:
        """Drop all but the first classes."""
        self.weight, self.bias = (nn.Parameter(rows.detach()[:classes].clone()) for rows in (self.weight, self.bias))

    def classify(self, features: Tensor) -> Tensor:
        """Logits, Q × classes, from Q × width."""
        return F.linear(features, self.weight, self.bias).float()

    def forward(self, pooled: Pooled) -> Output:
        features, boxes = pooled.features.float(), pooled.boxes
        logits = self.classify(features)
        if boxes is None:
            assert self.box, "a model whose heads have no box must give Pooled.boxes"
            boxes = self.box(features).float().sigmoid()
        return Output(features, logits, boxes.float(), heatmap=pooled.heatmap, extra=pooled.extra)


class Classifier(Model):
    """An encoder and its heads. A subclass sets `self.heads` and implements `encode`."""

    heads: AnswerHeads

    @abstractmethod
    def encode(self, batch: Batch) -> Pooled:
        """One feature a question. It may read the targets only while `self.training`."""

    def linear_layers(self) -> list[nn.Linear]:
        """The encoder's layers that a method may freeze and give side branches."""
        found = self.named_modules()
        return [m for name, m in found if isinstance(m, nn.Linear) and not name.startswith(("heads.", "extras."))]

    def adapter_sites(self) -> list[nn.Linear]:
        """The layers after which a method may put an adapter."""
        return self.linear_layers()

    @property
    def width(self) -> int:
        return self.heads.weight.shape[1]

    def resize(self) -> None:
        super().resize()
        self.heads.resize(len(self.answers))

    def pool(self, batch: Batch) -> Pooled:
        """What the heads read. A method's `context` gets the feature as the question's token and as the image's."""
        pooled = self.encode(batch)
        if self.context is None:
            return pooled
        tokens = pooled.features[:, None].expand(-1, 2, -1)
        read = self.context(Encoding(tokens, torch.ones_like(tokens[..., 0], dtype=torch.bool), 1), batch)
        return pooled._replace(features=read.states.mean(1))

    def forward(self, batch: Batch) -> Output:
        return self.heads(self.pool(batch))

    def answer_loss(self, output: Output, batch: Batch) -> Tensor:
        return F.cross_entropy(output.logits, batch["label"], reduction="none")

    def choose(self, output: Output) -> Answers:
        """The likeliest class of each question."""
        confidences, classes = output.logits.softmax(-1).max(-1)
        return Answers([self.answers[index] for index in classes.tolist()], confidences, output.boxes, output.heatmap)

    def answer(self, batch: Batch) -> Answers:
        return self.choose(self(batch))
