"""What `sequence` and `compare` do with `--scenario vqacl`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vqla_data.cli.common import console, print_json
from vqla_data.errors import UsageError
from vqla_data.pages.text import print_table
from vqla_train.core.results import load_results
from vqla_train.report.vqacl_tables import describe, fold_tables, skill_tables
from vqla_train.workflows.compare_vqacl import Outcome, run_scenario


def _only(names: Sequence[str]) -> str:
    if len(names) != 1:
        raise UsageError("--scenario vqacl takes one dataset, whose skills are the stages; name it.")
    return names[0]


def _show(outcome: Outcome, json: bool) -> None:
    summary, runs, report = outcome
    if json:
        only = {"run": runs[0], **dict(load_results(runs[0]))} if len(runs) == 1 else {}
        return print_json(only | {"runs": runs, "report": report, "vqacl": summary})
    for table in (*skill_tables(summary), *fold_tables(summary)):
        print_table(table, console())
    print(describe(summary))
    print(f"Run: {runs[0]}\nTables: {report}" if len(runs) == 1 else f"Tables: {report}")


def sequence_command(
    names: Sequence[str], values: Mapping[str, Any], out: Path | None, workspace: Path | None, json: bool
) -> None:
    _show(run_scenario(_only(names), values, out=out, workspace=workspace), json)


def compare_command(
    names: Sequence[str],
    methods: Sequence[str | Mapping[str, Any]],
    seeds: int,
    values: Mapping[str, Any],
    out: Path | None,
    workspace: Path | None,
    ray: str | None,
    json: bool,
) -> None:
    _show(run_scenario(_only(names), values, methods=methods, seeds=seeds, out=out, workspace=workspace, ray=ray), json)
