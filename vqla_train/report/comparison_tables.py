"""The tables of a comparison: a row a method."""

from collections.abc import Sequence
from itertools import chain

from vqla_data.pages.table import ABSENT, Cell, Column, Table, number
from vqla_train.report import text
from vqla_train.report.parts import AVERAGE, BLIND, Part, long_name, part_name, score_name
from vqla_train.report.summary import OUTSIDE, Comparison, Row, Spread

PAPER_LAYOUT = ("groups", "datasets", AVERAGE)
SETUP = {"model": "model", "backbone": "backbone", "samples_stored": "stored samples"}
CEILING = "joint"
Columns = list[tuple[Column, list[Cell]]]


def marked(label: str, row: Row) -> str:
    return f"{label} {text.KEEPS_SAMPLES * bool(row.keeps_samples)}{text.TOLD_STAGE * bool(row.told_stage)}".strip()


def _setup(comparison: Comparison) -> tuple[Columns, str]:
    """Columns for what differs beside the method, and a sentence for what does not."""
    rows, columns, shared = comparison.methods.values(), Columns(), []
    for field, title in SETUP.items():
        shown = [
            ABSENT if row.method == BLIND else "?" if row.method == OUTSIDE else str(getattr(row, field) or "none")
            for row in rows
        ]
        if len(values := set(shown) - {ABSENT}) > 1:
            columns.append((Column(title, text=True), list(map(Cell, shown))))
        elif values - {"?"}:
            shared.append(f"{title} {value}" if (value := values.pop()) != "none" else f"no {title}")
    return columns, f"All rows but blind have {', '.join(shared)}." if shared else ""


def setting(comparison: Comparison) -> str:
    """What holds for all rows of all tables."""
    return text.sentences(_setup(comparison)[1], *comparison.notes)


def legend(comparison: Comparison, columns: Columns) -> str:
    """Explains the marks that these columns and the rows' names hold."""
    rows, cells = comparison.methods.values(), list(chain.from_iterable(own for _, own in columns))
    aside = f", {CEILING} aside" * any(row.method == CEILING for row in rows)
    notes = {
        f"The highest mean is bold and the second underlined{aside}, however close.": any(c.rank for c in cells),
        "± is the standard deviation over seeds.": any("±" in cell.aside for cell in cells),
        f"{text.KEEPS_SAMPLES} keeps training samples.": any(row.keeps_samples for row in rows),
        f"{text.TOLD_STAGE} is told each test question's stage.": any(row.told_stage for row in rows),
        "? is not known of another program's predictions.": any(cell.text == "?" for cell in cells),
    }
    return text.sentences(*(note for note, applies in notes.items() if applies))


def _table(comparison: Comparison, name: str, title: str, columns: Columns, note: str, brief: bool = False) -> Table:
    """Empty columns are left out. The note gains a legend. A `brief` table is for a terminal, and has no ranks."""
    if not (columns := [(column, cells) for column, cells in columns if any(cell != Cell() for cell in cells)]):
        return Table(title, [])
    if brief:
        columns = [(column, [cell._replace(rank="") for cell in cells]) for column, cells in columns]
    columns = _setup(comparison)[0] + columns
    note = text.sentences(note, legend(comparison, columns))
    if comparison.subset:
        name, title = f"{comparison.subset.split()[0]} {name}", f"{comparison.subset.capitalize()}. {title}"
    table = Table(title, [Column("method", text=True), *(column for column, _ in columns)], note=note, name=name)
    for place, (label, row) in enumerate(comparison.methods.items()):
        table.add(marked(label, row), *(cells[place] for _, cells in columns))
    return table


def _cells(spreads: Sequence[Spread | None], signed: bool = False) -> list[Cell]:
    return [
        Cell(number(spread.mean, signed=signed), "" if spread.std is None else f"±{spread.std:.1f}")
        if spread
        else Cell()
        for spread in spreads
    ]


def _ranked(comparison: Comparison, stage: str, part: Part, key: str) -> list[Cell]:
    """One score of every row, with the best and second best marked. Means that print alike rank alike."""
    spreads = [row.scores(stage, part).get(key) for row in comparison.methods.values()]
    means = [
        round(spread.mean, 1) if spread and row.method != CEILING else None
        for spread, row in zip(spreads, comparison.methods.values(), strict=True)
    ]
    leading = sorted({mean for mean in means if mean is not None}, reverse=True)[:-1]
    return [
        cell._replace(rank="best" if mean in leading[:1] else "second" if mean in leading[1:2] else "")
        for cell, mean in zip(_cells(spreads), means, strict=True)
    ]


def _average(comparison: Comparison, key: str) -> list[Cell]:
    return _ranked(comparison, comparison.stages[-1], (AVERAGE, AVERAGE), key)


def _forgetting(comparison: Comparison, key: str) -> list[Cell]:
    return _cells([row.forgetting.get(key) for row in comparison.methods.values()])


def _transfer(comparison: Comparison, key: str) -> list[Cell]:
    return _cells([row.backward_transfer.get(key) for row in comparison.methods.values()], signed=True)


def _difference(comparison: Comparison, key: str) -> list[Cell]:
    return [text.difference_cell(row.average_difference(key)) for row in comparison.methods.values()]


def _definitions(comparison: Comparison, keys: Sequence[str]) -> str:
    changes = ("forgetting", "backward_transfer") if len(comparison.stages) > 1 else ()
    return text.define(AVERAGE, *keys, *changes, BLIND)


def _several_seeds(comparison: Comparison) -> bool:
    return any(len(row.seeds) > 1 for row in comparison.methods.values())


def _difference_note(comparison: Comparison) -> str:
    return text.difference_note(comparison.against, comparison.over_videos, _several_seeds(comparison))


def _brief_note(comparison: Comparison, key: str) -> str:
    return f"Differences are in {score_name(key)}, from {comparison.against}; * if the 95% interval does not hold 0."


def stage_parts(comparison: Comparison, stage: str, kinds: Sequence[str]) -> list[Part]:
    """The parts that have test pairs."""
    found = (
        (kind, name)
        for kind in kinds
        for row in comparison.methods.values()
        for name, scores in row.stages.get(stage, {}).get(kind, {}).items()
        if scores
    )
    # A fold may lack a test set, so the order in which they are found need not be the stages'.
    order = {("datasets", name): place for place, name in enumerate(comparison.stages)}
    return sorted(dict.fromkeys(found), key=lambda part: (kinds.index(part[0]), order.get(part, 0)))


def stage_table(comparison: Comparison, name: str, title: str, stage: str, kinds: Sequence[str], note: str) -> Table:
    """With `PAPER_LAYOUT` as the kinds of parts, the layout of the CS-VQLA paper's Tables 1 and 2."""
    keys = comparison.main_keys(grounded=False)
    columns = [
        (Column(score_name(key), part_name(part)), _ranked(comparison, stage, part, key))
        for part in stage_parts(comparison, stage, kinds)
        for key in keys
    ]
    return _table(comparison, name, title, columns, text.sentences(text.define(AVERAGE, *keys), note))


def summary_table(comparison: Comparison) -> Table:
    rows, keys = comparison.methods.values(), comparison.main_keys()
    columns = [(Column("seeds"), [Cell(str(len(row.seeds) or ABSENT)) for row in rows])]
    columns += [(Column(score_name(key), AVERAGE), _average(comparison, key)) for key in keys]
    for title, cells in (("forgetting", _forgetting), ("backward transfer", _transfer)):
        columns += [(Column(score_name(key), title), cells(comparison, key)) for key in keys[:2]]
    title = f"After the last stage, {comparison.stages[-1]}"
    return _table(comparison, "summary", title, columns, _definitions(comparison, keys))


def brief_table(comparison: Comparison) -> Table:
    """For a terminal: forgetting and the difference are of the headline score alone."""
    key = comparison.headline
    columns = [(Column(score_name(own)), _average(comparison, own)) for own in comparison.main_keys()]
    columns += [(Column("forgetting"), _forgetting(comparison, key))]
    columns += [(Column("difference"), _difference(comparison, key))]
    note = text.sentences("Lower forgetting is better." * (len(comparison.stages) > 1), _brief_note(comparison, key))
    return _table(comparison, "", f"After {comparison.stages[-1]}", columns, note, brief=True)


def skill_table(comparison: Comparison, key: str, brief: bool = False) -> Table:
    """One score after the last skill, in the layout of the VQACL supplement's tables."""
    last = comparison.stages[-1]
    parts = stage_parts(comparison, last, ["datasets"])
    columns = [(Column(part[1]), _ranked(comparison, last, part, key)) for part in parts]
    columns += [(Column("AP"), _average(comparison, key)), (Column("forgetting"), _forgetting(comparison, key))]
    columns += [(Column("BWT"), _transfer(comparison, key))]
    columns += [(Column("difference"), _difference(comparison, key))]
    terms = _definitions(comparison, [key])
    note = text.sentences("AP is the average over the skills, and the difference is in AP.", terms)
    note = _brief_note(comparison, "AP") if brief else text.sentences(note, _difference_note(comparison))
    return _table(comparison, f"skills {key}", f"Final {long_name(key)} by skill", columns, note, brief)


def difference_table(comparison: Comparison) -> Table:
    """The averages' differences in each main score, then each test set's in the headline score."""
    headline, rows = comparison.headline, comparison.methods.values()
    columns = [(Column(score_name(key), AVERAGE), _difference(comparison, key)) for key in comparison.main_keys()]
    tests = [test for _, test in stage_parts(comparison, comparison.stages[-1], ["datasets"])]
    for test in tests if len(tests) > 1 else ():
        gaps = (row.difference.get("datasets", {}).get(test, {}).get(headline) for row in rows)
        columns.append((Column(test, score_name(headline)), list(map(text.difference_cell, gaps))))
    title = f"Difference from {comparison.against}, in points"
    return _table(comparison, "differences", title, columns, _difference_note(comparison))


def interval_table(comparison: Comparison) -> Table:
    """The averages, each with its own interval."""
    columns, keys = Columns(), comparison.main_keys()
    for key in keys:
        found = (row.intervals.get(key) for row in comparison.methods.values())
        cells = [Cell(number(own.value), text.bounds(own, signed=False)) if own else Cell() for own in found]
        columns.append((Column(score_name(key)), cells))
    note = text.interval_note(comparison.over_videos, _several_seeds(comparison))
    title = f"Averages after {comparison.stages[-1]}, with intervals"
    return _table(comparison, "intervals", title, columns, text.sentences(text.define(AVERAGE, *keys), note))


def fold_table(comparison: Comparison) -> Table:
    key, rows = comparison.headline, comparison.methods.values()
    columns = [
        (Column(name), [Cell(number(row.folds.get(fold, {}).get(key))) for row in rows])
        for fold, name in comparison.folds.items()
    ]
    return _table(comparison, "folds", f"Average {score_name(key)} in each fold", columns, text.define(AVERAGE))


def cost_table(comparison: Comparison) -> Table:
    columns = Columns()
    for name, field, show in (("time", "seconds", text.duration), ("stored", "bytes_stored", text.size)):
        costs = (getattr(row, field) for row in comparison.methods.values())
        columns.append((Column(name), [Cell(show(cost.mean)) if cost else Cell() for cost in costs]))
    note = "The time spent learning, and the size of all that is carried past the last stage, samples included."
    return _table(comparison, "costs", "The cost of one run", columns, note)
