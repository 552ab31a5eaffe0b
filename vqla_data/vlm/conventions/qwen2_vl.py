"""Qwen2-VL: `<|box_start|>(x1,y1),(x2,y2)<|box_end|>`, from 0 to 1000."""

import re

from vqla_data.vlm.convention import FOUR_NUMBERS, Convention, Numbers, normalised


def _markup(label: str, numbers: Numbers) -> str:
    return "<|object_ref_start|>{}<|object_ref_end|><|box_start|>({},{}),({},{})<|box_end|>".format(label, *numbers)


CONVENTION = Convention(
    "qwen2-vl",
    normalised(1000),
    "(x1,y1),(x2,y2), each from 0 to 1000",
    _markup,
    re.compile(rf"<\|box_start\|>\s*\({FOUR_NUMBERS}"),
)
