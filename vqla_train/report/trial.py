"""A trial: one seed of one row on one fold, with all that a report needs of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vqla_data.errors import VqlaError
from vqla_data.scoring.metrics import Mark, average, mark
from vqla_train.core.results import Results, StageResult, load_predictions, load_results
from vqla_train.core.stage import Samples
from vqla_train.report.intervals import PairScores
from vqla_train.report.parts import main_keys

Marks = dict[str, list[Mark]]
"""By test set."""


class Trial(NamedTuple):
    seed: int | None
    """None for `blind`, and for outside predictions that name no seed."""
    fold: int | None
    stages: list[StageResult]
    pair_scores: dict[str, dict[str, np.ndarray]]
    """By main score and test set: each pair's score after the last stage, in percent. NaN where it has none."""
    results: Results | None = None
    """The run, unless this is `blind` beside it or another program's predictions."""

    def restricted(self, tests: Mapping[str, str]) -> "Trial":
        """With only these test sets, each under its new name."""
        stages = []
        for stage in self.stages:
            if kept := {tests[test]: scores for test, scores in stage.datasets.items() if test in tests}:
                pooled: dict[str, object] = {part: {} for part in ("groups", "subject_groups", "types", "classes")}
                changes = pooled | {"datasets": kept, "average": average(list(kept.values()))}
                stages.append(stage.model_copy(update=changes))
        scores = {
            key: {tests[test]: values for test, values in own.items() if test in tests}
            for key, own in self.pair_scores.items()
        }
        return self._replace(stages=stages, pair_scores=scores)


def pair_scores(marks: Marks, headline: str) -> dict[str, dict[str, np.ndarray]]:
    given = {key for own in marks.values() for one in own for key in one.values}
    return {
        key: {test: 100 * np.array([one.values.get(key, np.nan) for one in own]) for test, own in marks.items()}
        for key in main_keys(headline, given)
    }


def stacked(trials: Sequence[Trial], key: str) -> PairScores:
    """One score of a row's trials, which must be in the order of their folds."""
    seeds: dict[str, dict[int | None, list[np.ndarray]]] = {}
    for trial in trials:
        for test, values in trial.pair_scores.get(key, {}).items():
            seeds.setdefault(test, {}).setdefault(trial.seed, []).append(values)
    return {test: np.stack([np.concatenate(folds) for folds in own.values()]) for test, own in seeds.items()}


def final_marks(run: Path, tests: Sequence[Samples], blind: bool = False) -> Marks:
    """A run's last predictions, or those of `blind` beside it, marked pair by pair."""
    marks = {}
    for test in tests:
        predictions = load_predictions(run, test.name, blind=blind)
        if [prediction.id for prediction in predictions] != [pair.id for pair in test.pairs]:
            raise VqlaError(f"The predictions in {run} are not those of '{test.name}'; run it again with --force.")
        marks[test.name] = mark(test.pairs, predictions, test.frames, test.dataset.manifest.metric)
    return marks


def load_trial(run: Path, tests: Sequence[Samples], fold: int | None = None, blind: bool = False) -> Trial:
    """A finished run that ended on these test sets, or `blind` as it was scored beside that run."""
    results = load_results(run)
    scores = pair_scores(final_marks(run, tests, blind), results.headline)
    if blind:
        return Trial(None, fold, [stage.model_copy(update=dict(stage.blind)) for stage in results.stages], scores)
    return Trial(results.seed, fold, results.stages, scores, results)
