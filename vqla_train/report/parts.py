"""The parts of the test data that scores are given for, and what scores and parts are called."""

import math
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from vqla_data.pages.table import GROUP_NAMES
from vqla_data.scoring import continual
from vqla_data.scoring.metrics import Scores
from vqla_train.core.results import Breakdown, StageResult, Summary

BLIND = "blind"
AVERAGE = "average"
Part = tuple[str, str]
"""The field of a `Breakdown`, and a name within it."""
OVERALL: Part = (AVERAGE, AVERAGE)
KINDS = {"groups": "by answer", "subject_groups": "by subject", "types": "question type", "datasets": "dataset"}
_SCORE_NAMES = {
    "miou": "mIoU",
    "grounded_accuracy": "grounded",
    "balanced_accuracy": "balanced",
    "f1": "F1",
    "vqa_accuracy": "VQA accuracy",
    "wups": "WUPS",
}


def score_name(key: str) -> str:
    return _SCORE_NAMES.get(key, key)


def long_name(key: str) -> str:
    """For a title or an axis, which have more room than a column's heading."""
    return key.replace("_", " ") if key == "grounded_accuracy" else score_name(key)


def part_name(part: Part) -> str:
    return GROUP_NAMES[part[1]] if part[0].endswith("groups") else part[1]


def main_keys(headline: str, scores: Iterable[str], grounded: bool = True) -> list[str]:
    """The answer's score, then the box's where there are boxes."""
    return [headline, *(key for key in ("miou", *["grounded_accuracy"] * grounded) if key in scores)]


def parts(summary: Summary) -> dict[Part, Scores]:
    """In the order of the paper's columns: class groups, datasets, the average."""
    kinds = KINDS if isinstance(summary, Breakdown) else ["datasets"]
    found = {(kind, name): scores for kind in kinds for name, scores in getattr(summary, kind).items()}
    return found | {OVERALL: summary.average}


def by_test_set(measure: Callable[[continual.Matrix], list[float]], stages: Sequence[StageResult], key: str) -> Scores:
    """Forgetting or backward transfer in one score, for each earlier stage whose own test set has that score."""
    names = [stage.name for stage in stages]
    matrix = [[stage.datasets.get(name, {}).get(key, math.nan) for name in names] for stage in stages]
    return {name: value for name, value in zip(names, measure(matrix), strict=False) if not math.isnan(value)}


def mean(scores: Scores) -> float | None:
    return fmean(scores.values()) if scores else None


def forgetting(stages: Sequence[StageResult], key: str) -> float | None:
    return mean(by_test_set(continual.forgetting_by_task, stages, key))


def backward_transfer(stages: Sequence[StageResult], key: str) -> float | None:
    return mean(by_test_set(continual.backward_transfer_by_task, stages, key))
