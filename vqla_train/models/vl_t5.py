"""VL-T5 (Cho et al., 2021): T5's encoder reads the question and the image, and its decoder writes the answer."""

import random
from collections.abc import Iterable, Sequence

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import T5Config, T5Model

from vqla_data.errors import UsageError
from vqla_data.schema import QAPair
from vqla_train.core.batch import Batch
from vqla_train.models.base import Answers, Encoding, FeatureGrid, Model, Output
from vqla_train.models.boxes import box_head
from vqla_train.models.config import Preset, TransformerConfig
from vqla_train.models.words import PAD, UNKNOWN, Words, append_rows

PREFIX = "vqa: "
NORM_EPSILON = 1e-6
SCHEDULE = {"epochs": 3, "later_epochs": 3, "batch_size": 80, "warmup": 0.1, "decay": True}
OPTIMISER = {"weight_decay": 0.01, "epsilon": 1e-6, "clip": 5}


class Regions(nn.Module):
    """A token for each region, patch or clip: its feature, its box with the area, and its place."""

    def __init__(self, width: int, count: int, channels: int) -> None:
        super().__init__()
        self.feature = nn.Sequential(nn.Linear(channels, width), nn.RMSNorm(width, NORM_EPSILON))
        self.box = nn.Sequential(nn.Linear(5, width), nn.RMSNorm(width, NORM_EPSILON))
        self.image, self.places = nn.Parameter(torch.randn(width)), nn.Parameter(torch.randn(count, width))
        self.register_buffer("whole_frame", torch.tensor([0.0, 0.0, 1.0, 1.0]), persistent=False)

    def forward(self, features: Tensor, boxes: Tensor | None) -> Tensor:
        corners = self.get_buffer("whole_frame") if boxes is None else boxes.float()
        area = (corners[..., 2:] - corners[..., :2]).prod(-1, keepdim=True)
        parts = ((self.feature, features.float()), (self.box, torch.cat([corners, area], -1)))
        feature, box = (norm(project(given).float()) for (project, norm), given in parts)
        return feature + box + self.image + self.places


def _trimmed(rows: Tensor) -> Tensor:
    """Without the columns that are padding in every row."""
    return rows[:, : max(1, int((rows != PAD).any(0).sum()))]


class VlT5(Model):
    """Randomly initialised, as in VQACL. The decoder's first state is the pooled feature, which gives the box."""

    class Config(TransformerConfig):
        tokenizer: str = Field("google-t5/t5-small", description="A hub id, or a folder with tokenizer.json.")
        question_tokens: int = Field(32, gt=0, description="Questions are cut here.")
        answer_tokens: int = Field(16, gt=0, description="Answers are cut here.")

    config: Config
    presets = {
        "small": Preset({"hidden": 128, "layers": 2, "heads": 4, "feed_forward": 256}, SCHEDULE | OPTIMISER),
        "paper": Preset(
            {"hidden": 768, "layers": 12, "heads": 12, "feed_forward": 3072},
            SCHEDULE | OPTIMISER | {"learning_rate": 1e-4, "later_learning_rate": 1e-4},
        ),
    }
    batch_unit = "questions"

    def __init__(self, config: Config, grid: FeatureGrid, words: Words) -> None:
        super().__init__(config, grid, words)
        if not (special := words.tokenizer.encode("").ids):
            raise UsageError("VL-T5 needs a tokenizer that ends each text with a special token, as T5's does.")
        self.end_token = special[-1]
        t5 = T5Model(
            T5Config(
                vocab_size=2,
                d_model=config.hidden,
                d_kv=config.hidden // config.heads,
                d_ff=config.feed_forward,
                num_layers=config.layers,
                num_heads=config.heads,
                dropout_rate=config.dropout,
            )
        )
        self.encoder, self.decoder = t5.encoder, t5.decoder
        for stack in (self.encoder, self.decoder):
            stack.set_input_embeddings(None)
        self.word_rows = nn.Parameter(torch.empty(0, config.hidden))
        """The embeddings of both stacks and, as in T5, the output layer."""
        self.regions = Regions(config.hidden, grid.patches, grid.channels)
        self.box = box_head(config.hidden)
        self._spellings: dict[str, str] = {}

    @property
    def width(self) -> int:
        return self.config.hidden

    def texts_of(self, pairs: Sequence[QAPair]) -> Iterable[str]:
        for pair in pairs:
            yield from (PREFIX + pair.question, pair.answer, *(pair.answers or ()))

    def resize(self) -> None:
        append_rows(self, "word_rows", torch.randn(len(self.words), self.config.hidden))
        # A tokenizer loses the characters that it does not know, so a known answer is given as it was written.
        tokenizer = self.words.tokenizer
        decoded = tokenizer.decode_batch([found.ids for found in tokenizer.encode_batch_fast(self.answers)])
        self._spellings = dict(zip(reversed(decoded), reversed(self.answers), strict=True))
        self._spellings |= {answer: answer for answer in self.answers}

    def tokenize(self, questions: Sequence[str]) -> Tensor:
        return self.words.encode([PREFIX + question for question in questions], self.config.question_tokens)

    def target_columns(self, pairs: Sequence[QAPair]) -> dict[str, Tensor]:
        """Of several right answers one is drawn in proportion to its weight, which also weights its loss."""
        draw = random.Random(int(torch.randint(1 << 31, ())))
        weighted = (pair.answers or {pair.answer: 1.0} for pair in pairs)
        texts, weights = zip(*(draw.choices(list(w.items()), list(w.values()))[0] for w in weighted), strict=True)
        return {"target": self.words.encode(texts, self.config.answer_tokens), "weight": torch.tensor(weights)}

    def encode(self, batch: Batch) -> Encoding:
        """The encoder's tokens as the decoder gets them."""
        tokens, frame = _trimmed(batch["tokens"]), batch["frame"]
        image = self.regions(batch["visual"][frame], batch["regions"][frame] if "regions" in batch else None)
        count = image.shape[1]
        mask = F.pad(tokens != PAD, (count, 0), value=True)
        # The image goes first, so that T5's relative positions do not depend on how far a batch is padded.
        inputs = torch.cat([image, F.embedding(tokens, self.word_rows)], 1)
        states = self.encoder(inputs_embeds=inputs, attention_mask=mask, use_cache=False).last_hidden_state
        encoding = Encoding(states.roll(-count, 1), mask.roll(-count, 1), tokens.shape[1])
        return encoding if self.context is None else self.context(encoding, batch)

    def _states(self, memory: Tensor, mask: Tensor, written: Tensor) -> Tensor:
        """The decoder's state before each word that was written, and after the last."""
        inputs = F.embedding(F.pad(written, (1, 0), value=PAD), self.word_rows)
        return self.decoder(
            inputs_embeds=inputs, encoder_hidden_states=memory, encoder_attention_mask=mask, use_cache=False
        ).last_hidden_state

    def _logits(self, states: Tensor) -> Tensor:
        return F.linear(states * self.config.hidden**-0.5, self.word_rows).float()

    def _boxes(self, states: Tensor) -> Tensor:
        return self.box(states[:, 0]).float().sigmoid()

    def forward(self, batch: Batch) -> Output:
        encoding, target = self.encode(batch), _trimmed(batch["target"])
        states = self._states(encoding.states, encoding.mask, target[:, :-1])
        return Output(states[:, 0].float(), self._logits(states), self._boxes(states), target != PAD)

    def answer_loss(self, output: Output, batch: Batch) -> Tensor:
        target = batch["target"][:, : output.logits.shape[1]]
        losses = F.cross_entropy(output.logits.flatten(0, 1), target.flatten(), ignore_index=PAD, reduction="none")
        return batch["weight"] * losses.view_as(target).sum(1) / (target != PAD).sum(1)

    def answer(self, batch: Batch) -> Answers:
        """Greedily. The confidence is the probability of the whole answer."""
        memory, mask, _ = self.encode(batch)
        written = batch["tokens"].new_full((batch.size, self.config.answer_tokens), PAD)
        confidences = torch.ones(batch.size, device=written.device)
        going = torch.arange(batch.size, device=written.device)
        for place in range(self.config.answer_tokens):
            states = self._states(memory[going], mask[going], written[going, :place])
            if place == 0:
                boxes = self._boxes(states)
            chances, words = self._logits(states[:, -1]).softmax(-1)[:, UNKNOWN + 1 :].max(-1)
            written[going, place] = words + UNKNOWN + 1
            confidences[going] *= chances
            going = going[written[going, place] != self.words.rows[self.end_token]]
            if not len(going):
                break
        tokens = dict(zip(self.words.rows.values(), self.words.rows, strict=True))
        texts = self.words.tokenizer.decode_batch([[tokens[row] for row in rows if row] for rows in written.tolist()])
        return Answers([self._spellings.get(text, text) for text in texts], confidences, boxes)
