"""Qwen3-VL: JSON with `"bbox_2d": [x1, y1, x2, y2]`, from 0 to 1000."""

from vqla_data.vlm.convention import Convention, json_markup, json_pattern, normalised

CONVENTION = Convention(
    "qwen3-vl",
    normalised(1000),
    'JSON, {"bbox_2d": [x1, y1, x2, y2]}, each from 0 to 1000',
    json_markup("bbox_2d"),
    json_pattern("bbox_2d"),
)
