"""What every learner does."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from vqla_data.runtime.allocator import reuse_freed_memory
from vqla_data.schema import Prediction, Record
from vqla_train.core.stage import Queries, Stage

if TYPE_CHECKING:
    from vqla_data.features.recipe import Recipe
    from vqla_train.engine.config import RunConfig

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
    summary: ClassVar[str]
    """One line for `vqla-train methods`."""
    stores: ClassVar[str]
    """What it carries between stages, after its privacy level: P0 weights, P1 class statistics, P2 samples."""
    uses_preset: ClassVar[bool] = False
    uses_torch: ClassVar[bool] = True
    reads_earlier: ClassVar[bool] = False
    fixed_settings: ClassVar[tuple[str, ...]] = ()
    """Its settings that shape the saved state, and so cannot change with `--from`."""
    implied_settings: ClassVar[tuple[tuple[str, Any], ...]] = ()
    """Settings that a stored run may lack, with the values by which it learns and answers as it did."""

    class Settings(Record):
        """The learner's own settings, which `--set` changes."""

    def __init__(self, config: "RunConfig", device: str = "cpu") -> None:
        self.config, self.device = config, device
        if self.uses_torch:
            reuse_freed_memory()
        self.settings: Any = self.Settings(**config.settings)
        self.recipe: Recipe | None = self.choose_recipe()
        """The features it reads. On loading, the saved run's recipe replaces it."""

    def choose_recipe(self) -> "Recipe | None":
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
    def learn(self, stage: Stage, context: StageContext) -> None: ...

    @abstractmethod
    def predict(self, queries: Queries) -> list[Prediction]:
        """One prediction a question, in order, with boxes in the frame's pixels."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the whole state into an existing folder. The names `model.json` and `config.json` are taken."""

    @abstractmethod
    def load(self, folder: Path) -> None: ...
