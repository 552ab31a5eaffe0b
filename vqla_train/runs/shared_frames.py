"""Several test sets as one, so that a frame which they share is looked at once."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vqla_data.schema import Prediction
from vqla_train.core.stage import Queries
from vqla_train.engine.learner import Learner

if TYPE_CHECKING:
    from vqla_data.features.store import FeatureFile


class _DistinctFrames:
    """The features of several files, with one row for each distinct picture."""

    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        self._sources: list[tuple[FeatureFile, int]] = []

    def add(self, file: "FeatureFile", row: int) -> int:
        if (picture := file.fingerprints[row]) not in self._rows:
            self._rows[picture] = len(self._sources)
            self._sources.append((file, row))
        return self._rows[picture]

    def read(self, rows: Sequence[int]) -> np.ndarray:
        return np.concatenate([file.read([row]) for file, row in (self._sources[index] for index in rows)])


def predict_together(
    learner: Learner, parts: Sequence[Queries], files: Sequence["FeatureFile"]
) -> list[list[Prediction]]:
    """Each part's predictions, in order. `files` are the parts' features."""
    frames = _DistinctFrames()
    asked = sorted(
        (frames.add(file, row), part, at) for part, file in enumerate(files) for at, row in enumerate(parts[part].rows)
    )
    together = Queries(
        ids=[parts[part].ids[at] for _, part, at in asked],
        questions=[parts[part].questions[at] for _, part, at in asked],
        sizes=[parts[part].sizes[at] for _, part, at in asked],
        rows=[row for row, _, _ in asked],
        features=frames,
        pictures=[parts[part].pictures[at] for _, part, at in asked],
    )
    found = dict(zip((place[1:] for place in asked), learner.predict(together), strict=True))
    return [[found[part, at] for at in range(len(queries.ids))] for part, queries in enumerate(parts)]
