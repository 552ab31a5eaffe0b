"""Drawing tissue: the background of a video, and its organ."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

Colour = tuple[int, int, int]
LIGHT = np.array([-0.3, -0.45, 0.84], np.float32)


class Look(NamedTuple):
    """What tells one dataset's pictures from another's."""

    size: tuple[int, int]
    dark: Colour
    bright: Colour
    organ: Colour | None
    vignette: float


def noise(draw: np.random.Generator, size: tuple[int, int], cells: int) -> np.ndarray:
    """A smooth field of about unit spread, with `cells` bumps across."""
    coarse = draw.standard_normal((cells * size[1] // size[0] + 1, cells + 1), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def lit(colours: np.ndarray, height: np.ndarray, gloss: float, sharpness: float) -> np.ndarray:
    """A surface of these colours and this relief, under the endoscope's lamp."""
    down, across = np.gradient(height)
    facing = ((LIGHT[2] - across * LIGHT[0] - down * LIGHT[1]) / np.sqrt(1 + across**2 + down**2)).clip(0, 1)
    shaded = colours * (0.3 + 0.8 * facing[..., None]) + 255 * gloss * facing[..., None] ** sharpness
    return shaded.clip(0, 255).astype(np.uint8)


def rounded(mask: np.ndarray, radius: float) -> np.ndarray:
    """The relief of a shape whose edges curve away with this radius."""
    inside = np.minimum(cv2.distanceTransform((mask > 127).astype(np.uint8), cv2.DIST_L2, 5), radius)
    return cv2.GaussianBlur(np.sqrt(inside * (2 * radius - inside)), (0, 0), 1.5 + radius / 16)


def _with_vessels(draw: np.random.Generator, colours: np.ndarray, count: int) -> np.ndarray:
    lines = np.zeros(colours.shape[:2], np.uint8)
    for _ in range(count):
        heading = draw.uniform(0, 2 * np.pi) + np.cumsum(draw.normal(0, 0.35, 30))
        steps = 5 * np.stack([np.cos(heading), np.sin(heading)], axis=1)
        path = draw.uniform(0, 1, 2) * lines.shape[::-1] + np.cumsum(steps, axis=0)
        cv2.polylines(lines, [path.astype(np.int32)], False, int(draw.integers(70, 190)), 1, cv2.LINE_AA)
    share = cv2.GaussianBlur(lines, (0, 0), 0.9)[..., None] / np.float32(255)
    return colours * (1 - share) + np.array([105, 10, 30], np.float32) * share


def background(draw: np.random.Generator, look: Look) -> Image.Image:
    """Larger than a frame, so that the camera can move over it."""
    size = (look.size[0] * 3 // 2, look.size[1] * 3 // 2)
    folds = np.sqrt(noise(draw, size, 6) ** 2 + 0.02)
    blend = (0.4 + 0.22 * noise(draw, size, 4) + 0.15 * folds + 0.05 * noise(draw, size, 30)).clip(0, 1)[..., None]
    colours = np.array(look.dark, np.float32) * (1 - blend) + np.array(look.bright, np.float32) * blend
    relief = 16 * np.sqrt(folds) + 1.6 * noise(draw, size, 24) + 0.25 * noise(draw, size, 110)
    return Image.fromarray(lit(_with_vessels(draw, colours, 70), relief, 0.5, 260))


def organ(draw: np.random.Generator, colour: Colour) -> Image.Image:
    """A bean, on a transparent ground."""
    size, turn = (260, 220), np.linspace(0, 2 * np.pi, 90)
    reach = 1 - 0.28 * np.exp(-(((turn - 1.5 * np.pi) / 0.45) ** 2)) + 0.03 * np.sin(3 * turn + draw.uniform(0, 6))
    outline = np.stack([130 + 120 * reach * np.cos(turn), 110 + 92 * reach * np.sin(turn)], axis=1)
    mask = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(mask, [outline.astype(np.int32)], 255, cv2.LINE_AA)
    colours = np.array(colour, np.float32) * (1 + 0.07 * noise(draw, size, 9)[..., None])
    relief = 0.8 * rounded(mask, 70) + 0.2 * noise(draw, size, 36)
    pixels = lit(_with_vessels(draw, colours, 12), relief, 0.45, 160)
    return Image.fromarray(np.dstack([pixels, cv2.GaussianBlur(mask, (0, 0), 1.2)]))


def vignette(look: Look) -> Image.Image:
    """The light's fall-off, as a mask through which black is pasted."""
    down, across = np.linspace(-1, 1, look.size[1])[:, None], np.linspace(-1, 1, look.size[0])
    return Image.fromarray((255 * look.vignette * ((across**2 + down**2) / 2) ** 1.5).astype(np.uint8))
