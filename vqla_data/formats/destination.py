"""Where an export may go."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path

from vqla_data.errors import VqlaError
from vqla_data.store.dataset import Dataset
from vqla_data.store.outputs import RECEIPTS, output
from vqla_data.store.workspace import Workspace

_WORKSPACE_FOLDERS = ("raw", "datasets", "annotations", "frames", "features", "runs", RECEIPTS)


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


def claim(path: Path, workspace: Workspace, is_file: bool) -> AbstractContextManager[Path]:
    """Yield a temporary file or folder that becomes `path` if the block succeeds."""
    _check_place(path, workspace)
    return output(path, workspace, folder=not is_file)
