"""Where an export may go. The workspace remembers its exports, so that nothing else is ever replaced."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vqla_data.errors import VqlaError
from vqla_data.schema import FORMAT_VERSION, Record
from vqla_data.store.atomic import atomic_file, atomic_folder, locked, recover_folder, write_text
from vqla_data.store.dataset import Dataset
from vqla_data.store.records import read_document
from vqla_data.store.workspace import Workspace

_WORKSPACE_FOLDERS = ("raw", "datasets", "annotations", "frames", "features", "runs", ".exports")
_LITTER = (".DS_Store", "Thumbs.db")


class _Receipt(Record):
    format_version: int = FORMAT_VERSION
    states: list[str] = []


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


def _check_place(path: Path, workspace: Workspace) -> None:
    protected = {workspace.root / folder: "the workspace's own files" for folder in _WORKSPACE_FOLDERS}
    for name in workspace.dataset_names():
        with suppress(VqlaError):
            manifest = Dataset(name, workspace).manifest
            for place in (Path(manifest.source), manifest.options.images):
                if place and place.exists():
                    protected[place] = f"the source of '{name}'"
    for place, what in protected.items():
        if path.is_relative_to(place) or place.is_relative_to(path):
            raise VqlaError(f"An export at {path} would write into {what} ({place}); give another --out.")
    if Path.cwd().is_relative_to(path):
        raise VqlaError(f"{path} holds the current folder; give a new folder with --out.")


@contextmanager
def claim(path: Path, workspace: Workspace, is_file: bool) -> Iterator[Path]:
    """Yield a temporary file or folder that becomes `path` if the block succeeds."""
    _check_place(path, workspace)
    receipt = workspace.root / ".exports" / f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:24]}.json"
    with locked(receipt):
        recover_folder(path)
        if path.exists() and path.is_dir() == is_file:
            raise VqlaError(f"{path} exists and is not a {'file' if is_file else 'folder'}; give another --out.")
        ours = read_document(receipt, _Receipt, "delete it").states if receipt.exists() else []

        def replaceable() -> list[str]:
            if _is_vacant(path):
                return []
            if (state := _state(path)) not in ours:
                what = "was changed since it was exported" if ours else "exists and is no export of this workspace"
                raise VqlaError(f"{path} {what}, so it is left alone; remove it or give another --out.")
            return [state]

        replaceable()
        with (atomic_file if is_file else atomic_folder)(path) as partial:
            yield partial
            # Checked again, since an export takes time. Both states are kept, in case the last rename never happens.
            write_text(receipt, _Receipt(states=[*replaceable(), _state(partial)]).model_dump_json())
