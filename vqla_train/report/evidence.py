"""A run's final predictions, marked again pair by pair against the workspace's datasets."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vqla_data.build.refresh import open_dataset
from vqla_data.errors import VqlaError
from vqla_data.schema import Frame, FrameKey, Prediction, QAPair
from vqla_data.scoring.metrics import Mark, mark
from vqla_data.store.dataset import Dataset
from vqla_data.store.workspace import WorkspaceLike
from vqla_train.core.results import Results, load_predictions, predictions_file
from vqla_train.report.intervals import Bootstrap, Interval, Values
from vqla_train.report.parts import AVERAGE

Differences = dict[str, dict[str, dict[str, Interval]]]
"""By the two halves of a `Part`, then by score."""


class Run(NamedTuple):
    folder: Path
    results: Results
    blind: bool = False
    """Whether this stands for the blind floor that was scored beside the run."""

    def predictions(self, test: str) -> dict[str, Prediction]:
        if not predictions_file(self.folder, test, blind=self.blind).is_file():
            raise VqlaError(f"The run {self.folder.name} has no predictions for {test}.")
        return {guess.id: guess for guess in load_predictions(self.folder, test, blind=self.blind)}

    def floor(self) -> "Run":
        stages = [stage.model_copy(update=dict(stage.blind)) for stage in self.results.stages]
        changes = {"method": "blind", "final": self.results.blind, "stages": stages}
        results = self.results.model_copy(update=changes | {"keeps_samples": False, "told_stage": False})
        return Run(self.folder, results, blind=True)


class Tested(NamedTuple):
    dataset: Dataset
    pairs: list[QAPair]
    frames: dict[FrameKey, Frame]


class Evidence:
    """The test sets of some runs, read once. Raises `VqlaError` where they are not what a run was scored on."""

    def __init__(self, run: Run, workspace: WorkspaceLike) -> None:
        self.tests: dict[str, Tested] = {}
        sources = {test: run.results.sources[test] for test in run.results.final.datasets}
        for name in dict.fromkeys(sources.values()):
            dataset = open_dataset(name, workspace)
            ids = {test: list(run.predictions(test)) for test, source in sources.items() if source == name}
            wanted = set().union(*ids.values())
            pairs = {pair.id: pair for pair in dataset.pairs() if pair.id in wanted}
            if len(pairs) < len(wanted):
                raise VqlaError(f"'{name}' has lost test pairs since the run.")
            frames = dataset.frames(next(iter(pairs.values())).split if pairs else None)
            self.tests |= {test: Tested(dataset, [pairs[id] for id in own], frames) for test, own in ids.items() if own}
        if not self.tests:
            raise VqlaError("The run has no test pairs.")

    def marks(self, run: Run) -> dict[str, list[Mark]]:
        marks = {}
        for test, (dataset, pairs, frames) in self.tests.items():
            guesses = run.predictions(test)
            if guesses.keys() != {pair.id for pair in pairs}:
                raise VqlaError(f"The run {run.folder.name} was tested on other pairs of {test} than the rest.")
            marks[test] = mark(pairs, [guesses[pair.id] for pair in pairs], frames, dataset.manifest.metric)
            recorded = run.results.final.datasets[test]
            for key in {run.results.headline, "miou"} & recorded.keys():
                column = _column(marks[test], key)
                if np.isnan(column).all() or abs(np.nanmean(column) - recorded[key]) > 1e-3:
                    raise VqlaError(f"The labels of '{dataset.name}' have changed since the run {run.folder.name}.")
        return marks

    def values(self, seeds: Iterable[Mapping[str, Sequence[Mark]]], keys: Sequence[str]) -> dict[str, Values]:
        """By score, the marks of a method's seeds as arrays."""
        columns = [{(key, test): _column(marks[test], key) for key in keys for test in self.tests} for marks in seeds]
        return {key: {test: np.stack([seed[key, test] for seed in columns]) for test in self.tests} for key in keys}

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(
            {
                test: [(dataset.manifest.collection, *pair.key) for pair in pairs]
                for test, (dataset, pairs, _) in self.tests.items()
            }
        )

    def differences(self, values: dict[str, Values], against: dict[str, Values]) -> Differences:
        def of(tests: Sequence[str]) -> dict[str, Interval]:
            found = {
                key: self._bootstrap.difference({test: values[key][test] for test in tests}, against[key])
                for key in values
            }
            return {key: interval for key, interval in found.items() if interval}

        return {"datasets": {test: of([test]) for test in self.tests}, AVERAGE: {AVERAGE: of(list(self.tests))}}


def _column(marks: Sequence[Mark], key: str) -> np.ndarray:
    return 100 * np.array([values.get(key, np.nan) for _, _, values in marks])
