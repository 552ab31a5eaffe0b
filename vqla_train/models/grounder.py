"""A model that attends to where the question points, and answers from what it finds there.

The trunk reads a frame once. A question then attends to its patches, or to the whole frame if its answer has no box.
"""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from vqla_data.schema import Box
from vqla_train.core.batch import Batch
from vqla_train.core.detection import Detection
from vqla_train.models.base import Answers, FeatureGrid, Output
from vqla_train.models.boxes import from_corners, paired_iou, to_corners
from vqla_train.models.classifier import AnswerHeads, Classifier, Pooled
from vqla_train.models.config import Preset
from vqla_train.models.trunk import Patches, Trunk, TrunkConfig
from vqla_train.models.words import WordEmbedding, Words

AGREEING_IOU = 0.3
"""Patches whose boxes overlap by more than this show the same object."""
MIDLINE_SLOPES = (1.0, 4.0, 16.0)
"""A position is also given as ever sharper steps at the midlines, which decide its quadrant."""
POSITION_WIDTH = 2 * len(MIDLINE_SLOPES)
ANSWER_ROW_GAIN = 3.0
"""The classifier's rows start long, so training turns them more than it stretches them. Otherwise old rows outgrow
new ones, and weight aligning favours the new classes instead of the old."""


def position(boxes: Tensor) -> Tensor:
    """... × POSITION_WIDTH, from the centres of ... × 4 boxes."""
    return torch.cat([(slope * (2 * boxes[..., :2].detach() - 1)).tanh() for slope in MIDLINE_SLOPES], -1)


class Grounder(Classifier):
    """Works on any backbone's grid of features."""

    class Config(TrunkConfig):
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

    def __init__(self, config: Config, grid: FeatureGrid, words: Words) -> None:
        super().__init__(config, grid, words)
        width = config.hidden
        self.trunk = Trunk(grid, config)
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

    def encode(self, batch: Batch) -> Pooled:
        patches, frame = self.trunk(batch["visual"]), batch["frame"]
        words = self.word(batch["tokens"]).sum(1)
        question = words + self.sentence(words)
        by_content, by_position, change = self.query(question).split([self.width, POSITION_WIDTH, 1], -1)

        # The box of an action, for one, may take in more than the tool.
        own, changes = patches.codes[frame].chunk(2, -1)
        boxes = self.trunk.boxes(own + change[:, None].float() * changes)
        whole = self.whole_frame(torch.cat([patches.features.mean(1), patches.features.amax(1)], -1))
        keys = torch.cat([patches.features, whole[:, None]], 1)[frame]
        logits = (keys @ by_content[..., None])[..., 0].float() * self.width**-0.5
        logits = logits + F.pad((position(boxes) * by_position[:, None].float()).sum(-1), (0, 1))

        # Of two objects that fit the question, one is chosen; their mean would be neither.
        attention, on_frame = logits[:, :-1].softmax(-1), logits.softmax(-1)[:, -1:]
        peak = boxes.take_along_dim(attention.argmax(1)[:, None, None], 1)
        attention = F.normalize(attention * (paired_iou(boxes.detach(), peak.detach()) > AGREEING_IOU), p=1)
        box = (attention[..., None] * boxes).sum(1)

        # Only boxes teach the attention. Answers would draw it to whatever gives them away in the training videos.
        found = (torch.cat([attention * (1 - on_frame), on_frame], 1).detach()[:, None] @ keys)[:, 0]
        content_gate, place_gate = self.gates(question).chunk(2, -1)
        joined = content_gate * self.content(found) + place_gate * self.place(position(box) * (1 - on_frame.detach()))
        extra = {"attention": logits, "boxes": boxes, **patches._asdict()}
        heatmap = self.trunk.by_member(logits.softmax(-1)[:, :-1], 1).sum(1)
        return Pooled(F.layer_norm(joined + question / 4, (self.width,)), box, heatmap, extra)

    def choose(self, output: Output) -> Answers:
        """An answer that is about the whole frame gets an empty box."""
        located = output.extra["attention"].softmax(-1)[:, -1:] < 0.5
        return super().choose(output)._replace(boxes=output.boxes * located)

    def box_loss(self, output: Output, batch: Batch) -> Tensor:
        """The attention learns a Gaussian in the true box, and the patches under that learn the box."""
        nearness = self.trunk.nearness(batch["box"])
        attention = -(nearness.softmax(-1) * output.extra["attention"].log_softmax(-1)[:, :-1]).sum(-1)
        return (attention + self.trunk.box_loss(output.extra["boxes"], batch["box"], nearness)) * batch["has_box"]

    def extra_loss(self, output: Output, batch: Batch) -> Tensor:
        """A question without a box attends to the whole frame, and the patches learn the labelled objects."""
        loss = -(output.extra["attention"].log_softmax(-1)[:, -1] * (1 - batch["has_box"])).mean()
        if not self.objects or "object_mask" not in batch:
            return loss
        patches = Patches(*(output.extra[name] for name in Patches._fields))
        return loss + self.config.object_weight / 2 * self.trunk.object_loss(patches, batch)

    def detect(self, visual: Tensor, min_confidence: float) -> list[list[Detection]]:
        if not self.objects:
            return [[] for _ in visual]
        patches = self.trunk(visual)
        heatmaps = patches.logits.sigmoid()
        boxes = self.trunk.class_boxes(patches).take_along_dim(heatmaps.argmax(-1)[:, None, :, None], 1)[:, 0]
        corners = to_corners(boxes).clamp(0, 1)
        return [self._objects(*frame, min_confidence) for frame in zip(corners, heatmaps, strict=True)]

    def _objects(self, corners: Tensor, heatmaps: Tensor, min_confidence: float) -> list[Detection]:
        """One frame's objects, best first, from P × 4 corners and P × classes probabilities."""
        from torchvision.ops import nms  # importing it takes seconds, which `ask` need not wait

        (confidences, classes), boxes, found = heatmaps.max(-1), from_corners(corners), []
        likely = (confidences >= min_confidence).nonzero()[:, 0]
        for peak in likely[nms(corners[likely], confidences[likely], AGREEING_IOU)].tolist():
            votes = heatmaps[:, classes[peak]] * (paired_iou(boxes, boxes[peak]) > AGREEING_IOU)
            kind, name = self.objects[classes[peak]]
            box = Box(*(F.normalize(votes, p=1, dim=0) @ corners).tolist())
            found.append(Detection(name, kind, box, confidences[peak].item()))
        return found
