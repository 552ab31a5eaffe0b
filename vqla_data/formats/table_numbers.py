"""Numbers as spreadsheets show them: with a decimal point or comma, and perhaps with thousands set apart."""

import re
import unicodedata
from collections.abc import Iterable

from vqla_data.formats import reading
from vqla_data.schema import Rule
from vqla_data.source import BadRecord
from vqla_data.source.parsing import parse_number

AMBIGUOUS = Rule("number-ambiguous", "error", "Write the number without a thousands separator.")

_EITHER = re.compile(r"[1-9]([.,])\d{3}")  # a fraction, or a likely number of pixels
_FRACTION = re.compile(r"-?[\d .,']*([.,])\d+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([ .,'])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


class Numbers:
    """Reads a table's numbers by the decimal mark that its coordinates show. It never guesses."""

    def __init__(self, coordinates: Iterable[str], point_is_usual: bool) -> None:
        found = (_FRACTION.fullmatch(cell) for cell in coordinates if not _EITHER.fullmatch(cell))
        self._marks = {match[1] for match in found if match}
        self._usual = "." if point_is_usual and not self._marks else None

    def _plain(self, text: str, what: str, is_whole: bool) -> str:
        text = unicodedata.normalize("NFKC", text)
        if grouped := _GROUPED.fullmatch(text):
            mark = grouped[1]
            digits = text.replace(mark, "")
            if mark in " '" or text.count(mark) > 1 or not digits.lstrip("-").isdigit():
                text = digits
            elif is_whole or _EITHER.fullmatch(text):
                if self._marks and mark not in self._marks:
                    text = digits
                elif is_whole or not (self._marks or mark == self._usual):
                    raise BadRecord(AMBIGUOUS, f"{what} is '{text}': about {text.partition(mark)[0]}, or {digits}?")
        return text.replace(",", ".")

    def real(self, text: str, what: str) -> float:
        return parse_number(self._plain(text, what, False) or None, what)

    def whole(self, text: str, what: str) -> int:
        return reading.whole(parse_number(self._plain(text, what, True), what), what)
