"""What must hold of a plan's data before anything is learned."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

from vqla_data.audit.leakage import video_leaks
from vqla_data.errors import VqlaError, first_few
from vqla_data.features.recipe import Recipe
from vqla_data.store.dataset import PAIRS
from vqla_train.core.stage import Samples

COPIED_SHARE = 0.2
"""A test video with this share of its pictures in training is the same video. Fewer may be blank frames."""


def whole_splits(parts: Sequence[Samples]) -> list[Samples]:
    """One of the samples of each dataset and split."""
    return list({(part.dataset.name, part.split): part for part in parts}.values())


def refuse_video_leaks(parts: Sequence[Samples]) -> None:
    if leaks := video_leaks(list({part.dataset.name: part.dataset for part in parts}.values())):
        raise VqlaError(f"Test videos are trained on: {first_few(leak.message for leak in leaks)}. {leaks[0].remedy}")


def refuse_copied_videos(parts: Sequence[Samples], recipe: Recipe) -> None:
    """The same pictures under another name are the same leak."""
    files = [(part, part.features(recipe)) for part in whole_splits(parts)]
    learned = {picture for part, file in files if part.split != "test" for picture in file.fingerprints}
    for part, file in files:
        if part.split == "test":
            frames = Counter(video for video, _ in file.rows)
            copied = Counter(video for (video, _), row in file.rows.items() if file.fingerprints[row] in learned)
            if videos := [video for video, count in copied.items() if count > max(1, COPIED_SHARE * frames[video])]:
                raise VqlaError(
                    f"The pictures of {first_few(videos)}, which '{part.dataset.name}' tests on, are trained on under "
                    "another name; `vqla-data audit` shows where. Build the datasets so that they are on one side."
                )


def data_digests(parts: Sequence[Samples], recipe: Recipe | None) -> dict[str, str]:
    """By dataset: a digest that changes with its pairs, its pictures or the backbone."""
    digests: dict[str, Any] = {}
    for part in whole_splits(parts):
        digest = digests.setdefault(part.dataset.name, hashlib.sha256(part.dataset.manifest.checksums[PAIRS].encode()))
        if recipe:
            file = part.features(recipe)
            digest.update(repr((recipe.name, file.revision, sorted(file.fingerprints))).encode())
    return {name: digest.hexdigest()[:16] for name, digest in digests.items()}
