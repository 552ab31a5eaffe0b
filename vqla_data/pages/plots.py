"""Charts, drawn for a page and for a paper. No backend or global state of matplotlib is touched."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from vqla_data.pages.text import one_line

Chart = dict[str, bytes]
"""A chart's files by their ending: svg, pdf and png."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "os^Dv"
GREY = "#7b8794"
AXES_WIDTH, CHARACTER_WIDTH = 3.9, 0.078  # inches
LEAST_SPAN = 10  # points on a score axis, so that noise does not look like a trend
# Without dates, the same results give the same files.
_METADATA: dict[str, Any] = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "vqla",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "grid.color": "#e6eaee",
}


class Span(NamedTuple):
    value: float
    low: float
    high: float
    sign: int
    """1 for a gain, -1 for a loss, and 0 if the interval holds 0."""


def _short(label: str, most: int = 44) -> str:
    label = one_line(label)
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-most // 2 :]}"


def _room_for(labels: Sequence[str]) -> float:
    return CHARACTER_WIDTH * max(map(len, labels), default=0)


@contextmanager
def _drawing(chart: Chart, height: float, left: float, right: float, bottom: float) -> Iterator[Axes]:
    """Yield axes, then fill `chart`. Margins are given in inches: working them out would double the time."""
    width = left + AXES_WIDTH + right
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser draws the SVG's text with its own fonts
        figure = Figure((width, height))
        yield figure.add_axes((left / width, bottom / height, AXES_WIDTH / width, 1 - (bottom + 0.1) / height))
        for ending, metadata in _METADATA.items():
            figure.savefig(file := io.BytesIO(), format=ending, metadata=metadata, dpi=300)
            chart[ending] = file.getvalue()


def line_chart(
    lines: Mapping[str, Mapping[int, float]], x_label: str, y_label: str, ticks: Sequence[str] = (), floor: str = ""
) -> Chart:
    """Lines of y by x. `ticks` name the places 0, 1, ... of scores; the line called `floor` is grey and dashed."""
    chart, names = Chart(), [_short(name) for name in lines]
    slanted = len(ticks) * max(map(len, ticks), default=0) > 44
    height, bottom = max(3.1, 0.2 * len(lines) + 0.8), 1.05 if slanted else 0.5
    with _drawing(chart, height, 0.7, 0.6 + _room_for(names), bottom) as axes:
        drawn = []
        for place, (name, points) in enumerate(lines.items()):
            marker = MARKERS[place % len(MARKERS)] if len(points) <= 15 else ""
            style: Any = {"color": COLOURS[place % len(COLOURS)], "marker": marker}
            style = {"color": GREY, "marker": ".", "linestyle": "--"} if name == floor else style
            drawn += axes.plot(list(points), list(points.values()), markersize=5, **style)
        if ticks:
            turn: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            axes.set_xticks(range(len(ticks)), [_short(tick, 16) for tick in ticks], **turn)
        else:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        low, high = axes.get_ylim()
        if ticks and high - low < LEAST_SPAN:
            start = max(min(low, 0), (low + high - LEAST_SPAN) / 2)
            axes.set_ylim(start, start + LEAST_SPAN)
        axes.yaxis.set_major_locator(MaxNLocator(5))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(axis="y")
        axes.legend(drawn, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8.5)
    return chart


def interval_chart(spans: Mapping[str, Span], x_label: str) -> Chart:
    """Differences with their intervals, one a row; those that exclude 0 are coloured."""
    chart, names = Chart(), [_short(name) for name in spans]
    with _drawing(chart, 0.26 * len(spans) + 0.75, 0.3 + max(_room_for(names), 1), 0.4, 0.5) as axes:
        values, lows, highs, signs = zip(*spans.values(), strict=True)
        colours = [{1: COLOURS[0], -1: COLOURS[1], 0: GREY}[sign] for sign in signs]
        rows = range(len(spans))
        axes.axvline(0, color="#1b2530", linewidth=0.8)
        axes.hlines(rows, lows, highs, colours, linewidth=2)
        axes.scatter(values, rows, c=colours, zorder=3)
        axes.set_yticks(rows, names)
        axes.xaxis.set_major_locator(MaxNLocator(6))
        axes.set(xlabel=x_label, ylim=(len(spans) - 0.4, -0.6))
        axes.grid(axis="x")
        axes.set_axisbelow(True)
    return chart
