"""A report's page, and its tables and figures in files of their own."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from vqla_data.errors import VqlaError, first_few
from vqla_data.pages.html import Figure, Page, data_uri
from vqla_data.pages.plots import Chart
from vqla_data.pages.table import Table
from vqla_data.pages.text import to_latex
from vqla_data.store.atomic import atomic_file, locked, write_text

REPORT = "report.html"


@dataclass
class Report(Page):
    """A page without patient data, whose named tables and charts are also written for a paper."""

    setting: str = ""
    """Ends the caption of each table's own file, so that it can stand alone."""
    charts: dict[str, Chart] = field(default_factory=dict)

    def figure(self, name: str, chart: Chart, caption: str) -> Figure:
        """Keep a chart for `figures/NAME`, and give it as the page shows it."""
        self.charts[name.replace("_", "-")] = chart
        return Figure(data_uri(chart["svg"], "image/svg+xml"), caption)

    def tables(self) -> dict[str, Table]:
        """The named tables, by a name that is safe for a file and for a LaTeX label."""
        named: dict[str, Table] = {}
        for block in (block for blocks in self.sections.values() for block in blocks):
            if isinstance(block, Table) and block.name:
                name = re.sub(r"[^a-z0-9]+", "-", block.name.lower()).strip("-")
                named[f"{name}-{len(named)}" if name in named else name] = block
        return named

    def paper_files(self, prefix: str = "") -> dict[str, str | bytes]:
        tables = {
            f"tables/{prefix}{name}.tex": to_latex(replace(table, note=f"{table.note} {self.setting}"), prefix + name)
            for name, table in self.tables().items()
        }
        figures = {
            f"figures/{prefix}{name}.{ending}": chart[ending]
            for name, chart in self.charts.items()
            for ending in ("pdf", "png")
        }
        return {**tables, **figures}


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Replace the report that was last written here, whose page is the last of `files`.

    A ledger holds a digest of all that was written, so that no file which the user has changed or added is lost.
    """
    contents = {name: content.encode() if isinstance(content, str) else content for name, content in files.items()}
    page = list(files)[-1]
    ledger = folder / f".{page}.written"

    def entry(name: str, content: bytes) -> str:
        return f"{hashlib.sha256(content).hexdigest()[:16]} {name}"

    with locked(ledger):
        written = set(ledger.read_text(encoding="utf-8").splitlines()) if ledger.exists() else set()
        names = {line.partition(" ")[2] for line in written} | set(files)
        found = {name: entry(name, (folder / name).read_bytes()) for name in names if (folder / name).exists()}
        if not ledger.exists() and page in found:  # a report of format version 1, which had only these files
            written = {line for name, line in found.items() if "/" not in name}
        new = {entry(name, content) for name, content in contents.items()}
        if changed := sorted(name for name in files if name in found and found[name] not in written | new):
            raise VqlaError(
                f"In {folder}, you have changed or added {first_few(changed)}, which the report would replace. Move or "
                "delete that, and run the command again: the finished runs are kept."
            )
        write_text(ledger, "\n".join(sorted(written | new)))
        for name in found.keys() - contents.keys():
            if found[name] in written and (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink()
        for name, content in contents.items():
            with atomic_file(folder / name) as partial:
                partial.write_bytes(content)
