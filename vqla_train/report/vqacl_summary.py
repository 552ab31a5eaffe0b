"""AP, forgetting and backward transfer of scenario runs, averaged over folds and then over seeds."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from pydantic import Field

from vqla_data.schema import FORMAT_VERSION, Record
from vqla_data.scoring.continual import backward_transfer_by_task, forgetting_by_task
from vqla_data.scoring.metrics import Scores, average
from vqla_train.core.results import Results
from vqla_train.scenarios.vqacl import Side, side_name

# Beside the headline, where the dataset has them.
OTHER_SCORES = ("miou", "grounded_accuracy", "paper_wups")


class Finished(NamedTuple):
    label: str
    fold: int | None
    results: Results


class Row(Record):
    """One method, on one side of the test set, by one score."""

    method: str
    side: Side
    score: str
    skills: Scores = Field(description="The final score on each skill.")
    ap: float
    ap_deviation: float | None = Field(description="The standard deviation over seeds, if there are several.")
    forgetting: float | None
    bwt: float | None
    bwt_by_skill: Scores
    ap_by_fold: dict[int, float]


class ScenarioSummary(Record):
    format_version: int = FORMAT_VERSION
    dataset: str
    architecture: str
    preset: str
    changes: dict[str, str] = Field(description="The settings that were given beside the preset.")
    questions_only: bool = Field(description="Whether the models saw no image or video.")
    substituted_groups: bool = Field(description="Whether the object groups are a substitute for the authors'.")
    seeds: int
    tools: dict[str, int] = Field(description="The group of each tool of a surgical dataset.")
    rows: list[Row]


class _Figures(NamedTuple):
    """By skill."""

    final: Scores
    forgetting: Scores
    bwt: Scores


def _figures(stages: Sequence[Mapping[str, Scores]], skills: Sequence[str], side: Side, score: str) -> _Figures:
    """From each stage's scores by test set. Skills without a test set on this side are left out."""
    matrix = [[stage.get(side_name(skill, side), {}).get(score, math.nan) for skill in skills] for stage in stages]

    def named(values: Iterable[float]) -> Scores:
        return {skill: value for skill, value in zip(skills, values, strict=False) if not math.isnan(value)}

    return _Figures(named(matrix[-1]), named(forgetting_by_task(matrix)), named(backward_transfer_by_task(matrix)))


def _mean(scores: Scores) -> float | None:
    return fmean(scores.values()) if scores else None


def _row(
    method: str, runs: Sequence[Finished], skills: Sequence[str], side: Side, score: str, blind: bool
) -> Row | None:
    by_seed, by_fold, found = defaultdict(list), defaultdict(list), []
    for _, fold, results in runs:
        figures = _figures([(s.blind if blind else s).datasets for s in results.stages], skills, side, score)
        if figures.final:
            found.append(figures)
            by_seed[results.seed].append(figures.final)
            by_fold[fold].append(fmean(figures.final.values()))
    if not found:
        return None
    final, forgetting, bwt = (average(column) for column in zip(*found, strict=True))
    aps = [fmean(average(finals).values()) for finals in by_seed.values()]
    return Row(
        method=method,
        side=side,
        score=score,
        skills={skill: final[skill] for skill in skills if skill in final},
        ap=fmean(aps),
        ap_deviation=stdev(aps) if len(aps) > 1 else None,
        forgetting=_mean(forgetting),
        bwt=_mean(bwt),
        bwt_by_skill=bwt,
        ap_by_fold={fold: fmean(values) for fold, values in sorted(by_fold.items()) if fold},
    )


def summarise_runs(runs: Sequence[Finished], skills: Sequence[str]) -> list[Row]:
    """A row for each side, score and method; the first method is `blind`."""
    by_method = defaultdict(list)
    for run in runs:
        by_method[run.label].append(run)
    stepwise = max(by_method.values(), key=lambda found: len(found[0].results.stages))
    sides: tuple[Side, ...] = ("novel", "seen") if runs[0].fold else ("standard",)
    rows = (
        _row(method, found, skills, side, score, blind=method == "blind")
        for score in (runs[0].results.headline, *OTHER_SCORES)
        for side in sides
        for method, found in ({"blind": stepwise} | by_method).items()
    )
    return [row for row in rows if row]
