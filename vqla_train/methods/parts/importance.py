"""What EWC and MAS share: a pull towards the old weights, by how much each mattered."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

import torch
from pydantic import Field
from torch import Tensor

from vqla_train.core.batch import Batch, padded
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import Method
from vqla_train.engine.table import SampleTable
from vqla_train.models.base import Output


def mean_gradient_power(values: Iterable[Tensor], parameters: Sequence[Tensor], power: int) -> list[Tensor]:
    """The mean over samples of |∂value/∂θ| to a power; `values` has one value a sample."""
    totals, count = [torch.zeros_like(parameter) for parameter in parameters], 0
    for value in values:
        count += 1
        for total, gradient in zip(totals, torch.autograd.grad(value, parameters, allow_unused=True), strict=True):
            if gradient is not None:
                total += gradient.abs() ** power
    return [total / count for total in totals]


def penalty(weights: Tensor, anchor: Tensor, importance: Tensor) -> Tensor:
    return (importance * (weights - anchor).square()).sum()


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors])


class ImportanceMethod(Method):
    stores = "P0: weights and their importance"
    capturable = plain_first_stage = True
    power: int
    scale = 1.0

    class Settings(Method.Settings):
        lambda_: float = Field(1, ge=0, description="λ, the weight of the pull.")
        samples: int = Field(256, gt=0, description="How many of a stage's samples the importance is measured on.")

    settings: Settings

    @abstractmethod
    def sensitive(self, output: Output, batch: Batch) -> Tensor:
        """For one sample, the value whose gradient says how much each weight matters."""

    def _weights(self) -> dict[str, Tensor]:
        return {name: parameter for name, parameter in self.model.named_parameters() if parameter.requires_grad}

    def _importance(self) -> dict[str, Tensor]:
        """By parameter; rows that were appended since have none."""
        return {
            name: padded(self.state[name], parameter.shape) if name in self.state else torch.zeros_like(parameter)
            for name, parameter in self._weights().items()
        }

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        self.anchor, self.importance = _flat(self._weights().values()).detach(), _flat(self._importance().values())

    def loss(self, batch: Batch) -> Tensor:
        loss = super().loss(batch)
        if self.stages:
            pull = penalty(_flat(self._weights().values()), self.anchor, self.importance)
            loss = loss + self.mu * self.settings.lambda_ * self.scale * pull
        return loss

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        samples = table.batches(1, torch.randperm(len(table))[: self.settings.samples])
        values = (self.sensitive(self.model(sample), sample) for sample in samples)
        measured = mean_gradient_power(values, list(self._weights().values()), self.power)
        self.state = {name: old + new for (name, old), new in zip(self._importance().items(), measured, strict=True)}
