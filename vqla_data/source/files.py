"""Listing a source folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from vqla_data import limits
from vqla_data.errors import VqlaError

SYNTHETIC_MARKER = "SYNTHETIC.txt"  # in the folders of `vqla-data sample`, whose videos are not the real ones


def is_hidden(path: str) -> bool:
    return path.startswith(".") or "/." in path or "__MACOSX/" in path


def printable(path: str) -> str:
    """The path itself, unless it holds bytes that are not UTF-8: those become escapes."""
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()


def walk(root: Path, leave_out: Path) -> Iterator[str]:
    """Every file below `root`, as a relative POSIX path. Links are followed, once; hidden folders are not.

    A link to nothing is listed too, so that reading it reports what is missing.
    """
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
            if (entry.is_symlink() and not os.path.exists(entry)) or entry.is_file():
                yield prefix + entry.name
            elif entry.is_dir() and not entry.name.startswith("."):
                yield from below(entry.path, f"{prefix}{entry.name}/")

    return below(str(root), "")
