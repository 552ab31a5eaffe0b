"""Qwen2.5-VL: JSON with `"bbox_2d": [x1, y1, x2, y2]`, in pixels of the picture as the model's processor resizes it."""

import math

from vqla_data.vlm.convention import Axis, Convention, json_markup, json_pattern

PATCH = 28
MIN_PIXELS, MAX_PIXELS = 4 * PATCH**2, 16384 * PATCH**2  # in the released models' preprocessor_config.json


def resized(width: int, height: int) -> tuple[int, int]:
    """The size at which the model sees a frame: multiples of 28, with an area between the two limits."""
    across, down = round(width / PATCH), round(height / PATCH)
    area = across * down * PATCH**2
    if not MIN_PIXELS <= area <= MAX_PIXELS:
        limit, whole = (MIN_PIXELS, math.ceil) if area < MIN_PIXELS else (MAX_PIXELS, math.floor)
        zoom = math.sqrt(limit / (width * height))
        across, down = whole(width * zoom / PATCH), whole(height * zoom / PATCH)
    return max(across, 1) * PATCH, max(down, 1) * PATCH


def _axes(width: int, height: int) -> tuple[Axis, Axis]:
    new_width, new_height = resized(width, height)
    return Axis(new_width / width), Axis(new_height / height)


CONVENTION = Convention(
    "qwen2.5-vl", _axes, 'JSON, {"bbox_2d": [x1, y1, x2, y2]}', json_markup("bbox_2d"), json_pattern("bbox_2d")
)
