"""The features of several splits, read as one."""

from collections.abc import Sequence

import numpy as np

from vqla_data.errors import VqlaError
from vqla_data.features.file import FeatureFile, Rows
from vqla_data.features.shared import read_places


class JoinedFeatures(FeatureFile):
    """The rows of a dataset's files one after another, for a cross-validation that mixes its splits."""

    def __init__(self, files: Sequence[FeatureFile]) -> None:
        super().__init__(files[0].path)
        if len({(file.revision, file.shape) for file in files}) > 1:
            raise VqlaError(f"The splits in {self.path.parent} have features of different kinds; extract them alike.")
        self.index = [row for file in files for row in file.index]
        self._places = [(file, row) for file in files for row in range(len(file.index))]

    def read(self, rows: Rows) -> np.ndarray:
        return read_places([self._places[row] for row in rows], self.shape)

    def read_boxes(self, rows: Rows) -> np.ndarray | None:
        boxes = [file.read_boxes([row]) for file, row in (self._places[row] for row in rows)]
        found = [box for box in boxes if box is not None]
        return np.concatenate(found) if found and len(found) == len(boxes) else None
