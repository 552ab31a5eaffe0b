"""From each patch's heatmap values and box to the objects of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from vqla_data.schema import QUADRANTS, Box
from vqla_train.methods.analytic.grids import Grid, overlaps
from vqla_train.models.boxes import from_corners

VOTERS = 320
VOTERS_OF_A_NAME = (32, 200)
"""Where each name votes on its own: the fewest and the most of the patches that reach half its peak."""
BROAD_PEAK_SCALE = 0.8
"""Brings the scores of overlapping objects, whose peaks are broader, to the range that `CALIBRATION` was fitted on."""
AGREEING_IOU = 0.4
"""Patches whose boxes overlap by more than this speak of the same object."""
SIDE_TRUST = 4.0
"""How fast a patch's say about a side falls with its distance from that side."""
SPREAD_TO_SIDE = 2.35
"""From the standard deviation of an object's patches to half its side."""
BLUR = 0.25
"""The variance, in patches squared, that the backbone adds to that spread."""
SPREAD_SHARE = 0.5
"""How much of a box comes from that spread, against the sides that the patches predict."""
SUPPORT_POWER = 0.1
"""A slight preference for objects that many patches agree on."""
MIDLINE_SLACK = 0.03
"""An object this far beyond a quadrant, as a share of the frame, counts 1/e as much in it."""
CENTRE_ERROR = 0.15
"""The standard deviation of a found centre, as a share of its box's side."""
SAME_OBJECT_IOU = 0.3
CALIBRATION = (12.4, 0.47)
"""The slope and midpoint of the logistic curve from score to confidence, fitted on held-out M2CAI videos."""


def confidence(scores: Tensor) -> Tensor:
    slope, midpoint = CALIBRATION
    return torch.sigmoid(slope * (scores.double() - midpoint))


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
    overlapping: bool = False
    """Whether objects of different names may share a place, as anatomy does. Each name is then found only once."""

    def _among(self, names: Sequence[str], quadrants: Sequence[str]) -> Tensor:
        """The scores of these names, fading where a box's centre lies outside these quadrants."""
        places = [QUADRANTS.index(quadrant) for quadrant in quadrants]
        directions = torch.tensor([(place % 2, place // 2) for place in places]) * 2 - 1
        from_middle = from_corners(self.boxes)[:, None, :2] - 0.5
        beyond = (-from_middle * directions).clamp_min(0).sum(-1).amin(1, keepdim=True)
        scores = self.scores * (-beyond / MIDLINE_SLACK).exp()
        return scores.where(torch.tensor([name in names for name in self.names]), -torch.inf)

    def _best(self, confidences: Tensor) -> Found:
        row, column = divmod(int(confidences.argmax()), len(self.names))
        return Found(self.names[column], Box(*self.boxes[row].tolist()), confidences[row, column].item())

    def strongest(self, names: Sequence[str], quadrants: Sequence[str] = QUADRANTS) -> Found:
        """The likeliest such object, however unlikely."""
        return self._best(confidence(self._among(names, quadrants)))

    def clearest(self, names: Sequence[str], quadrants: Sequence[str] = QUADRANTS) -> Found:
        """The one likeliest both to be there and to lie in its box's quadrant, with the confidence of both."""
        centres, sizes = from_corners(self.boxes).chunk(2, -1)
        in_quadrant = torch.special.ndtr((centres - 0.5).abs() / (CENTRE_ERROR * sizes)).prod(1, keepdim=True)
        confidences = confidence(self._among(names, quadrants))
        if self.overlapping:  # the other guesses are worse boxes of the same object, not other objects
            confidences *= confidences == confidences.max()
        return self._best(confidences * in_quadrant)

    def distinct(
        self, least_confidence: float, names: Sequence[str] | None = None, quadrants: Sequence[str] = QUADRANTS
    ) -> list[Found]:
        """One guess an object, best first, by non-maximum suppression; of all names unless `names` are given."""
        left, found = confidence(self.scores if names is None else self._among(names, quadrants)), []
        while left.max() >= max(least_confidence, 0):
            found.append(self._best(left))
            if self.overlapping:
                left[:, self.names.index(found[-1].name)] = -1
            else:
                left[overlaps(self.boxes, torch.tensor([found[-1].box]))[:, 0] > SAME_OBJECT_IOU] = -1
        return found


def _agreement(first: Tensor, second: Tensor) -> Tensor:
    return functional.threshold(overlaps(first, second), AGREEING_IOU, 0, inplace=True)


def vote(
    grid: Grid,
    names: list[str],
    heatmap: Tensor,
    boxes: Tensor,
    similarity_power: float,
    spread_share: float = SPREAD_SHARE,
    most_voters: int = VOTERS,
) -> Candidates:
    """Each of the highest-scoring patches becomes a candidate, corrected by the patches that agree on its box and name.

    Its box blends two estimates: the sides that those patches predict and, by `spread_share`, the patches' own extent.
    `heatmap` is patches × names, and `boxes` is patches × 4.
    """
    strength, voters = heatmap.amax(1).clamp_min(1e-3).topk(min(most_voters, len(heatmap)))
    heatmap, boxes, places = heatmap[voters], boxes[voters], grid.centres[voters]
    directions = functional.normalize(heatmap.clamp_min(1e-6))
    similarity = (directions @ directions.T) ** similarity_power
    agreement = _agreement(boxes, boxes) * similarity
    votes = functional.normalize(agreement * strength**3, p=1, dim=1)
    sizes = boxes[:, 2:] - boxes[:, :2]
    trust = (-SIDE_TRUST * (places.repeat(1, 2) - boxes).abs() / sizes.repeat(1, 2)).exp()
    predicted = votes @ (trust * boxes) / (votes @ trust)

    mass = functional.normalize(_agreement(predicted, boxes) * similarity * strength**1.5 + 1e-9 * votes, p=1, dim=1)
    centres = mass @ places
    variance = (mass @ places**2 - centres**2 - BLUR * grid.cell**2).clamp_min(0) + grid.cell**2 / 12
    reach = SPREAD_TO_SIDE * variance.sqrt()
    spread = torch.cat([centres - reach, centres + reach], 1)

    support = (agreement @ strength)[:, None] ** SUPPORT_POWER
    scores = ((heatmap + votes @ heatmap) / 2).clamp_min(1e-3) * support
    return Candidates(names, scores, predicted.lerp(spread, spread_share).clamp(0, 1))


def vote_by_name(grid: Grid, names: list[str], heatmaps: Tensor, boxes: Tensor, spread_share: float) -> Candidates:
    """Like `vote`, but each name has voters of its own, so that a large organ does not outvote the small ones on it.

    `boxes` is names × patches × 4.
    """
    each = []
    for name, heatmap, own in zip(names, heatmaps.split(1, dim=1), boxes, strict=True):
        voters = int((heatmap > heatmap.max() / 2).sum().clamp(*VOTERS_OF_A_NAME))
        each.append(vote(grid, [name], heatmap, own, 0, spread_share, voters))
    scores = BROAD_PEAK_SCALE * torch.block_diag(*(one.scores for one in each))
    return Candidates(names, scores, torch.cat([one.boxes for one in each]), overlapping=True)
