"""What a tracker does. This module imports no torch, so the annotation server may use it."""

from collections.abc import Hashable
from typing import NamedTuple, Protocol

import numpy as np

from vqla_data.schema import Box

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
MIN_CONFIDENCE = 0.4
"""Tracking stops at the first frame below this."""


class Sighting(NamedTuple):
    box: Box
    confidence: float


class Tracker(Protocol):
    """Follows any number of objects, each under a key of the caller's. Pictures are height × width × RGB bytes."""

    def start(self, key: Hashable, picture: np.ndarray, box: Box) -> None:
        """Begin to follow the object in this box."""

    def step(self, key: Hashable, picture: np.ndarray) -> Sighting | None:
        """Where the object is in the next picture, which may be an earlier one of the video. None if out of view."""

    def end(self, key: Hashable) -> None:
        """Forget the object."""
