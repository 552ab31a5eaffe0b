"""VisualBERT with an answer head that grows and a box head."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqla_train.core.batch import Batch
from vqla_train.engine.config import ModelConfig
from vqla_train.models.base import Answers, Encoding, Model, Output, append_rows
from vqla_train.models.boxes import box_head
from vqla_train.models.encoder_layer import NORM_EPSILON, EncoderLayer, Packing, drop
from vqla_train.models.words import PAD, Words

LONGEST_QUESTION = 64
INITIAL_DEVIATION = 0.02


def _normal(*shape: int) -> Tensor:
    return torch.randn(shape) * INITIAL_DEVIATION


class Heads(nn.Module):
    """The answer head, one row a class, and the box head."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.empty(0, width)), nn.Parameter(torch.empty(0))
        self.box = box_head(width)

    def resize(self, classes: int) -> None:
        fresh = nn.Linear(self.weight.shape[1], max(classes, 1))
        append_rows(self, "weight", fresh.weight.detach()[:classes])
        append_rows(self, "bias", fresh.bias.detach()[:classes])

    def keep(self, classes: int) -> None:
        """Drop all but the first classes."""
        self.weight, self.bias = (nn.Parameter(rows.detach()[:classes].clone()) for rows in (self.weight, self.bias))

    def classify(self, features: Tensor) -> Tensor:
        return F.linear(features, self.weight, self.bias).float()

    def forward(self, features: Tensor) -> Output:
        return Output(features, self.classify(features), self.box(features).float().sigmoid())


class VisualBert(Model):
    """Equal to `transformers.VisualBertModel`, without its embedding rows that nothing reads."""

    capturable = True

    def __init__(self, config: ModelConfig, visual_shape: tuple[int, int], words: Words) -> None:
        super().__init__(config, visual_shape, words)
        width, (patches, channels) = config.hidden, visual_shape
        self.word_rows = nn.Parameter(torch.empty(0, width))
        self.text_positions = nn.Parameter(_normal(LONGEST_QUESTION, width))
        self.text_type = nn.Parameter(_normal(width))
        self.visual_projection = nn.Linear(channels, width)
        # Patches' own positions start as large as projected features, which would otherwise drown them.
        self.visual_positions = nn.Parameter(torch.randn(patches, width) / 2 if config.positions else _normal(1, width))
        self.visual_type = nn.Parameter(_normal(width))
        self.norm = nn.LayerNorm(width, NORM_EPSILON)
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.layers))
        self.pooler = nn.Linear(width, width)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=config.init_gain / module.in_features**0.5 or INITIAL_DEVIATION)
                nn.init.zeros_(module.bias)
        self.heads = Heads(width)
        self.extras = nn.ModuleDict()
        """Modules that a method adds. They are trained and saved with the model."""

    def resize(self) -> None:
        append_rows(self, "word_rows", _normal(len(self.words), self.config.hidden))
        self.heads.resize(len(self.answers))

    def tokenize(self, questions: Sequence[str]) -> Tensor:
        return self.words.encode(questions, LONGEST_QUESTION)

    def encode(self, batch: Batch) -> Encoding:
        """All layers but the last, which `pool` runs for the first token alone."""
        tokens = batch["tokens"]
        text = F.embedding(tokens, self.word_rows) + (self.text_positions[: tokens.shape[1]] + self.text_type)
        image = self.visual_projection(batch["visual"].float()) + (self.visual_positions + self.visual_type)
        mask = F.pad(tokens != PAD, (0, image.shape[1]), value=True)
        packing = Packing(mask)
        rows = drop(self.norm(packing.pack(torch.cat([text, image], 1))), self.config.dropout, self.training)
        for layer in list(self.layers)[:-1]:
            rows = layer(rows, packing)
        return Encoding(packing.unpack(rows), mask, tokens.shape[1])

    def pool(self, encoding: Encoding) -> Tensor:
        last = self.layers[-1]
        assert isinstance(last, EncoderLayer)
        return self.pooler(last.first_token(encoding.states, encoding.mask)).float().tanh()

    def decode(self, encoding: Encoding, batch: Batch) -> Output:
        return self.heads(self.pool(encoding))

    def answer_loss(self, output: Output, batch: Batch) -> Tensor:
        return F.cross_entropy(output.logits, batch["label"], reduction="none")

    def choose(self, output: Output) -> Answers:
        confidences, classes = output.logits.softmax(-1).max(-1)
        return Answers([self.answers[index] for index in classes.tolist()], confidences, output.boxes)

    def answer(self, batch: Batch) -> Answers:
        return self.choose(self(batch))
