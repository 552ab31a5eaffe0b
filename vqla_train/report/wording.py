"""Quantities and notes as reports word them."""

from rich.filesize import decimal

from vqla_data.pages.table import Cell, number
from vqla_train.report.intervals import Interval

KEEPS_SAMPLES, TOLD_STAGE = "†", "‡"
BLIND_NOTE = "blind gives each question's commonest training answer and median box, and never sees the image."
INTERVAL_NOTE = (
    "95% intervals from a paired bootstrap over stretches of the test videos, plus the spread over seeds if there are "
    "several. * marks those that exclude 0. They speak for these videos: other patients may differ more."
)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def size(count: float) -> str:
    return decimal(round(count))


def bounds(interval: Interval) -> str:
    return f"[{number(interval.low, signed=True)}, {number(interval.high, signed=True)}]"


def gap(interval: Interval) -> str:
    return f"{number(interval.value, signed=True)} points (95% interval {bounds(interval)})"


def interval_cell(interval: Interval | None) -> Cell:
    if interval is None:
        return Cell()
    shade = 0.4 * interval.excludes_zero * (1 if interval.value > 0 else -1)
    return Cell(number(interval.value, signed=True) + "*" * interval.excludes_zero, bounds(interval), shade)
