"""`vqla-data export`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vqla_data.errors import UsageError, nearest

if TYPE_CHECKING:
    from vqla_data.store.dataset import Dataset

EXPORT_FORMATS = ("jsonl", "vqla", "voc", "coco", "yolo", "cvat", "table", "hf", "swift", "llama-factory", "trl")
"""Each is the module of that name, with `_` for `-`, whose `WRITER` writes it."""


class Exported(NamedTuple):
    """What an export holds, and what it does not."""

    format: str
    path: Path
    frames: int
    pairs: int
    images: int
    drops: str
    left_out: dict[str, int]
    notes: list[str]


def export_dataset(dataset: "Dataset", format: str, out: Path | str, *, boxes: str | None = None) -> Exported:
    """Write the dataset at `out`, whole or not at all. Only an earlier export that nobody changed is replaced."""
    from vqla_data.formats.destination import claim
    from vqla_data.formats.target import Target
    from vqla_data.schema import FORMAT_VERSION
    from vqla_data.source.source import EXPORT_MARKER

    if format not in EXPORT_FORMATS:
        raise UsageError(f"There is no export format '{format}'. {nearest(format, EXPORT_FORMATS)}")
    writer = import_module(f"vqla_data.formats.{format.replace('-', '_')}").WRITER
    if boxes and not writer.takes_boxes:
        raise UsageError(f"The format {format} has one way to write boxes; leave --boxes out.")
    path = Path(out).expanduser().resolve()
    suffix = path.suffix.lower() if path.suffix.lower() in writer.suffixes else None
    if format == "jsonl" and not path.is_dir():
        suffix = ".jsonl"
    with claim(path, dataset.workspace, is_file=bool(suffix)) as partial, Target(dataset, partial, suffix) as target:
        target.boxes = boxes
        writer.write(target)
        if not suffix:
            target.write_text(EXPORT_MARKER, f'{{"format_version": {FORMAT_VERSION}, "format": "{format}"}}\n')
    return Exported(
        format, path, target.frames, target.pairs, target.images, writer.drops, dict(+target.left_out), target.notes
    )
