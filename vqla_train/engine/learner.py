"""What every learner does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from vqla_data.schema import Prediction, Record
from vqla_train.core.code import code_digest
from vqla_train.core.detection import Detection
from vqla_train.core.stage import Queries, Stage
from vqla_train.engine.config import RunConfig
from vqla_train.guard.parsing import QuestionParser

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from vqla_data.features.recipe import Recipe

SAMPLES = "samples.safetensors"
"""The one file in which a learner may save samples. It is left out of a run's `model/` folder."""


@dataclass
class StageContext:
    """What the runner offers a learner during one stage, and what it gets back."""

    scratch: Path | None = None
    """A folder that outlives a killed process, for going on from the last epoch."""
    shared: Path | None = None
    """A folder for this stage's data, in which runs that train it alike share the result."""
    on_epoch: Callable[[int, float], None] = lambda epoch, loss: None
    losses: list[float] = field(default_factory=list)
    borrowed_seconds: float = 0.0
    """Training time that another run, or this one before it was stopped, spent on the stage."""


class Learner(ABC):
    """Learns stages one after another, and answers questions. `Method` is the one that trains a network."""

    summary: ClassVar[str] = ""
    """One line for `vqla-train methods`."""
    stores: ClassVar[str] = "not stated"
    """What it carries between stages, after its privacy level: P0 weights, P1 class statistics, P2 samples."""
    uses_preset: ClassVar[bool] = False
    """Whether it trains a model of the registry, and so has the settings `preset`, `model.*` and `train.*`."""
    default_preset: ClassVar[str | None] = None
    """For a method that is made for one model: its preset, in place of the device's."""
    uses_torch: ClassVar[bool] = True
    reads_earlier: ClassVar[bool] = False
    """Whether each stage also gives it the earlier stages' training data."""
    fixed_settings: ClassVar[tuple[str, ...]] = ()
    """Its settings that shape the saved state, and so cannot change with `--from`."""
    private_settings: ClassVar[tuple[str, ...]] = ()
    """Its settings that may hold a path or an address, and so are left out of `model/`. They need defaults."""
    unused_settings: ClassVar[tuple[str, ...]] = ()
    """The common settings, by full key, that make no difference to it."""

    class Settings(Record):
        """The learner's own settings, which `--set` changes. A subclass declares `settings: Settings` for mypy."""

    picture_size: tuple[int, int] | None = None
    """The height and width at which it reads pixels; `detect` then takes those in place of features."""
    workspace: Path | None = None
    """The workspace's folder, for what is worth keeping across runs."""
    looks_once: bool = True
    """Whether one look at a frame serves all questions about it, so that asking them together saves time."""

    def __init__(self, config: RunConfig, device: str = "cpu") -> None:
        self.config, self.device = config, device
        self.settings = self.Settings(**config.settings)
        self.recipe: Recipe | None = self.choose_recipe()
        """The features it reads. On loading, the saved run's recipe replaces it."""

    def choose_recipe(self) -> "Recipe | None":
        return None

    def code(self) -> str:
        """A digest of the code that decides its results."""
        return code_digest(type(self))

    @property
    def model_name(self) -> str | None:
        """The model that tables name beside the method."""
        return self.config.model_name

    @property
    def samples_stored(self) -> int:
        """How many training pairs it holds."""
        return 0

    def question_parser(self) -> QuestionParser | None:
        """The parser with which it reads natural questions itself. With none, it is given only learned wordings."""
        return None

    @property
    def keeps_samples(self) -> bool:
        """Whether it needs patient data of earlier stages, even as features."""
        return self.reads_earlier

    @property
    def told_stage(self) -> bool:
        """Whether it is told which stage a test question belongs to."""
        return False

    @abstractmethod
    def learn(self, stage: Stage, context: StageContext) -> None:
        """Learn one more stage."""

    @abstractmethod
    def predict(self, queries: Queries) -> list[Prediction]:
        """One prediction a question, in order, with boxes in the frame's pixels."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the whole state into an existing folder. The names `model.json` and `config.json` are taken."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Take the state that `save` wrote."""

    def heatmaps(self, queries: Queries) -> "np.ndarray | None":
        """Optional: where it looked for each question, as questions × rows × columns over the whole frame."""
        return None

    @property
    def lists_objects(self) -> bool:
        """Whether it implements `detect`."""
        return type(self).detect is not Learner.detect

    def detect(
        self, features: "Tensor | np.ndarray", sizes: Sequence[tuple[int, int]], min_confidence: float = 0.5
    ) -> list[list[Detection]]:
        """Optional: each frame's objects, best first, from frames × patches × channels and (width, height)s."""
        raise NotImplementedError
