"""Segmentation masks, one a frame, with a table of their values or colours."""

import re
from collections.abc import Iterator

from vqla_data.errors import first_few
from vqla_data.formats.mask_classes import SUFFIXES, ClassTable, read_class_table
from vqla_data.formats.mask_regions import MaskObjects, decode, in_threads, objects_in, set_masks_aside
from vqla_data.schema import Rule, Scene
from vqla_data.source import Reader, Source
from vqla_data.source.naming import folder_split, stem

NO_TABLE = Rule(
    "mask-table", "error", "Put one classes.csv in the source, with the columns `value` (or `colour`) and `name`."
)
LOSSY = Rule("mask-lossy", "error", "Export the masks as PNG: JPEG changes their values.")

_MASK_WORD = r"(?:masks?|labels?|annotations?|ground[_ ]?truth|gt|seg|semseg|segmentations?)"
_MASK_FOLDER = re.compile(rf"(?:^|(?<=/))(?:(?:[^/]*[_ -])?{_MASK_WORD}|segmentationclass[^/]*)/", re.IGNORECASE)
_MASK_ENDING = re.compile(rf"[_ .-]{_MASK_WORD}(?=\.\w+$)", re.IGNORECASE)
_TABLE_NAME = re.compile(r"class|label|colou?r|palette|legend|mapping|values", re.IGNORECASE)


def _table(source: Source) -> ClassTable | None:
    files = [file for file in source.files(*SUFFIXES) if not re.match(r"readme|licen[cs]e", stem(file), re.IGNORECASE)]
    files = [file for file in files if _TABLE_NAME.search(stem(file))] or files
    top = min((file.count("/") for file in files), default=0)
    files = [file for file in files if file.count("/") == top]
    if len(files) != 1:
        found = f"could be any of {first_few(files)}" if files else "is missing"
        source.report(NO_TABLE(f"the table that names the masks' values {found}"))
        return None
    with source.record(files[0]):
        return read_class_table(source, files[0])
    return None


def _mask_files(source: Source) -> list[str]:
    """Those in a folder such as `masks/`, else those named like `frame1_mask.png`, else all beside --images."""
    files = source.files(".png", ".bmp", ".tif", ".tiff", ".gif", ".jpg", ".jpeg")
    if source.image_root != source.root:
        files = [file for file in files if not (source.root / file).is_relative_to(source.image_root)] or files
    masks = [file for file in files if _MASK_FOLDER.search(file)] or list(filter(_MASK_ENDING.search, files))
    return masks or (files if source.options.images or _MASK_FOLDER.search(f"{source.root.name}/") else [])


def read(source: Source) -> Iterator[Scene]:
    if not (table := _table(source)):
        return

    def find(file: str) -> MaskObjects:
        return objects_in(decode(source.read_bytes(file), table.only_colours), table.classes, table.ignored)

    files = _mask_files(source)
    paths = {source.root / file for file in files}
    set_masks_aside(source, lambda path: source.image_root / path in paths)
    for file, job in in_threads(find, files):
        name = _MASK_ENDING.sub("", _MASK_FOLDER.sub("", file))
        if file.lower().endswith((".jpg", ".jpeg")):
            source.report(LOSSY("the mask is a JPEG file", file))
            continue
        with source.record(file, about=name):
            found = job.result()
            frame = source.frame(name, size=found.size)
            found.report_strays(source, file, frame.key)
            yield Scene(frame=frame, objects=found.objects, split=folder_split(file) or "unassigned", file=file)


READER = Reader(read, "label images in masks/, or named like frame1_mask.png, and a classes.csv", questions=("all",))
