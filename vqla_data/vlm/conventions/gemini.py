"""Gemini: JSON with `"box_2d": [y1, x1, y2, x2]`, from 0 to 1000."""

from vqla_data.vlm.convention import Convention, json_markup, json_pattern, normalised

CONVENTION = Convention(
    "gemini",
    normalised(1000),
    'JSON, {"box_2d": [ymin, xmin, ymax, xmax]}, each from 0 to 1000',
    json_markup("box_2d"),
    json_pattern("box_2d"),
    y_first=True,
)
