"""What the loop and the methods need of a network. `Batch` lists what a network is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import ClassVar, Literal, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from vqla_data.features.recipe import Recipe
from vqla_data.questions.names import fold
from vqla_data.questions.templates import answer_class
from vqla_data.schema import QAPair, SceneObject
from vqla_data.schema.scene import ObjectKind
from vqla_train.core.batch import Batch
from vqla_train.core.detection import Detection
from vqla_train.models.boxes import box_loss
from vqla_train.models.config import ModelConfig, Preset
from vqla_train.models.words import UNKNOWN, WordEmbedding, Words

Name = TypeVar("Name", str, tuple[ObjectKind, str])
LONGEST_QUESTION = 64
NOTHING: Mapping[str, Tensor] = MappingProxyType({})


class FeatureGrid(NamedTuple):
    """The shape of a frame's features."""

    rows: int
    columns: int
    channels: int

    @property
    def patches(self) -> int:
        return self.rows * self.columns


class Encoding(NamedTuple):
    """An encoder's tokens, Q × tokens × width: the question's, padded to `text_length`, then the image's."""

    states: Tensor
    mask: Tensor
    """True for real tokens."""
    text_length: int


class Output(NamedTuple):
    """What a model computes for Q questions, in float32."""

    features: Tensor
    """Q × width: the pooled feature, which methods distil and keep statistics of."""
    logits: Tensor
    """Q × classes, or Q × answer tokens × words for a model that generates."""
    boxes: Tensor
    """Q × 4: centre x, centre y, width and height, from 0 to 1."""
    valid: Tensor | None = None
    """For a model that generates: which answer tokens are not padding."""
    heatmap: Tensor | None = None
    """Q × patches, or Q × rows × columns, not negative: where the model looked."""
    extra: Mapping[str, Tensor] = NOTHING
    """Whatever else the model's own losses need."""


class Answers(NamedTuple):
    texts: list[str]
    confidences: Tensor
    boxes: Tensor
    """As in `Output`. An empty box means that the answer has none."""
    heatmap: Tensor | None = None


class Model(nn.Module, ABC):
    """A network that answers questions about frames. Most are a `Classifier`, which implements the rest.

    Args:
        config: An instance of the class's own `Config`.
        grid: The shape of a frame's features.
        words: The tokenizer, with an index for each token met in training. It grows with each stage.
    """

    Config: ClassVar[type[ModelConfig]] = ModelConfig
    presets: ClassVar[Mapping[str, Preset]] = {"default": Preset()}
    """The first is taken where the model lacks the device's default preset."""
    batch_unit: ClassVar[Literal["frames", "questions"]] = "frames"
    """What training shuffles and `batch_size` counts. A frame comes once, with all its questions."""
    reads_objects: ClassVar[bool] = False
    """Whether training batches hold the frames' labelled objects."""
    capturable: ClassVar[bool] = False
    """Whether a training step never waits for the GPU, and so can be replayed as a CUDA graph."""

    def __init__(self, config: ModelConfig, grid: FeatureGrid, words: Words) -> None:
        super().__init__()
        self.config, self.grid, self.words = config, grid, words
        self.answers: list[str] = []
        self.subjects: list[str] = []
        self.objects: list[tuple[ObjectKind, str]] = []
        """These three only grow, and hold each class once, as it was first spelled."""
        self.labels: dict[tuple[str, str], int] = {}
        """The index in `answers` of each class, which is a kind and a folded name."""
        self.picture_size: tuple[int, int] | None = None
        """For a model that reads pixels: their height and width."""
        self.context: nn.Module | None = None
        """A method's module from (Encoding, Batch) to the Encoding that the model goes on with instead."""
        self.extras = nn.ModuleDict()
        """Modules that a method adds. They are trained and saved with the model."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The length of the pooled feature."""

    @abstractmethod
    def forward(self, batch: Batch) -> Output:
        """The output for a training batch."""

    @abstractmethod
    def answer(self, batch: Batch) -> Answers:
        """From `visual`, `frame` and `tokens` alone."""

    def detect(self, visual: Tensor, min_confidence: float) -> list[list[Detection]]:
        """Optional: each frame's objects, best first, with corners from 0 to 1.

        Args:
            visual: A batch's `visual` or, for a model that reads pixels, its `pixels`.
        """
        raise NotImplementedError

    # The losses. A step minimises mu × answer_loss + box_scale × (box_loss + extra_loss), and what its method adds.

    @abstractmethod
    def answer_loss(self, output: Output, batch: Batch) -> Tensor:
        """Q: the cross-entropy of each answer."""

    def box_loss(self, output: Output, batch: Batch) -> Tensor:
        """Q: all that the true box teaches; by default L1 + 1 - GIoU. It must be 0 where `has_box` is."""
        return box_loss(output.boxes, batch["box"]) * batch["has_box"]

    def extra_loss(self, output: Output, batch: Batch) -> Tensor | float:
        """One number for the batch, such as a loss on the frames' objects."""
        return 0.0

    # The inputs

    @property
    def pixel_epochs(self) -> int:
        """For a model that reads pixels: in so many of a stage's last epochs, and outside training, it gets them."""
        return 0

    def attach(self, recipe: Recipe, device: str) -> None:
        """Called once on a model that reads pixels, with the backbone that gave its features."""
        self.picture_size = recipe.size

    def tokenize(self, questions: Sequence[str]) -> Tensor:
        """questions × length: the column `tokens`. If it is not indices in `words`, also override `known_words`."""
        return self.words.encode(questions, LONGEST_QUESTION)

    def known_words(self, tokens: Tensor, count: int) -> Tensor:
        """The tokens as the model read them when `words` had this length."""
        return torch.where(tokens < count, tokens, UNKNOWN)

    def target_columns(self, pairs: Sequence[QAPair]) -> dict[str, Tensor]:
        """Columns that the losses need beside the usual ones, each with a row a pair."""
        return {}

    def augment(self, batch: Batch) -> Batch:
        """A training batch as the step gets it. A flip must also change its boxes and its answers."""
        return batch

    # Growing

    def grow(self, pairs: Sequence[QAPair], texts: Iterable[str] = (), objects: Iterable[SceneObject] = ()) -> None:
        """Append the words, answers and subjects of these training pairs, the words of `texts`, and the objects."""
        spellings = sorted({(pair.answer, answer_class(pair.type, pair.answer)) for pair in pairs})
        rows = {answer: row for row, answer in enumerate(self.answers)}
        for answer, key in sorted(spellings, key=lambda spelling: spelling[0] not in rows):
            if key not in self.labels:
                self.labels[key] = rows.setdefault(answer, len(rows))
        self.answers = list(rows)
        self.subjects += _new(self.subjects, {pair.subject for pair in pairs if pair.subject}, fold)
        self.objects += _new(self.objects, {(o.kind, o.name) for o in objects}, lambda o: (o[0], fold(o[1])))
        self.words.learn([*self.texts_of(pairs), *texts])
        self.resize()

    def label(self, type: str, answer: str) -> int:
        """The index in `answers` of a learned answer to a question of this type, however it is spelled."""
        return self.labels[answer_class(type, answer)]

    def texts_of(self, pairs: Sequence[QAPair]) -> Iterable[str]:
        """The texts whose words the model must know."""
        return (pair.question for pair in pairs)

    def resize(self) -> None:
        """Append rows, with `append_rows`, to the layers that depend on `words`, `answers` or `objects`."""
        for module in self.modules():
            if isinstance(module, WordEmbedding):
                module.resize(len(self.words))


def _new(known: list[Name], names: set[Name], key: Callable[[Name], object]) -> list[Name]:
    """One spelling of each name that is not yet known."""
    spellings = {key(name): name for name in sorted(names, reverse=True)}
    return sorted(spellings[folded] for folded in spellings.keys() - set(map(key, known)))
