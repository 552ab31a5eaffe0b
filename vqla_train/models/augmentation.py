"""Flips, crops and colour changes that keep every answer and box of a batch true."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from vqla_data.questions.templates import FREE, answer_class
from vqla_data.questions.types import question_type
from vqla_data.schema import QAPair
from vqla_train.core.batch import Batch, is_frame_column, padded
from vqla_train.models.base import Model
from vqla_train.models.boxes import from_corners, to_corners

QUADRANT = re.compile(r"\b(left|right)(?=[- ](?:top|bottom)\b)")
LEAST_CROP, COLOUR_CHANGE = 0.8, 0.2
MIRRORABLE = {"frame", "tokens", "label", "box", "has_box", "concept", "task", "group"}
MIRRORABLE |= {"mirrored_tokens", "mirrored_label", "fixed"}


def mirrored(text: str) -> str:
    """`right-top` for `left-top`, and so on. A name such as `left lobe` stays."""
    return QUADRANT.sub(lambda side: "right" if side[0] == "left" else "left", text)


def mirror_columns(model: Model, pairs: Sequence[QAPair]) -> dict[str, Tensor]:
    """Each pair as a mirror shows it. It is `fixed`, and its frame is left as it is, where that cannot be told."""

    def label(pair: QAPair) -> int:
        kind, key = answer_class(pair.type, pair.answer)
        unread = question_type(pair.type).slot == "{quadrant}" and not QUADRANT.search(pair.question)
        if pair.type == FREE or unread:
            return -1
        return model.labels.get((kind, mirrored(key) if kind == "quadrant" else key), -1)

    labels = torch.tensor([label(pair) for pair in pairs])
    tokens = model.tokenize([mirrored(pair.question) for pair in pairs])
    return {"mirrored_tokens": tokens, "mirrored_label": labels, "fixed": labels < 0}


def _any_question(batch: Batch, marked: Tensor) -> Tensor:
    """F: whether one of a frame's questions is marked."""
    return marked.new_zeros(batch.frames, dtype=torch.float).index_add_(0, batch["frame"], marked.float()) > 0


def _moved(boxes: Tensor, centre: Tensor, side: Tensor) -> Tensor:
    """Boxes within a window of that centre and side. A negative width mirrors it."""
    inside = torch.cat([(boxes[..., :2] - centre) / side + 0.5, boxes[..., 2:] / side.abs()], -1)
    return from_corners(to_corners(inside).clamp(0, 1))


def _spoiled(boxes: Tensor, centre: Tensor, side: Tensor) -> Tensor:
    """Whether a crop takes a box into another quadrant, or shows under half of it."""
    moved = _moved(boxes, centre, side)
    shown = (moved[..., 2:] * side).prod(-1) / boxes[..., 2:].prod(-1).clamp_min(1e-9)
    return ((moved[..., :2] < 0.5) != (boxes[..., :2] < 0.5)).any(-1) | (shown < 0.5)


def _recoloured(pictures: Tensor, strength: Tensor) -> Tensor:
    """F × 3 × H × W, each with another brightness, contrast and saturation."""
    factors = 1 + strength * (2 * torch.rand(3, len(pictures), device=pictures.device) - 1)
    brightness, contrast, saturation = factors[..., None, None, None]
    pictures = torch.lerp(pictures.mean(1, keepdim=True), pictures, saturation)
    return torch.lerp(pictures.mean((1, 2, 3), keepdim=True), pictures, contrast) * brightness


def augment(batch: Batch) -> Batch:
    """A training batch with `pixels`, the objects and `mirror_columns`, each frame changed in its own way.

    A crop that would change an answer is not made. Nor is any frame flipped once a method has added columns of its
    own, such as a teacher's logits, since those describe the frame as it was.
    """
    frame, device = batch["frame"], batch["frame"].device
    free = ~_any_question(batch, batch["fixed"])
    side = (LEAST_CROP + (1 - LEAST_CROP) * torch.rand(batch.frames, 1, device=device)).expand(-1, 2)
    centre = 0.5 + (1 - side) * (torch.rand(batch.frames, 2, device=device) - 0.5)
    spoiled = _any_question(batch, _spoiled(batch["box"], centre[frame], side[frame]) & (batch["has_box"] > 0))
    spoiled |= (_spoiled(batch["object_boxes"], centre[:, None], side[:, None]) & batch["object_mask"]).any(1)
    cropped = (free & ~spoiled)[:, None]
    side, centre = torch.where(cropped, side, 1), torch.where(cropped, centre, 0.5)
    flips = all(name in MIRRORABLE or is_frame_column(name) for name in batch)
    flipped = free & (torch.rand(batch.frames, device=device) < 0.5 * flips)
    side = torch.stack([torch.where(flipped, -side[:, 0], side[:, 0]), side[:, 1]], 1)

    pictures = batch["pixels"].permute(0, 3, 1, 2).float()
    window = torch.cat([side.diag_embed(), 2 * centre[..., None] - 1], -1)
    points = F.affine_grid(window, list(pictures.shape), align_corners=False)
    pictures = F.grid_sample(pictures, points, padding_mode="border", align_corners=False)
    pictures = _recoloured(pictures, COLOUR_CHANGE * free)
    length = (max(batch["tokens"].shape[1], batch["mirrored_tokens"].shape[1]),)
    boxes = {
        name: _moved(batch[name], centre[frame], side[frame]) for name in ("box", "teacher_boxes") if name in batch
    }
    changed = batch.plus(
        pixels=pictures.round().clamp(0, 255).byte().permute(0, 2, 3, 1),
        object_boxes=_moved(batch["object_boxes"], centre[:, None], side[:, None]) * batch["object_mask"][..., None],
        **boxes,
    )
    if flips:
        reworded, tokens = padded(batch["mirrored_tokens"], length), padded(batch["tokens"], length)
        changed["tokens"] = torch.where(flipped[frame, None], reworded, tokens)
        changed["label"] = torch.where(flipped[frame], batch["mirrored_label"], batch["label"])
    return changed
