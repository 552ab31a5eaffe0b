"""One self-contained HTML page: no script, and nothing fetched. All text is escaped."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from vqla_data import __version__
from vqla_data.errors import UsageError
from vqla_data.pages.table import Table
from vqla_data.schema import Finding
from vqla_data.store.atomic import write_text


class Figure(NamedTuple):
    source: str
    """A data URI."""
    caption: str = ""
    detail: str = ""


@dataclass
class Gallery:
    title: str
    figures: list[Figure]
    kind: str = "plots"
    """plots, maps, or frames: pictures of patients, which the page then warns of."""
    note: str = ""


@dataclass
class Findings:
    findings: Iterable[Finding]

    def by_code(self) -> list[list[Finding]]:
        groups = defaultdict(list)
        for finding in self.findings:
            groups[finding.code].append(finding)
        return list(groups.values())


@dataclass
class Links:
    """A sentence that ends in links to other files."""

    text: str
    paths: dict[str, str]
    """By the link's text: the file, relative to the page."""


Block = str | Table | Gallery | Findings | Links


class Fact(NamedTuple):
    """A figure at the top of a page."""

    name: str
    value: str
    detail: str = ""


@dataclass
class Page:
    title: str
    summary: str
    facts: list[Fact] = field(default_factory=list)
    alarm: bool = False
    sections: dict[str, list[Block]] = field(default_factory=dict)

    def add(self, heading: str, blocks: Sequence[Block | None]) -> None:
        """A section of the blocks that hold something, if any do."""
        if kept := [block for block in blocks if block and _filled(block)]:
            self.sections[heading] = kept

    @property
    def frames(self) -> int:
        galleries = (block for blocks in self.sections.values() for block in blocks if isinstance(block, Gallery))
        return sum(len(gallery.figures) for gallery in galleries if gallery.kind == "frames")


def _filled(block: Block) -> bool:
    return bool(block.rows if isinstance(block, Table) else block.figures if isinstance(block, Gallery) else block)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image_uri(image: Image.Image, format: str = "jpeg") -> str:
    file = io.BytesIO()
    image.save(file, format, quality=82)
    return data_uri(file.getvalue(), f"image/{format}")


def to_html(page: Page) -> str:
    templates = Environment(
        loader=PackageLoader("vqla_data.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    kinds = (Table, Gallery, Links)
    templates.tests |= {kind.__name__: lambda block, kind=kind: isinstance(block, kind) for kind in kinds}
    return templates.get_template("page.html").render(page=page, version=__version__)


def write_page(path: Path, page: Page) -> None:
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name the file to write, such as {path / 'page.html'}.")
    write_text(path, to_html(page))
