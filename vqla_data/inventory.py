"""`vqla-data list`: what a workspace holds, and its sizes. Nothing is changed."""

import json
import os
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from vqla_data.errors import VqlaError
from vqla_data.features.upkeep import stored_features
from vqla_data.schema import Record
from vqla_data.store.dataset import Dataset
from vqla_data.store.workspace import Workspace, WorkspaceLike


class Entry(Record):
    """Something in a workspace."""

    name: str
    bytes: int


class DatasetEntry(Entry):
    """A dataset. Its bytes include its annotations and the frames taken from its videos, but not its source."""

    reader: str | None = None
    frames: int = Field(0, description="Labelled ones.")
    pairs: int = 0
    annotated: bool = False
    fault: str | None = Field(None, description="Why it does not open.")


class FeaturesEntry(Entry):
    """One backbone's features of all datasets."""

    datasets: list[str]


class RunEntry(FeaturesEntry):
    """A run, or a comparison with all its runs. Its datasets have the names that they had then."""

    finished: bool


class Inventory(Record):
    """What `list_workspace` gives."""

    workspace: Path
    datasets: list[DatasetEntry]
    features: list[FeaturesEntry]
    runs: list[RunEntry]
    kept: list[Entry] = Field(description="The annotations and frames of datasets that were removed.")


def bytes_in(*paths: Path) -> int:
    """The size of these files and of all that is in these folders. Links are not followed."""
    below = (Path(folder, name) for path in paths for folder, _, names in os.walk(path) for name in names)
    total = 0
    for file in (*filter(Path.is_file, paths), *below):
        with suppress(FileNotFoundError):  # a running command's temporary file
            total += file.lstat().st_size
    return total


def _own_bytes(name: str, workspace: Workspace) -> int:
    return bytes_in(workspace.dataset(name), workspace.frames(name), *workspace.annotation_files(name))


def _dataset(name: str, workspace: Workspace) -> DatasetEntry:
    entry = DatasetEntry(name=name, bytes=0)
    try:
        entry.bytes, entry.annotated = _own_bytes(name, workspace), workspace.annotations(name).exists()
        manifest = Dataset(name, workspace).manifest
    except VqlaError as error:
        entry.fault = str(error)
    else:
        entry.reader = manifest.reader
        entry.frames = sum(counts.frames for counts in manifest.splits.values())
        entry.pairs = sum(counts.pairs for counts in manifest.splits.values())
    return entry


def _run(folder: Path) -> RunEntry:
    configs, datasets = [*folder.glob("config.json"), *folder.glob("*/config.json")], dict[str, None]()
    finished = bool(configs)
    for config in configs:
        with suppress(OSError, ValueError, KeyError, TypeError):
            datasets.update(dict.fromkeys(json.loads(config.read_bytes())["data"]))
            finished &= config.with_name("results.json").exists()
    return RunEntry(name=folder.name, bytes=bytes_in(folder), datasets=list(datasets), finished=finished)


def list_runs(workspace: Workspace) -> list[RunEntry]:
    """The runs and comparisons in the workspace's `runs/`."""
    return [_run(folder) for folder in sorted(workspace.root.glob("runs/[!.]*")) if folder.is_dir()]


def list_workspace(workspace: WorkspaceLike = None) -> Inventory:
    """A workspace's datasets, features and runs. Counts are as of each dataset's last use."""
    workspace = Workspace(workspace)
    names, root = workspace.dataset_names(), workspace.root
    owners = {file.stem.partition("@")[0] for file in root.glob("annotations/[!.]*.sqlite")}
    owners |= {folder.name for folder in root.glob("frames/[!.]*") if folder.is_dir()}
    kept = []
    for name in sorted(owners.difference(names)):
        with suppress(VqlaError):  # no dataset can have had this name
            kept.append(Entry(name=name, bytes=_own_bytes(name, workspace)))
    return Inventory(
        workspace=root,
        datasets=[_dataset(name, workspace) for name in names],
        features=[FeaturesEntry(**entry._asdict()) for entry in stored_features(workspace)],
        runs=list_runs(workspace),
        kept=kept,
    )
