"""Listing a source folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from vqla_data import limits
from vqla_data.errors import VqlaError


def is_hidden(path: str) -> bool:
    return "/." in f"/{path}" or "__MACOSX/" in path


def walk(root: Path, leave_out: Path) -> Iterator[str]:
    """Every file below `root`, as a relative POSIX path. Links are followed, once; hidden folders are not."""
    seen = {os.path.realpath(leave_out)} - {os.path.realpath(root)}

    def below(folder: str, prefix: str) -> Iterator[str]:
        if (real := os.path.realpath(folder)) in seen:
            return
        seen.add(real)
        if prefix.count("/") > limits.FOLDER_DEPTH:
            raise VqlaError(f"{folder} lies more than {limits.FOLDER_DEPTH} folders deep; give a narrower source.")
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            if entry.is_file():
                yield prefix + entry.name
            elif entry.is_dir() and not entry.name.startswith("."):
                yield from below(entry.path, f"{prefix}{entry.name}/")

    return below(str(root), "")
