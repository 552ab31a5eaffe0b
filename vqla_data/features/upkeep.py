"""Listing, renaming and removing stored features."""

import shutil
from collections.abc import Set
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from vqla_data.features.file import DamagedFile, FeatureFile, readable_files
from vqla_data.features.fingerprints import Fingerprints
from vqla_data.features.shared import SHARED, dataset_files, recipe_lock, remove_unlisted
from vqla_data.schema import FrameKey
from vqla_data.store.dataset import Dataset
from vqla_data.store.workspace import Workspace


class StoredFeatures(NamedTuple):
    """All that a workspace holds of one recipe. A picture that several datasets share is counted once."""

    name: str
    bytes: int
    datasets: list[str]


def _stores(workspace: Workspace) -> list[Path]:
    """The shared store of each recipe in the workspace, whether or not that folder exists."""
    root = workspace.root / "features"
    return sorted({root / SHARED / folder.name for folder in root.glob("*/*") if folder.is_dir()})


def _folders(shared: Path) -> list[Path]:
    return sorted(shared.parent.parent.glob(f"*/{shared.name}"))


def stored_features(workspace: Workspace) -> list[StoredFeatures]:
    """An entry for each recipe, named as its folders are."""
    return [
        StoredFeatures(
            shared.name,
            sum(file.stat().st_size for folder in _folders(shared) for file in folder.rglob("*.h5")),
            [folder.parent.name for folder in _folders(shared) if folder != shared],
        )
        for shared in _stores(workspace)
    ]


def rename_features(workspace: Workspace, old: str, new: str) -> None:
    """Let a dataset's features follow its new name."""
    if not workspace.features(old).exists():
        return
    if workspace.features(new).exists() and not workspace.features(new).samefile(workspace.features(old)):
        remove_features(workspace, new)  # left by a dataset that is gone
    with ExitStack() as locks:
        for shared in _stores(workspace):
            locks.enter_context(recipe_lock(shared))
        workspace.features(old).rename(workspace.features(new))


def remove_features(workspace: Workspace, dataset: str) -> None:
    """Delete a dataset's features, but for the pictures that another dataset also holds."""
    folder = workspace.features(dataset)
    for shared in _stores(workspace):
        if (folder / shared.name).exists():
            with recipe_lock(shared):
                shutil.rmtree(folder / shared.name)
                remove_unlisted(shared)
    shutil.rmtree(folder, ignore_errors=True)


def remove_recipe(workspace: Workspace, name: str) -> None:
    """Delete one entry of `stored_features`, for every dataset."""
    for shared in _stores(workspace):
        if shared.name == name:
            with recipe_lock(shared):
                for folder in _folders(shared):
                    shutil.rmtree(folder)


def forget_frames(dataset: Dataset, keys: Set[FrameKey]) -> None:
    """Delete the features of these frames' pictures, of every backbone and from every dataset of the workspace.

    Call it while the dataset still has the frames and their files. A damaged feature file may hold the pictures too,
    so it is deleted whole.
    """
    digests = Fingerprints(dataset)
    pictures = digests.pictures((scene.frame for scene in dataset.scenes() if scene.frame.key in keys), [])
    digests.forget(pictures)
    dataset.workspace.thumbnails.unlink(missing_ok=True)
    own = readable_files(dataset.workspace.features(dataset.name).rglob("*.h5"))
    fingerprints = {row.fingerprint for file in own for row in file.index if (row.video, row.frame) in keys}
    fingerprints |= {picture.row.fingerprint for picture in pictures}
    for shared in _stores(dataset.workspace):
        with recipe_lock(shared):
            for path in [*shared.glob("*.h5"), *dataset_files(shared)]:
                try:
                    FeatureFile(path).remove(fingerprints - {""})
                except DamagedFile:
                    path.unlink()
            for folder in _folders(shared):
                for leftover in folder.rglob(".*.partial"):
                    leftover.unlink()
