"""The page of a comparison."""

from collections.abc import Mapping, Sequence

from vqla_data.pages.html import Block, Gallery, Links
from vqla_data.pages.plots import Span, interval_chart, line_chart
from vqla_train.core.results import StageResult
from vqla_train.report import comparison_tables as tables
from vqla_train.report import text
from vqla_train.report.comparison_tables import marked
from vqla_train.report.files import Report
from vqla_train.report.parts import BLIND, OVERALL, long_name, score_name
from vqla_train.report.summary import Comparison
from vqla_train.report.tables import every_score_table, matrix_table


def _differences(comparison: Comparison, report: Report) -> Gallery:
    figures = []
    for key in comparison.main_keys():
        gaps = {marked(label, row): row.average_difference(key) for label, row in comparison.methods.items()}
        spans = sorted(((Span(**dict(gap), sign=gap.sign), label) for label, gap in gaps.items() if gap), reverse=True)
        if spans:
            axis = f"{long_name(key)}, points above {comparison.against}"
            chart = interval_chart({label: span for span, label in spans}, axis)
            caption = f"Average {long_name(key)}, with 95% intervals. Right is better; grey intervals hold 0."
            figures.append(report.figure(f"difference-{key}", chart, caption))
    return Gallery("", figures)


def _forgetting(comparison: Comparison, report: Report) -> list[Block]:
    key, stages = comparison.headline, comparison.stages
    rows = {marked(label, row): row for label, row in comparison.methods.items()}
    figures = []
    for name, part, caption in (
        ("first-test-set", ("datasets", stages[0]), f"On the first test set, {stages[0]}."),
        ("average-by-stage", OVERALL, "The average over the test sets so far."),
    ):
        lines = {
            label: {at: spread.mean for at, stage in enumerate(stages) if (spread := row.scores(stage, part).get(key))}
            for label, row in rows.items()
        }
        figures.append(report.figure(name, line_chart(lines, "after stage", score_name(key), stages, BLIND), caption))
    lines = {
        label: {stages.index(stage): value for stage, value in row.backward_transfer_by_stage.items()}
        for label, row in rows.items()
        if row.backward_transfer_by_stage
    }
    if len(stages) > 2:
        chart = line_chart(lines, "test set", f"backward transfer in {score_name(key)}", stages[:-1], BLIND)
        figures.append(report.figure("backward-transfer", chart, "Below 0, the test set was partly forgotten."))
    matrices = (
        matrix_table(
            f"{label}: {score_name(key)}",
            {
                stage: {test: own[key].mean for test, own in row.stages[stage]["datasets"].items() if key in own}
                for stage in stages
                if stage in row.stages
            },
        )
        for label, row in rows.items()
    )
    return [text.define("forgetting", "backward_transfer"), Gallery("", figures), *matrices]


def _by_group(comparison: Comparison, results: Sequence[StageResult], report: Report) -> None:
    def groups(stage: str, kind: str) -> str:
        classes = text.class_lists([result for result in results if result.name == stage], kind)
        by = "its answer" if kind == "groups" else "the tool or organ that it asks about"
        return text.sentences(f"A pair is grouped by {by}.", text.define("groups"), classes)

    last = comparison.stages[-1]
    after = [
        tables.stage_table(comparison, f"after {s}", f"After {s}", s, tables.PAPER_LAYOUT, groups(s, "groups"))
        for s in reversed(comparison.stages)
    ]
    subjects = groups(last, "subject_groups")
    report.add("Stages", after)
    breakdowns = [
        tables.stage_table(comparison, "by type", f"By question type, after {last}", last, ["types"], ""),
        tables.stage_table(comparison, "by subject", f"By subject, after {last}", last, ["subject_groups"], subjects),
    ]
    report.add("Breakdowns", breakdowns)


def comparison_page(comparison: Comparison, results: Sequence[StageResult], runs: Mapping[str, str]) -> Report:
    """`results` give each stage's classes, and `runs` the path of a run's page for each label that has one."""
    subset = f"On {comparison.subset}." if comparison.subset else ""
    report = Report(comparison.title, text.sentences(subset, comparison.verdict), setting=tables.setting(comparison))
    report.add("Setting", [report.setting])
    if comparison.by_skill:
        keys = [*comparison.main_keys(), "paper_wups"]
        parts = [comparison, *comparison.other_subsets]
        report.add("Final scores by skill", [tables.skill_table(part, key) for key in keys for part in parts])
    else:
        report.add("Summary", [tables.summary_table(comparison)])
    report.add("Differences", [_differences(comparison, report), tables.difference_table(comparison)])
    report.add("Intervals", [tables.interval_table(comparison)])
    report.add("Folds", [tables.fold_table(comparison)])
    if not comparison.by_skill:
        _by_group(comparison, results, report)
    if len(comparison.stages) > 1:
        report.add("Forgetting", _forgetting(comparison, report))
    means = {
        marked(label, row): {key: spread.mean for key, spread in row.final.items()}
        for label, row in comparison.methods.items()
    }
    links = Links("Each row's first run has a report of its own:", dict(runs)) if runs else None
    report.add(
        "Runs", [every_score_table("Every score's average", "method", means), tables.cost_table(comparison), links]
    )
    return report
