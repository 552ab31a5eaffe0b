"""Giving each video a split. Frames are never split on their own, nor are the videos of one operation."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from vqla_data.errors import UsageError, VqlaError, first_few, nearest
from vqla_data.schema import UNKNOWN_VIDEO, BuildOptions, FrameKey, Manifest, Report, Rule, Scene, Split
from vqla_data.source.faults import leak
from vqla_data.source.frame_names import read_name
from vqla_data.source.naming import name_key, stem, video_name
from vqla_data.source.operations import operation_key, patient_in
from vqla_data.source.words import NUMBERED_VIDEO
from vqla_data.video import is_video

TWO_SPLITS = Rule("video-in-two-splits", "error", "List each video in one of --train, --val and --test.")
NO_VIDEO = Rule(
    "video-unknown", "warning", "Say where the video's name is with --video-pattern; until then they are unassigned."
)
UNASSIGNED = Rule(
    "split-unassigned", "warning", "Training needs two labelled videos, or a split given with --train and --test."
)
IN_DOUBT = Rule(
    UNASSIGNED.code,
    "warning",
    "Give --video-pattern '([^/]+)/[^/]+$' if each folder is one operation, or name the videos in --train and --test.",
)
MAYBE_TIMES = Rule(
    UNASSIGNED.code,
    "warning",
    r"Give --video-pattern '([^/]+?)[_-]\d+[_-]\d' if they are times, and '([^/]+)[_-]\d+\.' if they are not.",
)
CHOSEN = Rule("split-chosen", "info", "Give another with --train, --val and --test.")

TEST_SHARE = 0.2
TRIES = 200
MANY_VIDEOS = 20
EDITED, LABELLED, UNLABELLED = range(3)
_ENDS_IN_TIME = re.compile(r"(?P<recording>.*\D)[\s_-]\d+[\s_-][0-5]?\d(?P<milliseconds>[\s_.-]\d{3})?")


@dataclass(slots=True)
class VideoSummary:
    frames: dict[int, int] = field(default_factory=dict)
    """Each frame's rank: EDITED, LABELLED or UNLABELLED."""
    labelled: int = 0
    classes: set[str] = field(default_factory=set)
    own_splits: set[Split] = field(default_factory=set)
    independent: bool = False
    """Whether any label is a person's or the source's. A model must not be tested on its own proposals."""
    folder: str | None = None
    """Where its file or its frames lie in the source."""
    is_file: bool = False
    picture: str | None = None
    """The path of one of its frames."""

    def note(self, scene: Scene, has_pairs: bool) -> None:
        """Take in where one of its scenes comes from, and who labelled it."""
        if has_pairs and not self.independent:
            origins = {label.origin for label in scene.objects} | {label.origin for label in scene.questions}
            self.independent = not origins or bool(origins & {"imported", "manual"})
        self.picture = self.picture or scene.frame.path
        if self.folder is None:
            file = (scene.replaced or scene).file or ""
            self.is_file = is_video(file)
            self.folder = (file if self.is_file else scene.frame.path or file).rpartition("/")[0]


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


def _test_size(count: int) -> int:
    return max(1, round(TEST_SHARE * count))


def seeded_test_videos(
    classes: dict[str, set[str]], candidates: Collection[str] | None = None, kept: Collection[str] = ()
) -> set[str]:
    """A fifth of the videos: of some seeded draws, the one that trains on all classes and tests on the most.

    Args:
        classes: The classes in each video.
        candidates: The videos that may be drawn; by default, all.
        kept: Test videos that are already chosen. They count towards the fifth.
    """
    names, draw = sorted(classes if candidates is None else candidates), random.Random(0)
    videos_with = Counter(name for found in classes.values() for name in found)

    def coverage(test: list[str]) -> tuple[int, int]:
        tested = Counter(name for video in test for name in classes[video])
        return -sum(count == videos_with[name] for name, count in tested.items()), len(tested)

    size = min(max(_test_size(len(classes)) - len(kept), 0), len(names))
    return set(max(([*kept, *draw.sample(names, size)] for _ in range(TRIES)), key=coverage))


def _operations(videos: dict[str, VideoSummary], options: BuildOptions) -> list[list[str]]:
    """The videos, grouped by the operation that their names or folders tell. --video-pattern has the last word."""
    groups = defaultdict(list)
    for name in sorted(videos):
        groups[name if options.video_pattern else operation_key(name, videos[name].folder or "")].append(name)
    return list(groups.values())


def _doubtful_folder(videos: dict[str, VideoSummary], operations: list[list[str]]) -> str | None:
    """One of several folders of video files that may as well be a patient's as a hospital's or a year's."""
    folders = {name: video.folder or "" for name, video in videos.items() if video.is_file}
    unsure = Counter(folders[first] for first, *_ in operations if first in folders and not patient_in(first))
    named = (folder for folder, count in unsure.items() if count > 1 and read_name(f"{folder}/0.png").video)
    return next(named, None) if len(set(folders.values())) > 1 else None


def _doubtful_times(videos: dict[str, VideoSummary]) -> str | None:
    """A picture such as `hernia_12_30.png`, if the videos `hernia_12` and `hernia_13` may be minutes of one recording.

    They are not if a last number is too large for a second, or if a folder or a word such as "case" names the video.
    """
    recordings: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for name, video in videos.items():
        path = video.picture or ""
        is_named = NUMBERED_VIDEO.search(name) or name in path.split("/") or not stem(path).startswith(name)
        if not is_named and (time := _ENDS_IN_TIME.fullmatch(stem(path))):
            fits = max(video.frames, default=0) < (1000 if time["milliseconds"] else 60)
            recordings[name_key(time["recording"])].append((path, fits))
    return next((parts[0][0] for parts in recordings.values() if parts[1:] and all(fits for _, fits in parts)), None)


def _seeded_split(
    labelled: dict[str, VideoSummary], operations: list[list[str]], earlier: dict[str, Split], report: Report
) -> dict[str, Split]:
    """Whole operations for testing. No earlier choice is undone: the test set grows from newly labelled videos."""
    members = {names[0]: names for group in operations if (names := [name for name in group if name in labelled])}
    fit = [first for first, names in members.items() if any(labelled[name].independent for name in names)]
    if len(members) < 2:
        report(UNASSIGNED(f"by their names, {first_few(labelled)} show one operation"))
        return {}
    if not fit:
        report(UNASSIGNED("every label is an accepted proposal, and a test video needs labels that a person drew"))
        return {}
    before = {first: {earlier.get(name) for name in members[first]} for first in fit}
    untrained = [first for first in fit if "train" not in before[first]]
    kept = [first for first in untrained if "test" in before[first]][: len(members) - 1]
    classes = {first: set().union(*(labelled[name].classes for name in names)) for first, names in members.items()}
    chosen = seeded_test_videos(classes, set(untrained or fit).difference(kept), kept)
    test = sorted(name for first in chosen for name in members[first])
    few = ": under a fifth, as the others cannot be tested on" if len(chosen) < _test_size(len(members)) else ""
    report(CHOSEN(f"a seeded split by video tests on {first_few(test, 10)}{few}"))
    return {name: "test" if name in test else "train" for name in (*labelled, *test)}


def _frames_taken_for_videos(videos: dict[str, VideoSummary]) -> bool:
    """Many videos, nearly all of one frame, are misread names: a split of them would be a split by frame."""
    return len(videos) > MANY_VIDEOS and sum(len(video.frames) == 1 for video in videos.values()) > 0.9 * len(videos)


def choose_split(
    videos: dict[str, VideoSummary],
    manifest: Manifest,
    default_test: Collection[str],
    earlier: dict[str, Split],
    report: Report,
    guessed: bool = False,
) -> dict[str, Split]:
    """The split of each video that is kept: by the flags, else the source's own, the default, or a seeded one.

    `earlier` is the split from before the latest annotations: labelling more moves no video across it.
    `guessed` says that the videos were told from the pictures' names.
    """
    options, known = manifest.options, {name: video for name, video in videos.items() if name != UNKNOWN_VIDEO}
    operations = _operations(known, options)
    divided = (names for names in operations if len(set().union(*(known[name].own_splits for name in names))) > 1)
    if leaking := [name for names in divided for name in names]:
        report(leak(leaking))
    if UNKNOWN_VIDEO in videos:
        report(NO_VIDEO(f"the video of {len(videos[UNKNOWN_VIDEO].frames):,} frames cannot be told from their names"))
    if options.train or options.val or options.test:
        return _by_flags(known, options, report)
    unassigned: dict[str, Split] = dict.fromkeys((name for name in videos if videos[name].frames), "unassigned")
    labelled = {name: video for name, video in known.items() if video.labelled}
    own = {name: split for name, split in manifest.own_split.items() if name in labelled and not leaking}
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
    if 0 < len(test) < len(labelled):
        test |= {name for names in operations if test.intersection(names) for name in names}
        return unassigned | {name: "test" if name in test else "train" for name in labelled}
    if not options.video_pattern and (folder := _doubtful_folder(known, operations)):
        report(IN_DOUBT(f"the videos in {folder}/ may be parts of one operation, or operations of their own"))
        return unassigned
    if guessed and (picture := _doubtful_times(known)):
        report(MAYBE_TIMES(f"the numbers in names such as {picture} may be minutes and seconds, not video and frame"))
        return unassigned
    return unassigned | _seeded_split(labelled, operations, earlier, report)


def sample_frames(videos: dict[str, VideoSummary], splits: dict[str, Split], most: int) -> set[FrameKey]:
    """A seeded sample of at most `most` frames of each split: edited ones first, those without pairs last."""
    kept = set()
    for split in set(splits.values()):
        keys = sorted((name, frame) for name in splits if splits[name] == split for frame in videos[name].frames)
        random.Random(0).shuffle(keys)
        kept.update(sorted(keys, key=lambda key: videos[key[0]].frames[key[1]])[:most])
    return kept
