"""The report of a run."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from vqla_data.errors import first_few
from vqla_data.pages.html import Block, Fact, Gallery, Links, to_html
from vqla_data.pages.plots import line_chart
from vqla_data.pages.table import Column, Table, number
from vqla_train.core.results import Results, load_results
from vqla_train.core.stage import Samples
from vqla_train.report import text
from vqla_train.report.examples import EXAMPLES_PAGE, Heatmaps, confusion_table, examples_page
from vqla_train.report.files import REPORT, Report, write_files
from vqla_train.report.intervals import Clusters
from vqla_train.report.parts import AVERAGE, BLIND, backward_transfer, forgetting, main_keys, score_name
from vqla_train.report.summary import Differences, differences
from vqla_train.report.tables import curves, every_score_table, matrix_table, score_table
from vqla_train.report.trial import Trial, final_marks, load_trial, pair_scores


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
        Fact("learning time", text.duration(results.seconds), f"on {results.device}"),
        Fact("stored", text.size(results.bytes_stored), f"{'with' if results.keeps_samples else 'no'} samples"),
    ]


def _setup(results: Results) -> str:
    parts = {"Model": text.model_name(results), "Backbone": results.backbone, "Seed": results.seed}
    return text.sentences(
        *(f"{name}: {value}." for name, value in parts.items() if value is not None),
        "It keeps training samples." * results.keeps_samples,
        "It is told each test question's stage." * results.told_stage,
    )


def _verdict(results: Results, gaps: Differences) -> str:
    if (gap := gaps[AVERAGE][AVERAGE].get(results.headline)) is None:
        return ""
    relation = f"is {'above' if gap.sign > 0 else 'below'} blind's: {text.points(gap)}"
    return f"Its {score_name(results.headline)} {relation if gap.sign else 'cannot be told from that of blind'}."


def _difference_table(gaps: Differences, keys: list[str]) -> Table:
    columns = [Column("", text=True), *(Column(score_name(key)) for key in keys)]
    table = Table("Difference from blind", columns, note=text.difference_note(BLIND), name="differences")
    for name, intervals in (entry for kind in gaps.values() for entry in kind.items()):
        table.add(name, *(text.difference_cell(intervals.get(key)) for key in keys))
    return table


def _over_stages(results: Results, report: Report) -> list[Block]:
    stages, blocks, figures = results.stages, list[Block](), []
    for key in main_keys(results.headline, results.final.average, grounded=False):
        scores = {s.name: {test: own[key] for test, own in s.datasets.items() if key in own} for s in stages}
        blocks.append(matrix_table(f"{score_name(key)} by stage and test set", scores, f"matrix {key}"))
        if len(stages) > 1:
            floor = {at: stage.blind.average[key] for at, stage in enumerate(stages) if key in stage.blind.average}
            lines = curves(scores) | {"blind, average": floor}
            chart = line_chart(lines, "after stage", score_name(key), list(scores), floor="blind, average")
            caption = f"Each test set's {score_name(key)}, from the stage that brings it."
            figures.append(report.figure(f"forgetting-{key}", chart, caption))
    terms = text.define("forgetting", "backward_transfer") if figures else ""
    return [terms, *blocks, Gallery("Forgetting curves", figures)]


def _groups(results: Results) -> list[Block]:
    tables, kinds = list[Block](), {"groups": "By answer.", "subject_groups": "By the tool or organ asked about."}
    for stage in reversed(results.stages[1:] or results.stages):
        title = f"After {stage.name}"
        table = score_table(title, stage, stage.blind, results.method, results.headline, kinds, title)
        lists = (f"{by} {classes}" for kind, by in kinds.items() if (classes := text.class_lists([stage], kind)))
        table.note = text.sentences("The test pairs so far, pooled.", text.define("groups"), *lists)
        tables.append(table)
    return tables


def _losses(results: Results, report: Report) -> Gallery | None:
    starts = accumulate((len(stage.losses) for stage in results.stages), initial=1)
    lines = {
        s.name: dict(enumerate(s.losses, start)) for s, start in zip(results.stages, starts, strict=False) if s.losses
    }
    caption = "The mean loss of each epoch. A method may add terms in later stages."
    return Gallery("", [report.figure("loss", line_chart(lines, "epoch", "training loss"), caption)]) if lines else None


def write_run_report(run: Path, tests: Sequence[Samples], heatmaps: Heatmaps = lambda _: None) -> Path:
    """Write a finished run's `report.html`, `tables/`, `figures/` and `examples.html`, and give the first.

    Args:
        run: The run's folder.
        tests: The test sets of its last stage.
        heatmaps: Where its model looks for some pairs' questions, if it can tell.
    """
    results, marks = load_results(run), final_marks(run, tests)
    method, headline, last = results.method, results.headline, results.stages[-1]
    keys = main_keys(headline, results.final.average)
    title = f"{method} on {first_few((stage.name for stage in results.stages), 6)}"
    report = Report(title, _setup(results), _facts(results, keys), setting=_setup(results))
    main = score_table(
        "After the last stage", results.final, results.blind, method, headline, ("datasets", AVERAGE), "summary"
    )
    main.note = text.define(AVERAGE, *keys, BLIND)
    scores: list[Block] = [main]
    if method != BLIND:
        ours = Trial(results.seed, None, results.stages, pair_scores(marks, headline))
        gaps = differences(Clusters.of([tests]), [ours], [load_trial(run, tests, blind=True)])
        scores.append(_difference_table(gaps, keys))
        report.summary = text.sentences(_verdict(results, gaps), report.summary)
    every = results.final.datasets | {AVERAGE: results.final.average, "blind, average": results.blind.average}
    report.add("Scores", [*scores, every_score_table("Every score", "", every)])
    by_type = score_table(f"By type, after {last.name}", last, last.blind, method, headline, ("types",), "by type")
    by_type.note = main.note
    report.add("Question types", [by_type])
    report.add("Stages", _over_stages(results, report))
    report.add("Class groups", _groups(results))
    where = "Frames are patient data. The best and worst predictions, and where the model looked, are therefore on"
    report.add("Predictions", [Links(where, {EXAMPLES_PAGE: EXAMPLES_PAGE}), confusion_table(marks)])
    report.add("Training", [_losses(results, report)])
    pages = {EXAMPLES_PAGE: examples_page(title, marks, tests, headline, heatmaps), REPORT: report}
    write_files(run, {**report.paper_files(), **{name: to_html(page) for name, page in pages.items()}})
    return run / REPORT
