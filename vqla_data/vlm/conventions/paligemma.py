"""PaliGemma: `<loc0123>` four times, y first, on 1,024 steps, and then the name."""

import re

from vqla_data.vlm.convention import Convention, Numbers, normalised


def _markup(label: str, numbers: Numbers) -> str:
    return "".join(f"<loc{number:04d}>" for number in numbers) + f" {label}"


CONVENTION = Convention(
    "paligemma",
    normalised(1024),
    "four location tokens",
    _markup,
    re.compile(r"\s*".join([r"<loc(\d{4})>"] * 4)),
    y_first=True,
    bins=1024,
)
