"""Giving each video a split. Frames are never split on their own."""

import random
from collections import Counter
from dataclasses import dataclass, field

from vqla_data.errors import UsageError, VqlaError, nearest, some
from vqla_data.schema import UNKNOWN_VIDEO, BuildOptions, Report, Rule, Split
from vqla_data.source import Reader
from vqla_data.source.naming import name_key, video_name

TWO_SPLITS = Rule("video-in-two-splits", "error", "List each video in one of --train, --val and --test.")
LEAKING = Rule("source-split-leaks", "warning", "It was not used: this dataset is split by video.")
NO_VIDEO = Rule(
    "video-unknown", "warning", "Say where the video's name is with --video-pattern; until then they are unassigned."
)
UNASSIGNED = Rule(
    "split-unassigned", "warning", "Training needs two labelled videos, or a split given with --train and --test."
)
CHOSEN = Rule("split-chosen", "info", "Give another with --train, --val and --test.")

TEST_SHARE = 0.2
TRIES = 200


@dataclass(slots=True)
class VideoSummary:
    frames: list[int] = field(default_factory=list)
    labelled: int = 0
    classes: set[str] = field(default_factory=set)
    own_splits: set[Split] = field(default_factory=set)


def _by_flags(videos: dict[str, VideoSummary], options: BuildOptions, report: Report) -> dict[str, Split]:
    by_key = {name_key(video): video for video in videos}
    chosen: dict[str, Split] = {}
    flags: dict[Split, list[str]] = {"train": options.train, "val": options.val, "test": options.test}
    for split, names in flags.items():
        for name in names:
            key = name_key(video_name(name))
            fits = [by_key[key]] if key in by_key else [v for k, v in by_key.items() if _number(k) == key]
            if len(fits) > 1:
                raise UsageError(f"--{split} {name} could mean {some(fits)}; give the whole name.")
            if not fits:
                raise VqlaError(f"--{split} names the video '{name}', which the source lacks. {nearest(name, videos)}")
            if chosen.setdefault(fits[0], split) != split:
                report(TWO_SPLITS(f"{fits[0]} is in --{chosen[fits[0]]} and --{split}"))
    return chosen


def _number(key: str) -> str:
    return key[len(key.rstrip("0123456789")) :]


def _own(videos: dict[str, VideoSummary], reader: Reader) -> dict[str, Split] | None:
    """The source's own split, if it is by video and leaves something to test on."""
    if any(len(video.own_splits) > 1 for video in videos.values()):
        return None
    own = {name: split for name, video in videos.items() for split in video.own_splits}
    if reader.keeps_split or "test" in own.values():
        return own
    if set(own.values()) == {"train", "val"}:
        return {name: "test" if split == "val" else split for name, split in own.items()}
    return None


def seeded_test_videos(classes: dict[str, set[str]]) -> set[str]:
    """A fifth of the videos: of some seeded draws, the one that trains on all classes and tests on the most."""
    names, draw = sorted(classes), random.Random(0)
    videos_with = Counter(name for found in classes.values() for name in found)

    def coverage(test: list[str]) -> tuple[int, int]:
        tested = Counter(name for video in test for name in classes[video])
        return -sum(count == videos_with[name] for name, count in tested.items()), len(tested)

    size = max(1, round(TEST_SHARE * len(names)))
    return set(max((draw.sample(names, size) for _ in range(TRIES)), key=coverage))


def choose_split(
    videos: dict[str, VideoSummary], reader: Reader, options: BuildOptions, earlier: dict[str, Split], report: Report
) -> dict[str, Split]:
    """The split of each video that is kept: by the flags, else the source's own, the default, or a seeded one.

    `earlier` is the split from before the latest annotations: labelling more never moves a test video.
    """
    known = {name: video for name, video in videos.items() if name != UNKNOWN_VIDEO}
    if leaking := [name for name, video in known.items() if len(video.own_splits) > 1]:
        report(LEAKING(f"the source's own split leaks: it puts {some(leaking, 10)} on more than one side"))
    if UNKNOWN_VIDEO in videos:
        report(NO_VIDEO(f"the video of {len(videos[UNKNOWN_VIDEO].frames):,} frames cannot be told from their names"))
    if options.train or options.val or options.test:
        return _by_flags(known, options, report)
    unassigned: dict[str, Split] = dict.fromkeys(videos, "unassigned")
    labelled = {name: video for name, video in known.items() if video.labelled}
    if len(labelled) < 2 and not reader.keeps_split:
        report(UNASSIGNED(f"the source has {'one' if labelled else 'no'} labelled video that can be told apart"))
        return unassigned
    if (own := _own(labelled, reader)) is not None:
        if rest := [name for name in labelled if name not in own]:
            report(UNASSIGNED(f"the source's own split leaves out {some(rest)}"))
        return unassigned | own
    default = {name_key(name) for name in reader.test_videos}
    test = {name for name in labelled if name_key(name) in default}
    if not 0 < len(test) < len(labelled):
        test = {name for name in labelled if earlier.get(name) == "test"}
        test = test or seeded_test_videos({name: video.classes for name, video in labelled.items()})
        report(CHOSEN(f"a seeded split by video tests on {some(sorted(test), 10)}"))
    return unassigned | {name: "test" if name in test else "train" for name in labelled}


def sample_frames(videos: dict[str, VideoSummary], splits: dict[str, Split], most: int) -> set[tuple[str, int]]:
    """A seeded sample of at most `most` frames of each split."""
    kept = set()
    for split in set(splits.values()):
        keys = sorted((name, frame) for name in splits if splits[name] == split for frame in videos[name].frames)
        kept.update(random.Random(0).sample(keys, min(most, len(keys))))
    return kept
