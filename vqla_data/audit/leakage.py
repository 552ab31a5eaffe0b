"""Videos that are on both sides of a split. Only manifests are read."""

from collections import defaultdict
from collections.abc import Sequence

from vqla_data.errors import first_few
from vqla_data.schema import UNKNOWN_VIDEO, Finding, Rule, Split
from vqla_data.source.naming import name_key
from vqla_data.store.dataset import Dataset

LEAK = Rule("video-leak", "error", "Build the datasets again with the same --test videos, and train on none of those.")
VALIDATION_LEAK = Rule(
    "validation-leak", "warning", "Validation scores will be too high; keep the --val videos out of every --train."
)
ROLES: dict[Split, str] = {"train": "training", "val": "validation", "test": "test"}
VideoKey = tuple[str, str]


def video_key(dataset: Dataset, video: str) -> VideoKey:
    """What a video shares with itself in any other dataset of its collection."""
    return dataset.manifest.collection, name_key(video)


def _shared(datasets: Sequence[Dataset], held_out: Split, used: Sequence[Split], rule: Rule) -> list[Finding]:
    """One finding for all the videos that the same datasets hold out and use."""
    uses: dict[VideoKey, dict[Split, list[str]]] = defaultdict(lambda: defaultdict(list))
    spelled = {}
    for dataset in datasets:
        for video, split in dataset.manifest.videos.items():
            if video != UNKNOWN_VIDEO:
                key = video_key(dataset, video)
                uses[key][split].append(dataset.name)
                spelled[key] = video
    videos = defaultdict(list)
    for key, names in uses.items():
        sides = [split for split in (held_out, *used) if split in names]
        if held_out in sides and len(sides) > 1:
            places = (f"the {ROLES[side]} set of {first_few(dict.fromkeys(names[side]))}" for side in sides)
            videos[" and in ".join(places)].append(spelled[key])
    return [
        rule(f"{first_few(names, 10)} {'is' if len(names) == 1 else 'are'} in {places}")
        for places, names in videos.items()
    ]


def video_leaks(datasets: Sequence[Dataset]) -> list[Finding]:
    """Errors for the videos that one stage tests on and any stage trains or validates on."""
    return _shared(datasets, "test", ("train", "val"), LEAK)


def validation_leaks(datasets: Sequence[Dataset]) -> list[Finding]:
    """Warnings for the videos that one stage validates on and any stage trains on."""
    return _shared(datasets, "val", ("train",), VALIDATION_LEAK)
