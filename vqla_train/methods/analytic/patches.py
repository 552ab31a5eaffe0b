"""What the detectors' regressions see of a patch."""

import torch
from torch import Tensor

from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.expansion import LINEAR_SCALE, Expansion
from vqla_train.methods.analytic.grids import Grid


class PatchExpansion:
    """A patch's expansion, and products of pairs of channels, blended over its neighbours.

    Such local second moments serve at least as well as so many random units, and need no matrix product.
    """

    def __init__(self, grid: Grid, key: str, settings: AnalyticSettings) -> None:
        self.grid, self.products = grid, settings.products
        self.expansion = Expansion(key, grid.channels, settings.units, grid.device)
        self.width = self.expansion.width + grid.channels * self.products

    def __call__(self, frame: Tensor, chosen: Tensor | slice = slice(None)) -> Tensor:
        """The chosen patches, from all the patches of one frame."""
        expanded = self.expansion(frame[chosen])
        if not self.products:
            return expanded
        # Half way round, a channel's partner is from another layer. One further, no pair comes twice.
        products = frame.roll(self.grid.channels // 2 + 1, -1).mul_(frame)
        return torch.cat([expanded, self.grid.blend(products)[chosen].mul_(LINEAR_SCALE)], -1)
