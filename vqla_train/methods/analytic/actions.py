"""What a tool is doing, from the features at its box."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from vqla_data.schema import Scene
from vqla_train.methods.analytic.expansion import Expansion, projection, signs
from vqla_train.methods.analytic.grids import Grid, to_shares
from vqla_train.methods.analytic.ridge import Regression, likeliest
from vqla_train.models.boxes import from_corners, to_corners

POOLED, NAME_CODE, UNITS = 768, 128, 512
SURROUNDINGS = torch.tensor([1, 1, 1.8, 1.8])
NAME_WEIGHT = 2.0
"""Makes a tool's usual actions quicker to learn than what the picture adds to them."""


class Action(NamedTuple):
    name: str
    confidence: float
    on_organ: bool
    """Whether frames like this one have a labelled organ, which the answer's box then takes in."""


class ActionHead:
    """It is fitted on true boxes. The detector's would depend on the stages so far, and so on their order."""

    def __init__(self, grid: Grid, key: str, ridge: float) -> None:
        self.grid, self.ridge = grid, ridge
        self.narrow = projection(f"{key} pooled", 2 * grid.channels, POOLED, grid.device)
        self.expansion = Expansion(f"{key} action", POOLED + NAME_CODE + 4, UNITS, grid.device)
        self.sums = Regression(self.expansion.width + NAME_CODE, 1, grid.device)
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
            if tools := [item for item in scene.objects if item.action and not item.doubt]:
                boxes = to_shares([tool.box for tool in tools], scene.frame.width, scene.frame.height)
                described.append(self._describe(frame, [tool.name for tool in tools], boxes))
                actions += [str(tool.action) for tool in tools]
                on_organ += [any(item.kind == "organ" and not item.doubt for item in scene.objects)] * len(tools)
        if described:
            x, self._weights = torch.cat(described), None
            self.sums.add(x, torch.tensor(on_organ)[:, None] * 2 - 1)
            self.sums.columns.add(actions, x)

    def predict(self, patches: Tensor, tool: str, box: Sequence[float]) -> Action:
        if self._weights is None:
            self._weights = self.sums.weights(self.ridge)
        scores = (self._describe(patches, [tool], torch.tensor([box])) @ self._weights)[0].cpu()
        column, confidence = likeliest(scores[:-1])
        return Action(self.sums.columns.names[column], confidence, bool(scores[-1] > 0))

    def state(self) -> dict[str, Tensor]:
        return self.sums.state()

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        self.sums.restore(tensors)
