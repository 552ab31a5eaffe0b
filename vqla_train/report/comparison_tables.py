"""The tables of a comparison: a row a method."""

from collections.abc import Collection, Sequence

from vqla_data.pages.table import ABSENT, Cell, Column, Table, number
from vqla_train.report import wording
from vqla_train.report.parts import AVERAGE, Part, main_keys, part_name, score_name
from vqla_train.report.summary import Comparison, Entry, Spread

PAPER_LAYOUT = ("groups", "datasets", AVERAGE)
_METHOD = Column("method", text=True)


def keys_of(comparison: Comparison, grounded: bool = False) -> list[str]:
    return main_keys(comparison.headline, comparison.methods[comparison.against].final, grounded)


def marked(label: str, entry: Entry) -> str:
    return f"{label} {wording.KEEPS_SAMPLES * entry.keeps_samples}{wording.TOLD_STAGE * entry.told_stage}".strip()


def legend(comparison: Comparison) -> str:
    entries = comparison.methods.values()
    notes = {
        "± is the standard deviation over seeds.": any(len(entry.seeds) > 1 for entry in entries),
        f"{wording.KEEPS_SAMPLES} keeps training samples.": any(entry.keeps_samples for entry in entries),
        f"{wording.TOLD_STAGE} is told each test question's stage.": any(entry.told_stage for entry in entries),
    }
    return " ".join(note for note, applies in notes.items() if applies)


def _column(spreads: Sequence[Spread | None], ranked: bool = True, signed: bool = False) -> list[Cell]:
    """Cells with the best and second best marked. Means that print alike rank alike."""
    means = sorted({round(spread.mean, 1) for spread in spreads if spread}, reverse=True)
    leading = means[:-1][:2] if ranked else []
    cells = []
    for spread in spreads:
        if spread is None:
            cells.append(Cell())
            continue
        cell = Cell(number(spread.mean, signed=signed), "" if spread.std is None else f"±{spread.std:.1f}")
        if (mean := round(spread.mean, 1)) in leading:
            cell = cell._replace(rank="best" if mean == leading[0] else "second")
        cells.append(cell)
    return cells


def _table(title: str, comparison: Comparison, columns: Sequence[tuple[Column, Sequence[Cell]]], note: str) -> Table:
    table = Table(title, [_METHOD, *(column for column, _ in columns)], note=note)
    for row, (label, entry) in enumerate(comparison.methods.items()):
        table.add(marked(label, entry), *(cells[row] for _, cells in columns))
    return table


def stage_parts(comparison: Comparison, stage: str, kinds: Collection[str]) -> list[Part]:
    """The parts that have test pairs."""
    found = (
        (kind, name)
        for kind in kinds
        for entry in comparison.methods.values()
        for name, scores in entry.stages.get(stage, {}).get(kind, {}).items()
        if scores
    )
    return list(dict.fromkeys(found))


def stage_table(title: str, comparison: Comparison, stage: str, kinds: Collection[str] = PAPER_LAYOUT) -> Table:
    """With the default kinds, the layout of the paper's Tables 1 and 2."""
    entries = comparison.methods.values()
    columns = [
        (Column(score_name(key), part_name(part)), _column([entry.scores(stage, part).get(key) for entry in entries]))
        for part in stage_parts(comparison, stage, kinds)
        for key in keys_of(comparison)
    ]
    note = f"The best is bold, the second underlined. {legend(comparison)}".strip()
    return _table(title, comparison, columns, note) if columns else Table(title, [])


def summary_table(comparison: Comparison, brief: bool = False) -> Table:
    """`brief` fits a terminal: forgetting and transfer are then of the headline score alone."""
    entries, columns = comparison.methods.values(), []
    columns.append((Column("seeds"), [Cell(str(len(entry.seeds) or ABSENT)) for entry in entries]))
    for key in keys_of(comparison, grounded=not brief):
        columns.append(
            (Column(score_name(key), "" if brief else "average"), _column([e.final.get(key) for e in entries]))
        )
    for measure, title in (
        ("forgetting", "forgetting"),
        ("backward_transfer", "BWT" if brief else "backward transfer"),
    ):
        for key in keys_of(comparison)[: 1 if brief else None]:
            if any(spreads := [getattr(entry, measure).get(key) for entry in entries]):
                column = Column(title) if brief else Column(score_name(key), title)
                columns.append((column, _column(spreads, ranked=False, signed=measure != "forgetting")))
    for name, field, show in (("time", "seconds", wording.duration), ("stored", "bytes_stored", wording.size)):
        costs = (getattr(entry, field) for entry in entries)
        columns.append((Column(name), [Cell(show(cost.mean)) if cost else Cell() for cost in costs]))
    return _table(f"After the last stage, {comparison.stages[-1]}", comparison, columns, legend(comparison))


def difference_table(comparison: Comparison, by_dataset: bool) -> Table:
    """The averages' differences in each main score, or each dataset's in the headline score."""
    if by_dataset:
        tests = stage_parts(comparison, comparison.stages[-1], ["datasets"])
        shown = {Column(part[1]): (part, comparison.headline) for part in tests}
        title, note = f"Difference in {score_name(comparison.headline)} from {comparison.against}, by dataset", ""
    else:
        shown = {Column(score_name(key)): ((AVERAGE, AVERAGE), key) for key in keys_of(comparison, grounded=True)}
        title, note = f"Difference from {comparison.against}", wording.INTERVAL_NOTE
    table = Table(title, [_METHOD, *shown], note=note)
    for label, entry in comparison.methods.items():
        if entry.difference:
            found = (entry.difference[kind].get(name, {}).get(key) for (kind, name), key in shown.values())
            table.add(marked(label, entry), *map(wording.interval_cell, found))
    return table
