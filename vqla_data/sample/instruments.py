"""Drawing instruments, and the marks of what they do. Each sprite points right, and has its tip at `TIP`."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from vqla_data.sample.tissue import Colour, lit, rounded

SIZE, TIP = (560, 160), (480, 80)
STEEL, BLACK, WHITE = (178, 184, 194), (38, 38, 44), (232, 232, 226)
WRIST = 84  # pixels from the tip to the shaft


class Style(NamedTuple):
    shaft: Colour
    trim: Colour
    pattern: str
    jaw: tuple[tuple[int, int], ...]
    """The outline of the upper jaw, from the tip's point of view; the lower one mirrors it."""
    action: str = "Idle"


_LOOP = ((-60, -2), (-62, -18), (-30, -32), (-4, -32), (0, -20), (-30, -10))
_BLADE = ((-62, 2), (-60, -16), (-30, -26), (0, -30), (-28, -10))
_STUB = ((-60, 0), (-60, -22), (-22, -18), (0, -10), (0, -2))
_PADDLE = ((-62, 0), (-62, -22), (-8, -27), (0, -20), (0, -7))
_HOOK = ((-62, 6), (-62, -6), (-14, -6), (-14, -26), (-30, -30), (-28, -40), (0, -34), (0, 6))
STYLES = {
    "bipolar_forceps": Style((36, 96, 214), WHITE, "plain", _LOOP, "Cauterization"),
    "prograsp_forceps": Style(BLACK, WHITE, "rings", _PADDLE, "Retraction"),
    "monopolar_curved_scissors": Style((30, 168, 92), BLACK, "stripes", _BLADE, "Cutting"),
    "large_needle_driver": Style((236, 196, 52), BLACK, "holes", _STUB, "Suturing"),
    "vessel_sealer": Style(WHITE, (20, 150, 170), "checks", _PADDLE),
    "grasping_retractor": Style((140, 70, 200), WHITE, "spiral", _LOOP),
    "grasper": Style((30, 32, 36), (30, 32, 36), "plain", _PADDLE),
    "hook": Style(WHITE, (240, 120, 20), "rings", _HOOK),
    "clipper": Style((40, 190, 200), BLACK, "spiral", _STUB),
}


def _pattern(name: str) -> np.ndarray:
    across, along = np.mgrid[-TIP[1] : SIZE[1] - TIP[1], 0 : SIZE[0]]
    return {
        "plain": along < 0,
        "rings": along % 26 < 11,
        "stripes": (across + 3) % 15 < 6,
        "holes": (along % 22 - 11) ** 2 + (across % 22 - 11) ** 2 < 36,
        "checks": (along // 15 + across // 15) % 2 == 0,
        "spiral": (along + across) % 24 < 7,
    }[name]


@cache
def instrument(name: str) -> Image.Image:
    style, (x, y) = STYLES[name], TIP
    sprite = Image.new("RGBA", SIZE)

    def add(outline: list[tuple[int, int]], colours: np.ndarray | Colour, radius: float, gloss: float) -> None:
        mask = np.zeros(SIZE[::-1], np.uint8)
        cv2.fillPoly(mask, [np.array(outline, np.int32) + TIP], 255, cv2.LINE_AA)
        pixels = lit(np.asarray(colours, np.float32), rounded(mask, radius), gloss, 14)
        sprite.alpha_composite(Image.fromarray(np.dstack([pixels, mask])))

    for side in (1,) if style.jaw is _HOOK else (1, -1):
        add([(along, side * across) for along, across in style.jaw], STEEL, 7, 0.45)
    add([(-WRIST - 4, -27), (-60, -24), (-46, -12), (-46, 12), (-60, 24), (-WRIST - 4, 27)], STEEL, 22, 0.6)
    shaft = np.where(_pattern(style.pattern)[..., None], style.trim, style.shaft)
    add([(2 - x, -52), (-WRIST, -31), (-WRIST, 31), (2 - x, 52)], shaft, 38, 0.4)
    ImageDraw.Draw(sprite).ellipse((x - 69, y - 5, x - 59, y + 5), fill=(70, 72, 80))
    return sprite


@cache
def mark(action: str) -> Image.Image:
    """What the action leaves under the tip."""
    (x, y), sprite = TIP, Image.new("RGBA", SIZE)
    pen = ImageDraw.Draw(sprite)
    if action == "Cauterization":
        for radius, colour in ((66, (24, 14, 10, 235)), (46, (255, 110, 10)), (32, (255, 220, 70)), (17, WHITE)):
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=colour)
        return sprite.filter(ImageFilter.GaussianBlur(5))
    if action == "Cutting":
        for along, across, radius in ((0, 0, 50), (34, 30, 30), (22, -40, 26), (-30, 44, 20), (62, -8, 12)):
            left, top = x + along - radius, y + across - radius
            pen.ellipse((left, top, left + 2 * radius, top + 2 * radius), fill=(215, 0, 8))
        pen.line([(x - 20, y), (x + 14, y + 5), (x + 52, y - 3)], fill=(50, 0, 4), width=9)
    elif action == "Retraction":
        pen.polygon([(x - 24, y), (x + 58, y - 72), (x + 76, y), (x + 58, y + 72)], fill=(250, 232, 170))
        for across in range(-60, 61, 20):
            pen.line([(x - 24, y), (x + 70 - abs(across) // 5, y + across)], fill=(206, 150, 84), width=4)
    elif action == "Suturing":
        for along in (-4, 14, 32):
            pen.ellipse((x + along - 22, y - 58, x + along + 40, y + 58), outline=(20, 30, 140), width=6)
        pen.arc((x - 50, y - 44, x + 6, y + 44), -100, 100, fill=WHITE, width=8)
    return sprite.filter(ImageFilter.GaussianBlur(1.2))
