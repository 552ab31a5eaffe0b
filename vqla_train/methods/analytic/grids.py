"""Grids of features, and boxes on them. Boxes in this package are corners, as shares of the frame."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vqla_data.schema import Box
from vqla_train.methods.analytic.expansion import projection
from vqla_train.models.boxes import patch_centres

MOST_CHANNELS = 1536
"""Wider features are projected down to this, which bounds the state's size and the time to learn."""
BLEND = 0.7
"""How much of a patch is replaced by the mean of the 3 × 3 around it."""
LEAST_BLENDED_SIDE = 8
"""On a coarser grid, a patch's neighbours show other things."""


def _neighbours(count: int, device: str) -> Tensor:
    """The matrix that averages each of so many places in a row with those beside it."""
    places = torch.arange(count, device=device)
    return functional.normalize(((places[:, None] - places).abs() <= 1).float(), p=1, dim=1)


class Grid:
    """The shape of the features, fixed by the first stage."""

    def __init__(self, rows: int, columns: int, channels: int, device: str) -> None:
        self.shape, self.device = (rows, columns, channels), device
        self.channels = min(channels, MOST_CHANNELS)
        self.cell = torch.tensor([1 / columns, 1 / rows])
        self.centres = patch_centres(rows, columns)
        """Each patch's x and y, row by row."""
        self._narrow = projection("channels", channels, self.channels, device) if channels > self.channels else None
        self._down, self._across = _neighbours(rows, device), _neighbours(columns, device)

    def blend(self, frame: Tensor) -> Tensor:
        """Mix each of a frame's patches with its neighbours, in place."""
        rows, columns, _ = self.shape
        if min(rows, columns) < LEAST_BLENDED_SIDE:
            return frame
        around = self._across @ (self._down @ frame.view(rows, -1)).view(rows, columns, -1)
        return frame.lerp_(around.view_as(frame), BLEND)

    def read(self, features: np.ndarray | Tensor) -> Tensor:
        """Frames × patches × channels on the device, each patch with a mean square of 1 whatever the backbone."""
        patches = torch.as_tensor(features).to(self.device).to(torch.float32, copy=True).contiguous()
        if self._narrow is not None:
            patches = patches @ self._narrow
        for frame in patches.view(-1, len(self.centres), self.channels):
            self.blend(frame).mul_(math.sqrt(self.channels) / frame.norm(dim=-1, keepdim=True).clamp_min(1e-12))
        return patches

    def cover(self, boxes: Tensor) -> Tensor:
        """Boxes × patches: the weights that average the features under each box."""
        low = torch.maximum(boxes[:, None, :2], self.centres - self.cell / 2)
        high = torch.minimum(boxes[:, None, 2:], self.centres + self.cell / 2)
        return functional.normalize((high - low).clamp_min(0).prod(-1), p=1, dim=1).to(self.device)


def to_shares(boxes: Sequence[Box], width: int, height: int) -> Tensor:
    return torch.tensor([box.scaled(1 / width, 1 / height) for box in boxes], dtype=torch.float32).view(-1, 4)


def to_pixels(box: Box, width: int, height: int) -> Box:
    return Box(*(round(value, 2) for value in box.scaled(width, height)))


def overlaps(first: Tensor, second: Tensor) -> Tensor:
    """The IoU of each box of `first` with each of `second`."""
    a, b = first.T.contiguous()[:, :, None], second.T.contiguous()[:, None]
    width, height = (torch.minimum(a[2:], b[2:]) - torch.maximum(a[:2], b[:2])).clamp_min_(0)
    shared = width * height
    return shared / ((a[2:] - a[:2]).prod(0) + (b[2:] - b[:2]).prod(0) - shared + 1e-9)
