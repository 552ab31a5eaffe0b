"""What a video is known by, in any dataset and under any name. docs/audit.md describes each kind of evidence.

The digests may be shared. Each is of a picture, of a public dataset's number, or of a name together with content
that only those who hold the data have, so a name cannot be found by trying names.
"""

import hashlib
import heapq
import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from vqla_data.audit.pictures import DIGEST_LENGTH, Picture, read_pictures
from vqla_data.images import IMAGE_SUFFIXES
from vqla_data.readers import get_reader
from vqla_data.schema import Frame
from vqla_data.source.naming import name_key
from vqla_data.source.operations import operation_key, public_operation
from vqla_data.store.dataset import Dataset

FOLDER_FILES, FOLDER_FILES_TRIED = 8, 32
"""A folder is known by a few of its files. More are tried than kept, since files are added to folders."""
STOCK_VIDEOS = 3
"""A picture in this many videos of one dataset is a title card or a test pattern."""
_TAKEN_FROM_FILE = re.compile(r"[\w-]*-([0-9a-f]{12})/frame\d+\.jpg")  # as `formats.clips` names frames


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:DIGEST_LENGTH]


@dataclass(eq=False)
class VideoIdentity:
    """One video of one dataset."""

    dataset: str
    collection: str
    name: str
    places: set[tuple[str, str]] = field(default_factory=set)
    """Its name within its collection and folders. These hold paths and names, so they are never stored."""
    keys: set[str] = field(default_factory=set)
    """Digests of which any one identifies the video."""
    other_keys: set[str] = field(default_factory=set)
    """Keys that another build may have given it. They are looked for, but not kept."""
    pictures: list[Picture] = field(default_factory=list)
    """Of its labelled frames."""
    distinctive: set[str] = field(default_factory=set)
    """The pixel digests of which one copy is a leak: pictures with a label and detail, that no other video shares."""

    def is_distinctive(self, picture: Picture) -> bool:
        return bool(picture.pixels and picture.pixels.digest in self.distinctive)

    def weak_digests(self) -> set[str]:
        """The other digests of its pictures, which count only where most of a video is found."""
        return {digest for picture in self.pictures for digest in digests_of(picture)} - self.distinctive

    def found_in(self, digests: Set[str]) -> list[Picture]:
        """Its pictures that have one of these digests."""
        return [picture for picture in self.pictures if not digests.isdisjoint(digests_of(picture))]

    def is_mostly(self, copied: Collection[Picture]) -> bool:
        """Whether these are over two thirds of its different pictures, and more than one."""
        found, whole = ({digests_of(p)[-1] for p in side if p.fingerprint} for side in (copied, self.pictures))
        return len(found) > max(1, 2 * len(whole) / 3)


def digests_of(picture: Picture) -> tuple[str, ...]:
    """Of the file's bytes and then of its pixels, as far as they are known."""
    return tuple(filter(None, (picture.fingerprint, picture.pixels and picture.pixels.digest)))


def _folder(frame: Frame) -> str:
    return (frame.path or "").rpartition("/")[0]


def _neighbours(dataset: Dataset, frame: Frame) -> Iterator[Frame]:
    """Some pictures in a frame's folder: the same ones, whichever of them a dataset has labels for."""
    try:
        names = [name for name in os.listdir(dataset.image_root / _folder(frame)) if name.isprintable()]
    except OSError:
        return
    images = (name for name in names if name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith("."))
    for name in heapq.nsmallest(FOLDER_FILES_TRIED, images, key=lambda name: (zlib.crc32(name.encode()), name)):
        yield frame.model_copy(update={"path": str(PurePosixPath(_folder(frame), name)), "crop": None})


def _folder_secrets(dataset: Dataset, frames: list[Frame]) -> dict[str, list[str]]:
    """For each folder of these frames, digests that stay the same when it is moved, and that nobody can guess."""
    one_each = {_folder(frame): frame for frame in frames if frame.path and not _TAKEN_FROM_FILE.fullmatch(frame.path)}
    neighbours = [other for frame in one_each.values() for other in _neighbours(dataset, frame)]
    pictures, secrets = read_pictures(dataset, neighbours), defaultdict(list)
    repeats = Counter(picture.fingerprint for picture in pictures)
    for frame, fingerprint, pixels, _ in pictures:
        if pixels and pixels.detailed and repeats[fingerprint] == 1:  # other folders may have the same title card
            secrets[_folder(frame)].append(_digest(PurePosixPath(frame.path or "").stem, pixels.digest))
    return secrets


def _labels_secret(dataset: Dataset) -> str | None:
    digests = sorted(file.sha256 for file in dataset.files() if file.sha256)
    return _digest(digests) if digests else None


def identify_videos(dataset: Dataset, names: Collection[str] | None = None) -> dict[str, VideoIdentity]:
    """By name, the identities of some of a dataset's videos: by default, of all that have a split."""
    manifest = dataset.manifest
    if names is None:
        names = [name for name, split in manifest.videos.items() if split != "unassigned"]
    videos = {name: VideoIdentity(dataset.name, manifest.collection, name) for name in names}
    if manifest.metric != "accuracy":  # VQA v2 and NExT-QA: public ids, and splits that stand as published
        for name, video in videos.items():
            video.keys.add(_digest(manifest.collection, name))
        return videos
    _add_pictures(dataset, videos)
    _add_names(dataset, videos)
    return videos


def _add_pictures(dataset: Dataset, videos: dict[str, VideoIdentity]) -> None:
    scenes = (scene for scene in dataset.scenes() if scene.labelled and scene.frame.video in videos)
    frames = [(scene.frame, bool(scene.objects or scene.excluded or scene.questions)) for scene in scenes]
    pictures = read_pictures(dataset, [frame for frame, _ in frames])
    for picture, (frame, has_label) in zip(pictures, frames, strict=True):
        videos[frame.video].pictures.append(picture)
        if has_label and picture.pixels and picture.pixels.detailed:
            videos[frame.video].distinctive.add(picture.pixels.digest)
    showing = Counter(digest for video in videos.values() for digest in video.distinctive)
    stock = {digest for digest, count in showing.items() if count >= STOCK_VIDEOS}
    for video in videos.values():
        video.distinctive = {digest for digest in video.distinctive if digest not in stock}


def _add_names(dataset: Dataset, videos: dict[str, VideoIdentity]) -> None:
    manifest, labels = dataset.manifest, _labels_secret(dataset)
    public, source = get_reader(manifest.reader).collection, Path(manifest.source)
    roots = [manifest.collection]
    if not public:
        roots += [str(dataset.image_root), str(source.parent if source.is_file() else source)]
    secrets = _folder_secrets(dataset, [picture.frame for video in videos.values() for picture in video.pictures])
    for video in videos.values():
        frames = {_folder(picture.frame): picture.frame for picture in video.pictures if picture.frame.path}
        own = {name_key(video.name)}
        if not manifest.options.video_pattern:
            own.add(operation_key(video.name, next(iter(frames), "")))
        places = [*roots, *(str(dataset.image_root / folder) for folder in frames)]
        video.places = {(place, name) for place in places for name in own}
        if operation := public and public_operation(manifest.collection, video.name):
            video.keys.add(_digest(operation))
        for folder, frame in frames.items():
            if taken := _TAKEN_FROM_FILE.fullmatch(frame.path or ""):
                video.keys.add(_digest("video file", taken[1]))
            for place, secret in enumerate(secrets[folder]):
                (video.keys if place < FOLDER_FILES else video.other_keys).update(_digest(secret, n) for n in own)
        if labels:
            seen = any(picture.pixels for picture in video.pictures)
            (video.other_keys if seen else video.keys).update(_digest(labels, name) for name in own)
