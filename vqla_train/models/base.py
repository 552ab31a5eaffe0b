"""What the loop and the methods need of a network."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from vqla_data.schema import QAPair
from vqla_train.core.batch import Batch
from vqla_train.engine.config import ModelConfig
from vqla_train.models.words import Words


class Encoding(NamedTuple):
    """The encoder's tokens: the question's, padded to `text_length`, then the image's."""

    states: Tensor
    mask: Tensor
    """True for real tokens."""
    text_length: int


class Output(NamedTuple):
    """All in fp32."""

    features: Tensor
    """f, one pooled vector a sample."""
    logits: Tensor
    """samples × classes, or samples × answer tokens × words for a model that generates."""
    boxes: Tensor
    valid: Tensor | None = None
    """For a model that generates: which answer tokens are not padding."""


class Answers(NamedTuple):
    texts: list[str]
    confidences: Tensor
    boxes: Tensor


class Model(nn.Module, ABC):
    capturable: ClassVar[bool] = False
    """Whether a training step never waits for the GPU, and so can be replayed as a CUDA graph."""

    def __init__(self, config: ModelConfig, visual_shape: tuple[int, int], words: Words) -> None:
        super().__init__()
        self.config, self.visual_shape, self.words = config, visual_shape, words
        self.answers: list[str] = []
        self.subjects: list[str] = []
        self.context: nn.Module | None = None
        """A method's module from (Encoding, Batch) to the Encoding that the decoder reads instead."""

    def grow(self, pairs: Sequence[QAPair], texts: Iterable[str] = ()) -> None:
        """Append the words, answers and subjects of these training pairs, and the words of `texts`."""
        self.answers += sorted({pair.answer for pair in pairs}.difference(self.answers))
        self.subjects += sorted({pair.subject for pair in pairs if pair.subject}.difference(self.subjects))
        self.words.learn([*self.texts_of(pairs), *texts])
        self.resize()

    def texts_of(self, pairs: Sequence[QAPair]) -> Iterable[str]:
        """The texts whose words the model must know."""
        return (pair.question for pair in pairs)

    def target_columns(self, pairs: Sequence[QAPair]) -> dict[str, Tensor]:
        """Columns that `answer_loss` needs beside `label`."""
        return {}

    def read(self, batch: Batch) -> Encoding:
        """The encoder's tokens as the decoder gets them."""
        encoding = self.encode(batch)
        return encoding if self.context is None else self.context(encoding, batch)

    def forward(self, batch: Batch) -> Output:
        return self.decode(self.read(batch), batch)

    @abstractmethod
    def resize(self) -> None:
        """Append rows to the layers that depend on `words` and `answers`."""

    @abstractmethod
    def tokenize(self, questions: Sequence[str]) -> Tensor: ...

    @abstractmethod
    def encode(self, batch: Batch) -> Encoding: ...

    @abstractmethod
    def decode(self, encoding: Encoding, batch: Batch) -> Output: ...

    @abstractmethod
    def answer_loss(self, output: Output, batch: Batch) -> Tensor:
        """The cross-entropy of each sample."""

    @abstractmethod
    def answer(self, batch: Batch) -> Answers:
        """From `tokens` and `visual` alone."""


def append_rows(layer: nn.Module, name: str, fresh: Tensor) -> None:
    """Replace a layer's parameter by `fresh`, keeping the rows that it already has."""
    old = getattr(layer, name)
    rows = torch.cat([old.detach(), fresh[len(old) :].to(old)])
    setattr(layer, name, nn.Parameter(rows, requires_grad=old.requires_grad))
