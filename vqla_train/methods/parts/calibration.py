"""CS-VQLA's self-calibration of the pooled feature."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

CHANNELS, BLOCKS = 8, 4


class CalibrationBlock(nn.Module):
    """The SCPA block: a plain and a gated branch, joined and added to the input."""

    def __init__(self, identity: bool) -> None:
        super().__init__()
        half = CHANNELS // 2
        self.split = nn.Conv2d(CHANNELS, CHANNELS, 1, bias=False)  # A₁ and A₂
        self.plain, self.gated, self.after_gate = (nn.Conv2d(half, half, 3, padding=1, bias=False) for _ in range(3))
        self.gate = nn.Conv2d(half, half, 1)
        self.project = nn.Conv2d(CHANNELS, CHANNELS, 1, bias=False)
        if identity:
            nn.init.zeros_(self.project.weight)

    def forward(self, x: Tensor) -> Tensor:
        first, second = F.leaky_relu(self.split(x), 0.2).chunk(2, 1)
        branches = [self.plain(first), self.after_gate(self.gated(second) * self.gate(second).sigmoid())]
        return x + self.project(F.leaky_relu(torch.cat(branches, 1), 0.2))


class Calibration(nn.Module):
    """Views a feature as 8 channels, as near square as its width divides, and applies four blocks."""

    def __init__(self, width: int, identity: bool) -> None:
        super().__init__()
        cells = -(-width // CHANNELS)
        self.rows = max(rows for rows in range(1, math.isqrt(cells) + 1) if cells % rows == 0)
        self.blocks = nn.Sequential(*(CalibrationBlock(identity) for _ in range(BLOCKS)))

    def forward(self, features: Tensor) -> Tensor:
        width = features.shape[1]
        channels = F.pad(features, (0, -width % CHANNELS)).unflatten(1, (CHANNELS, self.rows, -1))
        return self.blocks(channels).flatten(1)[:, :width]
