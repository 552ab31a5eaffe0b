"""A dataset's features in the workspace."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from vqla_data.errors import VqlaError, first_few
from vqla_data.features.file import FeatureFile as FeatureFile
from vqla_data.features.file import readable_files
from vqla_data.features.fingerprints import Fingerprints, frame_identity
from vqla_data.features.layouts import IMAGENET_MEAN, IMAGENET_STD
from vqla_data.features.recipe import IMPORTED, LOCAL, Recipe
from vqla_data.features.shared import SharedFeatures
from vqla_data.schema import Frame, Split
from vqla_data.store.dataset import Dataset
from vqla_data.store.workspace import Workspace


def feature_path(dataset: Dataset, recipe: Recipe, split: str) -> Path:
    """Where a split's file is, or would be."""
    return dataset.workspace.features(dataset.name) / _folder_name(dataset.workspace, recipe) / f"{split}.h5"


def _folder_name(workspace: Workspace, recipe: Recipe) -> str:
    """The recipe's name, unless the workspace has its features from format 1, under the name of a backbone's folder."""
    folders = workspace.root.glob("features/*/*-{}x{}-*".format(*recipe.grid)) if recipe.local else ()
    for folder in sorted(folder for folder in folders if not re.match(f"{LOCAL}-", folder.name)):
        with suppress(VqlaError, PermissionError):
            if any(file.recipe.name == recipe.name for file in islice(readable_files(folder.rglob("*.h5")), 1)):
                return folder.name
    return recipe.name


def wrongly_normalised(dataset: Dataset, recipe: Recipe) -> str:
    """A sentence on features that were stored with ImageNet's mean and deviation for a backbone that has its own."""
    mistaken = recipe.model_copy(update={"mean": IMAGENET_MEAN, "std": IMAGENET_STD})
    folder = feature_path(dataset, mistaken, "train").parent
    if mistaken == recipe or not folder.exists():
        return ""
    return (
        f"The features in {folder} were made with ImageNet's mean and deviation, not the backbone's own, so only runs "
        "that learned from them use them."
    )


def frames_by_split(dataset: Dataset) -> dict[Split, list[Frame]]:
    """The frames that get features, in the order of their rows."""
    frames: dict[Split, list[Frame]] = {}
    for scene in dataset.scenes():
        if scene.labelled:
            frames.setdefault(scene.split, []).append(scene.frame)
    return frames


def open_features(dataset: Dataset, recipe: Recipe, split: Split) -> FeatureFile:
    """The features of every labelled frame of a split. Features of other pictures or other weights are refused.

    Pictures and backbone are compared wherever they are on this machine; neither is needed.
    """
    path, frames = feature_path(dataset, recipe, split), dataset.frames(split)
    how = "--from-hdf5 FILE" if recipe == IMPORTED else f"--backbone {recipe.argument}"
    remedy = f"run `vqla-data extract-features {dataset.name} {how}`"
    if not frames:
        raise VqlaError(f"'{dataset.name}' has no labelled {split} frames, and so no {split} features.")
    if not path.exists():
        mistake = wrongly_normalised(dataset, recipe)
        raise VqlaError(f"'{dataset.name}' has no {split} features in {path.parent}; {remedy}. {mistake}".strip())
    file = FeatureFile(path)
    if recipe == IMPORTED:
        now = {key: frame_identity(dataset, frame) for key, frame in frames.items()}
        then = {(row.video, row.frame): row.identity for row in file.index}
    else:
        fingerprints = Fingerprints(dataset)
        if recipe.revision(download=False, sha256=fingerprints.sha256) not in (None, file.revision):
            raise VqlaError(f"{path} is stale: the backbone's weights have changed; {remedy}.")
        now = {row[:2]: row.fingerprint for row, *_ in fingerprints.pictures(frames.values(), [file])}
        then = {(row.video, row.frame): row.fingerprint for row in file.index}
    if changed := sorted({key for key, _ in now.items() ^ then.items()}):
        names = first_few(f"{video} frame {frame}" for video, frame in changed)
        raise VqlaError(f"{path} is stale: frames are new, changed or gone ({names}); {remedy}.")
    if file.holds_values:
        return file
    shared = SharedFeatures(path)
    if shared.lacking:
        raise VqlaError(f"{shared.folder} lacks {shared.lacking:,} of the pictures that {path} lists; {remedy}.")
    return shared
