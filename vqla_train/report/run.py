"""The `report.html` of a run."""

from itertools import accumulate
from pathlib import Path

from vqla_data.errors import VqlaError, first_few
from vqla_data.pages.html import Block, Fact, Figure, Gallery, Page, write_page
from vqla_data.pages.plots import line_chart
from vqla_data.pages.table import Column, Table, number
from vqla_data.store.workspace import WorkspaceLike
from vqla_train.core.results import Results, load_results
from vqla_train.report import wording
from vqla_train.report.evidence import Differences, Evidence, Run
from vqla_train.report.examples import best_and_worst, confusion_table
from vqla_train.report.parts import AVERAGE, BLIND, backward_transfer, forgetting, main_keys, score_name
from vqla_train.report.tables import curves, every_score_table, history, matrix_table, score_table

REPORT = "report.html"


def _facts(results: Results, keys: list[str]) -> list[Fact]:
    final, blind, stages = results.final.average, results.blind.average, results.stages
    facts = [Fact(score_name(key), number(final.get(key)), f"blind: {number(blind.get(key))}") for key in keys]
    if (lost := forgetting(stages, results.headline)) is not None:
        transfer = number(backward_transfer(stages, results.headline), signed=True)
        facts.append(
            Fact(f"forgetting ({score_name(results.headline)})", number(lost), f"backward transfer: {transfer}")
        )
    return [
        *facts,
        Fact("learning time", wording.duration(results.seconds), f"on {results.device}"),
        Fact("stored", wording.size(results.bytes_stored), f"{'with' if results.keeps_samples else 'no'} samples"),
    ]


def _verdict(results: Results, differences: Differences) -> str:
    interval = differences[AVERAGE][AVERAGE].get(results.headline)
    if interval is None or results.method == BLIND:
        return ""
    relation = "above" if interval.low > 0 else "below" if interval.high < 0 else "not clearly different from"
    return f"Its {score_name(results.headline)} is {relation} blind's: {wording.gap(interval)}."


def _difference_table(differences: Differences, keys: list[str]) -> Table:
    columns = [Column("", text=True), *(Column(score_name(key)) for key in keys)]
    table = Table("Difference from blind", columns, note=wording.INTERVAL_NOTE)
    for name, intervals in (entry for kind in differences.values() for entry in kind.items()):
        table.add(name, *(wording.interval_cell(intervals.get(key)) for key in keys))
    return table


def _over_stages(results: Results) -> list[Block]:
    names, blocks, figures = [stage.name for stage in results.stages], list[Block](), []
    for key in main_keys(results.headline, results.final.average):
        scores = history(names, results.stages, key)
        blocks.append(matrix_table(f"{score_name(key)} by stage and test set", scores))
        if len(names) > 1:
            floor = {
                i: stage.blind.average[key] for i, stage in enumerate(results.stages) if key in stage.blind.average
            }
            lines = curves(scores) | {"blind, average": floor}
            chart = line_chart(lines, "after stage", score_name(key), names, floor="blind, average")
            figures.append(Figure(chart, f"Each test set's {score_name(key)}, from the stage that brings it."))
    return [*blocks, Gallery("Forgetting curves", figures)]


def _losses(results: Results) -> Gallery | None:
    starts = accumulate((len(stage.losses) for stage in results.stages), initial=1)
    lines = {
        s.name: dict(enumerate(s.losses, start)) for s, start in zip(results.stages, starts, strict=False) if s.losses
    }
    caption = "The mean loss of each epoch. A method may add terms in later stages."
    return Gallery("", [Figure(line_chart(lines, "epoch", "training loss"), caption)]) if lines else None


def write_run_report(run_folder: Path, workspace: WorkspaceLike = None) -> Path:
    """Write the page of a finished run. Without its datasets, what needs single pairs is left out, and it says so."""
    run = Run(run_folder, results := load_results(run_folder))
    method, headline, last = results.method, results.headline, results.stages[-1]
    keys = main_keys(headline, results.final.average, grounded=True)
    summary = f"Preset {results.preset}, seed {results.seed}."
    summary += " It keeps training samples." * results.keeps_samples
    summary += " It is told each test question's stage." * results.told_stage
    page = Page(f"{method} on {first_few((stage.name for stage in results.stages), 6)}", summary, _facts(results, keys))

    gaps: Block | None = None
    try:
        evidence = Evidence(run, workspace)
        marks = evidence.marks(run)
        singles = [confusion_table(marks), *best_and_worst(marks, evidence, headline)]
        if method != BLIND:
            sides = (evidence.values([side], keys) for side in (marks, evidence.marks(run.floor())))
            differences = evidence.differences(*sides)
            gaps = _difference_table(differences, keys)
            page.summary = f"{_verdict(results, differences)} {summary}"
    except VqlaError as error:
        singles = [f"Intervals, the confusion matrix and examples are left out. {error}"]

    main = score_table("After the last stage", results.final, results.blind, method, headline, ("datasets", AVERAGE))
    main.note = f"Scores are percentages; the average is unweighted. {wording.BLIND_NOTE}"
    every = results.final.datasets | {AVERAGE: results.final.average, "blind, average": results.blind.average}
    page.add("Scores", [main, gaps, every_score_table("Every score", "", every)])
    page.add("Stages", _over_stages(results))
    groups = [
        score_table(f"After {stage.name}", stage, stage.blind, method, headline, ("groups", "subject_groups"))
        for stage in reversed(results.stages[1:] or results.stages)
    ]
    explained = (
        "The test pairs so far, pooled. A class is old-only if just earlier stages train on it, overlapping if they "
        "and this stage do, and new if only this stage does."
    )
    page.add("Class groups", [explained, *groups])
    page.add("Question types", [score_table(f"After {last.name}", last, last.blind, method, headline, ("types",))])
    page.add("Predictions", singles)
    page.add("Training", [_losses(results)])
    write_page(run_folder / REPORT, page)
    return run_folder / REPORT
