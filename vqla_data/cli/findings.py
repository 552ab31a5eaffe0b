"""The short report of findings: worst first, grouped by code."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from vqla_data.schema import Finding

COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
EXAMPLES, MOST_ERRORS = 3, 100


def print_findings(findings: Iterable["Finding"]) -> None:
    """The errors, and a few examples of each other code."""
    groups = defaultdict(list)
    for finding in findings:
        groups[list(COLOURS).index(finding.severity), finding.code].append(finding)
    for _, group in sorted(groups.items()):
        first = group[0]
        typer.secho(f"{first.severity} {first.code} ({len(group):,})", fg=COLOURS[first.severity], bold=True)
        shown = group[: MOST_ERRORS if first.severity == "error" else EXAMPLES]
        for finding in shown:
            place = ":".join(str(part) for part in (finding.file, finding.line) if part)
            typer.echo(f"  {place}: {finding.message}" if place else f"  {finding.message}")
        if len(group) > len(shown):
            typer.echo(f"  ... and {len(group) - len(shown):,} more (--json lists all)")
        typer.echo(f"  -> {first.remedy}")
