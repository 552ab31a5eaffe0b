"""Training as the released research code does it, on `transformers.VisualBertModel`."""

import copy
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_convert, generalized_box_iou_loss
from transformers import BertTokenizer, VisualBertConfig, VisualBertModel

from vqla_train.methods.parts.calibration import Calibration
from vqla_train.models.boxes import box_head
from vqla_train.models.config import TransformerConfig
from vqla_train.models.words import Words

PADDED_LENGTH = 25
Sample = tuple[Path, str, int, Sequence[float]]


class ReleasedModel(nn.Module):
    def __init__(self, config: TransformerConfig, channels: int, classes: int) -> None:
        super().__init__()
        self.encoder = VisualBertModel(
            VisualBertConfig(
                hidden_size=config.hidden,
                num_hidden_layers=config.layers,
                num_attention_heads=config.heads,
                intermediate_size=config.feed_forward,
                visual_embedding_dim=channels,
                hidden_dropout_prob=config.dropout,
                attention_probs_dropout_prob=config.dropout,
            )
        )
        self.classifier, self.box = nn.Linear(config.hidden, classes), box_head(config.hidden)

    def forward(self, text: dict[str, Tensor], visual: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.encoder(**text, visual_embeds=visual, output_attentions=True).pooler_output
        return features, self.classifier(features), self.box(features).sigmoid()


def released_task_loss(logits: Tensor, boxes: Tensor, labels: Tensor, true: Tensor, mu: float) -> Tensor:
    corners = (box_convert(box, "cxcywh", "xyxy") for box in (boxes, true))
    box_loss = F.l1_loss(boxes, true, reduction="sum") + generalized_box_iou_loss(*corners, reduction="sum")
    return mu * F.cross_entropy(logits, labels) + box_loss / len(true)


def bert_tokenizer(config: TransformerConfig) -> BertTokenizer:
    return BertTokenizer(vocab=Words.named(config.tokenizer).tokenizer.get_vocab())


class ReleasedTrainer:
    def __init__(self, config: TransformerConfig, classes: int, device: str, later: bool) -> None:
        self.device, self.tokenizer = device, bert_tokenizer(config)
        self.model = ReleasedModel(config, 512, classes).to(device).train()
        self.calibration = Calibration(config.hidden, identity=False).to(device)
        self.teacher = copy.deepcopy(self.model).eval() if later else None
        self.optimiser = torch.optim.Adam([*self.model.parameters(), *self.calibration.parameters()], 1e-5)

    def step(self, samples: Sequence[Sample]) -> float:
        paths, questions, labels, boxes = zip(*samples, strict=True)
        visual = torch.from_numpy(np.stack([_read(path) for path in paths])).to(self.device)
        tokens = self.tokenizer(list(questions), return_tensors="pt", padding="max_length", max_length=PADDED_LENGTH)
        text = {name: value.to(self.device) for name, value in tokens.items()}
        _, logits, predicted = self.model(text, visual)
        answers, true = (torch.tensor(values, device=self.device) for values in (labels, boxes))
        loss = released_task_loss(logits, predicted, answers, true, mu=100)
        if self.teacher:
            # One pass of each model for the logits, and another for the features.
            features = self.model(text, visual)[0]
            with torch.no_grad():
                old_logits, old_features = self.teacher(text, visual)[1], self.teacher(text, visual)[0]
            pseudo = torch.full_like(old_logits, 0.1 / (logits.shape[1] - 1))
            pseudo.scatter_(1, old_logits.argmax(1, keepdim=True), 0.9)
            loss = loss + F.kl_div(logits.log_softmax(1), (pseudo / 25).softmax(1), reduction="batchmean")
            loss = loss + 5 * (self.calibration(features) - old_features).norm()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.item()


def _read(path: Path) -> np.ndarray:
    with h5py.File(path, "r") as file:
        return file["visual_features"][:]
