"""One HDF5 file of features.

Its attributes are `format_version`, `recipe` (JSON), `revision`, `grid` and `shape`. Its arrays have a row a frame: the
columns that say which frame a row is, and the values. These are `features` (with `boxes` for imported regions), or
`codes` and `scales` where they are packed. A file without values lists frames whose values are in the shared store.
"""

import os
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import h5py
import numpy as np

from vqla_data.errors import VqlaError
from vqla_data.features.recipe import Recipe
from vqla_data.schema import FORMAT_VERSION, FrameKey
from vqla_data.store.atomic import atomic_file
from vqla_data.store.records import check_version

ARRAYS = ("features", "boxes", "codes", "scales")
BYTES_A_COPY = 32 << 20

T = TypeVar("T")
Rows = Sequence[int] | np.ndarray


class DamagedFile(VqlaError):
    """A feature file that extraction may replace."""


class ChangedFile(VqlaError):
    """A feature file that was replaced or removed after it was opened."""


class Row(NamedTuple):
    video: str
    frame: int
    fingerprint: str
    """A digest of the picture's file and crop."""
    identity: str
    """A digest of what the dataset says of the frame, which stands in where the picture is absent."""

    @property
    def name(self) -> str:
        return f"{self.video} frame {self.frame}"


class FeatureFile:
    """Features by row. It keeps no file open, so processes may share it, by fork or by spawn."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._stamp = _stamp(path.stat())
            with h5py.File(path, "r", locking=False) as file:
                check_version(np.asarray(file.attrs.get("format_version")).item(), path)
                self.revision: str = file.attrs["revision"]
                self.recipe = Recipe.model_validate_json(file.attrs["recipe"])
                self.grid: tuple[int, int] = tuple(file.attrs["grid"].tolist())
                self.shape: tuple[int, int] = (
                    file["features"].shape[1:] if "features" in file else tuple(file.attrs["shape"].tolist())
                )
                # Arrays are contiguous, so rows are read straight from their place in the file.
                self._arrays = {
                    name: (int(file[name].id.get_offset()), file[name].shape[1:], file[name].dtype)
                    for name in ARRAYS
                    if name in file
                }
                videos, fingerprints, identities = (
                    file[name].asstr()[:].tolist() for name in ("video", "fingerprint", "identity")
                )
                self.index = list(map(Row, videos, file["frame"][:].tolist(), fingerprints, identities))
        except PermissionError:
            raise
        except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise DamagedFile(f"{path} is truncated or damaged; run `vqla-data extract-features` again.") from error

    @cached_property
    def rows(self) -> dict[FrameKey, int]:
        return {(row.video, row.frame): number for number, row in enumerate(self.index)}

    @cached_property
    def fingerprints(self) -> list[str]:
        """By row. Equal fingerprints mean the same picture file and crop."""
        return [row.fingerprint for row in self.index]

    @property
    def holds_values(self) -> bool:
        """False for a file that only lists frames."""
        return bool(self._arrays)

    def read(self, rows: Rows) -> np.ndarray:
        """Float16 [rows, tokens, channels]; any order, repeats allowed."""
        if "features" in self._arrays:
            return self._read("features", rows)
        import torch

        from vqla_data.features.packing import unpack

        codes, scales = (torch.from_numpy(self._read(array, rows)) for array in ("codes", "scales"))
        return unpack(codes, scales, self.shape[0]).numpy()

    def read_boxes(self, rows: Rows) -> np.ndarray | None:
        """Float32 [rows, tokens, 4]: each region's corners, from 0 to 1. None unless regions were imported."""
        return self._read("boxes", rows) if "boxes" in self._arrays else None

    def remove(self, fingerprints: Set[str]) -> None:
        """Write the file again without these pictures, or delete it if it holds no others."""
        kept = [number for number, row in enumerate(self.index) if row.fingerprint not in fingerprints]
        if not kept:
            self.path.unlink()
        elif len(kept) < len(self.index):
            with write_features(self.path, self.recipe, self.revision, self.grid, len(kept), self.shape) as writer:
                for numbers in in_pieces(kept, self.shape):
                    arrays = {array: self._read(array, numbers) for array in self._arrays}
                    writer.append([self.index[number] for number in numbers], **arrays)

    def _read(self, array: str, rows: Rows) -> np.ndarray:
        offset, shape, dtype = self._arrays[array]
        values = np.empty((len(rows), *shape), dtype)
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            if _stamp(os.fstat(file.fileno())) == self._stamp:
                for row, value in zip(map(int, rows), values, strict=True):
                    if not 0 <= row < len(self.index):
                        raise IndexError(f"{self.path} has no row {row}")
                    file.seek(offset + row * value.nbytes)
                    file.readinto(value)
                return values
        raise ChangedFile(f"{self.path} changed while it was in use; run this command again.")


def readable_files(paths: Iterable[Path]) -> Iterator[FeatureFile]:
    """The files that exist and are not damaged."""
    for path in paths:
        with suppress(DamagedFile):
            yield FeatureFile(path)


def in_pieces(items: Sequence[T], shape: tuple[int, int]) -> Iterator[Sequence[T]]:
    """Runs of the items, each short enough to copy its features of this shape at once."""
    step = max(BYTES_A_COPY // (2 * shape[0] * shape[1]), 1)
    return (items[start : start + step] for start in range(0, len(items), step))


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class FeatureWriter:
    """Appends rows to a file that has room for `capacity` of them."""

    def __init__(self, file: h5py.File, capacity: int) -> None:
        self._file, self._capacity = file, capacity
        self.index: list[Row] = []

    def append(self, rows: Sequence[Row], **arrays: np.ndarray) -> None:
        for name, values in arrays.items():
            if name not in self._file:
                self._file.create_dataset(name, (self._capacity, *values.shape[1:]), values.dtype)
            self._file[name][len(self.index) : len(self.index) + len(rows)] = values
        self.index.extend(rows)


@contextmanager
def write_features(
    path: Path,
    recipe: Recipe,
    revision: str,
    grid: tuple[int, int],
    capacity: int,
    shape: tuple[int, int] | None = None,
) -> Iterator[FeatureWriter]:
    """The file appears, whole, if the block succeeds. `shape` (tokens, channels) is needed unless it has `features`."""
    with atomic_file(path) as partial, partial.open("w+b") as stream, h5py.File(stream, "w") as file:
        writer = FeatureWriter(file, capacity)
        yield writer
        file.attrs.update(format_version=FORMAT_VERSION, recipe=recipe.model_dump_json(), revision=revision, grid=grid)
        file.attrs["shape"] = shape or file["features"].shape[1:]
        file["frame"] = np.array([row.frame for row in writer.index], np.int64)
        for name in ("video", "fingerprint", "identity"):
            text = np.array([getattr(row, name).encode() for row in writer.index], np.bytes_)
            file[name] = text.astype(h5py.string_dtype("utf-8", text.itemsize))
