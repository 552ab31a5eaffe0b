"""A model that attends to where the question points, and answers from what it finds there.

A small convolutional trunk reads a frame once, and gives each patch a feature, the box that it lies in, and a logit
for each object class. A question attends to the patches, or to the whole frame if its answer has no box.
"""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from vqla_data.schema import Box
from vqla_train.core.batch import Batch
from vqla_train.core.detection import Detection
from vqla_train.models.base import Answers, FeatureGrid, Output
from vqla_train.models.boxes import box_loss, from_corners, paired_iou, patch_centres, to_corners
from vqla_train.models.classifier import AnswerHeads, Classifier, Pooled
from vqla_train.models.config import ModelConfig, Preset
from vqla_train.models.words import WordEmbedding, Words, append_rows

USUAL_SIDE = 0.2
"""The side of the box that a patch predicts before training, as a share of the frame."""
COARSE_SIDE = 8
"""On a grid with no more rows or columns than this, a patch is about as large as a tool."""
LEAST_CELLS = 1.5
"""A smaller box is taught as if it were this many patches wide, so that it holds at least one."""
TAUGHT_PATCHES = 32
"""So many patches nearest to a box's centre learn that box."""
AGREEING_IOU = 0.4
"""Patches whose boxes overlap by more than this show the same object."""
MIDLINE_SLOPES = (1.0, 4.0, 16.0)
"""A position is also given as ever sharper steps at the midlines, which decide its quadrant."""
POSITION_WIDTH = 2 * len(MIDLINE_SLOPES)
RARE_LOGIT = -4.0
ANSWER_ROW_GAIN = 3.0
"""The classifier's rows start long, so training turns them more than it stretches them. Otherwise old rows outgrow
new ones, and weight aligning favours the new classes instead of the old."""


class Patches(NamedTuple):
    """What the trunk sees in F frames of P patches."""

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

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.mix, self.norm = nn.Conv2d(width, width, kernel, padding="same", groups=width), nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(width, width)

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


class Trunk(nn.Module):
    """From F × patches × channels to `Patches`."""

    def __init__(self, grid: FeatureGrid, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.grid, self.dropout = grid, dropout
        coarse = min(grid.rows, grid.columns) <= COARSE_SIDE
        blocks = [Block(width, kernel=3 if coarse else 5) for _ in range(layers)]
        stem = nn.Linear(grid.channels, width), Neighbours(width) if coarse else nn.LayerNorm(width)
        self.layers = nn.Sequential(*stem, *blocks, nn.LayerNorm(width))
        self.box_codes = nn.Linear(width, 8)
        for parameter in self.box_codes.parameters():
            nn.init.zeros_(parameter)
        self.class_weight, self.class_bias = nn.Parameter(torch.empty(0, width)), nn.Parameter(torch.empty(0))

    def resize(self, classes: int) -> None:
        append_rows(self, "class_weight", torch.zeros(classes, self.class_weight.shape[1]))
        append_rows(self, "class_bias", torch.full((classes,), RARE_LOGIT))

    def forward(self, visual: Tensor) -> Patches:
        x = visual.to(torch.float32, copy=True)
        if self.training:
            x *= F.dropout(torch.ones_like(x[:, :1]), self.dropout)
        features = self.layers(x.unflatten(1, self.grid[:2])).flatten(1, 2)
        logits = F.linear(features, self.class_weight, self.class_bias)
        return Patches(features, self.box_codes(features).float(), logits.float())


def position(boxes: Tensor) -> Tensor:
    """... × POSITION_WIDTH, from the centres of ... × 4 boxes."""
    return torch.cat([(slope * (2 * boxes[..., :2].detach() - 1)).tanh() for slope in MIDLINE_SLOPES], -1)


class Grounder(Classifier):
    """Works on any backbone's grid of features."""

    class Config(ModelConfig):
        hidden: int = Field(128, gt=0, multiple_of=8, description="The width of a patch and of the pooled feature.")
        layers: int = Field(2, ge=0, description="The trunk's blocks.")
        dropout: float = Field(0.25, ge=0, lt=1, description="The share of a frame's channels that training drops.")
        spread: float = Field(0.2, gt=0, description="The target attention's deviation, as a share of the box's side.")
        box_weight: float = Field(3, ge=0, description="The weight of the patches' boxes against the attention.")
        object_weight: float = Field(1, ge=0, description="The weight of finding the labelled objects unasked.")

    presets = {
        "grounder": Preset(
            train={
                "epochs": 10, "later_epochs": 6, "learning_rate": 3e-3, "later_learning_rate": 3e-3, "batch_size": 16,
                "warmup": 0.1, "decay": True, "weight_decay": 0.05, "mu": 100, "box_scale": 100,
            }
        )
    }  # fmt: skip
    reads_objects = capturable = True
    config: Config
    centres: Tensor
    cell: Tensor

    def __init__(self, config: Config, grid: FeatureGrid, words: Words) -> None:
        super().__init__(config, grid, words)
        width = config.hidden
        self.register_buffer("centres", patch_centres(grid.rows, grid.columns), persistent=False)
        self.register_buffer("cell", torch.tensor([1 / grid.columns, 1 / grid.rows]), persistent=False)
        self.trunk = Trunk(grid, width, config.layers, config.dropout)
        self.word = WordEmbedding(width, deviation=0.3)
        self.sentence = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.query, self.gates = nn.Linear(width, width + POSITION_WIDTH + 1), nn.Linear(width, 2 * width)
        self.whole_frame = nn.Linear(2 * width, width)
        self.content, self.place = nn.Linear(width, width), nn.Linear(POSITION_WIDTH, width)
        self.heads = AnswerHeads(width, box=False)

    def resize(self) -> None:
        old = len(self.heads.weight)
        super().resize()
        self.heads.weight.data[old:] *= ANSWER_ROW_GAIN
        self.trunk.resize(len(self.objects))

    def see(self, visual: Tensor) -> Patches:
        """The part that does not depend on the question."""
        return self.trunk(visual)

    def boxes(self, codes: Tensor) -> Tensor:
        """Each patch's box, from the first four of its ... × P × codes."""
        sides = USUAL_SIDE * (codes[..., 2:4] / 2).clamp(max=2).exp()
        return torch.cat([self.centres + USUAL_SIDE / 2 * codes[..., :2], sides], -1)

    def encode(self, batch: Batch) -> Pooled:
        patches, frame = self.see(batch["visual"]), batch["frame"]
        words = self.word(batch["tokens"]).sum(1)
        question = words + self.sentence(words)
        by_content, by_position, change = self.query(question).split([self.width, POSITION_WIDTH, 1], -1)

        # The box of an action, for one, may take in more than the tool.
        own, changes = patches.codes[frame].chunk(2, -1)
        boxes = self.boxes(own + change[:, None].float() * changes)
        whole = self.whole_frame(torch.cat([patches.features.mean(1), patches.features.amax(1)], -1))
        keys = torch.cat([patches.features, whole[:, None]], 1)[frame]
        logits = (keys @ by_content[..., None])[..., 0].float() * self.width**-0.5
        logits = logits + F.pad((position(boxes) * by_position[:, None].float()).sum(-1), (0, 1))

        # Of two objects that fit the question, one is chosen; their mean would be neither.
        attention, on_frame = logits[:, :-1].softmax(-1), logits.softmax(-1)[:, -1:]
        peak = boxes.take_along_dim(attention.argmax(1)[:, None, None], 1)
        attention = F.normalize(attention * (paired_iou(boxes.detach(), peak.detach()) > AGREEING_IOU), p=1)
        box = (attention[..., None] * boxes).sum(1)

        found = (torch.cat([attention * (1 - on_frame), on_frame], 1)[:, None] @ keys)[:, 0]
        content_gate, place_gate = self.gates(question).chunk(2, -1)
        joined = content_gate * self.content(found) + place_gate * self.place(position(box) * (1 - on_frame))
        extra = {"attention": logits, "boxes": boxes, "codes": patches.codes, "objects": patches.logits}
        return Pooled(F.layer_norm(joined + question / 4, (self.width,)), box, logits.softmax(-1)[:, :-1], extra)

    def choose(self, output: Output) -> Answers:
        """An answer that is about the whole frame gets an empty box."""
        located = output.extra["attention"].softmax(-1)[:, -1:] < 0.5
        return super().choose(output)._replace(boxes=output.boxes * located)

    def _nearness(self, boxes: Tensor) -> Tensor:
        """... × P: the logarithm of a Gaussian in each of ... × 4 boxes, 0 at its centre."""
        centres, sides = boxes[..., None, :].chunk(2, -1)
        deviations = self.config.spread * sides.maximum(LEAST_CELLS * self.cell)
        return ((self.centres - centres) / deviations).square().sum(-1) / -2

    def _patch_box_loss(self, predicted: Tensor, true: Tensor, nearness: Tensor) -> Tensor:
        """For each of ... × 4 true boxes, the loss of the ... × P × 4 boxes of the patches near its centre."""
        nearest, patches = nearness.topk(min(TAUGHT_PATCHES, self.grid.patches))
        losses = box_loss(predicted.take_along_dim(patches[..., None], -2), true[..., None, :])
        return self.config.box_weight * (nearest.softmax(-1) * losses).sum(-1)

    def box_loss(self, output: Output, batch: Batch) -> Tensor:
        """The attention learns a Gaussian in the true box, and the patches under that learn the box."""
        nearness = self._nearness(batch["box"])
        attention = -(nearness.softmax(-1) * output.extra["attention"].log_softmax(-1)[:, :-1]).sum(-1)
        return (attention + self._patch_box_loss(output.extra["boxes"], batch["box"], nearness)) * batch["has_box"]

    def extra_loss(self, output: Output, batch: Batch) -> Tensor:
        """A question without a box attends to the whole frame, and the patches learn the labelled objects."""
        loss = -(output.extra["attention"].log_softmax(-1)[:, -1] * (1 - batch["has_box"])).mean()
        if not self.objects or "object_mask" not in batch:
            return loss
        boxes, real = batch["object_boxes"], batch["object_mask"].float()
        nearness = self._nearness(boxes)
        classes = F.one_hot(batch["object_labels"], len(self.objects)) * real[..., None]
        target = (nearness.exp().transpose(1, 2) @ classes).clamp_max(1)
        # Where the labels do not rule a class out, only the other objects are known not to be of it.
        shown = classes.amax(1, keepdim=True)
        known = torch.maximum(shown, batch["object_absent"][:, None])
        weights = torch.maximum(known, target.amax(-1, keepdim=True) * shown.amax(0, keepdim=True))
        heat = F.binary_cross_entropy_with_logits(output.extra["objects"], target, weights, reduction="sum")
        sides = self._patch_box_loss(self.boxes(output.extra["codes"])[:, None], boxes, nearness)
        found = heat / target.sum().clamp_min(1) + (sides * real).sum() / real.sum().clamp_min(1)
        return loss + self.config.object_weight / 2 * found

    def detect(self, visual: Tensor, min_confidence: float) -> list[list[Detection]]:
        patches = self.see(visual)
        corners = to_corners(self.boxes(patches.codes)).clamp(0, 1)
        return [self._objects(*frame, min_confidence) for frame in zip(corners, patches.logits.sigmoid(), strict=True)]

    def _objects(self, corners: Tensor, heatmaps: Tensor, min_confidence: float) -> list[Detection]:
        """One frame's objects, best first, from P × 4 corners and P × classes probabilities."""
        from torchvision.ops import nms  # importing it takes seconds, which `ask` need not wait

        if not self.objects:
            return []
        (confidences, classes), boxes, found = heatmaps.max(-1), from_corners(corners), []
        likely = (confidences >= min_confidence).nonzero()[:, 0]
        for peak in likely[nms(corners[likely], confidences[likely], AGREEING_IOU)].tolist():
            votes = heatmaps[:, classes[peak]] * (paired_iou(boxes, boxes[peak]) > AGREEING_IOU)
            kind, name = self.objects[classes[peak]]
            box = Box(*(F.normalize(votes, p=1, dim=0) @ corners).tolist())
            found.append(Detection(name, kind, box, confidences[peak].item()))
        return found
