"""The box conventions by name. Each module has a `CONVENTION`, and is imported only when used."""

from importlib import import_module
from typing import TYPE_CHECKING

from vqla_data.errors import UsageError, nearest

if TYPE_CHECKING:
    from vqla_data.vlm.convention import Convention

CONVENTIONS = (
    "pixels",
    "qwen2-vl",
    "qwen2.5-vl",
    "qwen3-vl",
    "internvl",
    "paligemma",
    "gemini",
    "florence-2",
    "llava",
    "fractions",
)


def get_convention(name: str) -> "Convention":
    """The convention of this name, in any letter case."""
    if name.lower() not in CONVENTIONS:
        raise UsageError(f"There is no box convention '{name}'. {nearest(name, CONVENTIONS)}")
    return import_module(f"{__name__}.{name.lower().replace('-', '_').replace('.', '_')}").CONVENTION
