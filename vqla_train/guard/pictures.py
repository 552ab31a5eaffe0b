"""Whether a picture is like those that a model learned from.

A picture is summed up in one vector: the mean of its features or, for a learner that reads none, its colours. It is
refused if its cosine distance from each stage's mean vector is far beyond that of the stage's own frames.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np
from pydantic import Field

from vqla_data.errors import VqlaError
from vqla_data.features.recipe import IMPORTED, Recipe
from vqla_data.schema import Record
from vqla_train.core.stage import Picture, Samples
from vqla_train.guard.parsing import Refusal

T = TypeVar("T")

FEWEST_FRAMES = 10
"""The mean of fewer would tell too much of each, and too little of the stage."""
FRAMES_READ, PICTURES_READ = 128, 32
USUAL_DISTANCES = 2.7
"""The limit, as a multiple of the mean distance of the stage's own frames."""
LEAST_LIMIT, LEAST_COLOUR_LIMIT = 0.23, 0.6
"""One video's frames are much more alike than two patients' are, so the limit is never lower."""


def colours(picture: Picture) -> np.ndarray:
    """The root of a histogram of the shares of red and green in the pixels that are not dark."""
    pixels = picture.load((48, 64)).reshape(-1, 3).astype(float)
    lit = pixels[pixels.max(1) > 40]
    shares = lit / lit.sum(1, keepdims=True)
    return np.sqrt(np.histogram2d(shares[:, 0], shares[:, 1], 12, [(0.1, 0.7), (0.05, 0.55)])[0].ravel())


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _evenly(items: Sequence[T], most: int) -> Sequence[T]:
    return items[:: max(-(-len(items) // most), 1)]


def _vectors(samples: Samples, recipe: Recipe | None) -> list[np.ndarray]:
    """Of different pictures, spread over the stage."""
    if recipe:
        file = samples.features(recipe)
        rows = {file.fingerprints[row]: row for row in map(file.rows.__getitem__, samples.frames)}
        return [file.read([row])[0].mean(0, dtype=np.float32) for row in _evenly(list(rows.values()), FRAMES_READ)]
    found = {}
    for frame in _evenly(list(samples.frames.values()), PICTURES_READ):
        with suppress(VqlaError):  # such a learner may be trained without the pictures
            vector = colours(Picture(samples.dataset.image_path(frame), frame.crop))
            found[vector.tobytes()] = vector
    return list(found.values())


class StagePictures(Record):
    centre: list[float] = Field(description="The direction of the mean of the frames' vectors.")
    limit: float = Field(description="The largest cosine distance from it that is accepted.")


class LearnedPictures(Record):
    stages: list[StagePictures | None] = Field([], description="None where too little is known to refuse any picture.")

    def learn(self, samples: Samples, recipe: Recipe | None) -> None:
        """Note what a stage's training frames look like, in the features of `recipe` or else in their colours."""
        vectors = _unit(np.array([] if recipe == IMPORTED else _vectors(samples, recipe)))
        if len(vectors) < FEWEST_FRAMES:
            self.stages.append(None)
            return
        centre = _unit(vectors.mean(0))
        limit = max(USUAL_DISTANCES * (1 - vectors @ centre).mean(), LEAST_LIMIT if recipe else LEAST_COLOUR_LIMIT)
        self.stages.append(StagePictures(centre=centre.astype(float).round(4).tolist(), limit=round(float(limit), 4)))

    def check(self, picture: Picture, features: np.ndarray | None) -> Refusal | None:
        """A refusal if the picture, with its features [tokens, channels] if the learner reads any, is like no stage."""
        stages = [stage for stage in self.stages if stage]
        if not stages or len(stages) < len(self.stages):
            return None
        vector = _unit(colours(picture) if features is None else features.mean(0, dtype=np.float32))
        if any(1 - vector @ np.array(stage.centre) <= stage.limit for stage in stages):
            return None
        return Refusal("this picture is unlike those that the model learned from")
