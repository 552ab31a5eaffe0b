"""The `report.html` of a comparison."""

from vqla_data.errors import first_few
from vqla_data.pages.html import Block, Fact, Figure, Gallery, Page
from vqla_data.pages.plots import Span, interval_chart, line_chart
from vqla_data.pages.table import number
from vqla_train.report import wording
from vqla_train.report.comparison_tables import difference_table, keys_of, marked, stage_table, summary_table
from vqla_train.report.parts import AVERAGE, BLIND, OVERALL, Part, score_name
from vqla_train.report.summary import Comparison
from vqla_train.report.tables import every_score_table, matrix_table


def leader(comparison: Comparison) -> str:
    """The label with the highest headline score, `blind` aside unless it is alone."""
    methods = comparison.methods
    return max(
        methods, key=lambda label: (methods[label].method != BLIND, methods[label].final[comparison.headline].mean)
    )


def _intervals(comparison: Comparison) -> Gallery:
    figures = []
    for key in keys_of(comparison):
        spans = {
            marked(label, entry): Span(**dict(interval))
            for label, entry in comparison.methods.items()
            if entry.difference and (interval := entry.difference[AVERAGE][AVERAGE].get(key))
        }
        if spans:
            ordered = dict(sorted(spans.items(), key=lambda item: -item[1].value))
            chart = interval_chart(ordered, f"{score_name(key)}, points above {comparison.against}")
            figures.append(Figure(chart, f"Average {score_name(key)}. Grey intervals include 0."))
    return Gallery("", figures)


def _curve(comparison: Comparison, part: Part, caption: str) -> Figure:
    key = comparison.headline
    lines = {
        marked(label, entry): {
            place: spread.mean
            for place, stage in enumerate(comparison.stages)
            if (spread := entry.scores(stage, part).get(key))
        }
        for label, entry in comparison.methods.items()
    }
    return Figure(line_chart(lines, "after stage", score_name(key), comparison.stages, floor=BLIND), caption)


def _forgetting(comparison: Comparison) -> list[Block]:
    key, first = comparison.headline, comparison.stages[0]
    test = next(iter(comparison.methods[comparison.against].stages.get(first, {}).get("datasets", [first])))
    figures = [
        _curve(comparison, ("datasets", test), f"On the first test set, {test}."),
        _curve(comparison, OVERALL, "The average over the test sets so far."),
    ]
    matrices = (
        matrix_table(
            f"{marked(label, entry)}: {score_name(key)}",
            {
                stage: {name: scores[key].mean for name, scores in kinds.get("datasets", {}).items() if key in scores}
                for stage, kinds in entry.stages.items()
            },
        )
        for label, entry in comparison.methods.items()
    )
    return [Gallery("", figures), *matrices]


def _verdict(comparison: Comparison, best: str) -> str:
    key, entry = comparison.headline, comparison.methods[best]
    verdict = f"{marked(best, entry)} has the highest mean {score_name(key)}"
    if best != BLIND and entry.final[key].mean <= comparison.methods[BLIND].final[key].mean:
        verdict = f"No method beats blind's mean {score_name(key)}. The nearest is {marked(best, entry)}"
    if entry.difference and (gap := entry.difference[AVERAGE][AVERAGE].get(key)):
        verdict += f": {wording.gap(gap)} against {comparison.against}"
    return f"{verdict}."


def comparison_page(comparison: Comparison, singles: list[Block]) -> Page:
    """`singles` show the leader's predictions."""
    methods, last, best = comparison.methods, comparison.stages[-1], leader(comparison)
    facts = [
        Fact(f"{score_name(key)} of {label}", number(methods[label].final[key].mean))
        for key in keys_of(comparison)
        for label in dict.fromkeys((best, comparison.against, BLIND))
        if key in methods[label].final
    ]
    page = Page(f"Methods compared on {first_few(comparison.stages, 6)}", _verdict(comparison, best), facts)
    page.add("Summary", [summary_table(comparison), wording.BLIND_NOTE, *comparison.notes])
    differences = (difference_table(comparison, by_dataset) for by_dataset in (False, True))
    page.add("Differences", [_intervals(comparison), *differences])
    page.add("Stages", [stage_table(f"After {stage}", comparison, stage) for stage in reversed(comparison.stages)])
    if len(comparison.stages) > 1:
        page.add("Forgetting", _forgetting(comparison))
    means = {marked(label, e): {key: spread.mean for key, spread in e.final.items()} for label, e in methods.items()}
    breakdowns = [
        stage_table(f"By subject, after {last}", comparison, last, ["subject_groups"]),
        stage_table(f"By question type, after {last}", comparison, last, ["types"]),
        every_score_table(f"Every score's average, after {last}", "method", means),
    ]
    page.add("Breakdowns", breakdowns)
    page.add(f"Predictions of {best}", singles)
    return page
