"""A scenario's tables, in the layout of the VQACL supplement's, and its plot of backward transfer."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vqla_data.pages.table import Cell, Column, Table, number
from vqla_data.pages.text import markdown_text, to_latex, to_markdown
from vqla_data.store.atomic import write_text
from vqla_train.report.vqacl_summary import Row, ScenarioSummary

SIDES = {"standard": "Standard test", "novel": "Novel compositions", "seen": "Seen compositions"}
BOUNDS = ("blind", "joint")


def describe(summary: ScenarioSummary) -> str:
    """What a reader must know of how the figures came about."""
    seeds = f"mean ± standard deviation over {summary.seeds} seeds" if summary.seeds > 1 else "one seed"
    changes = ", ".join(f"{key}={value}" for key, value in summary.changes.items())
    said = [
        f"{summary.dataset}: {summary.architecture}, preset {summary.preset}{changes and f' ({changes})'}, {seeds}."
    ]
    if summary.questions_only:
        said.append("Trained and tested on the questions alone, with no image or video.")
    if summary.substituted_groups:
        said.append("The object groups are a substitute, taken from the objects that the questions name.")
    return " ".join(said)


def _by_table(summary: ScenarioSummary) -> dict[str, list[Row]]:
    tables = defaultdict(list)
    for row in summary.rows:
        tables[f"{SIDES[row.side]}, {row.score}"].append(row)
    return tables


def _cells(values: Sequence[float | None], rows: Sequence[Row]) -> list[Cell]:
    """One column, in which the highest of the continual methods is marked."""
    rivals = [value for value, row in zip(values, rows, strict=True) if value is not None and row.method not in BOUNDS]
    best = max(rivals) if len(rivals) > 1 else None
    return [
        Cell(number(value, 2), rank="best" if best is not None and value == best and row.method not in BOUNDS else "")
        for value, row in zip(values, rows, strict=True)
    ]


def skill_tables(summary: ScenarioSummary) -> list[Table]:
    tables = []
    for title, rows in _by_table(summary).items():
        skills = list(rows[0].skills)
        forgets = any(row.forgetting is not None for row in rows)
        headings = map(Column, [*skills, "AP", *(("forgetting", "BWT") if forgets else ())])
        table = Table(title, [Column("method", text=True), *headings])
        columns = [_cells([row.skills.get(skill) for row in rows], rows) for skill in skills]
        for row, ap, *cells in zip(rows, _cells([row.ap for row in rows], rows), *columns, strict=True):
            spread = "" if row.ap_deviation is None else f"±{row.ap_deviation:.2f}"
            changes = (number(row.forgetting, 2), number(row.bwt, 2)) if forgets else ()
            table.add(row.method, *cells, ap._replace(aside=spread), *changes)
        tables.append(table)
    return tables


def fold_tables(summary: ScenarioSummary) -> list[Table]:
    """Each fold's AP on its novel compositions."""
    tables = []
    for title, rows in _by_table(summary).items():
        if rows[0].side == "novel" and len(rows[0].ap_by_fold) > 1:
            table = Table(f"{title}, by fold", [Column("kept back", text=True), *(Column(row.method) for row in rows)])
            for fold in rows[0].ap_by_fold:
                tools = ", ".join(tool for tool, group in summary.tools.items() if group == fold)
                table.add(tools or f"group {fold}", *_cells([row.ap_by_fold.get(fold) for row in rows], rows))
            tables.append(table)
    return tables


def write_report(summary: ScenarioSummary, stem: Path) -> None:
    """The summary as JSON, Markdown, LaTeX and a page, in files that are named after `stem`."""
    from vqla_data.pages.html import Figure, Gallery, Page, write_page
    from vqla_data.pages.plots import line_chart

    figures = []
    for title, rows in _by_table(summary).items():
        if skills := list(dict.fromkeys(skill for row in rows for skill in row.bwt_by_skill)):
            drawn = [row for row in rows if row.bwt_by_skill]
            lines = {row.method: {skills.index(s): value for s, value in row.bwt_by_skill.items()} for row in drawn}
            figures.append(Figure(line_chart(lines, "skill", "BWT (points)", skills, floor="blind"), title))
    note = "Each skill's final score less its score when it had just been learned. Below 0, it was partly forgotten."
    page = Page(f"VQACL on {summary.dataset}", describe(summary))
    page.add("Final scores by skill", skill_tables(summary))
    page.add("Backward transfer", [Gallery("", figures, note=note)])
    page.add("Folds", fold_tables(summary))
    write_page(stem.with_suffix(".html"), page)

    tables = [*skill_tables(summary), *fold_tables(summary)]
    sections = (f"### {markdown_text(table.title)}\n\n{to_markdown(table)}" for table in tables)
    write_text(stem.with_suffix(".md"), "\n".join([f"{markdown_text(describe(summary))}\n", *sections]))
    for table in tables:
        table.note = describe(summary)
    write_text(stem.with_suffix(".tex"), "\n".join(map(to_latex, tables)))
    write_text(stem.with_suffix(".json"), summary.model_dump_json(indent=2))
