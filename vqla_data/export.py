"""`vqla-data export`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vqla_data.errors import UsageError, first_few, nearest

if TYPE_CHECKING:
    from vqla_data.formats.target import Writer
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


def get_writer(format: str) -> "Writer":
    """The writer of one of the `EXPORT_FORMATS`."""
    if format not in EXPORT_FORMATS:
        raise UsageError(f"There is no export format '{format}'. {nearest(format, EXPORT_FORMATS)}")
    return import_module(f"vqla_data.formats.{format.replace('-', '_')}").WRITER


def export_dataset(
    dataset: "Dataset", format: str, out: Path | str, *, boxes: str | None = None, keep_names: bool = False
) -> Exported:
    """Write a dataset in another tool's format, whole or not at all.

    Args:
        dataset: from `open_dataset`.
        format: one of `EXPORT_FORMATS`.
        out: a new folder, or a file for the labels alone. Only an earlier export that nobody changed is replaced.
        boxes: the box convention, for the formats of language models.
        keep_names: write the videos' own names, which may be patients', instead of aliases.
    """
    from vqla_data.formats.destination import claim
    from vqla_data.formats.target import Target
    from vqla_data.readers import get_reader
    from vqla_data.schema import FORMAT_VERSION
    from vqla_data.source.source import EXPORT_MARKER
    from vqla_data.store.outputs import user_path

    writer, path = get_writer(format), user_path(out)
    if boxes and not writer.takes_boxes:
        raise UsageError(f"The format {format} has one way to write boxes; leave --boxes out.")
    suffix = path.suffix.lower() if path.suffix.lower() in writer.suffixes else None
    if format == "jsonl" and not path.is_dir():
        suffix = ".jsonl"
    is_public = get_reader(dataset.manifest.reader).collection is not None
    with (
        claim(path, dataset.workspace, is_file=bool(suffix)) as partial,
        Target(dataset, partial, suffix, writer.carries, keep_names or is_public) as target,
    ):
        target.boxes = boxes
        writer.write(target)
        if not suffix:
            target.write_text(EXPORT_MARKER, f'{{"format_version": {FORMAT_VERSION}, "format": "{format}"}}\n')
    notes = target.notes
    if aliases := [f"{video} is {alias}" for video, alias in target.aliases.items()]:
        notes = [f"videos go by aliases unless you give --keep-names: {first_few(aliases, 3)}", *notes]
    counts = target.frames, target.pairs, target.images
    return Exported(format, path, *counts, writer.drops, dict(+target.left_out), notes)
