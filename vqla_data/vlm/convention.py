"""How a family of models writes a box: its markup, the order of its numbers, and their scale."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from vqla_data.schema import Box

Numbers = tuple[float, float, float, float]
"""A box's four numbers, in the order and on the scale in which a reply has them."""

NUMBER = r"(-?\d{1,9}(?:\.\d{1,20})?(?:e-\d\d?)?)"
_BETWEEN = r"(?:[\s,]{1,40}|[)\]][\s,]{0,40}[(\[])"
FOUR_NUMBERS = _BETWEEN.join([NUMBER] * 4)
PLAIN = re.compile(rf"(?<![\w.]){FOUR_NUMBERS}(?!\d)")
"""Four numbers in any brackets, or none: a box that lost its markup, as when special tokens are skipped."""


class Axis(NamedTuple):
    """One axis of a frame as a model counts it: a pixel coordinate p is written as `(p + padding) * scale`."""

    scale: float
    padding: float = 0.0


Axes = Callable[[int, int], tuple[Axis, Axis]]


def normalised(to: int) -> Axes:
    """Both sides of the frame run from 0 to this number."""
    return lambda width, height: (Axis(to / width), Axis(to / height))


def plain_list(label: str, numbers: Numbers) -> str:
    """The markup of families that have none: `[x1, y1, x2, y2]`."""
    return json.dumps(numbers)


def json_markup(key: str) -> Callable[[str, Numbers], str]:
    """A JSON list of one object, with the numbers under `key`."""
    return lambda label, numbers: json.dumps([{key: numbers, "label": label}], ensure_ascii=False)


def json_pattern(key: str) -> re.Pattern[str]:
    """Finds what `json_markup` writes, also in JSON that was cut off or has single quotes."""
    return re.compile(rf"""\b{key}["']?\s*:[\s\[]+{FOUR_NUMBERS}""")


@dataclass(frozen=True)
class Convention:
    """Writes boxes as a family of models does, and reads them back."""

    name: str
    axes: Axes
    """The x and the y axis of a frame of this width and height."""
    request: str
    """How a prompt describes such a box."""
    markup: Callable[[str, Numbers], str] = plain_list
    """The text for an object's name and its numbers."""
    pattern: re.Pattern[str] = PLAIN
    """Finds that text, with a group for each number."""
    y_first: bool = False
    decimals: int = 0
    bins: int | None = None
    """How many location tokens there are, if the numbers are tokens."""
    centred: bool = False
    """Whether a number stands for the centre of its bin."""

    def _written(self, pixel: float, axis: Axis) -> float:
        value = (pixel + axis.padding) * axis.scale
        value = math.floor(value) if self.centred else round(value, self.decimals)
        if self.bins:
            value = min(max(value, 0), self.bins - 1)
        return value if self.decimals else int(value)

    def _pixel(self, number: float, axis: Axis) -> float:
        """Of the coordinates that are written as this number, a whole pixel is preferred: most labels are whole."""
        exact = (number + self.centred / 2) / axis.scale - axis.padding
        whole = sorted((math.floor(exact), math.ceil(exact)), key=lambda pixel: abs(pixel - exact))
        return float(next((pixel for pixel in whole if self._written(pixel, axis) == number), exact))

    def _ordered(self, a: float, b: float, c: float, d: float) -> Numbers:
        return (b, a, d, c) if self.y_first else (a, b, c, d)

    def to_numbers(self, box: Box, width: int, height: int) -> Numbers:
        """The numbers that stand for a box in pixels of a frame of this size."""
        return self._ordered(*map(self._written, box, self.axes(width, height) * 2))

    def to_box(self, numbers: Numbers, width: int, height: int) -> Box:
        """The inverse of `to_numbers`, up to its rounding. The box is not clipped to the frame."""
        return Box(*map(self._pixel, self._ordered(*numbers), self.axes(width, height) * 2))

    def write(self, label: str, box: Box, width: int, height: int) -> str:
        """The text for an object called `label` at `box`, in pixels of a frame of this size."""
        return self.markup(label, self.to_numbers(box, width, height))

    def find(self, text: str) -> Numbers | None:
        """The numbers of the first box in the text: in this family's markup or, failing that, in none."""
        match = self.pattern.search(text) or PLAIN.search(text)
        return (float(match[1]), float(match[2]), float(match[3]), float(match[4])) if match else None

    def read(self, text: str, width: int, height: int) -> Box | None:
        """The inverse of `write`: the first box in the text, in pixels."""
        numbers = self.find(text)
        return numbers and self.to_box(numbers, width, height)
