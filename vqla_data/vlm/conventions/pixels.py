"""`[x1, y1, x2, y2]` in pixels of the frame: this project's own boxes."""

from vqla_data.vlm.convention import Axis, Convention, Numbers


def _markup(label: str, numbers: Numbers) -> str:
    return f"[{', '.join(f'{number:.10g}' for number in numbers)}]"


CONVENTION = Convention(
    "pixels", lambda width, height: (Axis(1), Axis(1)), "[x1, y1, x2, y2] in pixels", _markup, decimals=3
)
