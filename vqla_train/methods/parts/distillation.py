"""The teacher, which runs once a stage, and the losses and corrections that refer to it."""

from collections.abc import Callable

import torch
from torch import Tensor

from vqla_train.core.batch import Batch
from vqla_train.engine.gradient import Method
from vqla_train.engine.table import SampleTable
from vqla_train.models.base import Output


def teacher_columns(
    method: Method, samples: SampleTable | Batch, forward: Callable[[Batch], Output] | None = None
) -> Batch:
    """The previous stage's outputs. Before a stage the model is still that teacher, so no copy of it is made."""

    def teach(batch: Batch) -> dict[str, Tensor]:
        output = (forward or method.model)(batch)
        columns = {"teacher_features": output.features, "teacher_boxes": output.boxes}
        if output.logits.dim() == 2:
            columns["teacher_logits"] = output.logits[:, : method.old_classes]
        return columns

    return method.collect(samples, teach)


def add_teacher(method: Method, table: SampleTable) -> None:
    """From the second stage on, give the stage's samples and any remembered ones the teacher's columns."""
    if method.stages:
        table.columns.update(teacher_columns(method, table))
    if method.memory:
        method.memory.update(teacher_columns(method, method.memory))


def knowledge_distillation(logits: Tensor, teacher: Tensor, temperature: float = 2.0) -> Tensor:
    """The cross-entropy of the softened answers, over the teacher's classes."""
    student = (logits[:, : teacher.shape[1]] / temperature).log_softmax(-1)
    return -((teacher / temperature).softmax(-1) * student).sum(-1).mean()


def feature_distance(features: Tensor, teacher: Tensor) -> Tensor:
    """One unsquared Frobenius norm over the batch."""
    return (features - teacher).norm()


@torch.no_grad()
def align_weights(weight: Tensor, old: int) -> None:
    """Scale the new classes' rows to the old rows' mean norm."""
    if 0 < old < len(weight):
        norms = weight.norm(dim=1)
        weight[old:] *= norms[:old].mean() / norms[old:].mean()
