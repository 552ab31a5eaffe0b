"""Datasets as stages, one after another."""

from collections.abc import Sequence
from functools import cached_property

from vqla_data.build.refresh import open_dataset
from vqla_data.errors import UsageError, VqlaError
from vqla_data.store.workspace import Workspace
from vqla_train.core.stage import PlannedStage, Samples, Stage
from vqla_train.scenarios.base import Scenario


def required_test(dataset_name: str, workspace: Workspace) -> Samples:
    test = Samples.of(open_dataset(dataset_name, workspace), "test")
    if not test.pairs:
        raise VqlaError(f"'{dataset_name}' has no test pairs; build it with test videos in --test.")
    return test


def refuse_repeated(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise UsageError("A dataset is named twice; each is one stage.")


def plan_datasets(names: Sequence[str], workspace: Workspace, earlier: Sequence[Samples] = ()) -> list[PlannedStage]:
    """One stage a dataset, each scored on the test sets so far."""
    refuse_repeated(names)
    plan, tests = [], list(earlier)
    for name in names:
        test = required_test(name, workspace)
        train, val = Samples.of(test.dataset, "train"), Samples.of(test.dataset, "val")
        if not train.pairs:
            raise VqlaError(f"'{name}' has no training pairs; build it with training videos in --train.")
        tests = [*tests, test]
        plan.append(PlannedStage(Stage(name, train, val if val.pairs else None), tests))
    return plan


class DatasetSequence(Scenario):
    """Each dataset is a stage, with the split that it was built with."""

    @cached_property
    def _plan(self) -> list[PlannedStage]:
        return plan_datasets(self.names, self.workspace)

    def plan(self, seed: int = 0, fold: int | None = None, at_once: bool = False) -> list[PlannedStage]:
        return self._plan
