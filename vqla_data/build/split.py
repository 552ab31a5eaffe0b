"""Giving each video a split. Frames are never split on their own."""

import random
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from vqla_data.errors import UsageError, VqlaError, first_few, nearest
from vqla_data.schema import UNKNOWN_VIDEO, BuildOptions, FrameKey, Manifest, Report, Rule, Split
from vqla_data.source.faults import leak
from vqla_data.source.naming import name_key, video_name

TWO_SPLITS = Rule("video-in-two-splits", "error", "List each video in one of --train, --val and --test.")
NO_VIDEO = Rule(
    "video-unknown", "warning", "Say where the video's name is with --video-pattern; until then they are unassigned."
)
UNASSIGNED = Rule(
    "split-unassigned", "warning", "Training needs two labelled videos, or a split given with --train and --test."
)
CHOSEN = Rule("split-chosen", "info", "Give another with --train, --val and --test.")

TEST_SHARE = 0.2
TRIES = 200
MANY_VIDEOS = 20
EDITED, LABELLED, UNLABELLED = range(3)


@dataclass(slots=True)
class VideoSummary:
    frames: dict[int, int] = field(default_factory=dict)
    """Each frame's rank: EDITED, LABELLED or UNLABELLED."""
    labelled: int = 0
    classes: set[str] = field(default_factory=set)
    own_splits: set[Split] = field(default_factory=set)


def _by_flags(videos: Collection[str], options: BuildOptions, report: Report) -> dict[str, Split]:
    by_key = {name_key(video): video for video in videos}
    chosen: dict[str, Split] = {}
    flags: dict[Split, list[str]] = {"train": options.train, "val": options.val, "test": options.test}
    for split, names in flags.items():
        for name in names:
            key = name_key(video_name(name))
            fits = [by_key[key]] if key in by_key else [v for k, v in by_key.items() if _number(k) == key]
            if len(fits) > 1:
                raise UsageError(f"--{split} {name} could mean {first_few(fits)}; give the whole name.")
            if not fits:
                raise VqlaError(f"--{split} names the video '{name}', which the source lacks. {nearest(name, videos)}")
            if chosen.setdefault(fits[0], split) != split:
                report(TWO_SPLITS(f"{fits[0]} is in --{chosen[fits[0]]} and --{split}"))
    return chosen


def _number(key: str) -> str:
    return key[len(key.rstrip("0123456789")) :]


def own_split(videos: dict[str, VideoSummary]) -> dict[str, Split]:
    """The source's own split if it is by video, else nothing."""
    known = {name: video.own_splits for name, video in videos.items() if name != UNKNOWN_VIDEO}
    if any(len(splits) > 1 for splits in known.values()):
        return {}
    return {name: split for name, splits in known.items() for split in splits}


def seeded_test_videos(classes: dict[str, set[str]]) -> set[str]:
    """A fifth of the videos: of some seeded draws, the one that trains on all classes and tests on the most."""
    names, draw = sorted(classes), random.Random(0)
    videos_with = Counter(name for found in classes.values() for name in found)

    def coverage(test: list[str]) -> tuple[int, int]:
        tested = Counter(name for video in test for name in classes[video])
        return -sum(count == videos_with[name] for name, count in tested.items()), len(tested)

    size = max(1, round(TEST_SHARE * len(names)))
    return set(max((draw.sample(names, size) for _ in range(TRIES)), key=coverage))


def _frames_taken_for_videos(videos: dict[str, VideoSummary]) -> bool:
    """Many videos, nearly all of one frame, are misread names: a split of them would be a split by frame."""
    return len(videos) > MANY_VIDEOS and sum(len(video.frames) == 1 for video in videos.values()) > 0.9 * len(videos)


def choose_split(
    videos: dict[str, VideoSummary],
    manifest: Manifest,
    default_test: Collection[str],
    earlier: dict[str, Split],
    report: Report,
) -> dict[str, Split]:
    """The split of each video that is kept: by the flags, else the source's own, the default, or a seeded one.

    `earlier` is the split from before the latest annotations: labelling more never moves a test video.
    """
    options, known = manifest.options, {name: video for name, video in videos.items() if name != UNKNOWN_VIDEO}
    if leaking := [name for name, video in known.items() if len(video.own_splits) > 1]:
        report(leak(leaking))
    if UNKNOWN_VIDEO in videos:
        report(NO_VIDEO(f"the video of {len(videos[UNKNOWN_VIDEO].frames):,} frames cannot be told from their names"))
    if options.train or options.val or options.test:
        return _by_flags(known, options, report)
    unassigned: dict[str, Split] = dict.fromkeys((name for name in videos if videos[name].frames), "unassigned")
    labelled = {name: video for name, video in known.items() if video.labelled}
    own = {name: split for name, split in manifest.own_split.items() if name in labelled}
    if not (own and manifest.own_split_stands):
        if len(labelled) < 2:
            report(UNASSIGNED(f"the source has {'one' if labelled else 'no'} labelled video that can be told apart"))
            return unassigned
        if not options.video_pattern and _frames_taken_for_videos(known):
            report(
                NO_VIDEO(f"the names give {len(known):,} videos of about one frame each, such as {first_few(known, 2)}")
            )
            return unassigned
        if set(own.values()) == {"train", "val"}:
            own = {name: "test" if split == "val" else split for name, split in own.items()}
        elif "test" not in own.values():
            own = {}
    if own:
        if rest := [name for name in labelled if name not in own]:
            report(UNASSIGNED(f"the source's own split leaves out {first_few(rest)}"))
        return unassigned | own
    default = {name_key(name) for name in default_test}
    test = {name for name in labelled if name_key(name) in default}
    if not 0 < len(test) < len(labelled):
        test = {name for name in labelled if earlier.get(name) == "test"}
        test = test or seeded_test_videos({name: video.classes for name, video in labelled.items()})
        report(CHOSEN(f"a seeded split by video tests on {first_few(sorted(test), 10)}"))
    return unassigned | {name: "test" if name in test else "train" for name in labelled}


def sample_frames(videos: dict[str, VideoSummary], splits: dict[str, Split], most: int) -> set[FrameKey]:
    """A seeded sample of at most `most` frames of each split: edited ones first, unlabelled ones last."""
    kept = set()
    for split in set(splits.values()):
        keys = sorted((name, frame) for name in splits if splits[name] == split for frame in videos[name].frames)
        random.Random(0).shuffle(keys)
        kept.update(sorted(keys, key=lambda key: videos[key[0]].frames[key[1]])[:most])
    return kept
