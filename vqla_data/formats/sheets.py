"""The rows of a CSV file or a workbook, as people save them: any separator, titles above the header, empty rows."""

import csv
import io
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from vqla_data import limits
from vqla_data.source import UNREADABLE, BadRecord, Source
from vqla_data.source.faults import TOO_LARGE

SEPARATORS = ",;\t|"
HEADER_WITHIN = 100  # rows

Line = tuple[int, list[str]]


class Sheet(NamedTuple):
    title: str
    """Of a workbook's sheet; empty for a text file."""
    separator: str
    header: list[str] | None
    """None if no row is one."""
    rows: Iterator[Line]
    """The line and the stripped cells of each row below the header that holds anything, as many as the header has."""


def _text_lines(text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text + "\n", newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadRecord(
            UNREADABLE, f"the row does not parse ({error}); is a quotation mark not closed?", line
        ) from error


def _cell_text(value: object) -> str:
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def _workbook_lines(data: bytes) -> Iterator[tuple[str, list[Line]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
                raise BadRecord(
                    TOO_LARGE, f"unpacked, the workbook is over the limit of {limits.WORKBOOK_BYTES:,} bytes"
                )
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that openpyxl leaves out
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = []
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # the size that a sheet declares is often wrong
                lines = []
                for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    if line > limits.TABLE_ROWS or len(values) > limits.TABLE_COLUMNS:
                        most = f"{limits.TABLE_ROWS:,} rows and {limits.TABLE_COLUMNS} columns"
                        raise BadRecord(TOO_LARGE, f"sheet '{sheet.title}' is over the limit of {most}", line)
                    if any(value is not None for value in values):
                        lines.append((line, list(map(_cell_text, values))))
                sheets.append((sheet.title, lines))
    except BadRecord:
        raise
    except Exception as error:  # openpyxl lets through whatever its ZIP and XML layers raise
        raise BadRecord(UNREADABLE, f"this is no XLSX workbook, or it has a password ({error})") from error
    return iter(sheets)


def _body(source: Source, file: str, lines: Iterable[Line], header: list[str], separator: str) -> Iterator[Line]:
    for line, raw in lines:
        cells = [unicodedata.normalize("NFC", cell.strip()) for cell in raw]
        filled = [cell for cell in cells if cell]
        if not filled or cells == header or (len(filled) == 1 and cells[0].startswith("#")):
            continue
        spans = [cell for cell in raw if separator and ("\n" in cell or "\r" in cell)]
        if any(len(cells) < len(header) or cell.count(separator) >= len(header) - 1 for cell in spans):
            source.report(UNREADABLE("a quotation mark is opened and not closed", file, line))
        elif separator and any(cells[len(header) :]):
            message = f"the row has more cells than the header; put text that holds {separator!r} in quotation marks"
            source.report(UNREADABLE(message, file, line))
        else:
            yield line, (cells + [""] * len(header))[: len(header)]


def read_sheets(source: Source, file: str, is_header: Callable[[list[str]], bool]) -> Iterator[Sheet]:
    """Each sheet that holds anything. The separator of a text file is the one that makes a header of an early row."""

    def sheet(title: str, separator: str, lines: Iterator[Line]) -> Sheet:
        for _, cells in islice(lines, HEADER_WITHIN):
            header = [cell.strip() for cell in cells]
            if len(header) <= limits.TABLE_COLUMNS and is_header(header):
                return Sheet(title, separator, header, _body(source, file, lines, header, separator))
        return Sheet(title, separator, None, iter(()))

    if file.lower().endswith((".xlsx", ".xlsm")):
        yield from (sheet(title, "", iter(lines)) for title, lines in _workbook_lines(source.read_bytes(file)) if lines)
    else:
        text = source.read_text(file)
        tries = (sheet("", separator, _text_lines(text, separator)) for separator in SEPARATORS)
        yield next((found for found in tries if found.header), Sheet("", "", None, iter(())))
