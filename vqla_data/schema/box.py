"""The one box convention."""

from typing import NamedTuple

QUADRANTS = ("left-top", "right-top", "left-bottom", "right-bottom")


class Box(NamedTuple):
    """Pixels of the frame after any crop: 0-based, origin top left, x2 and y2 exclusive."""

    x1: float
    y1: float
    x2: float
    y2: float

    @property
    def width(self) -> float:
        return self.x2 - self.x1

    @property
    def height(self) -> float:
        return self.y2 - self.y1

    @property
    def area(self) -> float:
        return max(self.x2 - self.x1, 0.0) * max(self.y2 - self.y1, 0.0)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x1 + self.x2) / 2, (self.y1 + self.y2) / 2

    def shifted(self, by: float) -> "Box":
        """All four numbers moved: by -1 from a 1-based format, by +1 to it. Rounding keeps round trips exact."""
        return Box(round(self.x1 + by, 6), round(self.y1 + by, 6), round(self.x2 + by, 6), round(self.y2 + by, 6))

    def scaled(self, x: float, y: float) -> "Box":
        return Box(self.x1 * x, self.y1 * y, self.x2 * x, self.y2 * y)

    def clipped(self, width: float, height: float) -> "Box":
        return self.intersection(Box(0.0, 0.0, float(width), float(height)))

    def intersection(self, other: "Box") -> "Box":
        """Inverted, and so of area 0, where the boxes do not meet."""
        return Box(max(self.x1, other.x1), max(self.y1, other.y1), min(self.x2, other.x2), min(self.y2, other.y2))

    def union(self, other: "Box") -> "Box":
        return Box(min(self.x1, other.x1), min(self.y1, other.y1), max(self.x2, other.x2), max(self.y2, other.y2))

    def iou(self, other: "Box") -> float:
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0

    def quadrant(self, width: float, height: float) -> str:
        """The quadrant of the clipped box's centre; on a midline, right or bottom."""
        x1, y1, x2, y2 = self
        is_right, is_below = max(x1, 0) + min(x2, width) >= width, max(y1, 0) + min(y2, height) >= height
        return QUADRANTS[is_right + 2 * is_below]
