"""Frames and the questions about them, as named columns of tensors."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F


def is_frame_column(name: str) -> bool:
    """Whether a column has a row for each frame. The others have one for each question."""
    return name in ("visual", "pixels", "regions") or name.startswith(("object_", "frame_"))


class Batch(dict[str, Tensor]):
    """Q questions about F frames. Boxes are centre x, centre y, width and height, from 0 to 1.

    Always:
        visual         F × patches × channels, float16, row by row
        frame          Q: the index of each question's frame
        tokens         Q × length: what `Model.tokenize` gave; by default word indices, with 0 for padding
        regions        F × patches × 4: the corners of imported region features, if there are any
        pixels         F × height × width × 3 bytes, for a model that has `pixel_epochs`
    In training:
        label          Q: the index of the answer in `Model.answers`
        box, has_box   Q × 4, and Q: 1.0 where the box is real
        concept        Q: the index of the subject in `Model.subjects`, or -1
        task, group    Q: the stage's, in VQACL
    In training, for a model that sets `reads_objects`:
        object_boxes   F × O × 4: the labelled objects that have a box, padded with zeros
        object_labels  F × O: their indices in `Model.objects`
        object_mask    F × O: False for padding
        object_absent  F × len(Model.objects): True where the labels say that the frame holds no such object

    Methods and models add columns of their own. One whose name starts with `frame_` has a row for each frame.
    """

    @property
    def size(self) -> int:
        """Q."""
        return len(self["tokens"])

    @property
    def frames(self) -> int:
        """F."""
        return len(self["visual"])

    def gather(self, questions: Tensor | slice, frames: Tensor, frame: Tensor) -> "Batch":
        """These questions and these frames; `frame` has each chosen question's index in `frames`."""
        rows = {name: column[frames if is_frame_column(name) else questions] for name, column in self.items()}
        return Batch(rows, frame=frame)

    def take(self, questions: Tensor | slice) -> "Batch":
        """These questions, with each of their frames once. On a GPU this makes the host wait."""
        return self.gather(questions, *self["frame"][questions].unique(return_inverse=True))

    def plus(self, **columns: Tensor) -> "Batch":
        """A copy with these columns added or replaced."""
        return Batch(self, **columns)


def padded(tensor: Tensor, shape: Sequence[int], fill: float = 0) -> Tensor:
    """`tensor`, extended at the end of its last dimensions to `shape`."""
    gaps = [wanted - size for wanted, size in zip(reversed(shape), reversed(tensor.shape), strict=False)]
    return F.pad(tensor, [side for gap in gaps for side in (0, gap)], value=fill) if any(gaps) else tensor


def join(batches: Sequence[Batch]) -> Batch:
    """The columns that all batches have. Shorter rows are padded with 0, but a question's floats with NaN."""
    joined = Batch()
    for name in batches[0]:
        if all(name in batch for batch in batches):
            columns = [batch[name] for batch in batches]
            if name == "frame":
                columns = [column + sum(b.frames for b in batches[:at]) for at, column in enumerate(columns)]
            shape = [max(sizes) for sizes in zip(*(column.shape[1:] for column in columns), strict=True)]
            fill = torch.nan if columns[0].is_floating_point() and not is_frame_column(name) else 0
            with torch.autocast(columns[0].device.type, enabled=False):  # bf16 autocast refuses to join fp16 features
                joined[name] = torch.cat([padded(column, shape, fill) for column in columns])
    return joined
