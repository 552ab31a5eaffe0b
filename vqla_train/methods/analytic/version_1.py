"""The action head of models in format version 1: one regression for all tools.

Its sums cannot be split by tool, so such a model that has learned actions keeps this head for them.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from vqla_data.questions.names import fold
from vqla_data.questions.types.organ import operated_organs
from vqla_data.schema import Scene
from vqla_train.methods.analytic.classifiers import Scores
from vqla_train.methods.analytic.expansion import Expansion, projection, signs
from vqla_train.methods.analytic.grids import Grid, to_shares
from vqla_train.methods.analytic.ridge import Regression
from vqla_train.models.boxes import from_corners, to_corners

POOLED, NAME_CODE, UNITS = 768, 128, 512
SURROUNDINGS = torch.tensor([1, 1, 1.8, 1.8])
NAME_WEIGHT = 2.0
"""Makes a tool's usual actions quicker to learn than what the picture adds to them."""


class ActionHead:
    def __init__(self, grid: Grid, key: str, ridge: float) -> None:
        self.grid, self.ridge = grid, ridge
        self.narrow = projection(f"{key} pooled", 2 * grid.channels, POOLED, grid.device)
        self.expansion = Expansion(f"{key} action", POOLED + NAME_CODE + 4, UNITS, grid.device)
        self.sums = Regression(self.expansion.width + NAME_CODE, 1, grid.device, fold)
        self._weights: Tensor | None = None

    def _describe(self, patches: Tensor, tools: Sequence[str], boxes: Tensor) -> Tensor:
        places = from_corners(boxes)
        inside, around = (self.grid.cover(area) @ patches for area in (boxes, to_corners(places * SURROUNDINGS)))
        codes = torch.stack([signs(tool, NAME_CODE) for tool in tools]).to(patches)
        joined = torch.cat([torch.cat([inside, around], 1) @ self.narrow, codes, 8 * places.to(patches) - 4], 1)
        return torch.cat([self.expansion(joined), NAME_WEIGHT * codes], 1)

    def add(self, patches: Tensor, scenes: Sequence[Scene]) -> None:
        described, actions, on_organ = [], [], []
        for frame, scene in zip(patches, scenes, strict=True):
            if tools := [item for item in scene.objects if item.action and item.box and not item.doubt]:
                boxes = to_shares([tool.box for tool in tools if tool.box], scene.frame.width, scene.frame.height)
                described.append(self._describe(frame, [tool.name for tool in tools], boxes))
                actions += [str(tool.action) for tool in tools]
                on_organ += [bool(operated_organs(scene))] * len(tools)
        if described:
            x, self._weights = torch.cat(described), None
            self.sums.add(x, torch.tensor(on_organ)[:, None] * 2 - 1)
            self.sums.columns.add(actions, x)

    def classify(self, tool: str, patches: Tensor, boxes: Tensor) -> Scores:
        if self._weights is None:
            self._weights = self.sums.weights(self.ridge)
        return Scores.of(self.sums.columns.names, self._describe(patches, [tool] * len(boxes), boxes) @ self._weights)

    def state(self) -> dict[str, Tensor]:
        return self.sums.state()

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        self.sums.restore(tensors)
