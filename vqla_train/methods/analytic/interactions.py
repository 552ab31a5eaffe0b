"""What a tool is doing, and to what, from the features at its box."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from vqla_data.questions.types.base import certain
from vqla_data.questions.types.organ import operated_organs
from vqla_data.schema import Scene
from vqla_train.methods.analytic.classifiers import Classifiers, Example, Scores
from vqla_train.methods.analytic.grids import Grid, to_shares
from vqla_train.models.boxes import from_corners, to_corners

INTERACTIONS = ("action", "target")
APPEARANCE_SCALE, PLACE_SCALE = 13.0, 4.5
USUAL_PLACE = torch.tensor([0.5, 0.5, 0.3, 0.3])
BIAS = 25.0
"""So large a constant is hardly penalised: a tool's usual answer is learned before what the picture adds to it."""
TIP_SHIFT, TIP_SIDE = 0.35, 0.7
"""As shares of a box's sides."""
SURROUNDINGS = torch.tensor([1, 1, 2, 2])
SURROUNDINGS_SCALE = 1.9
"""A box differs less from its surroundings than from the whole frame."""


def _tips(boxes: Tensor) -> Tensor:
    """The end of each box that points to the middle of the frame, which is where a tool's jaws usually are."""
    centres, sizes = from_corners(boxes).chunk(2, -1)
    inwards = (0.5 - centres) / (0.5 - centres).abs().amax(1, keepdim=True).clamp_min(0.05)
    return to_corners(torch.cat([centres + TIP_SHIFT * inwards * sizes, TIP_SIDE * sizes], 1))


class InteractionHead(Classifiers):
    """A classifier for each tool's actions, and one for its targets.

    They are fitted on true boxes. The detector's would depend on the stages so far, and so on their order. An
    action's flag says that the frame has an operated organ, which the answer's box then takes in.
    """

    def __init__(self, grid: Grid, ridge: float) -> None:
        super().__init__(ridge, grid.device)
        self.grid = grid

    def _describe(self, type: str, patches: Tensor, boxes: Tensor) -> Tensor:
        # The frame's mean is mostly the look of its video, which says nothing about other videos.
        mean, places = patches.mean(0), from_corners(boxes)
        areas = boxes, _tips(boxes), to_corners(places * SURROUNDINGS)
        inside, tip, around = (self.grid.cover(area) @ patches - mean for area in areas)
        # An action shows on the tool, and a target in the tissue around it.
        appearance = torch.cat([inside if type == "action" else SURROUNDINGS_SCALE * (around - inside), tip], 1)
        appearance /= appearance.shape[1] ** 0.5
        place = (places - USUAL_PLACE).to(patches)
        return torch.cat([APPEARANCE_SCALE * appearance, PLACE_SCALE * place, torch.full_like(place[:, :1], BIAS)], 1)

    def _examples(self, patches: Tensor, scene: Scene, types: Sequence[str]) -> Iterator[Example]:
        on_organ = any(organ.box for organ in operated_organs(scene))
        for tool in certain(scene, "tool"):
            if tool.box and tool.interactions:
                box = to_shares([tool.box], scene.frame.width, scene.frame.height)
                for type in types:
                    if answers := sorted({getattr(each, type) for each in tool.interactions} - {None}):
                        [features] = self._describe(type, patches, box)
                        yield Example(type, tool.name, features, answers, on_organ and type == "action")

    def learn(self, patches: Tensor, scenes: Sequence[Scene], types: Sequence[str] = INTERACTIONS) -> None:
        """Learn the tools that have a box, from frames × patches × channels and each frame's scene."""
        self.add(example for pair in zip(patches, scenes, strict=True) for example in self._examples(*pair, types))

    def classify(self, type: str, tool: str, patches: Tensor, boxes: Tensor) -> Scores:
        """The scores of the tool's actions or targets at each of some boxes in one frame."""
        return self.predict(type, tool, self._describe(type, patches, boxes))
