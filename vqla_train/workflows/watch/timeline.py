"""When each object is in view, and when each phase lasts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from vqla_data import __version__
from vqla_data.questions.names import english
from vqla_train.workflows.watch.moments import Moment

_GROUPS = {"phase": "Phase", "tool": "Tools", "organ": "Anatomy", "object": "Other objects"}
_PHASE_COLOUR = "#8fa6c4"
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MOST_TICKS = 10
_TEMPLATES = Environment(
    loader=PackageLoader("vqla_train.workflows", "watch"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def clock(seconds: float) -> str:
    """As 4:07 or 1:04:07."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{second:02d}" if minutes >= 60 else f"{minutes}:{second:02d}"


@dataclass
class Row:
    """One class or phase, with the start and end, in seconds, of each stretch in which it is seen."""

    name: str
    colour: str
    spans: list[list[float]] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return sum(end - start for start, end in self.spans)


class Timeline:
    """Grows by moments, which stand `step` seconds apart, and keeps only their stretches."""

    def __init__(self, duration: float, step: float, colour: Callable[[str], str]) -> None:
        self.duration, self.step, self.colour = duration, step, colour
        self.rows: dict[str, dict[str, Row]] = {kind: {} for kind in _GROUPS}
        self.reached = 0.0
        """The second up to which the footage has been analysed."""

    def add(self, moment: Moment) -> None:
        """Each moment stands for the time until the next."""
        start = self.reached if moment.time - self.reached < self.step else moment.time
        self.reached = moment.time + self.step
        self.duration = max(self.duration, moment.time)
        seen = {(str(found.kind), found.name) for found in moment.objects}
        for kind, name in sorted(seen) + ([("phase", moment.phase)] if moment.phase else []):
            colour = _PHASE_COLOUR if kind == "phase" else self.colour(name)
            spans = self.rows[kind].setdefault(name, Row(english(name), colour)).spans
            if not spans or spans[-1][1] != start:
                spans.append([start, start])
            spans[-1][1] = min(self.reached, self.duration)

    def _render(self, template: str, **values: object) -> str:
        hours = 3600 * math.ceil(self.duration / _MOST_TICKS / 3600)
        tick = next((seconds for seconds in _TICK_SECONDS if self.duration / seconds <= _MOST_TICKS), hours)
        return _TEMPLATES.get_template(f"templates/{template}").render(
            timeline=self,
            groups={title: list(self.rows[kind].values()) for kind, title in _GROUPS.items() if self.rows[kind]},
            ticks=range(0, math.ceil(0.97 * self.duration), tick),
            percent=lambda seconds: f"{100 * seconds / self.duration:.3f}%",
            clock=clock,
            **values,
        )

    def fragment(self) -> str:
        """The rows as HTML, for the live page. All text is escaped."""
        return self._render("rows.html")

    def document(self, method: str, notes: Sequence[str]) -> str:
        """One HTML file that fetches nothing, and holds neither a frame nor a file's name."""
        return self._render("timeline.html", method=method, notes=notes, version=__version__)
