"""Files and folders that appear whole or not at all, and the lock that writers hold."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from vqla_data.progress import say


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{role}")


def _finish(file: Path, mode: int) -> None:
    """Put a file on the disk, with the mode that the umask gives: some libraries write theirs for the owner alone."""
    status = file.lstat()
    if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:  # a link to a file that is not ours
        return
    if stat.S_IMODE(status.st_mode) != mode:
        file.chmod(mode)
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


def _new_file_mode(path: Path) -> int:
    """The mode that a new file gets at `path`. Asking `os.umask` would change it for every thread."""
    path.unlink(missing_ok=True)
    path.touch()
    mode = stat.S_IMODE(path.stat().st_mode)
    path.unlink()
    return mode


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only process that writes `path`, waiting for any other. A thread may take the same lock again.

    No lock file stays behind, nor any folder that was made only to hold it.
    """
    file = _beside(path.resolve(), "lock")
    new_folders = [folder for folder in file.parents if not folder.exists()]
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(file, is_singleton=True)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        say(f"Waiting for another command that is writing {path} ...")
        lock.acquire()
    try:
        yield
    except BaseException:
        _release(lock)
        with suppress(OSError):
            for folder in new_folders:
                folder.rmdir()
        raise
    else:
        _release(lock)


def _release(lock: BaseFileLock) -> None:
    if lock.lock_counter == 1:
        # Removed while it is held: filelock starts again if the file that it has locked turns out to be gone.
        with suppress(OSError):
            os.unlink(lock.lock_file)
    lock.release()


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds. Hold a lock where others may write."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _beside(path, "partial")
    mode = _new_file_mode(partial)
    try:
        yield partial
        _finish(partial, mode)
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
    mode = _new_file_mode(partial / "new")
    try:
        yield partial
        for file in partial.rglob("*"):
            _finish(file, mode)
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
