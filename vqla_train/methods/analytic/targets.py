"""Which patches of a frame are learned from, and what each should predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import torch
from torch import Tensor

from vqla_data.schema import Frame, SceneObject
from vqla_train.methods.analytic.expansion import shuffled
from vqla_train.methods.analytic.grids import Grid, to_shares
from vqla_train.models.boxes import from_corners, to_corners

HEATMAP_SIGMA = 0.25
"""The standard deviation of an object's peak in the heatmap, as a share of its box's side."""
LEAST_CELLS = 1.5
"""A smaller box is taught as if it were this many patches wide, so that it holds at least one."""
USUAL_PATCHES = 20
"""A box with this many patches gives each the weight 1. A box's total weight grows as the root of its area."""
USUAL_SIDE = 0.19
OBJECT_PATCHES = 48
BACKGROUND_PATCHES = 32
BACKGROUND_WEIGHT = 1.5


@dataclass(frozen=True)
class Targets:
    """The patches of a frame that are learned from: some on its objects, and some of its `background`."""

    patches: Tensor
    weights: Tensor
    boxes: Tensor
    """For each patch, the code of the box whose centre it is nearest to."""
    names: list[str]
    heatmaps: Tensor
    """Patches × objects, where `names` has each object's name."""
    background: Tensor
    negative_for: frozenset[str] | None = None
    """The names that `background` is known not to show. None for all that the stage labels."""


def encode_boxes(boxes: Tensor, places: Tensor) -> Tensor:
    """A box as a patch sees it: the way to its centre in half sides, and its log size."""
    centre, size = from_corners(boxes).chunk(2, -1)
    size = size.clamp_min(0.01)
    return torch.cat([(2 * (centre - places) / size).clamp(-2, 2), (size / USUAL_SIDE).log()], -1)


def decode_boxes(codes: Tensor, places: Tensor) -> Tensor:
    size = (codes[..., 2:].exp() * USUAL_SIDE).clamp(0.01, 1)
    return to_corners(torch.cat([places + codes[..., :2].clamp(-1, 1) * size / 2, size], -1)).clamp(0, 1)


def frame_targets(
    grid: Grid, frame: Frame, objects: Sequence[SceneObject], key: str, complete: bool = True, overlapping: bool = False
) -> Targets:
    """Patches are sampled by `key` alone, so a frame gives the same ones in whichever stage it comes.

    An object in doubt is neither an example nor background. Unless the frame is `complete` and all its objects have
    boxes, its background may show any name, and is a negative example only for those that are drawn in it.

    A patch shows one object, unless the objects are `overlapping`, as anatomy is. Then it is an example of each that
    it lies in, and their peaks are broader.
    """
    unplaced = {item.name for item in objects if item.box is None}
    objects = [item for item in objects if item.box]
    drawn = frozenset(item.name for item in objects if not item.doubt) - unplaced
    order = shuffled(key, len(grid.centres))
    places, boxes = (
        grid.centres[order],
        to_shares([item.box for item in objects if item.box], frame.width, frame.height),
    )
    centres, sizes = from_corners(boxes).chunk(2, -1)
    offsets = (places[:, None] - centres) / sizes.maximum(LEAST_CELLS * grid.cell)
    inside = (offsets.abs() <= 0.5).all(-1)
    background = order[~inside.any(1)][:BACKGROUND_PATCHES]

    heatmap = (-offsets.square().sum(-1) / (2 * HEATMAP_SIGMA**2)).exp() * inside
    heatmap *= torch.tensor([not item.doubt for item in objects])
    owned = (heatmap > 0) & (heatmap == heatmap.amax(1, keepdim=True) if objects else inside)
    counts = owned.sum(0)
    chosen, owners = (owned & (owned.cumsum(0) <= OBJECT_PATCHES)).nonzero(as_tuple=True)
    weights = (USUAL_PATCHES * counts).sqrt() / counts.clamp(1, OBJECT_PATCHES)
    heatmaps = (
        heatmap[chosen].sqrt() if overlapping else heatmap[chosen] * (owners[:, None] == torch.arange(len(objects)))
    )
    shown = (heatmaps > 0).any(0)
    return Targets(
        patches=order[chosen],
        names=list(compress((item.name for item in objects), shown.tolist())),
        weights=weights[owners],
        heatmaps=heatmaps[:, shown],
        boxes=encode_boxes(boxes[owners], places[chosen]),
        background=background,
        negative_for=None if complete and not unplaced else drawn,
    )
