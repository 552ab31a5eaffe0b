"""Samples as named columns of tensors."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F


class Batch(dict[str, Tensor]):
    """Columns whose first dimension is the sample. Methods add their own to these.

    tokens   the question's word rows, 0 for padding
    visual   tokens × channels of the frame's features
    label    the index of the answer among the model's answers
    box      centre x, centre y, width and height as shares of the frame
    has_box  1.0 where `box` is real
    concept  the index of the subject among the model's subjects, or -1
    task, group   the stage's, in VQACL
    """

    @property
    def size(self) -> int:
        return len(self["tokens"])

    def take(self, index: Tensor | slice) -> "Batch":
        return Batch({name: column[index] for name, column in self.items()})

    def plus(self, **columns: Tensor) -> "Batch":
        return Batch(self, **columns)


def padded(tensor: Tensor, shape: Sequence[int], fill: float = 0) -> Tensor:
    """`tensor`, extended at the end of its last dimensions to `shape`."""
    gaps = [wanted - size for wanted, size in zip(reversed(shape), reversed(tensor.shape), strict=False)]
    return F.pad(tensor, [side for gap in gaps for side in (0, gap)], value=fill) if any(gaps) else tensor


def join(batches: Sequence[Batch]) -> Batch:
    """The columns that all batches have. Shorter rows are padded: integers with 0, floats with NaN."""
    joined = Batch()
    for name in batches[0]:
        if all(name in batch for batch in batches):
            columns = [batch[name] for batch in batches]
            shape = [max(sizes) for sizes in zip(*(column.shape[1:] for column in columns), strict=True)]
            fill = torch.nan if columns[0].is_floating_point() else 0
            with torch.autocast(columns[0].device.type, enabled=False):  # bf16 autocast refuses to join fp16 features
                joined[name] = torch.cat([padded(column, shape, fill) for column in columns])
    return joined
