"""Digests and thumbnails of frames. Each picture is decoded once in a workspace, whichever datasets hold it."""

import hashlib
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vqla_data.audit.copies import SIDE, shows_detail, thumbnail
from vqla_data.errors import VqlaError
from vqla_data.features import fingerprints
from vqla_data.features.file import readable_files
from vqla_data.images import load_image
from vqla_data.progress import progress_bar
from vqla_data.runtime.cpus import usable_cpus
from vqla_data.schema import Box, Frame
from vqla_data.store.dataset import Dataset

DIGEST_LENGTH = 16
_BATCH = 256
_TABLE = "CREATE TABLE IF NOT EXISTS pictures (fingerprint PRIMARY KEY, digest, thumbnail, detailed)"


class Pixels(NamedTuple):
    """What is kept of a decoded picture."""

    digest: str
    """The same in any lossless format, and for the mirror image."""
    thumbnail: bytes
    detailed: bool


class Picture(NamedTuple):
    """A frame. If its file is gone, it has what stored features and the cache remember."""

    frame: Frame
    fingerprint: str
    """Of its file's bytes and its crop; empty if nothing is known."""
    pixels: Pixels | None
    fault: str | None = None
    """Why the file does not decode."""


def decode(path: Path, crop: Box | None = None) -> Pixels:
    """The digest and thumbnail of an image file."""
    picture = load_image(path, crop)
    if not picture.size:
        raise VqlaError(f"{path} has become smaller than its crop.")
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    digest = hashlib.sha256(min(grey.tobytes(), cv2.flip(grey, 1).tobytes())).hexdigest()
    small = thumbnail(grey)
    return Pixels(digest[:DIGEST_LENGTH], small.tobytes(), bool(shows_detail(small[None])[0]))


def _open_cache(path: Path) -> sqlite3.Connection:
    """The cache, made anew if it is damaged. Where it cannot be kept, as in a read-only workspace, an empty one."""
    with suppress(OSError, sqlite3.OperationalError):
        path.parent.mkdir(parents=True, exist_ok=True)
        for _ in range(2):
            cache = sqlite3.connect(path, timeout=30)
            try:
                cache.execute("PRAGMA synchronous = OFF")
                cache.execute(_TABLE)
                return cache
            except sqlite3.DatabaseError as error:
                cache.close()
                if isinstance(error, sqlite3.OperationalError):
                    raise
                path.unlink()
    cache = sqlite3.connect(":memory:")
    cache.execute(_TABLE)
    return cache


def _decode_all(files: dict[str, fingerprints.Picture], cache: sqlite3.Connection) -> dict[str, Pixels | str]:
    """By fingerprint, each file's pixels or its fault."""

    def attempt(fingerprint: str) -> Pixels | str:
        try:
            return decode(Path(files[fingerprint].path), files[fingerprint].crop)
        except VqlaError as error:
            return str(error)

    keys, results = list(files), dict[str, Pixels | str]()
    bar = progress_bar("Comparing frames", len(keys)) if len(keys) > _BATCH else nullcontext(lambda count: None)
    with ThreadPoolExecutor(usable_cpus()) as pool, bar as advance:
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            results.update(zip(batch, pool.map(attempt, batch), strict=True))
            rows = [(key, *found) for key in batch if isinstance(found := results[key], Pixels)]
            with suppress(sqlite3.Error), cache:
                cache.executemany("INSERT OR REPLACE INTO pictures VALUES (?, ?, ?, ?)", rows)
            advance(len(batch))
    return results


def read_pictures(dataset: Dataset, frames: Sequence[Frame]) -> list[Picture]:
    """The pictures of these frames, in their order."""
    all_there = all(map(dataset.image_path, frames))
    stored = () if all_there else readable_files(dataset.workspace.features(dataset.name).glob("*/*.h5"))
    files = fingerprints.Fingerprints(dataset).pictures(frames, stored)
    keys = [file.row.fingerprint for file in files]
    results: dict[str, Pixels | str] = {}
    if wanted := set(keys) - {""}:
        with closing(_open_cache(dataset.workspace.thumbnails)) as cache:
            with suppress(sqlite3.Error):
                for key in wanted:
                    for _, *row in cache.execute("SELECT * FROM pictures WHERE fingerprint = ?", (key,)):
                        results[key] = Pixels(*row)
            if new := {key: file for key, file in zip(keys, files, strict=True) if file.stamp and key not in results}:
                results |= _decode_all(new, cache)
    return [
        Picture(frame, key[:DIGEST_LENGTH], *((None, found) if isinstance(found, str) else (found, None)))
        for frame, key, found in zip(frames, keys, map(results.get, keys), strict=True)
    ]


def stack_thumbnails(pixels: Sequence[Pixels]) -> np.ndarray:
    """The thumbnails as one array of pictures × SIDE × SIDE."""
    return np.frombuffer(b"".join(found.thumbnail for found in pixels), np.uint8).reshape(-1, SIDE, SIDE)
