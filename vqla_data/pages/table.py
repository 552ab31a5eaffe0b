"""A table, which the terminal, the HTML page, Markdown and LaTeX each show in their own way."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

ABSENT = "-"
GROUP_NAMES = {"old_only": "old-only", "overlapping": "overlapping", "new": "new"}


class Column(NamedTuple):
    name: str
    group: str = ""
    """The heading over this column and its neighbours in the same group."""
    text: bool = False
    """Whether it holds words, which are set left, and not numbers."""


class Cell(NamedTuple):
    text: str = ABSENT
    aside: str = ""
    """In small type beside the text: a spread or an interval."""
    shade: float = 0.0
    """From 0 to 1 in a heat map; below 0 for a loss."""
    rank: Literal["best", "second", ""] = ""
    tag: str = ""
    """A colour class of the page: old_only, overlapping or new."""

    def __str__(self) -> str:
        return f"{self.text} {self.aside}".strip()


@dataclass
class Table:
    title: str
    columns: list[Column]
    rows: list[list[Cell]] = field(default_factory=list)
    note: str = ""
    upright: bool = False
    """Whether a page turns the headings upright, for many narrow columns."""
    name: str = ""
    """What a report calls the table's own file. A table without one is only shown on the page."""

    def add(self, *cells: Cell | str) -> None:
        self.rows.append([Cell(cell) if isinstance(cell, str) else cell for cell in cells])

    def groups(self) -> list[tuple[str, int]]:
        """Each upper heading with the number of columns under it; empty if there is none."""
        spans = [(group, len(list(run))) for group, run in groupby(column.group for column in self.columns)]
        return spans if any(group for group, _ in spans) else []


def number(value: float | None, decimals: int = 1, signed: bool = False) -> str:
    return ABSENT if value is None else f"{value:{'+' * signed}z,.{decimals}f}"
