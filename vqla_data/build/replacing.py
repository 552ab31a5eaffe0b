"""Whether a build may take the place of the dataset that has its name."""

import json
from contextlib import suppress
from itertools import islice
from pathlib import Path

from vqla_data.errors import VqlaError
from vqla_data.schema import FORMAT_VERSION, Manifest
from vqla_data.store.atomic import recover_folder
from vqla_data.store.dataset import MANIFEST, Dataset, file_sha256
from vqla_data.store.workspace import Workspace

COMPARED_FILES = 200


def _is_same_source(dataset: Dataset, source: Path) -> bool:
    """Whether this is the dataset's source, perhaps moved or copied: most of the files that were read are there."""
    before = Path(dataset.manifest.source)
    if before == source:
        return True
    read = [file for file in dataset.files() if not file.skipped]
    labels = [file for file in read if file.sha256]
    # Videos and masks have no digest, and their names say little while the former source is still there.
    files = labels or ([] if before.exists() else read)
    sample = list(islice(files, 0, None, len(files) // COMPARED_FILES + 1))
    root = source if source.is_dir() else source.parent
    paths = [source if source.is_file() and file.path == before.name else root / file.path for file in sample]
    if source.is_file() and source not in paths:
        return False
    found = sum(
        path.is_file() and (not file.sha256 or file.sha256 == file_sha256(path))
        for file, path in zip(sample, paths, strict=True)
    )
    return 2 * found > len(sample)


def _is_newer(folder: Path) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((folder / MANIFEST).read_bytes())["format_version"] > FORMAT_VERSION
    return False


def earlier_build(name: str, source: Path, workspace: Workspace, force: bool) -> Manifest | None:
    """The manifest of the stored dataset, if it was built from this source.

    Without `force`, a dataset from another source or of a newer format is refused. A damaged one may be replaced.
    """
    folder, remedy = workspace.dataset(name), "give another --name, or --force to replace it"
    recover_folder(folder)
    if _is_newer(folder) and not force:
        raise VqlaError(f"'{name}' has a newer format than this release writes; upgrade vqla, {remedy}.")
    try:
        dataset = Dataset(name, workspace)
        if _is_same_source(dataset, source):
            return dataset.manifest
    except (VqlaError, OSError):
        return None
    if not force:
        raise VqlaError(f"'{name}' was built from another source, {dataset.manifest.source}; {remedy}.")
    return None
