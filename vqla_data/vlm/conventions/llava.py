"""LLaVA-1.5: `[0.61, 0.36, 0.92, 0.83]`, as fractions of the picture once it is centred on a square."""

from vqla_data.vlm.convention import Axis, Convention


def _square(width: int, height: int) -> tuple[Axis, Axis]:
    side = max(width, height)
    return Axis(1 / side, (side - width) // 2), Axis(1 / side, (side - height) // 2)


CONVENTION = Convention("llava", _square, "[x1, y1, x2, y2], each from 0 to 1", decimals=3)
