"""Checks of one box."""

from collections.abc import Callable

from vqla_data.schema import Box, Frame, Rule

INVERTED = Rule("box-inverted", "error", "Write the box as x1,y1,x2,y2 with x1 < x2 and y1 < y2.")
OUTSIDE = Rule("box-outside", "error", "Check the box's units, and that it belongs to this image.")
CLIPPED = Rule("box-clipped", "warning", "It was clipped to the image. Look at any that leave it by much.")
TINY = Rule("box-tiny", "warning", "Check that it is not a stray click.")

ROUNDING = 0.01  # pixels by which fractions of the image size may miss its edge
TINY_SHARE = 0.005  # of the image's side

Flag = Callable[[Rule, str], None]


def check_box(box: Box, frame: Frame, flag: Flag) -> Box | None:
    """The box clipped to its frame, or None if it cannot be right."""

    def note(rule: Rule, problem: str) -> None:
        flag(rule, f"the box {','.join(f'{value:g}' for value in box)} {problem}")

    width, height = frame.width, frame.height
    if not (box.width > 0 and box.height > 0):
        note(INVERTED, "is inverted or empty")
        return None
    excess = max(-box.x1, -box.y1, box.x2 - width, box.y2 - height)
    clipped = box.clipped(width, height) if excess > 0 else box
    if not clipped.area or box.width > 2 * width or box.height > 2 * height:
        note(OUTSIDE, f"{'is far larger than' if clipped.area else 'lies outside'} its {width}×{height} image")
        return None
    if excess > ROUNDING:
        note(CLIPPED, f"leaves its {width}×{height} image by {excess:.4g} px")
    if clipped.width < TINY_SHARE * width or clipped.height < TINY_SHARE * height:
        note(TINY, f"is only {clipped.width:.4g}×{clipped.height:.4g} px")
    return clipped
