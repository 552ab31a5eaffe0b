"""The definitions that reports give, and how they write quantities."""

from collections.abc import Sequence

from rich.filesize import decimal

from vqla_data.errors import first_few
from vqla_data.pages.table import GROUP_NAMES, Cell, number
from vqla_train.core.results import Results, StageResult
from vqla_train.report.intervals import Interval

KEEPS_SAMPLES, TOLD_STAGE = "†", "‡"
MOST_CLASSES = 40
DEFINITIONS = {
    "blind": "blind gives each question's commonest training answer and median box, and never sees the image.",
    "average": "Scores are percentages, and higher is better; an average is unweighted over the test sets.",
    "miou": "mIoU is the mean overlap of the predicted box with the true one, over the pairs that have a box.",
    "grounded_accuracy": "Grounded accuracy needs the right answer and an IoU of at least 0.5.",
    "forgetting": "Forgetting is an earlier test set's best score less its last one: lower is better.",
    "backward_transfer": (
        "Backward transfer (BWT) is its last score less its score when just learned: higher is better, and below 0 is "
        "a loss."
    ),
    "groups": (
        "A class is old-only if only earlier stages train on it, overlapping if they and this stage do, and new if "
        "only this stage does."
    ),
}


def define(*terms: str) -> str:
    """The definitions of those terms that have one."""
    return " ".join(DEFINITIONS[term] for term in terms if term in DEFINITIONS)


def interval_note(over_videos: bool, seeds: bool) -> str:
    over = "whole videos" if over_videos else "stretches of the test videos"
    limit = "" if over_videos else " They speak for these videos: other patients may differ more."
    return f"In brackets: 95% intervals over {over}{' and over seeds' * seeds}.{limit}"


def difference_note(against: str, over_videos: bool = False, seeds: bool = False) -> str:
    sign = f"A difference above 0 is better than {against}, and * marks one whose interval does not hold 0."
    return f"{sign} {interval_note(over_videos, seeds)}"


def class_lists(results: Sequence[StageResult], kind: str) -> str:
    """The classes in each of one stage's `groups` or `subject_groups`. Where folds differ, all of theirs."""
    lists = [result.classes if kind == "groups" else result.subjects for result in results]
    named = {
        title: sorted({name for own in lists for name in own.get(group, ())}) for group, title in GROUP_NAMES.items()
    }
    return " ".join(
        f"{title.capitalize()}: {first_few(names, MOST_CLASSES)}." for title, names in named.items() if names
    )


def model_name(results: Results) -> str | None:
    """With its preset, which decides its size."""
    alike = not results.model or results.model.casefold().endswith(results.preset or "")
    return results.model if alike else f"{results.model} ({results.preset})"


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def size(count: float) -> str:
    return decimal(round(count))


def bounds(interval: Interval, signed: bool = True) -> str:
    return f"[{number(interval.low, signed=signed)}, {number(interval.high, signed=signed)}]"


def points(difference: Interval) -> str:
    return f"{number(difference.value, signed=True)} points (95% interval {bounds(difference)})"


def difference_cell(difference: Interval | None) -> Cell:
    if difference is None:
        return Cell()
    text = number(difference.value, signed=True) + "*" * abs(difference.sign)
    return Cell(text, bounds(difference), 0.4 * difference.sign)
