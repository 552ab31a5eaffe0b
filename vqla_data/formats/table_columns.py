"""Which column of a table holds what, by the many ways in which people head them."""

import re
from collections.abc import Iterable

from vqla_data.errors import first_few
from vqla_data.schema import Rule
from vqla_data.source import BadRecord

BAD_HEADER = Rule("table-header", "error", "Head the columns: image, question, answer, x1, y1, x2, y2.")

_SPELLINGS = {
    "image": "image img file filename path filepath imagename imagefile imagefilename imagepath picture photo",
    "video": "video videoid videoname videofile sequence seq case caseid",
    "frame": "frame framenumber frameno framenr frameid frameindex framename",
    "split": "split subset set",
    "question": "question questions q",
    "answer": "answer answers a",
    "label": "label class tool instrument object category",
    "action": "action state interaction verb",
    "target": "target",
    "kind": "kind",
    "track": "track trackid",
    "phase": "phase surgicalphase",
    "time": "time times seconds timeseconds timesec",
    "x1": "x1 xmin minx left xtl x",
    "y1": "y1 ymin miny top ytl y",
    "x2": "x2 xmax maxx right xbr",
    "y2": "y2 ymax maxy bottom ybr",
    "width": "width w boxwidth",
    "height": "height h boxheight",
    "image_width": "imagewidth imgwidth framewidth",
    "image_height": "imageheight imgheight frameheight",
    "box": "box bbox boundingbox coordinates boxx1y1x2y2 bboxx1y1x2y2 x1y1x2y2",
    "id": "id",
    "type": "type",
    "subject": "subject",
}
_COLUMNS = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_REMARKS = ("", "note", "notes", "comment", "comments", "remarks", "annotator", "date", "no", "nr", "index", "unnamed0")
_CORNERS = ("x1", "y1", "x2", "y2")


def _key(heading: str) -> str:
    return re.sub(r"[^\w%]|_", "", re.sub(r"(?<![a-z])(?:px|pixels?)(?![a-z])", "", heading.casefold()))


def _column(heading: str) -> str | None:
    key = _key(heading)
    return _COLUMNS.get(key) or _COLUMNS.get(re.sub(r"^b?box(?=[xywh]|left|top|right|bottom)", "", key))


def is_header(cells: list[str]) -> bool:
    found = set(map(_column, cells))
    return {"question", "answer"} <= found or ("label" in found and bool({"x1", "box"} & found))


class Columns:
    def __init__(self, header: list[str], tags: Iterable[str]) -> None:
        """A column may also be headed by one of the vocabulary's `tags`."""
        own = {_key(tag): tag for tag in tags if not _column(tag)}
        self.tags = ("phase", *own.values())
        columns = [_column(heading) or own.get(_key(heading)) for heading in header]
        self._at: dict[str, int] = {}
        for index, (heading, column) in enumerate(zip(header, columns, strict=True)):
            if column and (first := self._at.setdefault(column, index)) != index:
                raise BadRecord(BAD_HEADER, f"the columns '{header[first]}' and '{heading}' mean the same")
        has = self._at.keys()
        self.unknown = [f"'{text}'" for text in header if not _column(text) and _key(text) not in (*own, *_REMARKS)]
        self.exported = has >= {"id", "type", "subject", "image_width"}
        """Whether our export wrote the table. In any other, those headings may mean anything."""
        layouts = (_CORNERS, ("x1", "y1", "width", "height"), ("box",))
        self.box: tuple[str, ...] = next((layout for layout in layouts if has >= set(layout)), ())
        # Beside a box that is complete without them, a width and a height are the image's.
        sizes = (("image_width", "image_height"), ("width", "height"))
        self.size = next((pair for pair in sizes if has >= set(pair) and pair[0] not in self.box), ())
        if not has & {"image", "frame"}:
            raise BadRecord(BAD_HEADER, "no column names the image or the frame")
        if ("question" in has) != ("answer" in has):
            raise BadRecord(BAD_HEADER, "the table has only one of the columns question and answer")
        if not self.box and has & set(_CORNERS):
            raise BadRecord(BAD_HEADER, f"the box lacks the columns {first_few(c for c in _CORNERS if c not in has)}")
        if "question" not in has and self.unknown and any("quest" in text.lower() for text in self.unknown):
            raise BadRecord(BAD_HEADER, f"the columns {first_few(self.unknown)} are not understood")
        if not self.box and self.unknown:
            raise BadRecord(BAD_HEADER, f"no column holds the box, and {first_few(self.unknown)} are not understood")

    def of(self, cells: list[str]) -> dict[str, str]:
        return {column: cells[index] for column, index in self._at.items()}
