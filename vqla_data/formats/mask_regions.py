"""From a segmentation mask to objects with boxes."""

import io
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from PIL import Image

from vqla_data import limits
from vqla_data.schema import Box, FrameKey, ObjectKind, Rule, SceneObject
from vqla_data.source import UNREADABLE, BadRecord, Source
from vqla_data.source.faults import IMAGE_CORRUPT
from vqla_data.source.image_index import ImageIndex
from vqla_data.threads import unjoined_pool

STRAY = Rule("mask-stray-pixels", "info", "They were ignored; nothing needs doing.")

# As shares of the frame's width, and for a speck of its area. At 1280×1024: 24 px, 16 px and 131 px.
GAP = 0.019  # the widest thread, needle or seam that may cut one tool into pieces
RIM = 0.0125  # EndoVis masks stop a few pixels short of the frame's edge
SPECK = 1e-4
MOST_UNKNOWN_VALUES = 12
CHUNK = 64
COLOUR = 1 << 24
"""A colour's value is this plus 0xRRGGBB, so that it is never taken for a class number."""

T = TypeVar("T")
R = TypeVar("R")


class MaskClass(NamedTuple):
    name: str
    kind: ObjectKind


class MaskObjects(NamedTuple):
    """What one mask shows."""

    size: tuple[int, int]
    objects: list[SceneObject]
    strays: list[int]
    """Values of which there are only specks."""

    def report_strays(self, source: Source, file: str, key: FrameKey) -> None:
        for value in self.strays:
            source.report(STRAY(f"the mask has a few stray pixels of value {_shown(value)}", file, None, key))


def _shown(value: int) -> str:
    return f"#{value - COLOUR:06x}" if value >= COLOUR else str(value)


def decode(data: bytes, colours: bool = False) -> np.ndarray:
    """A mask's values (height, width): its numbers, or a palette's indices. Grey stored as RGB counts as numbers.

    A mask in colour, and with `colours` any mask, gives each pixel as a `COLOUR` value.
    """
    try:
        with Image.open(io.BytesIO(data), formats=["PNG", "BMP", "TIFF", "GIF"]) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise BadRecord(UNREADABLE, f"the mask has more than the limit of {limits.IMAGE_PIXELS:,} pixels")
            values = np.asarray(image if len(image.getbands()) == 1 and not colours else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise BadRecord(IMAGE_CORRUPT, "the mask does not decode as a PNG, BMP, TIFF or GIF image") from error
    if values.ndim == 2:
        return values.astype(np.uint8) if values.dtype == bool else values
    red, green, blue = map(np.asarray, cv2.split(values))
    if not colours and np.array_equal(red, green) and np.array_equal(red, blue):
        return red
    return COLOUR + red.astype(np.int32) * 0x10000 + green.astype(np.int32) * 0x100 + blue


def extent(mask: np.ndarray) -> Box | None:
    """The box around the pixels of a uint8 mask that are not 0."""
    x, y, width, height = cv2.boundingRect(mask)
    return Box(x, y, x + width, y + height) if width else None


def _region(mask: np.ndarray, speck: float) -> tuple[Box | None, bool]:
    """The box around a mask of 0 and 1, less its specks, and whether it shows one tool. `mask` is overwritten.

    One tool is one blob, once narrow gaps are bridged, and it enters the picture in at most one place.
    """
    gap, rim = (max(1, round(share * mask.shape[1])) for share in (GAP, RIM))
    square = np.ones((gap | 1, gap | 1), np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    window = np.s_[y : y + height, x : x + width]
    count, found = cv2.connectedComponents(cv2.dilate(mask[window], square))
    blobs = np.asarray(found, np.int32)
    kept = np.bincount(blobs[mask[window].view(bool)], minlength=count) > speck * mask.size
    if not kept[1:].all():
        mask[window] &= kept[blobs]
    box = extent(mask)
    mask[rim:-rim, rim:-rim] = 0
    entries = cv2.connectedComponents(cv2.dilate(mask[window], square))[0] - 1
    return box, bool(kept.sum() == 1) and entries <= 1


def _values_in(mask: np.ndarray) -> list[int]:
    if mask.dtype == np.uint8:
        return np.flatnonzero(cv2.calcHist([mask], [0], None, [256], [0, 256])).tolist()
    flat = mask.ravel()  # each run of equal pixels is looked at once
    return np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0])).astype(int).tolist()


def objects_in(
    mask: np.ndarray, classes: Mapping[int, MaskClass], ignored: Collection[int] = (0,), speck: float = SPECK
) -> MaskObjects:
    """One object for each value of a decoded mask.

    Anatomy may lie in several pieces. Anything else in several pieces may be two objects, and is marked for review,
    as is a value that `classes` lacks. Pieces no larger than the share `speck` of the mask are left out.
    """
    values = [value for value in _values_in(mask) if value in classes or value not in ignored]
    if any(value >= COLOUR for value in values) and all(value < COLOUR for value in classes):
        raise BadRecord(UNREADABLE, "the mask holds colours, where the numbers of classes are expected")
    if sum(value not in classes for value in values) > MOST_UNKNOWN_VALUES:
        message = f"the mask has over {MOST_UNKNOWN_VALUES} values of no class; was it resized with interpolation?"
        raise BadRecord(UNREADABLE, message)
    found = MaskObjects((mask.shape[1], mask.shape[0]), [], [])
    for value in values:
        box, single = _region((mask == value).view(np.uint8), speck)
        if box is None:
            found.strays.append(value)
        elif value not in classes:
            found.objects.append(SceneObject(name="other", box=box, doubt=f"no class has the value {_shown(value)}"))
        elif (kind := classes[value].kind) == "organ":
            found.objects.append(SceneObject(name=classes[value].name, kind=kind, box=box, operated=False))
        else:
            doubt = None if single else f"the mask may hold two {kind}s of this type"
            found.objects.append(SceneObject(name=classes[value].name, kind=kind, box=box, doubt=doubt))
    return found


def set_masks_aside(source: Source, is_mask: Callable[[str], bool]) -> None:
    """Keep the source from taking a mask for a frame. Call it before asking for any frame."""
    source.images = ImageIndex([path for path in source.images.identities if not is_mask(path)], source.pattern)


def in_threads(work: Callable[[T], R], items: Sequence[T]) -> Iterator[tuple[T, Future[R]]]:
    """Each item with its result to come, in order. Only a few masks are in memory at a time."""
    with unjoined_pool() as pool:
        for start in range(0, len(items), CHUNK):
            yield from [(item, pool.submit(work, item)) for item in items[start : start + CHUNK]]
