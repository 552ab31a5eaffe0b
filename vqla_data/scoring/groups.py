"""Old-only, overlapping and new classes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class ClassGroups(NamedTuple):
    old_only: list[str]
    overlapping: list[str]
    new: list[str]


def class_groups(stages: Sequence[Iterable[str]]) -> ClassGroups:
    """The groups at the last of these stages, each of which is given by its training labels."""
    old, current = set().union(*stages[:-1]), set(stages[-1])
    return ClassGroups(sorted(old - current), sorted(old & current), sorted(current - old))
