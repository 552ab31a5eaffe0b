"""The box head and its loss. Boxes here are centre x, centre y, width and height, as shares of the frame.

They do without torchvision, which `ask` would have to wait for at each start.
"""

import torch
from torch import Tensor, nn


def box_head(width: int) -> nn.Sequential:
    """Three layers; the sigmoid is the caller's, so that it runs in full precision."""
    return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 4))


def to_corners(boxes: Tensor) -> Tensor:
    centre, size = boxes.chunk(2, -1)
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def from_corners(corners: Tensor) -> Tensor:
    low, high = corners.chunk(2, -1)
    return torch.cat([(low + high) / 2, high - low], -1)


def patch_centres(rows: int, columns: int) -> Tensor:
    """patches × 2: each patch's x and y, row by row."""
    cell = torch.tensor([1 / columns, 1 / rows])
    return (torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1) + 0.5) * cell


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def _shared_union_hull(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    (low, high), (other_low, other_high) = to_corners(first).chunk(2, -1), to_corners(second).chunk(2, -1)
    shared = _area((torch.minimum(high, other_high) - torch.maximum(low, other_low)).clamp_min(0))
    union = _area(first[..., 2:]) + _area(second[..., 2:]) - shared
    return shared, union, _area(torch.maximum(high, other_high) - torch.minimum(low, other_low))


def paired_iou(first: Tensor, second: Tensor) -> Tensor:
    """The IoU of each box with the one in its place; the two ... × 4 shapes are broadcast."""
    shared, union, _ = _shared_union_hull(first, second)
    return shared / (union + 1e-7)


def box_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """L1 + 1 - GIoU of each box. torchvision's GIoU loss indexes by a mask, which would stall a GPU each step."""
    shared, union, hull = _shared_union_hull(predicted, true)
    giou = shared / (union + 1e-7) - (hull - union) / (hull + 1e-7)
    return (predicted - true).abs().sum(-1) + 1 - giou
