"""VisualBERT with an answer head that grows and a box head."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from vqla_train.core.batch import Batch
from vqla_train.models.base import LONGEST_QUESTION, Encoding, FeatureGrid
from vqla_train.models.classifier import AnswerHeads, Classifier, Pooled
from vqla_train.models.config import Preset, TransformerConfig
from vqla_train.models.encoder_layer import NORM_EPSILON, EncoderLayer, Packing, drop
from vqla_train.models.words import PAD, Words, append_rows

INITIAL_DEVIATION = 0.02


def _normal(*shape: int) -> Tensor:
    return torch.randn(shape) * INITIAL_DEVIATION


class VisualBert(Classifier):
    """Equal to `transformers.VisualBertModel`, without its embedding rows that nothing reads."""

    class Config(TransformerConfig):
        positions: bool = Field(description="Give each patch its own position; VisualBERT gives them all the same.")
        init_gain: float = Field(
            0.0, ge=0, description="Start weights at this over √inputs. 0 is BERT's 0.02, too small for a narrow model."
        )

    config: Config
    presets = {
        "small": Preset(
            {"hidden": 128, "layers": 2, "heads": 4, "feed_forward": 256, "positions": True, "init_gain": 1},
            {"epochs": 30, "later_epochs": 15, "learning_rate": 1e-3, "later_learning_rate": 5e-4, "batch_size": 32}
            | {"mu": 100, "box_scale": 100, "warmup": 0.1, "decay": True},
        ),
        "paper": Preset(
            {"hidden": 2048, "layers": 6, "heads": 8, "feed_forward": 3072, "positions": False},
            {"epochs": 60, "later_epochs": 30, "learning_rate": 1e-5, "later_learning_rate": 5e-5, "batch_size": 64}
            | {"mu": 100},
        ),
    }
    batch_unit = "questions"
    capturable = True

    def __init__(self, config: Config, grid: FeatureGrid, words: Words) -> None:
        super().__init__(config, grid, words)
        width, patches, channels = config.hidden, grid.patches, grid.channels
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
        self.heads = AnswerHeads(width)

    def resize(self) -> None:
        append_rows(self, "word_rows", _normal(len(self.words), self.config.hidden))
        super().resize()

    def linear_layers(self) -> list[nn.Linear]:
        return [module for module in self.layers.modules() if isinstance(module, nn.Linear)]

    def adapter_sites(self) -> list[nn.Linear]:
        found = self.layers.named_modules()
        return [site for name, site in found if name.endswith("_out") and isinstance(site, nn.Linear)]

    def _tokens(self, batch: Batch) -> Encoding:
        """All layers but the last, which runs for the first token alone."""
        tokens = batch["tokens"]
        text = F.embedding(tokens, self.word_rows) + (self.text_positions[: tokens.shape[1]] + self.text_type)
        image = self.visual_projection(batch["visual"][batch["frame"]].float()) + (
            self.visual_positions + self.visual_type
        )
        mask = F.pad(tokens != PAD, (0, image.shape[1]), value=True)
        packing = Packing(mask)
        rows = drop(self.norm(packing.pack(torch.cat([text, image], 1))), self.config.dropout, self.training)
        for layer in list(self.layers)[:-1]:
            rows = layer(rows, packing)
        return Encoding(packing.unpack(rows), mask, tokens.shape[1])

    def encode(self, batch: Batch) -> Pooled:
        encoding, last = self._tokens(batch), self.layers[-1]
        assert isinstance(last, EncoderLayer)
        states, mask, _ = encoding if self.context is None else self.context(encoding, batch)
        return Pooled(self.pooler(last.first_token(states, mask)).float().tanh())

    def pool(self, batch: Batch) -> Pooled:
        """`encode` has already shown a method's `context` the real tokens."""
        return self.encode(batch)
