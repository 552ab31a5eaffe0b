"""The shared store: each picture's features once in a workspace, found by the picture's fingerprint.

`features/@shared/RECIPE/` holds part files, one for each job that was run. New pictures add parts, and a part is
written again only to remove pictures. A dataset's own files, in `features/DATASET/RECIPE/`, list its frames.
Writers hold `recipe_lock`; readers need no lock.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import numpy as np

from vqla_data.errors import VqlaError
from vqla_data.features.file import ChangedFile, FeatureFile, Row, Rows, readable_files
from vqla_data.features.fingerprints import short_digest
from vqla_data.store.atomic import locked

SHARED = "@shared"
"""No dataset can have this name."""

Stock = dict[tuple[str, str], tuple[FeatureFile, int]]
"""By the backbone's revision and a picture's fingerprint: a file and row that hold the picture's features."""


def shared_folder(folder: Path) -> Path:
    """The shared store of the recipe that a folder `features/DATASET/RECIPE` belongs to."""
    return folder.parent.parent / SHARED / folder.name


def recipe_lock(shared: Path) -> AbstractContextManager[None]:
    """Be the only writer of a recipe's files, in the shared store and in every dataset."""
    return locked(shared.parent.parent / shared.name)


def part_path(shared: Path, revision: str, rows: Iterable[Row]) -> Path:
    return shared / f"{short_digest(revision, [row.fingerprint for row in rows])}.h5"


def dataset_files(shared: Path) -> list[Path]:
    """The files that datasets have of the store's recipe."""
    paths = shared.parent.parent.glob(f"*/{shared.name}/**/*.h5")
    return sorted(path for path in paths if path.parent != shared)


def take_stock(paths: Iterable[Path]) -> Stock:
    """The pictures whose values are in these files. A file that cannot be read holds none."""
    stock: Stock = {}
    for path in sorted(paths):
        with suppress(VqlaError, PermissionError):
            if (file := FeatureFile(path)).holds_values:
                stock.update(((file.revision, row.fingerprint), (file, place)) for place, row in enumerate(file.index))
    return stock


def read_places(places: list[tuple[FeatureFile, int]], shape: tuple[int, int]) -> np.ndarray:
    """Float16 [places, tokens, channels] from rows of several files."""
    by_file = defaultdict(list)
    for position, (file, row) in enumerate(places):
        by_file[file].append((position, row))
    if len(by_file) == 1:
        return places[0][0].read([row for _, row in places])
    features = np.empty((len(places), *shape), np.float16)
    for file, wanted in by_file.items():
        positions, rows = zip(*wanted, strict=True)
        features[list(positions)] = file.read(rows)
    return features


class SharedFeatures(FeatureFile):
    """A split's list of frames, which reads their values from the shared store."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.folder = shared_folder(path.parent)
        self._locate()

    def _locate(self) -> None:
        stock = take_stock(self.folder.glob("*.h5"))
        self._places = [stock.get((self.revision, fingerprint)) for fingerprint in self.fingerprints]
        self.lacking = self._places.count(None)

    def read(self, rows: Rows) -> np.ndarray:
        """Float16 [rows, tokens, channels]; any order, repeats allowed."""
        try:
            return read_places(list(self._find(rows)), self.shape)
        except ChangedFile:  # another command removed other pictures from a part
            self._locate()
            return read_places(list(self._find(rows)), self.shape)

    def _find(self, rows: Rows) -> Iterator[tuple[FeatureFile, int]]:
        for row in map(int, rows):
            if not 0 <= row < len(self._places):
                raise IndexError(f"{self.path} has no row {row}")
            if (place := self._places[row]) is None:
                raise ChangedFile(f"{self.path} changed while it was in use; run this command again.")
            yield place


def remove_unlisted(shared: Path) -> None:
    """Remove from the store the pictures that no dataset lists. Hold `recipe_lock`."""
    listed = defaultdict(set)
    try:
        for file in map(FeatureFile, dataset_files(shared)):
            if not file.holds_values:
                listed[file.revision].update(file.fingerprints)
    except (VqlaError, PermissionError):
        return  # a list that cannot be read may need any of them
    if not listed:
        shutil.rmtree(shared, ignore_errors=True)
        with suppress(OSError):
            shared.parent.rmdir()
        return
    for leftover in shared.glob(".*"):  # of jobs that were killed
        leftover.unlink()
    for part in readable_files(shared.glob("*.h5")):
        part.remove(set(part.fingerprints) - listed[part.revision])
