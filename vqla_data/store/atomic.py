"""Files and folders that appear whole or not at all, and the lock that writers hold."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from vqla_data.progress import say


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{role}")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only process that writes `path`, waiting for any other. A thread may take the same lock again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(_beside(path.resolve(), "lock"), is_singleton=True)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        say(f"Waiting for another command that is writing {path} ...")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds. Hold a lock where others may write."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _beside(path, "partial")
    try:
        yield partial
        _flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that replaces `path` if the block succeeds. Hold `locked(path)` where others may write."""
    recover_folder(path)
    partial, previous = _beside(path, "partial"), _beside(path, "previous")
    for leftover in (partial, previous):
        shutil.rmtree(leftover, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        for file in partial.rglob("*"):
            if file.is_file():
                _flush(file)
        if path.exists():
            path.rename(previous)
        partial.rename(path)
    finally:
        recover_folder(path)
        for leftover in (partial, previous):
            shutil.rmtree(leftover, ignore_errors=True)


def recover_folder(path: Path) -> None:
    """Put the previous folder back if a writer died between the two renames of `atomic_folder`."""
    previous = _beside(path, "previous")
    if previous.exists() and not path.exists():
        with locked(path):
            if not path.exists():
                previous.rename(path)
