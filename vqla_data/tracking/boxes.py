"""From the tracker's masks to boxes in the annotator's own style.

People draw loose boxes or tight ones, around a tool's tip or the whole tool. So the first box is kept as the model, and
moved and scaled as the mask's extent is. The constants were chosen on M2CAI's training videos.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from vqla_data.schema import Box

SPECK = 0.15  # a piece of the mask with less than this share of the largest piece's area is noise
GAP = 0.15  # a piece further from the object than this share of the frame's width is another object
GROWTH = 0.75  # the power of the mask's change in size that the box follows; a mask tends to creep along the shaft


def extent(logits: np.ndarray, width: int, height: int) -> Box | None:
    """The box of a mask's largest piece and of those near it. `logits` is rows × columns, and covers the frame."""
    mask = cv2.resize(logits, None, fx=2, fy=2) > 0
    _, _, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    scale = width / mask.shape[1], height / mask.shape[0]
    pieces = sorted(((area, Box(x, y, x + w, y + h).scaled(*scale)) for x, y, w, h, area in stats[1:].tolist()))
    if not pieces:
        return None
    largest, box = pieces.pop()
    for area, piece in reversed(pieces):
        between = box.intersection(piece)  # its sides are negative by the distance between the two
        if area >= SPECK * largest and min(between.width, between.height) > -GAP * width:
            box = box.union(piece)
    return box


@dataclass(frozen=True)
class BoxStyle:
    """The box that was drawn, and the extent of the mask that it gave."""

    drawn: Box
    mask: Box

    def box_for(self, mask: Box) -> Box:
        """The box that the same hand would draw around another extent."""
        half_width = self.drawn.width / 2 * (mask.width / self.mask.width) ** GROWTH
        half_height = self.drawn.height / 2 * (mask.height / self.mask.height) ** GROWTH
        x, y = (
            now + drawn - then
            for now, drawn, then in zip(mask.centre, self.drawn.centre, self.mask.centre, strict=True)
        )
        return Box(x - half_width, y - half_height, x + half_width, y + half_height)

    def likeness(self, box: Box) -> float:
        """From 0 to 1: how near a box's width and height are to the drawn one's."""
        sides = (box.width, self.drawn.width), (box.height, self.drawn.height)
        return float(np.sqrt(np.prod([min(pair) / max(pair) for pair in sides])))
