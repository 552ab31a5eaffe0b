"""What a tool is doing, and to what, from the features at its box."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from vqla_data.questions.types.base import certain
from vqla_data.questions.types.organ import operated_organs
from vqla_data.schema import Scene
from vqla_train.methods.analytic.classifiers import Classifiers, Example, Scores
from vqla_train.methods.analytic.grids import Grid, to_shares
from vqla_train.models.boxes import from_corners

INTERACTIONS = ("action", "target")
APPEARANCE_SCALE, PLACE_SCALE = 13.0, 7.0
USUAL_PLACE = torch.tensor([0.5, 0.5, 0.3, 0.3])
BIAS = 25.0
"""So large a constant is hardly penalised: a tool's usual answer is learned before what the picture adds to it."""


class InteractionHead(Classifiers):
    """A classifier for each tool's actions, and one for its targets.

    They are fitted on true boxes. The detector's would depend on the stages so far, and so on their order. An
    action's flag says that the frame has an operated organ, which the answer's box then takes in.
    """

    def __init__(self, grid: Grid, ridge: float) -> None:
        super().__init__(grid.channels + 5, ridge, grid.device)
        self.grid = grid

    def _describe(self, patches: Tensor, boxes: Tensor) -> Tensor:
        # The frame's mean is mostly the look of its video, which says nothing about other videos.
        appearance = (self.grid.cover(boxes) @ patches - patches.mean(0)) / self.grid.channels**0.5
        place = (from_corners(boxes) - USUAL_PLACE).to(patches)
        return torch.cat([APPEARANCE_SCALE * appearance, PLACE_SCALE * place, torch.full_like(place[:, :1], BIAS)], 1)

    def _examples(self, patches: Tensor, scene: Scene, types: Sequence[str]) -> Iterator[Example]:
        on_organ = any(organ.box for organ in operated_organs(scene))
        for tool in certain(scene, "tool"):
            if tool.box and tool.interactions:
                [features] = self._describe(patches, to_shares([tool.box], scene.frame.width, scene.frame.height))
                for type in types:
                    if answers := sorted({getattr(each, type) for each in tool.interactions} - {None}):
                        yield Example(type, tool.name, features, answers, on_organ and type == "action")

    def learn(self, patches: Tensor, scenes: Sequence[Scene], types: Sequence[str] = INTERACTIONS) -> None:
        """Learn the tools that have a box, from frames × patches × channels and each frame's scene."""
        self.add(example for pair in zip(patches, scenes, strict=True) for example in self._examples(*pair, types))

    def classify(self, type: str, tool: str, patches: Tensor, boxes: Tensor) -> Scores:
        """The scores of the tool's actions or targets at each of some boxes in one frame."""
        return self.predict(type, tool, self._describe(patches, boxes))
