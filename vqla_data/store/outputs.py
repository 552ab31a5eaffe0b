"""Files and folders at a path that the user names. What this toolkit did not write is never overwritten.

The workspace keeps a receipt of each output, so the same command may replace it as long as nobody has changed it.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vqla_data.errors import VqlaError
from vqla_data.schema import FORMAT_VERSION, Record
from vqla_data.store.atomic import atomic_file, atomic_folder, locked, recover_folder, write_text
from vqla_data.store.records import read_document
from vqla_data.store.workspace import Workspace, WorkspaceLike

RECEIPTS = ".exports"
_LITTER = (".DS_Store", "Thumbs.db")


class _Receipt(Record):
    format_version: int = FORMAT_VERSION
    states: list[str] = []


def user_path(path: Path | str) -> Path:
    """A path as the user typed it, made absolute, with `~` expanded."""
    return Path(os.path.expanduser(path)).resolve()


def _state(path: Path) -> str:
    """A digest of the names, sizes and times below `path`, which renaming it does not change."""
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.name not in _LITTER:
            status = file.lstat()
            facts = () if file.is_dir() else (status.st_size, status.st_mtime_ns)
            digest.update(ascii((file.relative_to(path).as_posix(), facts)).encode())
    return digest.hexdigest()


def _is_vacant(path: Path) -> bool:
    if path.is_dir():
        return all(entry.name in _LITTER for entry in path.iterdir())
    return not path.exists() or (path.is_file() and path.stat().st_size == 0)


def _check_kind(path: Path, folder: bool, flag: str) -> None:
    if path.exists() and path.is_dir() != folder:
        raise VqlaError(f"{path} exists and is not a {'folder' if folder else 'file'}; give another {flag}.")


@contextmanager
def output(
    path: Path | str, workspace: WorkspaceLike = None, *, folder: bool = False, flag: str = "--out"
) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds. Enter it before any long work.

    Args:
        path: Where the user wants the output. It must be free, or an unchanged output of this workspace.
        workspace: Keeps the receipt.
        folder: Whether the output is a folder, which is then yielded empty and replaced whole. The temporary path
            of a file has another suffix, so name the format when saving to it.
        flag: The option that named the path, for messages.
    """
    path = user_path(path)
    if folder and Path.cwd().is_relative_to(path):
        raise VqlaError(f"{path} holds the current folder; give a new folder with {flag}.")
    receipt = Workspace(workspace).root / RECEIPTS / f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:24]}.json"
    with locked(receipt):
        recover_folder(path)
        _check_kind(path, folder, flag)
        ours = read_document(receipt, _Receipt, "delete it").states if receipt.exists() else []

        def replaceable() -> list[str]:
            if _is_vacant(path):
                return []
            if (state := _state(path)) not in ours:
                what = "was changed since it was written" if ours else "exists and is no output of this workspace"
                raise VqlaError(f"{path} {what}, so it is left alone; remove it or give another {flag}.")
            return [state]

        replaceable()
        with (atomic_folder if folder else atomic_file)(path) as partial:
            yield partial
            # Checked again, since the work takes time. Both states are kept, in case the last rename never happens.
            write_text(receipt, _Receipt(states=[*replaceable(), _state(partial)]).model_dump_json())


def claim_folder(path: Path | str, marker: str, other_signs: Sequence[str] = ()) -> Path:
    """The folder of a job that adds to it over time and can be resumed, such as a comparison.

    Args:
        path: Where the user wants it. It must be new, empty, or claimed before with the same `marker`.
        marker: The name of an empty file that marks the folder, such as `.comparison`.
        other_signs: Glob patterns, any of which also shows that the folder is such a job's.
    """
    path = user_path(path)
    _check_kind(path, True, "--out")
    if not (_is_vacant(path) or any(any(path.glob(sign)) for sign in (marker, *other_signs))):
        raise VqlaError(f"{path} holds files that this command did not write; give a new folder with --out.")
    path.mkdir(parents=True, exist_ok=True)
    (path / marker).touch()
    return path
