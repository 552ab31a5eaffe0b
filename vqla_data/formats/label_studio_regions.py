"""The results of one Label Studio annotation, as regions and tags. All coordinates are in percent."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from vqla_data.errors import first_few
from vqla_data.formats import reading
from vqla_data.formats.attributes import is_interaction, to_object
from vqla_data.formats.entries import Entry, checked, lower_keys
from vqla_data.schema import Box, Frame, SceneObject
from vqla_data.source import UNREADABLE, BadRecord

_SHAPES = ("rectangle", "polygon", "ellipse", "videorectangle")


class Result(Entry):
    id: str | None = None
    type: str
    from_name: str = ""
    to_name: str = ""
    value: dict[str, Any] = {}
    original_width: int | None = None
    original_height: int | None = None

    @property
    def shape(self) -> str:
        return self.type.lower().removesuffix("labels")

    def said(self) -> list[tuple[str, str]]:
        """The labels, choices and texts that were given, each with its key."""
        lists = ((key, values) for key, values in lower_keys(self.value).items() if isinstance(values, list))
        named = ((key, values) for key, values in lists if key.endswith("labels") or key in ("choices", "text"))
        return [(key, str(value)) for key, values in named for value in values]


class Rectangle(Entry):
    x: float
    y: float
    width: float
    height: float
    rotation: float = 0

    def box(self, frame: Frame) -> Box:
        percent = Box(self.x, self.y, self.x + self.width, self.y + self.height)
        box = percent.scaled(frame.width / 100, frame.height / 100)
        return reading.box_of(*reading.turned(box, self.rotation, (box.x1, box.y1)))


class _Ellipse(Entry):
    x: float
    y: float
    radiusx: float
    radiusy: float
    rotation: float = 0

    def box(self, frame: Frame) -> Box:
        x, y = frame.width / 100, frame.height / 100
        return reading.around_ellipse(self.x * x, self.y * y, self.radiusx * x, self.radiusy * y, self.rotation)


class _Polygon(Entry):
    points: list[tuple[float, float]]

    def box(self, frame: Frame) -> Box:
        return reading.around([v / 100 for x, y in self.points for v in (x * frame.width, y * frame.height)])


class Region(NamedTuple):
    """A shape with its label, and what each further control says of it."""

    shape: Result
    label: str
    attributes: list[tuple[str, str]]

    def object(self, box: Box, **fields: Any) -> SceneObject:
        return to_object(self.label, box, self.attributes, **fields)

    def box(self, frame: Frame) -> Box:
        entry: Any = {"polygon": _Polygon, "ellipse": _Ellipse}.get(self.shape.shape, Rectangle)
        return checked(entry, self.shape.value, f"region {self.shape.id}").box(frame)


def _regions(id: str | None, results: list[Result]) -> Iterator[Region]:
    shapes = [result for result in results if result.shape in _SHAPES]
    # Results with one id are one region, unless they repeat a control, as in files that a script wrote.
    one_region = id is not None and len({shape.from_name for shape in shapes}) == len(shapes)
    for shape in shapes[:1] if one_region else shapes:
        said = [
            (result.from_name, *found) for result in (results if one_region else [shape]) for found in result.said()
        ]
        names = {value for control, key, value in said if key.endswith("labels") and not is_interaction(control)}
        if len(names) != 1:
            raise BadRecord(
                UNREADABLE, f"region {id} has {len(names)} labels ({first_few(sorted(names))}); it needs one"
            )
        yield Region(shape, names.pop(), [(control, value) for control, _, value in said])


def read_results(results: list[Result], not_read: Counter[str]) -> tuple[list[Region], dict[str, str]]:
    """The regions, and the choices that were made for the whole picture, by their controls' names."""
    by_id, regions, tags = defaultdict(list), list[Region](), {}
    for result in results:
        by_id[result.id].append(result)
    for id, parts in by_id.items():
        regions += (found := list(_regions(id, parts)))
        for result in parts if not found else ():
            if len(parts) == 1 and result.type == "choices" and len(said := result.said()) == 1:
                tags[result.from_name] = said[0][1]
            else:
                not_read[f"'{result.type}' results"] += 1
    return regions, tags
