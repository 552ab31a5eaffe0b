"""A package's public names, loaded on first use so that `--help` starts fast."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(package: str, **homes: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, from each name to the module in the package that defines it."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
