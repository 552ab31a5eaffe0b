"""Florence-2: `name<loc_x1><loc_y1><loc_x2><loc_y2>`, in 1,000 bins that are read at their centres."""

import re

from vqla_data.vlm.convention import Convention, Numbers, normalised


def _markup(label: str, numbers: Numbers) -> str:
    return label + "".join(f"<loc_{number}>" for number in numbers)


CONVENTION = Convention(
    "florence-2",
    normalised(1000),
    "four location tokens",
    _markup,
    re.compile(r"\s*".join([r"<loc_(\d{1,4})>"] * 4)),
    bins=1000,
    centred=True,
)
