"""What a comparison asks of a scenario."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from vqla_data.store.workspace import Workspace
from vqla_train.core.stage import PlannedStage
from vqla_train.engine.config import RunConfig

VideoGroups = Mapping[tuple[str, str], int]
"""By dataset and video, a number that the same operation has in every dataset."""


@dataclass
class Scenario(ABC):
    """Turns datasets into plans of stages. It reads them once, however many plans it makes, and runs nothing."""

    names: tuple[str, ...]
    workspace: Workspace = field(repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """What was read is not sent to a cluster's workers, which read it from the shared disk."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @abstractmethod
    def plan(self, seed: int = 0, fold: int | None = None, at_once: bool = False) -> list[PlannedStage]:
        """The stages of one run. `at_once` says that its learner trains on all stages so far, as `joint` does."""

    def folds(self) -> dict[int | None, str]:
        """The folds that each seed is run on, with what a report calls them. None stands for having no folds."""
        return {None: ""}

    def defaults(self, method: str) -> dict[str, Any]:
        """Settings for the methods that have them, which the user's own override."""
        return {}

    def check(self, config: RunConfig) -> None:
        """Refuse a learner that the scenario would not test fairly."""
        return

    def subsets(self) -> dict[str, dict[str, str]]:
        """Test sets that are averaged apart, by a title: each test set with the stage that it belongs to."""
        return {}

    def video_groups(self) -> VideoGroups | None:
        """The videos that intervals are taken over, if not over stretches of the test videos."""
        return None

    def notes(self) -> list[str]:
        """What a reader of the tables must know."""
        return []
