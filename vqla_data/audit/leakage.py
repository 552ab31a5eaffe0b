"""The leak check: videos and pictures that are on both sides of a split. Audits and training runs share it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vqla_data.audit.copies import find_copies
from vqla_data.audit.identity import VideoIdentity, digests_of, identify_videos
from vqla_data.audit.pictures import Picture, stack_thumbnails
from vqla_data.errors import first_few
from vqla_data.schema import Finding, Rule, Split
from vqla_data.store.dataset import Dataset

LEAK = Rule(
    "video-leak",
    "error",
    "Build the datasets again with the same --test videos, and train on none of those. If different operations have "
    "like names, tell them apart with --video-pattern.",
)
DUPLICATE = Rule(
    "duplicate-picture", "error", "Put both videos on one side of the split, or remove the copies, and build again."
)
VALIDATION_LEAK = Rule(
    "validation-leak", "warning", "Validation scores will be too high; keep the --val videos out of every --train."
)
VALIDATION_DUPLICATE = Rule("validation-duplicate", "warning", VALIDATION_LEAK.remedy)
ROLES: dict[Split, str] = {"train": "training", "val": "validation", "test": "test"}

Use = tuple[Dataset, Split, Collection[str]]
"""A dataset, a role, and the names of the videos that have it."""
Roles = dict[Split, list[VideoIdentity]]
"""The videos that are trained, validated and tested on."""


class Copy(NamedTuple):
    """A picture of a held-out video, and the same picture in a video that is used."""

    held_out: Picture
    video: VideoIdentity
    used: Picture


class Leak(NamedTuple):
    """A held-out video that is also on the other side."""

    video: VideoIdentity
    same: list[VideoIdentity]
    """The videos there that are known to show its operation, even if they share no picture with it."""
    copies: list[Copy]


@dataclass
class _Index:
    """The videos of one side, by all that they are known by."""

    by_key: dict[object, list[VideoIdentity]] = field(default_factory=lambda: defaultdict(list))
    by_other_key: dict[str, list[VideoIdentity]] = field(default_factory=lambda: defaultdict(list))
    by_digest: dict[str, tuple[VideoIdentity, Picture]] = field(default_factory=dict)

    def add(self, video: VideoIdentity) -> None:
        for key in (*video.places, *video.keys):
            self.by_key[key].append(video)
        for key in video.other_keys:
            self.by_other_key[key].append(video)
        for picture in video.pictures:
            for digest in digests_of(picture):
                if digest not in self.by_digest or video.is_distinctive(picture):
                    self.by_digest[digest] = video, picture

    def same(self, video: VideoIdentity) -> list[VideoIdentity]:
        found = [other for key in (*video.places, *video.keys, *video.other_keys) for other in self.by_key.get(key, ())]
        found += (other for key in video.keys for other in self.by_other_key.get(key, ()))
        return sorted(set(found), key=lambda other: (other.dataset, other.name))

    def copies(self, pictures: Iterable[Picture]) -> dict[str, tuple[VideoIdentity, Picture]]:
        """By the fingerprint of each picture that has one, a copy: exact, or else encoded again or resized."""
        found, wanted = {}, {}
        for picture in pictures:
            if digest := next((digest for digest in digests_of(picture) if digest in self.by_digest), None):
                found[picture.fingerprint] = self.by_digest[digest]
            elif picture.pixels and picture.pixels.detailed:
                wanted[picture.fingerprint] = picture.pixels
        known = {p.pixels: (video, p) for video, p in self.by_digest.values() if p.pixels and p.pixels.detailed}
        matches = find_copies(stack_thumbnails(list(wanted.values())), stack_thumbnails(list(known)))
        fingerprints, places = list(wanted), list(known.values())
        return found | {fingerprints[one]: places[other] for one, other in matches.items()}


def find_leaks(held_out: Sequence[VideoIdentity], used: Sequence[VideoIdentity]) -> list[Leak]:
    """The held-out videos that are among the used ones, by their names and places or by their pictures."""
    if not held_out or not used:
        return []
    index = _Index()
    for video in used:
        index.add(video)
    found = index.copies(picture for video in held_out for picture in video.pictures)
    leaks = []
    for video in held_out:
        same = index.same(video)
        copies = [Copy(p, *found[p.fingerprint]) for p in video.pictures if p.fingerprint in found]
        if not video.is_mostly([copy.held_out for copy in copies]):
            copies = [
                copy
                for copy in copies
                if copy.video in same or (video.is_distinctive(copy.held_out) and copy.video.is_distinctive(copy.used))
            ]
        if same or copies:
            leaks.append(Leak(video, same, copies))
    return leaks


def describe_leaks(leaks: Sequence[Leak], held_out: Split, used: Split) -> Iterator[Finding]:
    """One finding for all the videos that the same datasets hold out and use, and one for each two with copies."""
    by_name, by_picture = (LEAK, DUPLICATE) if held_out == "test" else (VALIDATION_LEAK, VALIDATION_DUPLICATE)
    sides: dict[str, tuple[dict[str, None], dict[str, None]]] = defaultdict(lambda: ({}, {}))
    for video, same, _ in leaks:
        if same:
            others = dict.fromkeys(other.name for other in same if other.name != video.name)
            alias = f" (the same operation as {first_few(others)})" if others else ""
            holding, using = sides[video.name + alias]
            holding[video.dataset] = None
            using.update(dict.fromkeys(other.dataset for other in same))
    names = defaultdict(list)
    for name, (holding, using) in sides.items():
        where = f"the {ROLES[held_out]} set of {first_few(holding)} and in the {ROLES[used]} set of {first_few(using)}"
        names[where].append(name)
    for where, listed in names.items():
        yield by_name(f"{first_few(listed, 10)} {'is' if len(listed) == 1 else 'are'} in {where}")
    for video, same, copies in leaks:
        by_video = defaultdict(list)
        for copy in () if same else copies:
            by_video[copy.video].append(copy)
        for other, (first, *rest) in by_video.items():
            more = f", and {len(rest):,} more of its frames have copies there" if rest else ""
            message = (
                f"frame {first.held_out.frame.frame} of {video.dataset}'s {ROLES[held_out]} video {video.name} is the "
                f"same picture as {first.used.frame.path} of {other.dataset}'s {ROLES[used]} video {other.name}{more}"
            )
            yield by_picture(message, first.held_out.frame.path, key=first.held_out.frame.key)


def splits_of(dataset: Dataset) -> list[Use]:
    """A dataset's videos in the roles that its own split gives them."""
    videos = dataset.manifest.videos
    return [(dataset, role, [video for video in videos if videos[video] == role]) for role in ROLES]


def videos_by_role(uses: Iterable[Use]) -> Roles:
    """The identities of the videos in each role. Each dataset is read once."""
    datasets, names = {}, defaultdict[str, dict[tuple[str, Split], None]](dict)
    for dataset, role, videos in uses:
        datasets[dataset.name] = dataset
        names[dataset.name].update(dict.fromkeys((video, role) for video in videos))
    roles: Roles = {role: [] for role in ROLES}
    for name, wanted in names.items():
        identities = identify_videos(datasets[name], dict.fromkeys(video for video, _ in wanted))
        for video, role in wanted:
            roles[role].append(identities[video])
    return roles


def video_groups(datasets: Sequence[Dataset]) -> dict[tuple[str, str], int]:
    """A number for each (dataset name, video), which videos share if they must be on one side of any split."""
    from scipy.cluster.hierarchy import DisjointSet

    videos = [video for dataset in datasets for video in identify_videos(dataset, dataset.manifest.videos).values()]
    groups = DisjointSet(videos)
    # Halved by each bit of their places in turn, any two videos are on different sides at least once.
    for bit in range((len(videos) - 1).bit_length()):
        halves = ([video for place, video in enumerate(videos) if place >> bit & 1 == side] for side in (0, 1))
        for video, same, copies in find_leaks(*halves):
            for other in (*same, *(copy.video for copy in copies)):
                groups.merge(video, other)
    numbers: dict[VideoIdentity, int] = {}
    return {(video.dataset, video.name): numbers.setdefault(groups[video], len(numbers)) for video in videos}
