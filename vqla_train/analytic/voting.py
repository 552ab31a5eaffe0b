"""From each patch's heat and box to the objects of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from vqla_data.schema import QUADRANTS, Box
from vqla_train.analytic.grids import Grid, overlaps

VOTERS = 320
AGREEING_IOU = 0.4
"""Patches whose boxes overlap by more than this speak of the same object."""
SIDE_TRUST = 4.0
"""How fast a patch's say about a side falls with its distance from that side."""
SPREAD_TO_SIDE = 2.35
"""From the standard deviation of an object's patches to half its side."""
BLUR = 0.25
"""The variance, in patches squared, that the backbone adds to that spread."""
SUPPORT_POWER = 0.1
"""A slight preference for objects that many patches agree on."""
MIDLINE_SLACK = 0.03
"""An object this far beyond a quadrant, as a share of the frame, counts 1/e as much in it."""
SAME_OBJECT_IOU = 0.3
CALIBRATION = (10.5, 0.56)
"""The slope and midpoint of the logistic curve from score to confidence, fitted on held-out M2CAI videos."""


def confidence(scores: Tensor) -> Tensor:
    slope, midpoint = CALIBRATION
    return torch.sigmoid(slope * (scores - midpoint))


@dataclass(frozen=True)
class Found:
    name: str
    box: Box
    confidence: float


@dataclass(frozen=True)
class Candidates:
    """Overlapping guesses at the objects of one frame, each with a box and a score for every name."""

    names: list[str]
    scores: Tensor
    boxes: Tensor

    def _found(self, row: int, column: int, score: Tensor) -> Found:
        return Found(self.names[column], Box(*self.boxes[row].tolist()), confidence(score).item())

    def strongest(self, names: Sequence[str], quadrants: Sequence[str] = QUADRANTS) -> Found:
        """The likeliest object, however unlikely, with one of these names and its centre in or near these quadrants."""
        places = [QUADRANTS.index(quadrant) for quadrant in quadrants]
        directions = torch.tensor([(place % 2, place // 2) for place in places]) * 2 - 1
        from_middle = (self.boxes[:, :2] + self.boxes[:, 2:] - 1) / 2
        beyond = (-from_middle[:, None] * directions).clamp_min(0).sum(-1).amin(1, keepdim=True)
        scores = self.scores * (-beyond / MIDLINE_SLACK).exp() * torch.tensor([name in names for name in self.names])
        row, column = divmod(int(scores.argmax()), len(self.names))
        return self._found(row, column, scores[row, column])

    def distinct(self, least_confidence: float) -> list[Found]:
        """One guess an object, best first."""
        scores, columns = self.scores.max(1)
        same = overlaps(self.boxes, self.boxes) > SAME_OBJECT_IOU
        left, found = confidence(scores) >= least_confidence, []
        while left.any():
            row = int((scores * left).argmax())
            found.append(self._found(row, int(columns[row]), scores[row]))
            left &= ~same[row]
            left[row] = False
        return found


def _agreement(first: Tensor, second: Tensor) -> Tensor:
    iou = overlaps(first, second)
    return iou * (iou > AGREEING_IOU)


def vote(grid: Grid, names: list[str], heat: Tensor, boxes: Tensor) -> Candidates:
    """Each of the hottest patches becomes a candidate, corrected by the patches that agree with it.

    Its box is the mean of two estimates: the sides that those patches predict, and how far the patches spread.
    """
    strength, voters = heat.amax(1).clamp_min(1e-3).topk(min(VOTERS, len(heat)))
    heat, boxes, places = heat[voters], boxes[voters], grid.centres[voters]
    agreement = _agreement(boxes, boxes)
    votes = functional.normalize(agreement * strength**3, p=1, dim=1)
    sizes = boxes[:, 2:] - boxes[:, :2]
    trust = (-SIDE_TRUST * (places.repeat(1, 2) - boxes).abs() / sizes.repeat(1, 2)).exp()
    predicted = votes @ (trust * boxes) / (votes @ trust)

    mass = functional.normalize(_agreement(predicted, boxes) * strength**1.5 + 1e-9 * votes, p=1, dim=1)
    centres = mass @ places
    variance = (mass @ places**2 - centres**2 - BLUR * grid.cell**2).clamp_min(0) + grid.cell**2 / 12
    reach = SPREAD_TO_SIDE * variance.sqrt()
    spread = torch.cat([centres - reach, centres + reach], 1)

    support = (agreement @ strength)[:, None] ** SUPPORT_POWER
    scores = ((heat + votes @ heat) / 2).clamp_min(1e-3) * support
    return Candidates(names, scores, ((predicted + spread) / 2).clamp(0, 1))
