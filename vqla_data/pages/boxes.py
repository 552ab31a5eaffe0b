"""Boxes drawn on frames."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vqla_data.schema import Box

# Light colours that tissue lacks, and that differ in lightness too.
TRUTH, PREDICTED = "#4be0ff", "#ffe81a"
_OUTLINE = "#000000"


class Drawn(NamedTuple):
    box: Box
    label: str = ""
    colour: str = PREDICTED


def draw_boxes(pixels: np.ndarray, boxes: Iterable[Drawn], width: int | None = None) -> Image.Image:
    """A copy of an RGB frame with the boxes on it, shrunk first so that neither side exceeds `width`."""
    image = Image.fromarray(pixels)
    if width:
        image.thumbnail((width, width), Image.Resampling.BILINEAR)
    scale = image.width / pixels.shape[1], image.height / pixels.shape[0]
    line, font = max(2, round(image.width / 320)), ImageFont.load_default(max(12, round(image.width / 40)))
    pen = ImageDraw.Draw(image)
    fitted = (one._replace(box=one.box.scaled(*scale).clipped(image.width - 1, image.height - 1)) for one in boxes)
    placed = [one for one in fitted if one.box.width >= 0 and one.box.height >= 0]
    for box, _, colour in placed:
        pen.rectangle((box.x1 - 1, box.y1 - 1, box.x2 + 1, box.y2 + 1), outline=_OUTLINE, width=line + 2)
        pen.rectangle(box, outline=colour, width=line)
    tags: list[Box] = []
    for box, label, colour in placed:
        if text := " ".join(label.split()):
            across, down = pen.textlength(text, font) + 2 * line, font.getbbox("Ag")[3] + line
            x = max(0, min(box.x1, image.width - across))
            spots = [Box(x, y, x + across, y + down) for y in (box.y1 - down, box.y1, box.y2 - down) if y >= 0]
            tag = min(spots, key=lambda spot: sum(spot.intersection(other).area for other in tags))
            pen.rectangle(tag, fill=colour)
            pen.text((tag.x1 + line, tag.y1), text, fill=_OUTLINE, font=font)
            tags.append(tag)
    return image
