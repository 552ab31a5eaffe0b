"""`vqla-data rename` and `remove`. A dataset's source is never touched."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from vqla_data.audit.publish import CROISSANT, write_cards
from vqla_data.build.recovery import secure_annotations
from vqla_data.errors import VqlaError, first_few, nearest
from vqla_data.features.upkeep import remove_features, remove_recipe, rename_features, stored_features
from vqla_data.formats.clips import FACTS
from vqla_data.inventory import list_runs
from vqla_data.store.atomic import locked, write_text
from vqla_data.store.dataset import MANIFEST, Dataset
from vqla_data.store.workspace import Workspace, WorkspaceLike

_VIDEO_RECORDS = (FACTS, "video.json")  # the latter in format version 1


def _readable_datasets(workspace: Workspace) -> Iterator[Dataset]:
    for name in workspace.dataset_names():
        with suppress(VqlaError):
            yield Dataset(name, workspace)


def _readers_of(folder: Path, workspace: Workspace) -> list[Dataset]:
    """The datasets whose pictures are in this folder."""
    return [dataset for dataset in _readable_datasets(workspace) if dataset.image_root.is_relative_to(folder)]


def _save_manifest(dataset: Dataset) -> None:
    with locked(dataset.folder):
        write_text(dataset.folder / MANIFEST, dataset.manifest.model_dump_json(indent=2))


def _move_frames(old: Path, new: Path, workspace: Workspace) -> None:
    """Move the frames that were taken from videos, for every dataset that uses them."""

    def moved(path: Path) -> Path:
        return new / path.relative_to(old) if path.is_relative_to(old) else path

    readers = _readers_of(old, workspace)
    if old.exists():
        old.rename(new)
    for dataset in readers if new.exists() else ():
        manifest, root = dataset.manifest, moved(dataset.image_root)
        manifest.image_root, manifest.image_root_from_workspace = str(root), root.relative_to(workspace.root).as_posix()
        manifest.source = str(moved(Path(manifest.source)))
        manifest.options.images = manifest.options.images and moved(manifest.options.images)
        _save_manifest(dataset)


def rename_dataset(old: str, new: str, workspace: WorkspaceLike = None) -> Dataset:
    """Rename a dataset with its annotations, frames and features. Runs that learned it find it under the new name.

    If it is interrupted, the same call finishes it.
    """
    workspace = Workspace(workspace)
    with ExitStack() as locks:
        for name in sorted({old, new}):
            locks.enter_context(locked(workspace.dataset(name)))
        Dataset(old, workspace)  # refuses one that is missing, damaged or of a newer format
        if workspace.dataset(new).exists():
            raise VqlaError(f"There is already a dataset '{new}'; choose another name, or remove that one first.")
        begun = new in workspace.renamed_from(old)
        if not begun and (workspace.annotation_files(new) or workspace.frames(new).exists()):
            raise VqlaError(
                f"The annotations or frames of a removed dataset '{new}' are still kept; choose another name, or "
                f"delete them with `vqla-data remove {new} --annotations`."
            )
        workspace.note_rename(old, new)
        rename_features(workspace, old, new)
        _move_frames(workspace.frames(old), workspace.frames(new), workspace)
        for file in workspace.annotation_files(old):
            file.rename(file.with_name(new + file.name.removeprefix(old)))
        workspace.dataset(old).rename(workspace.dataset(new))
        dataset = Dataset(new, workspace)
        _save_manifest(dataset)
        write_cards(dataset, croissant=(dataset.folder / CROISSANT).exists())
    return dataset


def _delete(folder: Path) -> None:
    """Delete a folder so that no part of it is ever seen alone. A link is only unlinked."""
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        hidden = folder.with_name(f".{folder.name}.removed")
        shutil.rmtree(hidden, ignore_errors=True)
        shutil.rmtree(folder.rename(hidden))


def _delete_taken_frames(frames: Path) -> None:
    """Only the folders that a build filled from a video file: users may keep their own pictures here too."""
    for record in [record for name in _VIDEO_RECORDS for record in frames.glob(f"*/{name}")]:
        _delete(record.parent)
    with suppress(OSError):
        frames.rmdir()


def remove_dataset(name: str, workspace: WorkspaceLike = None, *, annotations: bool = False) -> list[Path]:
    """Delete a dataset with its features and the frames taken from its videos, and give the paths that were kept.

    Its annotations, and the frames that they were drawn on, are kept unless `annotations` is true; a build under the
    same name takes them in again. So are frames and features that another dataset uses, and all runs.
    """
    workspace = Workspace(workspace)
    folder, frames, files = workspace.dataset(name), workspace.frames(name), workspace.annotation_files(name)
    with locked(folder):
        if name not in workspace.dataset_names() and not files and not frames.exists():
            hint = nearest(name, workspace.dataset_names())
            raise VqlaError(f"There is no dataset '{name}' (give runs/NAME or features/NAME for those). {hint}")
        dataset = next((found for found in _readable_datasets(workspace) if found.name == name), None)
        if dataset and dataset.manifest.annotation_revision and not annotations:
            secure_annotations(dataset)
        if users := [other.name for other in _readers_of(folder, workspace) if other.name != name]:
            raise VqlaError(f"The pictures of {first_few(users)} are in {folder}; move them out first.")
        _delete(folder)
        workspace.note_rename(name, None)
        remove_features(workspace, name)
        workspace.thumbnails.unlink(missing_ok=True)
        for file in files if annotations else ():
            file.unlink()
        kept = workspace.annotation_files(name)
        if not kept and not _readers_of(frames, workspace):
            _delete_taken_frames(frames)
    return [*kept, *filter(Path.exists, [frames])]


def remove_run(name: str, workspace: WorkspaceLike = None) -> None:
    """Delete a run or comparison in the workspace's `runs/`, once no command is writing it."""
    workspace = Workspace(workspace)
    if name not in (known := [run.name for run in list_runs(workspace)]):
        raise VqlaError(f"There is no run '{name}' in {workspace.root}. {nearest(name, known)}")
    with locked(workspace.root / "runs" / name):
        _delete(workspace.root / "runs" / name)


def remove_backbone_features(name: str, workspace: WorkspaceLike = None) -> None:
    """Delete one entry of the features that `list_workspace` gives, for all datasets."""
    workspace = Workspace(workspace)
    if name not in (known := [entry.name for entry in stored_features(workspace)]):
        raise VqlaError(f"There are no features '{name}' in {workspace.root}. {nearest(name, known)}")
    remove_recipe(workspace, name)
