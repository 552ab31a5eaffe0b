"""Whether two frames are one picture, perhaps encoded again, resized or mirrored, and the search for such pairs."""

import cv2
import numpy as np
from PIL import Image

SIDE = 32
BLANK_CONTRAST = 1.2  # grey levels of detail in the middle of a thumbnail, below which it shows nothing
SAME_CORRELATION = 0.9
SAME_DIFFERENCE = 20  # the most grey levels by which any cell of a copy differs
_MIDDLE = np.hypot(*(np.indices((SIDE, SIDE)) - (SIDE - 1) / 2)) < 7  # clear of the edge of the scope
_SKETCH, _ORDERS, _KEY_BITS, _CHUNK = 96, 32, 62, 4096


def thumbnail(grey: np.ndarray) -> np.ndarray:
    """A picture of height × width grey bytes, shrunk to SIDE × SIDE."""
    return np.asarray(Image.fromarray(grey).resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def _detail(thumbnails: np.ndarray) -> np.ndarray:
    """What is left without the lighting, which all endoscopic frames share."""
    pictures = thumbnails.astype(np.float32)
    for picture in pictures:
        picture -= cv2.GaussianBlur(picture, (0, 0), 1.2)
    return pictures


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


def _texture(thumbnails: np.ndarray) -> np.ndarray:
    """Unit vectors of detail, capped so that the edge of the scope counts no more than tissue. Zero if blank."""
    detail = _detail(thumbnails)
    low, high = np.quantile(detail[:, _MIDDLE], (0.125, 0.875), axis=1)
    detail[high - low < BLANK_CONTRAST] = 0
    return _unit(np.tanh(detail / 4).reshape(len(detail), SIDE * SIDE))


def shows_detail(thumbnails: np.ndarray) -> np.ndarray:
    """For each thumbnail, whether there is anything in its middle: not so in black, white-out or fogged frames."""
    return np.count_nonzero(_texture(thumbnails), axis=1) > 0


def same_picture(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each two thumbnails: their textures agree, and no cell differs much once brightness is matched."""
    one, other = (side.reshape(len(side), SIDE * SIDE).astype(np.float32) for side in (first, second))
    one, other = one - one.mean(1, keepdims=True), other - other.mean(1, keepdims=True)
    gain = (one.std(1, keepdims=True) / other.std(1, keepdims=True).clip(1e-9)).clip(0.8, 1.25)
    close = np.abs(one - gain * other).max(1) <= SAME_DIFFERENCE
    return close & ((_texture(first) * _texture(second)).sum(1) >= SAME_CORRELATION)


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]


def find_copies(wanted: np.ndarray, known: np.ndarray) -> dict[int, int]:
    """For each wanted thumbnail that has a copy among the known ones, the position of one copy.

    The known thumbnails are sorted by random-hyperplane hashes, in several orders, and each wanted one meets only
    its neighbours in each order. The time is n log n, however many frames look alike.
    """
    if not len(wanted) or not len(known):
        return {}
    count, wanted = len(wanted), np.concatenate([wanted, wanted[:, :, ::-1]])
    random = np.random.default_rng(0)
    shrink = random.standard_normal((SIDE * SIDE, _SKETCH), dtype=np.float32)
    queries, entries = (
        np.concatenate([_unit(_texture(side[chunk]) @ shrink) for chunk in _chunks(len(side))])
        for side in (wanted, known)
    )
    nearest, similarity = np.zeros(len(wanted), int), np.full(len(wanted), -np.inf)
    weights = 1 << np.arange(_KEY_BITS, dtype=np.int64)
    for _ in range(_ORDERS):
        planes = random.standard_normal((_SKETCH, _KEY_BITS), dtype=np.float32)
        keys = (entries @ planes > 0) @ weights
        order = keys.argsort()
        places = np.searchsorted(keys[order], (queries @ planes > 0) @ weights)
        for step in (-2, -1, 0, 1):
            candidates = order[(places + step).clip(0, len(order) - 1)]
            scores = np.einsum("ij,ij->i", queries, entries[candidates])
            nearest, similarity = np.where(scores > similarity, candidates, nearest), np.maximum(scores, similarity)
    same = np.concatenate([same_picture(wanted[chunk], known[nearest[chunk]]) for chunk in _chunks(len(wanted))])
    return {int(place % count): int(nearest[place]) for place in np.flatnonzero(same)}
