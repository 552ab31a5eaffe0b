"""What a dataset's pictures are now, so that features of other pictures are noticed."""

import hashlib
import json
import os
import stat
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from vqla_data.cluster import Cluster
from vqla_data.features.file import FeatureFile, Row
from vqla_data.progress import progress_bar
from vqla_data.runtime.cpus import usable_cpus
from vqla_data.schema import FORMAT_VERSION, Box, Frame
from vqla_data.store.atomic import locked, write_text
from vqla_data.store.dataset import Dataset, file_sha256

FILES_A_JOB = 2048


class Picture(NamedTuple):
    """A frame. Without a file it has no stamp, and a fingerprint only if features were made of it before."""

    row: Row
    path: str
    crop: Box | None
    size: tuple[int, int]
    stamp: str | None


def file_stamp(path: str | Path) -> str | None:
    """Changes whenever the file does, also if its size and modification time are put back. None if it is absent."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if stat.S_ISREG(status.st_mode) else None


def short_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def frame_identity(dataset: Dataset, frame: Frame) -> str:
    return short_digest(
        dataset.manifest.image_root, frame.collection, frame.key, frame.path, frame.width, frame.height, _crop(frame)
    )


def _crop(frame: Frame) -> tuple[int, ...] | None:
    return frame.crop and tuple(map(int, frame.crop))


def _hash_files(paths: Sequence[str]) -> list[str]:
    with ThreadPoolExecutor(min(usable_cpus(), 8)) as threads:
        groups = (paths[start : start + 16] for start in range(0, len(paths), 16))
        return list(chain.from_iterable(threads.map(lambda group: [file_sha256(Path(p)) for p in group], groups)))


class Fingerprints:
    """Hashes a dataset's files, and remembers each digest for as long as the file's stamp stays the same."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._path = dataset, dataset.workspace.features(dataset.name) / "digests.json"
        self._known: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self._path.read_bytes())
            self._known = stored["files"] if stored["format_version"] <= FORMAT_VERSION else {}

    def sha256(self, path: Path) -> str:
        self._learn({str(path): file_stamp(path)}, Cluster())
        return self._known[str(path)][1]

    def pictures(
        self, frames: Iterable[Frame], stored: Iterable[FeatureFile], cluster: Cluster | None = None
    ) -> list[Picture]:
        """The frames as they are now. One whose file is absent keeps the fingerprint that `stored` has for it."""
        root = self._dataset.image_root
        located = [(frame, os.path.join(root, frame.path) if frame.path else "") for frame in frames]
        stamps = {path: file_stamp(path) for _, path in located}
        self._learn(stamps, cluster or Cluster())
        before = {row.identity: row.fingerprint for file in stored for row in file.index}
        pictures = []
        for frame, path in located:
            identity, stamp = frame_identity(self._dataset, frame), stamps[path]
            fingerprint = short_digest(self._known[path][1], _crop(frame)) if stamp else before.get(identity, "")
            row = Row(*frame.key, fingerprint, identity)
            pictures.append(Picture(row, path, frame.crop, (frame.width, frame.height), stamp))
        return pictures

    def forget(self, pictures: Iterable[Picture]) -> None:
        """Drop the remembered digests of these files."""
        if [self._known.pop(path) for path in {picture.path for picture in pictures} if path in self._known]:
            self._save()

    def _learn(self, stamps: dict[str, str | None], cluster: Cluster) -> None:
        new = [path for path, stamp in stamps.items() if stamp and self._known.get(path, [None])[0] != stamp]
        if not new:
            return
        jobs = [new[start : start + FILES_A_JOB] for start in range(0, len(new), FILES_A_JOB)]
        with progress_bar("Fingerprints", len(new)) if len(jobs) > 1 else nullcontext(lambda count: None) as advance:
            for paths, digests in cluster.map(_hash_files, jobs):
                self._known.update((path, [str(stamps[path]), sha]) for path, sha in zip(paths, digests, strict=True))
                advance(len(paths))
        self._save()

    def _save(self) -> None:
        # Only time is lost where this cannot be written, as in a read-only workspace.
        with suppress(OSError), locked(self._path):
            write_text(self._path, json.dumps({"format_version": FORMAT_VERSION, "files": self._known}))
