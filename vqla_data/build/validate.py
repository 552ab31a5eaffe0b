"""`vqla-data validate`: what the build found, and what only decoding every image shows."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from vqla_data.build.tally import MISSING
from vqla_data.errors import VqlaError
from vqla_data.images import load_image
from vqla_data.progress import progress_bar
from vqla_data.schema import Finding, Frame, Rule
from vqla_data.source.faults import IMAGE_CORRUPT, IMAGE_SIZE
from vqla_data.store.dataset import Dataset, file_sha256

SOURCE_CHANGED = Rule("source-changed", "warning", "Build the dataset again to take the change in.")
LEFT_OUT = "The record was left out by --skip-invalid. Correct it, and build again."
CHUNK = 256


@dataclass(frozen=True)
class Validation:
    name: str
    images: int
    """How many were there to decode."""
    findings: list[Finding]

    def count(self, severity: str) -> int:
        return sum(finding.severity == severity for finding in self.findings)


def _check_image(root: Path, frame: Frame) -> Finding | None:
    try:
        height, width = load_image(root / str(frame.path), frame.crop).shape[:2]
    except (VqlaError, OSError) as error:
        return IMAGE_CORRUPT(str(error), frame.path, key=frame.key)
    if (width, height) != (frame.width, frame.height):
        message = f"labelled as {frame.width}×{frame.height}, but the image is now {width}×{height}"
        return IMAGE_SIZE(message, frame.path, key=frame.key)
    return None


def _changed_labels(dataset: Dataset) -> Iterator[Finding]:
    """Label files that differ from those that were read. A dataset does not need them, so they may be gone."""
    source = Path(dataset.manifest.source)
    root = (source if source.is_dir() else source.parent) if dataset.manifest.options.images else dataset.image_root
    for file in dataset.files():
        if file.sha256 and (path := root / file.path).is_file() and file_sha256(path) != file.sha256:
            yield SOURCE_CHANGED("the file has changed since the build", file.path)


def validate_dataset(dataset: Dataset) -> Validation:
    """Check a built dataset. Records that `--skip-invalid` left out are no longer in it, so they only warn."""
    findings = [
        finding.model_copy(update={"severity": "warning", "remedy": LEFT_OUT})
        if finding.severity == "error"
        else finding
        for finding in dataset.findings()
    ]
    present: list[Frame] = []
    gone: list[Frame] = []
    for scene in dataset.scenes():
        if scene.frame.path:
            (present if dataset.image_path(scene.frame) else gone).append(scene.frame)
    vanished = Rule(MISSING.code, "error", dataset.missing_frames_remedy())
    if gone and not present:
        findings.append(vanished(f"all {len(gone):,} images are gone; this is the first", gone[0].path))
    else:
        findings += (vanished("the image is gone since the build", frame.path, key=frame.key) for frame in gone)
    with ThreadPoolExecutor(os.cpu_count()) as pool, progress_bar("Decoding images", len(present)) as advance:
        for start in range(0, len(present), CHUNK):
            chunk = present[start : start + CHUNK]
            findings += filter(None, pool.map(partial(_check_image, dataset.image_root), chunk))
            advance(len(chunk))
    return Validation(dataset.name, len(present), [*findings, *_changed_labels(dataset)])
