"""Validated surgical question-answer-box datasets with cached features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from vqla_data.build.pipeline import build_dataset as build_dataset
    from vqla_data.build.refresh import open_dataset as open_dataset
    from vqla_data.errors import UsageError as UsageError
    from vqla_data.errors import VqlaError as VqlaError
    from vqla_data.store.dataset import Dataset as Dataset
    from vqla_data.store.workspace import Workspace as Workspace

# Loaded on first use, so that `--help` starts fast.
_HOMES = {
    "Dataset": "store.dataset",
    "UsageError": "errors",
    "VqlaError": "errors",
    "Workspace": "store.workspace",
    "build_dataset": "build.pipeline",
    "open_dataset": "build.refresh",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
