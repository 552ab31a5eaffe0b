"""Telling which convention a set of boxes follows, and refusing one whose scale is in doubt.

The true boxes are used only to refuse: no score is ever given under a convention that they picked.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean, pstdev
from typing import NamedTuple

from vqla_data.errors import VqlaError
from vqla_data.schema import Box
from vqla_data.vlm.convention import Convention, Numbers
from vqla_data.vlm.conventions import CONVENTIONS, get_convention
from vqla_data.vlm.replies import box_numbers, families_of

_SAMPLE = 500  # boxes that are tried in every convention
_MARGIN = 0.05  # of the frame, by which a box may stick out
_MOST_MISFITS = 0.2
_CONVINCING_IOU = 0.25
_GAIN_IF_ASSUMED, _GAIN_IF_NAMED = 0.05, 0.2  # in mean IoU, by which another convention must do better


class WrittenBox(NamedTuple):
    """A box's numbers as they were written, with the size of its frame and the true box, if that is known."""

    numbers: Numbers
    width: int
    height: int
    truth: Box | None = None


def _either(conventions: Iterable[Convention], flag: str) -> str:
    return " or ".join(flag + convention.name for convention in conventions)


def convention_of(replies: Iterable[str], named: str | None, source: object, flag: str = "--boxes ") -> Convention:
    """The convention that the user `named`; else the only one with the replies' markup; else pixels.

    A named convention may come in another's markup, as a fine-tuned model's does, if its numbers can be found there.
    Messages call the replies `source`, and tell the user to put `flag` before a convention's name.
    """
    convention, counts, examples = get_convention(named or "pixels"), Counter[tuple[Convention, ...]](), {}
    for reply in replies:
        if families := families_of(reply):
            counts[families] += 1
            examples[families] = reply
    if not counts:
        return convention
    families = counts.most_common(1)[0][0]
    if not named and len(counts) == len(families) == 1:
        return families[0]
    if not named:
        fitting = _either((family for families in counts for family in families), flag)
        raise VqlaError(f"The boxes in {source} do not tell their scale; give the model's convention: {fitting}.")
    if box_numbers(examples[families], convention) is None:
        raise VqlaError(
            f"The boxes in {source} are not written as {named} writes them; give {_either(families, flag)}."
        )
    return convention


def _misfit(box: Box, width: int, height: int) -> str | None:
    if box.width < 0 or box.height < 0:
        return "end before they start, as x, y, width, height do"
    if box.area and max(box) <= 1.5:
        return "look like fractions of the frame"
    if box.area and box.width < 2 and box.height < 2:
        return "are under two pixels wide"
    shares = box.scaled(1 / width, 1 / height)
    return "leave the frame" if min(shares) < -_MARGIN or max(shares) > 1 + _MARGIN else None


class _Trial:
    """What becomes of the boxes under one convention."""

    def __init__(self, convention: Convention, written: Sequence[WrittenBox]) -> None:
        self.convention = convention
        boxes = [(convention.to_box(one.numbers, one.width, one.height), one) for one in written]
        self.misfits = Counter(filter(None, (_misfit(box, one.width, one.height) for box, one in boxes)))
        self.fits = self.misfits.total() <= max(_MOST_MISFITS * len(boxes), min(2, len(boxes) - 1))
        self.ious = [box.iou(one.truth) for box, one in boxes if one.truth] or [0.0]
        self.iou = fmean(self.ious)

    def beats(self, other: "_Trial", by: float) -> bool:
        """Whether it gains this much mean IoU, and three standard errors."""
        gains = [mine - theirs for mine, theirs in zip(self.ious, other.ious, strict=True)]
        return self.iou >= _CONVINCING_IOU and fmean(gains) > max(by, 3 * pstdev(gains) / len(gains) ** 0.5)


def _stay_below_1000(written: Sequence[WrittenBox]) -> bool:
    """Without true boxes, this is the only sign of thousandths on frames that are large enough to hold them."""
    wide = [one for one in written if one.width > 1100 and not one.truth]
    return len(wide) >= 20 and all(max(one.numbers) <= 1000 for one in written)


def check_scale(
    written: Sequence[WrittenBox], convention: Convention, named: bool, source: object, flag: str = "--boxes "
) -> list[str]:
    """Raise a `VqlaError`, which names the conventions that would fit, if these boxes seem to follow another.

    A convention that the user `named` stands unless another matches the true boxes far better, so that a model
    which draws bad boxes can be scored. Returns notes for the user.
    """
    if not written:
        return []
    sample = written[:: max(len(written) // _SAMPLE, 1)]
    given = _Trial(convention, sample)
    rivals = [trial for name in CONVENTIONS if (trial := _Trial(get_convention(name), sample)).fits]
    best = max(rivals, key=lambda trial: trial.iou, default=given)
    better = best.beats(given, _GAIN_IF_NAMED if named and given.fits else _GAIN_IF_ASSUMED)
    if given.fits and not better:
        if not named and convention.name == "pixels" and _stay_below_1000(written):
            raise VqlaError(
                f"The scale of the boxes in {source} is in doubt: the frames are wider than 1000 pixels, but no box "
                f"passes 1000. Give {flag}pixels or, if they run from 0 to 1000, {flag}qwen3-vl."
            )
        return []
    if given.fits:
        problem = f"they have a mean IoU of {100 * given.iou:.0f}, but {100 * best.iou:.0f} on another scale"
    else:
        what, count = given.misfits.most_common(1)[0]
        problem = f"{count / len(sample):.0%} of them {what}"
    if named and not better:
        return [f"read as {convention.name}, the boxes do not fit: {problem}"]
    fitting = [trial.convention for trial in rivals if trial.iou >= best.iou - 0.005]
    remedy = f"They would fit {_either(fitting, flag)}." if fitting else "They fit no convention."
    if not named:
        remedy += f" If they really are {convention.request}, give {flag}{convention.name}."
    raise VqlaError(f"The scale of the boxes in {source} is in doubt: read as {convention.name}, {problem}. {remedy}")
