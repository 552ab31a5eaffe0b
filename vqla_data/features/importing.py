"""Features that VQACL's authors released, as the recipe `imported`.

Images: a group an image, named like `COCO_val2014_000000131089`, with `features`, `boxes` in pixels, `img_w` and
`img_h`. Videos: `ids`, and `feat` of videos × clips × channels, appearance in the first half and motion in the second.
"""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np

from vqla_data.errors import VqlaError, first_few
from vqla_data.features.file import Row, write_features
from vqla_data.features.fingerprints import frame_identity
from vqla_data.features.recipe import IMPORTED
from vqla_data.features.store import feature_path, frames_by_split
from vqla_data.features.survey import Extracted
from vqla_data.progress import progress_bar
from vqla_data.store.atomic import locked
from vqla_data.store.dataset import Dataset

Entry = tuple[h5py.File, str | int]
"""An image's group, or a video's row."""

UNREADABLE = (OSError, KeyError, ValueError, TypeError, IndexError, RuntimeError)
MOST_VALUES = 1 << 24


def import_features(dataset: Dataset, paths: Sequence[Path | str]) -> Extracted:
    """Store the features of each labelled frame, whose video must be an image or video id in one of the files."""
    frames, folder = frames_by_split(dataset), feature_path(dataset, IMPORTED, "train").parent
    videos = [frame.video for listed in frames.values() for frame in listed]
    if len(set(videos)) < len(videos):
        raise VqlaError(f"'{dataset.name}' has several frames a video, so it is not VQA v2 or NExT-QA; use --backbone.")
    with locked(folder), ExitStack() as stack:
        entries: dict[str, Entry] = {}
        for path in paths:
            entries |= _entries(Path(path), stack)
        if missing := [video for video in videos if _id(video) not in entries]:
            raise VqlaError(
                f"The files lack {len(missing):,} of the {len(videos):,} images or videos of '{dataset.name}' "
                f"({first_few(missing)}); give every feature file, each with its own --from-hdf5."
            )
        advance, shapes = stack.enter_context(progress_bar(f"Features of {dataset.name}", len(videos))), None
        for split, listed in frames.items():
            shapes = shapes or _shapes(_read(*entries[_id(listed[0].video)]))
            path, grid = feature_path(dataset, IMPORTED, split), (1, shapes["features"][1])
            writer = stack.enter_context(write_features(path, IMPORTED, "imported", grid, len(listed)))
            for frame in listed:
                arrays = _read(*entries[_id(frame.video)])
                if _shapes(arrays) != shapes:
                    raise VqlaError(
                        f"The features of {frame.video} have another shape than the rest; give files of one kind."
                    )
                fingerprint = hashlib.sha256(arrays["features"].data).hexdigest()[:32]
                writer.append([Row(*frame.key, fingerprint, frame_identity(dataset, frame))], **arrays)
                advance(1)
    return Extracted(name=dataset.name, folder=folder, frames=len(videos), computed=len(videos))


def _id(name: object) -> str:
    """`COCO_val2014_000000131089` is 131089."""
    return str(name.decode() if isinstance(name, bytes) else name).rpartition("_")[2].lstrip("0")


def _shapes(arrays: dict[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: values.shape for name, values in arrays.items()}


def _entries(path: Path, stack: ExitStack) -> dict[str, Entry]:
    try:
        file = stack.enter_context(h5py.File(path, "r", locking=False))
        if "feat" in file:
            return {_id(name): (file, row) for row, name in enumerate(_values(file["ids"]).tolist())}
        return {_id(name): (file, name) for name in file}
    except FileNotFoundError as error:
        raise VqlaError(f"There is no file {path}; check the path.") from error
    except UNREADABLE as error:
        raise VqlaError(f"{path} is truncated, or not one of VQACL's HDF5 files; download it again.") from error


def _values(array: h5py.Dataset, *row: int) -> np.ndarray:
    if array.external or array.is_virtual or np.prod(array.shape[len(row) :], dtype=float) > MOST_VALUES:
        raise ValueError(f"{array.name} is kept in other files, or has more than {MOST_VALUES:,} values")
    return np.asarray(array[row])


def _read(file: h5py.File, key: str | int) -> dict[str, np.ndarray]:
    try:
        if isinstance(key, int):
            clips = _values(file["feat"], key)
            arrays = {"features": clips[:, clips.shape[1] // 2 :]}
        else:
            group = file[key]
            size = [float(_values(group[side]).item()) for side in ("img_w", "img_h")]
            features = _values(group["features"])
            boxes = _values(group["boxes"]).reshape(len(features), 4) / np.array(2 * size)
            arrays = {"features": features.reshape(len(boxes), -1), "boxes": boxes.clip(0, 1).astype(np.float32)}
        with np.errstate(over="ignore"):
            arrays["features"] = np.ascontiguousarray(arrays["features"], np.float16)
        if not all(values.size and np.isfinite(values).all() for values in arrays.values()):
            raise ValueError("it is empty, or has values that float16 cannot hold")
    except UNREADABLE as error:
        raise VqlaError(f"{file.filename}, entry {key}, cannot be read ({error}); download the file again.") from error
    return {name: values[None] for name, values in arrays.items()}
