"""The disk space and time that an extraction will take, said before it starts."""

import shutil
from pathlib import Path

from rich.filesize import decimal

from vqla_data.errors import VqlaError
from vqla_data.features.jobs import Job
from vqla_data.features.recipe import Recipe, blocks_of
from vqla_data.features.shared import SHARED, Stock
from vqla_data.features.survey import Survey

LONG_JOB = 100
"""From this many pictures, an extraction is timed and announced."""
ROW_BYTES = 200
"""Enough for the columns that say which frame a row is."""


def frame_bytes(recipe: Recipe, shape: tuple[int, int]) -> int:
    """What one frame's features of this shape (tokens, channels) take on disk."""
    tokens, channels = shape
    return ROW_BYTES + channels * (-(-tokens // 2) + 4 * blocks_of(tokens) if recipe.packs(shape) else 2 * tokens)


def bytes_needed(recipe: Recipe, jobs: dict[Survey, list[Job]], stock: Stock, channels: int) -> int:
    """The most that is on disk at once, beyond what is there now: the jobs' parts and the splits' new files."""
    new = {
        survey.key(picture): frame_bytes(recipe, (job.grid[0] * job.grid[1], channels))
        for survey, listed in jobs.items()
        for job in listed
        for picture in job.pictures
    }
    keys = [survey.key(picture) for survey in jobs for picture in survey.wanted]
    old = {key: stock[key][0] for key in keys if key in stock}
    if recipe.compact:
        copies = [frame_bytes(recipe, file.shape) for file in old.values() if file.path.parts[-3] != SHARED]
    else:
        copies = [frame_bytes(recipe, old[key].shape) if key in old else new.get(key, 0) for key in keys]
    return sum(new.values()) + sum(copies) + ROW_BYTES * len(keys)


def check_room(folder: Path, needed: int) -> None:
    """Refuse to write more bytes into a folder than its disk has free."""
    if needed > (free := shutil.disk_usage(folder).free):
        raise VqlaError(
            f"The features need {decimal(needed)}, but the disk of {folder} has {decimal(free)} free. Free some space "
            "(`vqla-data list` shows what the workspace holds), or move the workspace to a larger disk."
        )


def announcement(recipe: Recipe, pictures: int, needed: int, seconds_a_picture: float | None, on_ray: bool) -> str:
    """One sentence on the size and time of a job."""
    sentence = f"Computing {recipe.argument} features of {pictures:,} pictures: {decimal(needed)} of disk space"
    if seconds_a_picture is None:
        return f"{sentence}."
    return f"{sentence} and about {_duration(pictures * seconds_a_picture)}{', divided among the workers' * on_ray}."


def _duration(seconds: float) -> str:
    for unit, length in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
