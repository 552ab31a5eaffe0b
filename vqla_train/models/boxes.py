"""The box head and its loss. Boxes here are centre x, centre y, width and height, as shares of the frame."""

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


def box_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """L1 + 1 - GIoU of each sample. torchvision's GIoU loss indexes by a mask, which would stall a GPU each step."""
    (low, high), (true_low, true_high) = to_corners(predicted).chunk(2, -1), to_corners(true).chunk(2, -1)

    def area(sides: Tensor) -> Tensor:
        return sides[:, 0] * sides[:, 1]

    shared = area((torch.minimum(high, true_high) - torch.maximum(low, true_low)).clamp_min(0))
    union = area(predicted[:, 2:]) + area(true[:, 2:]) - shared
    hull = area(torch.maximum(high, true_high) - torch.minimum(low, true_low))
    giou = shared / (union + 1e-7) - (hull - union) / (hull + 1e-7)
    return (predicted - true).abs().sum(-1) + 1 - giou
