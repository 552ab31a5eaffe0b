"""Extraction cut into jobs, which are the unit of resuming and of distributing."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from vqla_data.features.fingerprints import Picture
from vqla_data.features.recipe import Recipe

CLIP_FRAMES = 16
FEWEST_FRAMES, MOST_FRAMES = 64, 1024


class Job(NamedTuple):
    recipe: Recipe
    revision: str
    device: str
    pictures: list[Picture]
    part: Path
    clips: bool
    """Whether each picture is a video file, whose tokens are the mean features of evenly spaced frames."""
    channels: int = 0
    """Known once a trial has run."""

    @property
    def grid(self) -> tuple[int, int]:
        return (1, CLIP_FRAMES) if self.clips else self.recipe.grid


class Trial(NamedTuple):
    """What running the backbone on a few pictures showed."""

    channels: int
    seconds_a_picture: float | None


def by_video(pictures: Iterable[Picture]) -> Iterator[list[Picture]]:
    """A video a group, but long videos are cut and very short ones share a group."""
    group: list[Picture] = []
    for _, video in groupby(sorted(pictures), lambda picture: picture.row.video):
        for picture in video:
            if len(group) == MOST_FRAMES:
                yield group
                group = []
            group.append(picture)
        if len(group) >= FEWEST_FRAMES:
            yield group
            group = []
    if group:
        yield group
