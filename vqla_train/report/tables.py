"""The tables of one run."""

from collections.abc import Collection, Mapping

from vqla_data.pages.table import Cell, Column, Table, number
from vqla_data.scoring.metrics import Scores
from vqla_train.core.results import Summary
from vqla_train.report.parts import AVERAGE, BLIND, KINDS, main_keys, part_name, parts, score_name

History = Mapping[str, Mapping[str, float]]
"""One score, by stage and then by test set."""


def score_table(
    title: str, scores: Summary, blind: Summary, method: str, headline: str, kinds: Collection[str], name: str = ""
) -> Table:
    """The paper's columns as rows, each beside `blind`."""
    keys = main_keys(headline, scores.average)
    sides = {method: parts(scores), BLIND: parts(blind)}
    counted = any("pairs" in found for (kind, _), found in sides[method].items() if kind in kinds)
    columns = [Column("", text=True), Column("", text=True), *[Column("pairs")] * counted]
    table = Table(title, columns + [Column(score_name(key), side) for side in sides for key in keys], name=name)
    filled = {kind for (kind, _), found in sides[method].items() if found and kind in kinds}
    opened = set()
    for part, found in sides[method].items():
        if (kind := part[0]) not in filled:
            continue
        count = [number(found.get("pairs"), 0) if found.get("pairs") else ""] * counted
        cells = (
            Cell(number(side.get(part, {}).get(key)), rank="best" if kind == AVERAGE else "")
            for side in sides.values()
            for key in keys
        )
        table.add("" if kind in opened else KINDS.get(kind, ""), part_name(part), *count, *cells)
        opened.add(kind)
    return table


def every_score_table(title: str, corner: str, rows: Mapping[str, Scores]) -> Table:
    keys = list(dict.fromkeys(key for scores in rows.values() for key in scores if key != "pairs"))
    table = Table(title, [Column(corner, text=True), *(Column(score_name(key)) for key in keys)])
    for name, scores in rows.items():
        table.add(name, *(number(scores.get(key), 2) for key in keys))
    if any(key.startswith("paper_") for key in keys):
        table.note = (
            "The paper_ scores are computed as the published tables were, and are only for comparing with them."
        )
    if "paper_miou" in keys:
        table.note += " paper_miou is not an IoU."
    return table


def curves(scores: History) -> dict[str, dict[int, float]]:
    """Each test set's score by the place of the stage."""
    lines: dict[str, dict[int, float]] = {}
    for place, tests in enumerate(scores.values()):
        for test, value in tests.items():
            lines.setdefault(test, {})[place] = value
    return lines


def matrix_table(title: str, scores: History, name: str = "") -> Table:
    tests = list(curves(scores))
    table = Table(title, [Column("after", text=True), *map(Column, tests)], upright=len(tests) > 5, name=name)
    for stage, row in scores.items():
        table.add(stage, *(Cell(number(row[test]), shade=row[test] / 100) if test in row else "" for test in tests))
    return table
