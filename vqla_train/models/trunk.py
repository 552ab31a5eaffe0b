"""The grounder's trunk: a small convolutional detector on a backbone's patches. It knows nothing of questions."""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from vqla_train.core.batch import Batch
from vqla_train.models.base import FeatureGrid
from vqla_train.models.boxes import box_loss, patch_centres
from vqla_train.models.config import ModelConfig
from vqla_train.models.words import append_rows

USUAL_SIDE = 0.2
"""The side of the box that a patch predicts before training, as a share of the frame."""
COARSE_SIDE = 8
"""On a grid with no more rows or columns than this, a patch is about as large as a tool."""
COARSE_MEMBERS = 3
"""Such a grid is cheap to read and its boxes are noisy, so an ensemble of so many networks reads it."""
LEAST_DEVIATION = 0.45
"""Of a target heatmap, in patches, so that a small object still covers one."""
TAUGHT_PATCHES = 32
"""In each member, so many patches nearest to a box's centre learn that box."""
RARE_LOGIT = -4.0


class TrunkConfig(ModelConfig):
    hidden: int = Field(64, gt=0, multiple_of=8, description="The width of a patch and of the pooled feature.")
    layers: int = Field(2, ge=0, description="The trunk's blocks.")
    dropout: float = Field(0.25, ge=0, lt=1, description="The share of a frame's channels that training drops.")
    spread: float = Field(0.2, gt=0, description="The target heatmap's deviation, as a share of the box's side.")
    box_weight: float = Field(3, ge=0, description="The weight of the patches' boxes against the heatmap.")


class Patches(NamedTuple):
    """What the trunk sees in F frames. The P patches are those of the grid, once for each member of the ensemble."""

    features: Tensor
    """F × P × width."""
    codes: Tensor
    """F × P × 8: the code of the patch's object's box, and a change to it that a question may ask for."""
    logits: Tensor
    """F × P × object classes: whether the patch is at the centre of such an object."""


def _convolved(convolution: nn.Conv2d, x: Tensor) -> Tensor:
    """From and to frames × rows × columns × width."""
    return convolution(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Block(nn.Module):
    """A depthwise convolution and a gated MLP, added to the input."""

    def __init__(self, width: int, kernel: int, dilation: int = 1) -> None:
        super().__init__()
        self.mix = nn.Conv2d(width, width, kernel, padding="same", dilation=dilation, groups=width)
        self.norm, self.up, self.down = nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        value, gate = self.up(self.norm(_convolved(self.mix, x))).chunk(2, -1)
        return x + self.down(value * F.silu(gate))


class Neighbours(nn.Module):
    """A full 3 × 3 convolution, added to the input. It tells where in a large patch an object lies."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return x + _convolved(self.convolution, F.gelu(x))


def _network(channels: int, config: TrunkConfig, coarse: bool) -> nn.Module:
    """From frames × rows × columns × channels to the same with `config.hidden` channels."""
    width = config.hidden
    if coarse:
        blocks = [Neighbours(width), *(Block(width, 3) for _ in range(config.layers))]
    else:  # each block looks further, to the sides of an organ that fills half the frame
        blocks = [nn.LayerNorm(width), *(Block(width, 5, dilation=1 + at) for at in range(config.layers))]
    return nn.Sequential(nn.Linear(channels, width), *blocks, nn.LayerNorm(width))


class Trunk(nn.Module):
    """Gives each patch a feature, a heatmap value for each object class, and the box that it lies in.

    Boxes are centre x, centre y, width and height, from 0 to 1.
    """

    centres: Tensor
    cell: Tensor

    def __init__(self, grid: FeatureGrid, config: TrunkConfig) -> None:
        super().__init__()
        self.grid, self.config, width = grid, config, config.hidden
        coarse = min(grid.rows, grid.columns) <= COARSE_SIDE
        members = COARSE_MEMBERS if coarse else 1
        self.members = nn.ModuleList(_network(grid.channels, config, coarse) for _ in range(members))
        self.register_buffer("centres", patch_centres(grid.rows, grid.columns).repeat(members, 1), persistent=False)
        self.register_buffer("cell", torch.tensor([1 / grid.columns, 1 / grid.rows]), persistent=False)
        self.box_codes = nn.Linear(width, 8)
        for parameter in self.box_codes.parameters():
            nn.init.zeros_(parameter)
        self.class_weight, self.class_bias = nn.Parameter(torch.empty(0, width)), nn.Parameter(torch.empty(0))
        self.class_codes = nn.Parameter(torch.empty(0, width, 4))

    def resize(self, classes: int) -> None:
        append_rows(self, "class_weight", torch.zeros(classes, self.config.hidden))
        append_rows(self, "class_bias", torch.full((classes,), RARE_LOGIT))
        append_rows(self, "class_codes", torch.zeros(classes, self.config.hidden, 4))

    def forward(self, visual: Tensor) -> Patches:
        """From F × the grid's patches × channels."""
        x = visual.float().unflatten(1, self.grid[:2])
        features = torch.cat([member(self._dropped(x)).flatten(1, 2) for member in self.members], 1)
        logits = F.linear(features, self.class_weight, self.class_bias)
        return Patches(features, self.box_codes(features).float(), logits.float())

    def _dropped(self, x: Tensor) -> Tensor:
        return x * F.dropout(torch.ones_like(x[:, :1, :1]), self.config.dropout) if self.training else x

    def by_member(self, values: Tensor, dim: int) -> Tensor:
        """`values`, with their dimension of P patches split into members × the grid's patches."""
        return values.unflatten(dim, (len(self.members), self.grid.patches))

    def boxes(self, codes: Tensor) -> Tensor:
        """Each patch's box, from its ... × P × 4 codes."""
        sides = USUAL_SIDE * (codes[..., 2:] / 2).clamp(max=2).exp()
        return torch.cat([self.centres + USUAL_SIDE / 2 * codes[..., :2], sides], -1)

    def class_boxes(self, patches: Patches, classes: Tensor | slice = slice(None)) -> Tensor:
        """F × N × P × 4: each patch's box if its object is of each of F × N classes, or of each of all.

        A patch on the cystic duct also lies in the gallbladder's box, so one box a patch would not do.
        """
        changes = patches.features[:, None] @ self.class_codes[classes]
        return self.boxes(patches.codes[:, None, :, :4] + changes.float())

    def nearness(self, boxes: Tensor) -> Tensor:
        """... × P: the logarithm of a Gaussian in each of ... × 4 boxes, 0 at its centre."""
        centres, sides = boxes[..., None, :].chunk(2, -1)
        deviations = (self.config.spread * sides).maximum(LEAST_DEVIATION * self.cell)
        return ((self.centres - centres) / deviations).square().sum(-1) / -2

    def box_loss(self, predicted: Tensor, true: Tensor, nearness: Tensor) -> Tensor:
        """For each of ... × 4 true boxes, the loss of the ... × P × 4 boxes of the patches near its centre."""
        nearest, patches = nearness.topk(min(TAUGHT_PATCHES, self.grid.patches) * len(self.members))
        losses = box_loss(predicted.take_along_dim(patches[..., None], -2), true[..., None, :])
        return self.config.box_weight * (nearest.softmax(-1) * losses).sum(-1)

    def object_loss(self, patches: Patches, batch: Batch) -> Tensor:
        """The loss of the heatmaps and the boxes on the batch's labelled objects. There must be a class."""
        boxes, labels, real = batch["object_boxes"], batch["object_labels"], batch["object_mask"].float()
        nearness = self.nearness(boxes)
        classes = F.one_hot(labels, len(self.class_bias)) * real[..., None]
        target = (nearness.exp().transpose(1, 2) @ classes).clamp_max(1)
        # Where the labels do not rule a class out, only the other objects are known not to be of it.
        shown = classes.amax(1, keepdim=True)
        known = torch.maximum(shown, batch["object_absent"][:, None])
        weights = torch.maximum(known, target.amax(-1, keepdim=True) * shown.amax(0, keepdim=True))
        heatmaps = F.binary_cross_entropy_with_logits(patches.logits, target, weights, reduction="sum")
        sides = self.box_loss(self.class_boxes(patches, labels), boxes, nearness)
        return heatmaps / target.sum().clamp_min(1) + (sides * real).sum() / real.sum().clamp_min(1)
