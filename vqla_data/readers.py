"""The readers by name. Each module has a `READER`, and is imported only when used."""

from importlib import import_module
from typing import TYPE_CHECKING

from vqla_data.errors import UsageError, nearest

if TYPE_CHECKING:
    from vqla_data.source import Reader

DATASETS = (
    "endovis18", "endovis17", "m2cai", "cholect50", "cholec80", "cholecseg8k", "endoscapes", "psi-ava", "ssg-vqa",
    "vqa-v2", "nextqa",
)  # fmt: skip
FORMATS = (
    "vqla", "voc", "coco", "yolo", "cvat", "label-studio", "labelme", "masks", "table", "video", "conversations",
)  # fmt: skip


def get_reader(name: str) -> "Reader":
    if name not in DATASETS + FORMATS:
        raise UsageError(f"There is no reader '{name}'. {nearest(name, DATASETS + FORMATS)}")
    package = "datasets" if name in DATASETS else "formats"
    return import_module(f"vqla_data.{package}.{name.replace('-', '_')}").READER
