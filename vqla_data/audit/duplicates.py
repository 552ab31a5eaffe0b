"""Pictures that are on both sides of a split, whatever their names."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vqla_data.audit.leakage import ROLES, VALIDATION_LEAK, VideoKey, video_key
from vqla_data.audit.likeness import SIDE, find_copies, thumbnail
from vqla_data.audit.records import Duplicate, Sighting
from vqla_data.errors import VqlaError
from vqla_data.images import IMAGE_SUFFIXES
from vqla_data.progress import progress_bar
from vqla_data.runtime.cpus import usable_cpus
from vqla_data.schema import Box, Finding, Report, Rule, Split
from vqla_data.store.dataset import Dataset

DUPLICATE = Rule(
    "duplicate-picture", "error", "Put both videos on one side of the split, or remove the copies, and build again."
)
VALIDATION_DUPLICATE = Rule("validation-duplicate", "warning", VALIDATION_LEAK.remedy)
UNCHECKED = Rule("pictures-not-compared", "warning", "Copies among them would go unnoticed; run `vqla-data validate`.")
SIDES: tuple[tuple[Split, Split, Rule], ...] = (
    ("test", "train", DUPLICATE),
    ("test", "val", DUPLICATE),
    ("val", "train", VALIDATION_DUPLICATE),
)
_BATCH = 256


class _Picture(NamedTuple):
    sighting: Sighting
    video: VideoKey
    file: int
    """Its place among the distinct files, which stages may share."""


def _list_pictures(datasets: Sequence[Dataset], report: Report) -> tuple[list[_Picture], list[tuple[Path, Box | None]]]:
    files: dict[tuple[Path, Box | None], int] = {}
    pictures: dict[tuple[int, Split, VideoKey], _Picture] = {}
    for dataset in datasets:
        missing = 0
        for scene in dataset.scenes():
            if scene.split == "unassigned" or not scene.labelled:
                continue
            if (path := dataset.image_path(scene.frame)) and path.suffix.lower() in IMAGE_SUFFIXES:
                file = files.setdefault((path, scene.frame.crop), len(files))
                video = video_key(dataset, scene.frame.video)
                sighting = Sighting(dataset=dataset.name, split=scene.split, frame=scene.frame)
                pictures.setdefault((file, scene.split, video), _Picture(sighting, video, file))
            else:
                missing += 1
        if missing:
            report(
                UNCHECKED(f"{missing:,} frames of {dataset.name} have no image to compare under {dataset.image_root}")
            )
    return list(pictures.values()), list(files)


def _read(files: list[tuple[Path, Box | None]], report: Report) -> tuple[np.ndarray, int]:
    """The thumbnails, and how many decoded. The others stay blank, which matches nothing."""
    thumbnails, faults = np.zeros((len(files), SIDE, SIDE), np.uint8), {}

    def read(place: int) -> None:
        try:
            thumbnails[place] = thumbnail(*files[place])
        except VqlaError as error:
            faults[place] = str(error)

    with ThreadPoolExecutor(usable_cpus()) as pool, progress_bar("Comparing frames", len(files)) as step:
        for start in range(0, len(files), _BATCH):
            step(len(list(pool.map(read, range(len(files))[start : start + _BATCH]))))
    if faults:
        report(UNCHECKED(f"{len(faults):,} images do not decode; the first: {faults[min(faults)]}"))
    return thumbnails, len(files) - len(faults)


def _describe(copies: list[Duplicate], rule: Rule) -> list[Finding]:
    """One finding for each two videos."""
    by_videos = defaultdict(list)
    for copy in copies:
        by_videos[tuple((side.dataset, side.frame.video) for side in (copy.held_out, copy.used))].append(copy)
    findings = []
    for group in by_videos.values():
        one, other = group[0].held_out, group[0].used
        more = f", and {len(group) - 1:,} more of its frames have copies there" if len(group) > 1 else ""
        message = (
            f"this frame of {one.dataset}'s {ROLES[one.split]} video {one.frame.video} is the same picture as "
            f"{other.frame.path} of {other.dataset}'s {ROLES[other.split]} video {other.frame.video}{more}"
        )
        findings.append(rule(message, one.frame.path, key=one.frame.key))
    return findings


def find_duplicates(datasets: Sequence[Dataset], report: Report) -> tuple[list[Duplicate], int]:
    """The held-out frames that have a copy across a split, and the number of pictures compared.

    A video that is on both sides under one name is left to `video_leaks`.
    """
    pictures, files = _list_pictures(datasets, report)
    by_split = {split: [found for found in pictures if found.sighting.split == split] for split in ROLES}
    if sum(map(bool, by_split.values())) < 2:
        return [], 0
    thumbnails, compared = _read(files, report)
    duplicates = []
    for held_out, used, rule in SIDES:
        known = by_split[used]
        named = {picture.video for picture in known}
        wanted = [picture for picture in by_split[held_out] if picture.video not in named]
        sides = (thumbnails[[picture.file for picture in side]] for side in (wanted, known))
        places = sorted(find_copies(*sides).items())
        copies = [Duplicate(held_out=wanted[one].sighting, used=known[other].sighting) for one, other in places]
        for finding in _describe(copies, rule):
            report(finding)
        duplicates += copies
    return duplicates, compared
