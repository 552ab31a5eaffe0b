"""The parts of the test data that scores are given for, and what scores and parts are called."""

from collections.abc import Iterable, Sequence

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


def part_name(part: Part) -> str:
    return GROUP_NAMES[part[1]] if part[0].endswith("groups") else part[1]


def main_keys(headline: str, scores: Iterable[str], grounded: bool = False) -> list[str]:
    """The answer's score, then the box's where there are boxes."""
    return [headline, *(key for key in ("miou", *["grounded_accuracy"] * grounded) if key in scores)]


def parts(summary: Summary) -> dict[Part, Scores]:
    """In the order of the paper's columns: class groups, datasets, the average."""
    kinds = KINDS if isinstance(summary, Breakdown) else ["datasets"]
    found = {(kind, name): scores for kind in kinds for name, scores in getattr(summary, kind).items()}
    return found | {OVERALL: summary.average}


def _triangle(stages: Sequence[StageResult], key: str) -> list[list[float]]:
    """The score on each stage's own test set from that stage on. A stage without such a score is passed over."""
    tasks = [
        place
        for place, stage in enumerate(stages[:-1])
        if all(key in later.datasets.get(stage.name, {}) for later in stages[place:])
    ]
    rows = [stages[place] for place in tasks] + list(stages[-1:])
    return [[row.datasets[stages[task].name][key] for task in tasks[:count]] for count, row in enumerate(rows, 1)]


def forgetting(stages: Sequence[StageResult], key: str) -> float | None:
    return continual.forgetting(_triangle(stages, key))


def backward_transfer(stages: Sequence[StageResult], key: str) -> float | None:
    return continual.backward_transfer(_triangle(stages, key))
