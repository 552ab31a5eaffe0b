"""From a segmentation mask to boxes."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from vqla_data import limits
from vqla_data.schema import Box
from vqla_data.source import UNREADABLE, BadRecord
from vqla_data.source.faults import IMAGE_CORRUPT

# As shares of the frame's width, and for a speck of its area. At 1280×1024: 24 px, 16 px and 131 px.
GAP = 0.019  # the widest thread, needle or seam that may cut one tool into pieces
RIM = 0.0125  # EndoVis masks stop a few pixels short of the frame's edge
SPECK = 1e-4


class Region(NamedTuple):
    """The pixels of one value in a type mask."""

    value: int
    box: Box | None
    """None if they are only specks."""
    single: bool
    """Whether they can be told to be one tool."""


def decode(data: bytes, typed: bool) -> np.ndarray:
    """A mask's values; a palette's indices are its values. In a mask of one tool, any colour is the tool."""
    try:
        with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise BadRecord(UNREADABLE, f"the mask has more than the limit of {limits.IMAGE_PIXELS:,} pixels")
            values = np.asarray(image if len(image.getbands()) == 1 else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise BadRecord(IMAGE_CORRUPT, "the mask does not decode as a PNG image") from error
    if values.ndim == 3:
        red, green, blue = map(np.asarray, cv2.split(values))
        if typed and not (np.array_equal(red, green) and np.array_equal(red, blue)):
            raise BadRecord(UNREADABLE, "the mask holds colours, where the numbers of tool types are expected")
        values = np.maximum(np.maximum(red, green), blue)
    return values if values.dtype == np.uint8 else values.clip(0, 255).astype(np.uint8)


def extent(mask: np.ndarray) -> Box | None:
    x, y, width, height = cv2.boundingRect(mask)
    return Box(x, y, x + width, y + height) if width else None


def _region(value: int, mask: np.ndarray) -> Region:
    """One tool is one blob, once narrow gaps are bridged, and it enters the picture in at most one place.

    `mask` holds 0 and 1, and is overwritten.
    """
    gap, rim = (max(1, round(share * mask.shape[1])) for share in (GAP, RIM))
    square = np.ones((gap | 1, gap | 1), np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    window = np.s_[y : y + height, x : x + width]
    count, found = cv2.connectedComponents(cv2.dilate(mask[window], square))
    blobs = np.asarray(found, np.int32)
    kept = np.bincount(blobs[mask[window].view(bool)], minlength=count) > SPECK * mask.size
    if not kept[1:].all():
        mask[window] &= kept[blobs]
    box = extent(mask)
    mask[rim:-rim, rim:-rim] = 0
    entries = cv2.connectedComponents(cv2.dilate(mask[window], square))[0] - 1
    return Region(value, box, bool(kept.sum() == 1) and entries <= 1)


def regions(mask: np.ndarray) -> Iterator[Region]:
    counts = cv2.calcHist([mask], [0], None, [256], [0, 256]).ravel()
    for value in np.flatnonzero(counts[1:]) + 1:
        yield _region(int(value), (mask == value).view(np.uint8))
