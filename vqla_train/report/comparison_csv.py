"""A comparison for spreadsheets: plain numbers, with each spread in a column of its own."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from vqla_data.formats.table_writer import guarded
from vqla_train.report.comparison_tables import PAPER_LAYOUT, SETUP, stage_parts
from vqla_train.report.intervals import Interval
from vqla_train.report.parts import part_name
from vqla_train.report.summary import Comparison, Row, Spread

Line = dict[str, Any]
_PREFIXES = {"subject_groups": "subject ", "types": "type "}


def _safe(value: str | float | None) -> str | float | None:
    if isinstance(value, str):
        return guarded(value)
    return round(value, 4) if isinstance(value, float) else value


def _csv(lines: list[Line]) -> str:
    columns = list(dict.fromkeys(column for line in lines for column in line))
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(guarded, columns))
    writer.writerows([_safe(line.get(column)) for column in columns] for line in lines)
    return file.getvalue()


def _rows(comparison: Comparison) -> Iterator[tuple[Line, Row]]:
    """Each row, with the columns that say which it is."""
    for part in (comparison, *comparison.other_subsets):
        for label, row in part.methods.items():
            line: Line = {"method": label, "seeds": len(row.seeds)} | ({"subset": part.subset} if part.subset else {})
            yield line | row.model_dump(include={"keeps_samples", "told_stage", *SETUP}), row


def _spread(name: str, spread: Spread | None) -> Line:
    return {name: spread.mean if spread else None, f"{name} std": spread.std if spread else None}


def _bounds(name: str, interval: Interval | None) -> Line:
    return {f"{name} low": interval and interval.low, f"{name} high": interval and interval.high}


def stages_csv(comparison: Comparison) -> str:
    """The paper's columns, the groups by subject and the question types; then the same with the published scores."""
    published = [key for key in comparison.methods[comparison.against].final if key.startswith("paper_")]
    kinds = (*PAPER_LAYOUT, "subject_groups", "types")
    found = (
        part for kind in kinds for stage in comparison.stages[::-1] for part in stage_parts(comparison, stage, [kind])
    )
    names = {part: _PREFIXES.get(part[0], "") + part_name(part) for part in found}
    columns = [(part, key) for keys in (comparison.main_keys(), published) for part in names for key in keys]
    lines = []
    for stage in comparison.stages:
        for described, row in _rows(comparison):
            lines.append({"stage": stage, **described})
            for part, key in columns:
                lines[-1] |= _spread(f"{names[part]} {key}", row.scores(stage, part).get(key))
    return _csv(lines)


def summary_csv(comparison: Comparison) -> str:
    lines = []
    for line, row in _rows(comparison):
        for key in comparison.main_keys():
            gap = row.average_difference(key)
            line |= _spread(key, row.final.get(key)) | _bounds(key, row.intervals.get(key))
            line |= {f"{key} difference": gap and gap.value} | _bounds(f"{key} difference", gap)
            line |= _spread(f"{key} forgetting", row.forgetting.get(key))
            line |= _spread(f"{key} backward_transfer", row.backward_transfer.get(key))
        costs = _spread("seconds", row.seconds) | _spread("bytes_stored", row.bytes_stored)
        lines.append(line | costs | {"against": comparison.against})
    return _csv(lines)
