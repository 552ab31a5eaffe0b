"""A comparison for spreadsheets: plain numbers, with each spread in a column of its own."""

import csv
import io
from collections.abc import Iterator

from vqla_data.formats.table_writer import guarded
from vqla_train.report.comparison_tables import PAPER_LAYOUT, keys_of, stage_parts
from vqla_train.report.parts import AVERAGE, part_name
from vqla_train.report.summary import Comparison, Entry, Spread

Row = dict[str, str | float | None]


def _safe(value: str | float | None) -> str | float | None:
    if isinstance(value, str):
        return guarded(value)
    return round(value, 4) if isinstance(value, float) else value


def _csv(rows: list[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(guarded, columns))
    writer.writerows([_safe(row.get(column)) for column in columns] for row in rows)
    return file.getvalue()


def _described(label: str, entry: Entry) -> Row:
    return {
        "method": label,
        "seeds": len(entry.seeds),
        "keeps_samples": entry.keeps_samples,
        "told_stage": entry.told_stage,
    }


def _spread(name: str, spread: Spread | None) -> Row:
    return {name: spread.mean if spread else None, f"{name} std": spread.std if spread else None}


def _stage_rows(comparison: Comparison) -> Iterator[Row]:
    published = [key for key in comparison.methods[comparison.against].final if key.startswith("paper_")]
    parts = list(
        dict.fromkeys(
            part
            for kind in (*PAPER_LAYOUT, "subject_groups")
            for stage in reversed(comparison.stages)
            for part in stage_parts(comparison, stage, [kind])
        )
    )
    for stage in comparison.stages:
        for label, entry in comparison.methods.items():
            row: Row = {"stage": stage, **_described(label, entry)}
            for part, key in ((p, key) for keys in (keys_of(comparison), published) for p in parts for key in keys):
                name = "subject " * (part[0] == "subject_groups") + part_name(part)
                row |= _spread(f"{name} {key}", entry.scores(stage, part).get(key))
            yield row


def stages_csv(comparison: Comparison) -> str:
    """The paper's columns, then the groups by subject, then the same with the published scores."""
    return _csv(list(_stage_rows(comparison)))


def summary_csv(comparison: Comparison) -> str:
    rows = []
    for label, entry in comparison.methods.items():
        row = _described(label, entry)
        for key in keys_of(comparison, grounded=True):
            row |= _spread(key, entry.final.get(key))
            gap = entry.difference.get(AVERAGE, {}).get(AVERAGE, {}).get(key)
            for suffix, field in (("", "value"), (" low", "low"), (" high", "high")):
                row[f"{key} difference{suffix}"] = getattr(gap, field) if gap else None
            row |= _spread(f"{key} forgetting", entry.forgetting.get(key))
            row |= _spread(f"{key} backward_transfer", entry.backward_transfer.get(key))
        costs = _spread("seconds", entry.seconds) | _spread("bytes_stored", entry.bytes_stored)
        rows.append(row | costs | {"against": comparison.against})
    return _csv(rows)
