"""Writing a row a pair, as CSV or XLSX. No text becomes a formula."""

import csv
import re
from collections.abc import Iterator

from vqla_data import limits
from vqla_data.errors import VqlaError
from vqla_data.formats.target import Target, number

HEADER = "id image video frame split type subject question answer x1 y1 x2 y2 image_width image_height".split()  # noqa: SIM905
_FORMULA = re.compile(r"'*[=+@-]")

Cell = str | float | None


def guarded(text: str) -> str:
    """Text that a spreadsheet will not run when it opens the CSV file."""
    return f"'{text}" if _FORMULA.match(text.lstrip()) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _rows(target: Target) -> Iterator[list[Cell]]:
    yield list(HEADER)
    for scene, pairs in target.scenes():
        frame, stem = scene.frame, f"images/{target.stem(scene.frame)}"
        place: list[Cell] = [target.image(frame, stem) or target.absent_image(frame, stem), *frame.key, scene.split]
        for pair in pairs:
            box = pair.box.shifted(0) if pair.box else [None] * 4
            yield [
                pair.id,
                *place,
                pair.type,
                pair.subject,
                pair.question,
                pair.answer,
                *box,
                frame.width,
                frame.height,
            ]
        if not pairs:
            yield [None, *place, *[None] * 8, frame.width, frame.height]


def _write_csv(target: Target) -> None:
    # With a byte-order mark, Excel reads it as UTF-8.
    with target.file("qa.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [guarded(cell) if isinstance(cell, str) else cell if cell is None else number(cell) for cell in row]
            for row in _rows(target)
        )


def _write_xlsx(target: Target) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    rows = list(_rows(target))
    if len(rows) > limits.TABLE_ROWS:
        raise VqlaError(f"A sheet holds {limits.TABLE_ROWS:,} rows at most; export to a .csv file.")
    for row in rows:
        if any(ILLEGAL_CHARACTERS_RE.search(cell) for cell in row if isinstance(cell, str)):
            raise VqlaError(f"XLSX cannot hold the control character in pair {row[0]!r}; export to a .csv file.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("pairs")

    def as_text(value: str) -> object:
        cell = WriteOnlyCell(sheet, guarded(value) if value.startswith("'") else value)
        cell.data_type, cell.quotePrefix = "s", True
        return cell

    for row in rows:
        sheet.append([as_text(cell) if isinstance(cell, str) and cell[:1] in "=+-@#'" else cell for cell in row])
    book.save(target.path)


def write(target: Target) -> None:
    (_write_xlsx if target.suffix == ".xlsx" else _write_csv)(target)
