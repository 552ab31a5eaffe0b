"""The table that says which class each value or colour of a mask is."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from vqla_data.formats.entries import parse_json
from vqla_data.formats.mask_regions import COLOUR, MaskClass
from vqla_data.formats.sheets import read_sheets
from vqla_data.questions.names import Names, fold
from vqla_data.schema import ObjectKind
from vqla_data.source import UNREADABLE, BadRecord, Source

SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".txt")
_NAME = ("name", "classname", "labelname", "class", "label", "category")
_VALUE = ("value", "pixelvalue", "pixel", "grey", "gray", "classid", "labelid", "id", "index", "place")
_COLOUR = ("colour", "color", "rgb", "hex", "colorrgb", "colourrgb")
_KINDS: dict[str, ObjectKind] = {"organ": "organ", "anatomy": "organ", "tool": "tool", "instrument": "tool"}
_NO_CLASS = re.compile(r"(?:black)?background(?:tissue)?|bg|void|ignored?|unlabell?ed|border|boundary")
_LABELMAP_LINE = re.compile(r"([^:]+):\s*(\d+,\s*\d+,\s*\d+)\s*(?::.*)?")
_VALUE_FIRST = re.compile(r"(\d{1,5}|#[0-9a-fA-F]{6})[\s:,;=]+(\D.*)")
_VALUE_LAST = re.compile(r"(.*?[^\s:,;=])\s*[:,;=\t]\s*(\d{1,5}|#[0-9a-fA-F]{6})")

Row = Mapping[str, Any]


class ClassTable(NamedTuple):
    classes: dict[int, MaskClass]
    ignored: set[int]
    """What the table calls background, and 0, 255, black and white unless it gives them a class."""

    @property
    def only_colours(self) -> bool:
        return all(value >= COLOUR for value in self.classes)


def _value(given: object) -> int:
    """A class number, or a colour as `#rrggbb` or as three numbers."""
    text = str(given).strip().removesuffix(".0")
    if re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        return COLOUR + int(text.lstrip("#"), 16)
    if re.fullmatch(r"\d{1,5}", text):
        return int(text)
    parts = [int(part) for part in re.findall(r"\d{1,9}", text)]
    if len(parts) not in (3, 4) or max(parts) > 255:
        raise BadRecord(UNREADABLE, f"'{text[:40]}' is neither a class number nor a colour such as #ff0000 or 255,0,0")
    return COLOUR + int.from_bytes(bytes(parts[:3]))


def _first(row: Row, headings: tuple[str, ...]) -> Any:
    return next((row[heading] for heading in headings if row.get(heading) not in (None, "")), None)


def _values(row: Row) -> list[int]:
    channels = [_first(row, (name[0], name)) for name in ("red", "green", "blue")]
    given = _first(row, _VALUE), _first(row, _COLOUR), None if None in channels else channels
    return [_value(value) for value in given if value is not None]


def _is_header(cells: list[str]) -> bool:
    headings = set(map(fold, cells))
    return bool(headings.intersection(_NAME) and headings.intersection((*_VALUE, *_COLOUR, "r", "red")))


def _json_rows(document: object) -> Iterator[Row]:
    if isinstance(document, dict) and (inner := _first(document, ("classes", "labels", "categories"))):
        document = inner
    if isinstance(document, list):
        for place, entry in enumerate(document):
            yield entry if isinstance(entry, dict) else {"name": entry, "place": place}
    elif isinstance(document, dict):
        for key, entry in document.items():
            if re.fullmatch(r"[\d\s,()]+|#[0-9a-fA-F]{6}", key):
                yield {"value": key, **(entry if isinstance(entry, dict) else {"name": entry})}
            else:
                yield {"name": key, **(entry if isinstance(entry, dict) else {"value": entry})}


def _text_rows(text: str) -> Iterator[Row]:
    """Lines of a value and a name; a Pascal VOC label map; or names alone, numbered from 0."""
    lines = [line.strip() for line in text.splitlines()]
    lines = [
        line for line in lines if line.strip(",;") and line != "__ignore__" and not re.match(r"#(?!\w{6}\W)", line)
    ]
    for place, line in enumerate(lines):
        if match := _VALUE_FIRST.fullmatch(line):
            yield {"value": match[1], "name": match[2]}
        elif match := _LABELMAP_LINE.fullmatch(line):
            yield {"name": match[1], "colour": match[2]}
        elif match := _VALUE_LAST.fullmatch(line):
            yield {"name": match[1], "value": match[2]}
        elif re.search(r"[,;\t]", line):
            raise BadRecord(
                UNREADABLE, f"'{line[:60]}' is not a value and a name; give the table a header, `value,name`"
            )
        else:
            yield {"name": line, "place": place}


def _rows(source: Source, file: str) -> list[Row]:
    if file.lower().endswith(".json"):
        return list(_json_rows(parse_json(source.read_text(file))))
    for sheet in read_sheets(source, file, _is_header):
        if sheet.header:
            return [dict(zip(sheet.header, cells, strict=True)) for _, cells in sheet.rows]
    return [] if file.lower().endswith(".xlsx") else list(_text_rows(source.read_text(file)))


def read_class_table(source: Source, file: str) -> ClassTable:
    """Raises `BadRecord` unless each entry has a name and a value or colour of its own."""
    names, table = Names(source.vocabulary), ClassTable({}, {0, 255, COLOUR, COLOUR + 0xFFFFFF})
    rows = [{fold(heading): cell for heading, cell in row.items()} for row in _rows(source, file)]
    for row in rows:
        name, values = str(_first(row, _NAME) or "").strip(), _values(row)
        if not name or not values:
            raise BadRecord(UNREADABLE, f"the entry {str(dict(row))[:80]} needs a name, and a value or a colour")
        kind = fold(str(_first(row, ("kind", "type", "supercategory"))))
        if _NO_CLASS.fullmatch(fold(name)) or kind == "background":
            table.ignored.update(values)
            continue
        if row.get("place") == 0:
            message = f"the first name, '{name}', would be the value 0; start the list with `background`"
            raise BadRecord(UNREADABLE, f"{message}, or give each class its value")
        said = _KINDS.get(kind, "object")
        for value in values:
            if (other := table.classes.setdefault(value, MaskClass(name, names.kind_of(name, said)))).name != name:
                raise BadRecord(UNREADABLE, f"'{other.name}' and '{name}' have the same value or colour")
    if not table.classes:
        raise BadRecord(UNREADABLE, "the table lists no class")
    return table
