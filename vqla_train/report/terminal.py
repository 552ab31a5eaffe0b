"""Scores in the terminal."""

from collections.abc import Mapping
from typing import Any

from vqla_data.cli.common import console as stdout
from vqla_data.pages.table import number
from vqla_data.pages.text import one_line, print_table
from vqla_data.scoring.metrics import OPEN_ENDED
from vqla_train.core.results import Results, StageResult, Summary
from vqla_train.report.comparison_tables import brief_table, setting, skill_table
from vqla_train.report.parts import AVERAGE, backward_transfer, forgetting, main_keys, score_name
from vqla_train.report.summary import Comparison
from vqla_train.report.tables import every_score_table, score_table

_KINDS = ("groups", "subject_groups", "types", "datasets", AVERAGE)


def print_stage(stage: StageResult, headline: str = "accuracy", method: str = "model") -> None:
    """The paper's table after a stage, beside `blind`."""
    print_table(score_table(f"After {stage.name}", stage, stage.blind, method, headline, _KINDS), stdout())


def print_forgetting(results: Results) -> None:
    """A line a score, for a run of several stages."""
    for key in main_keys(results.headline, results.final.average, grounded=False):
        if (lost := forgetting(results.stages, key)) is not None:
            transfer = number(backward_transfer(results.stages, key), signed=True)
            print(f"{score_name(key)}: forgetting {number(lost)}, backward transfer {transfer}")


def print_evaluation(final: Summary, blind: Summary, method: str = "model") -> None:
    """The main scores by class group and dataset, then the average of every score."""
    headline = next((metric for metric in OPEN_ENDED if metric in final.average), "accuracy")
    print_table(score_table("Test scores", final, blind, method, headline, _KINDS), stdout())
    print_table(every_score_table("Averages", "", {method: final.average, "blind": blind.average}), stdout())


def print_comparison(summary: Mapping[str, Any]) -> None:
    """The summary that `compare` returned."""
    comparison = Comparison.model_validate(summary)
    for part in (comparison, *comparison.other_subsets):
        print_table(skill_table(part, part.headline, brief=True) if part.by_skill else brief_table(part), stdout())
    for line in filter(None, (setting(comparison), comparison.verdict)):
        print(one_line(line))
