"""The files that compare finished runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vqla_data.errors import UsageError, VqlaError, first_few, nearest
from vqla_data.pages.html import Block, write_page
from vqla_data.pages.text import markdown_text, to_latex, to_markdown
from vqla_data.store.atomic import write_text
from vqla_data.store.workspace import WorkspaceLike
from vqla_train.core.results import load_results
from vqla_train.report.comparison_csv import stages_csv, summary_csv
from vqla_train.report.comparison_page import comparison_page, leader
from vqla_train.report.comparison_tables import difference_table, keys_of, stage_table, summary_table
from vqla_train.report.evidence import Evidence, Run
from vqla_train.report.examples import best_and_worst, confusion_table
from vqla_train.report.parts import BLIND
from vqla_train.report.run import REPORT
from vqla_train.report.summary import Comparison, summarise_runs


def _load(folders: Mapping[str, Sequence[Path]], against: str) -> dict[str, list[Run]]:
    """The runs by label, with the blind floor among them."""
    runs = {label: [Run(folder, load_results(folder)) for folder in own] for label, own in folders.items() if own}
    for own in runs.values():
        own.sort(key=lambda run: run.results.seed)
    if not runs:
        raise UsageError("There are no runs to compare.")
    first, *others = (run for own in runs.values() for run in own)
    for run in others:
        if list(run.results.final.datasets) != list(first.results.final.datasets):
            tested = (f"{one.folder} on {first_few(one.results.final.datasets)}" for one in (first, run))
            raise UsageError(f"Runs on different sequences cannot be compared: {'; '.join(tested)}.")
    runs.setdefault(BLIND, [first.floor()])
    if against not in runs:
        raise UsageError(f"'{against}' is not among the compared methods. {nearest(against, runs)}")
    return runs


def _examine(comparison: Comparison, runs: dict[str, list[Run]], workspace: WorkspaceLike) -> list[Block]:
    """Add the intervals to the comparison, and show the predictions of the leader's first seed."""
    evidence, keys = Evidence(runs[comparison.against][0], workspace), keys_of(comparison, grounded=True)
    values = {label: evidence.values(map(evidence.marks, own), keys) for label, own in runs.items()}
    for label, entry in comparison.methods.items():
        if label != comparison.against:
            entry.difference = evidence.differences(values[label], values[comparison.against])
    shown = runs[leader(comparison)][0]
    marks = evidence.marks(shown)
    return [
        f"Seed {shown.results.seed}.",
        confusion_table(marks),
        *best_and_worst(marks, evidence, comparison.headline),
    ]


def write_comparison(
    folder: Path, runs: Mapping[str, Sequence[Path]], against: str, workspace: WorkspaceLike = None
) -> dict[str, Any]:
    """Write comparison.{md,tex,csv,json}, summary.csv and report.html, and return the JSON document.

    `runs` holds each label's run folders, one a seed. `against` is a label or `blind`, which is always a row.
    """
    loaded = _load(runs, against)
    longest = max((run.results for own in loaded.values() for run in own), key=lambda results: len(results.stages))
    comparison = Comparison(
        against=against,
        headline=longest.headline,
        stages=[stage.name for stage in longest.stages],
        methods={label: summarise_runs(own) for label, own in loaded.items()},
    )
    try:
        singles = _examine(comparison, loaded, workspace)
    except VqlaError as error:
        singles = []
        comparison.notes.append(f"Intervals, the confusion matrix and examples are left out. {error}")

    tables = [summary_table(comparison), *(difference_table(comparison, by_dataset) for by_dataset in (False, True))]
    tables += [stage_table(f"After {stage}", comparison, stage) for stage in comparison.stages]
    last = comparison.stages[-1]
    tables.append(stage_table(f"By subject, after {last}", comparison, last, ["subject_groups"]))
    tables = [table for table in tables if table.rows]
    sections = [f"## {markdown_text(t.title)}\n\n{to_markdown(t)}\n{markdown_text(t.note)}".strip() for t in tables]
    files = {
        "comparison.md": "\n\n".join([*sections, *map(markdown_text, comparison.notes)]) + "\n",
        "comparison.tex": "\n".join(["% Needs the packages booktabs and graphicx.", *map(to_latex, tables)]),
        "comparison.csv": stages_csv(comparison),
        "summary.csv": summary_csv(comparison),
        "comparison.json": comparison.model_dump_json(indent=2),
    }
    for name, text in files.items():
        write_text(folder / name, text)
    write_page(folder / REPORT, comparison_page(comparison, singles))
    return comparison.model_dump(mode="json")
