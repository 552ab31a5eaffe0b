"""InternVL: `<ref>name</ref><box>[[x1, y1, x2, y2]]</box>`, from 0 to 1000."""

import re

from vqla_data.vlm.convention import FOUR_NUMBERS, Convention, Numbers, normalised


def _markup(label: str, numbers: Numbers) -> str:
    return f"<ref>{label}</ref><box>[{list(numbers)}]</box>"


CONVENTION = Convention(
    "internvl",
    normalised(1000),
    "<box>[[x1, y1, x2, y2]]</box>, each from 0 to 1000",
    _markup,
    re.compile(rf"<box>\s*\[\[\s*{FOUR_NUMBERS}"),
)
