"""Old-only, overlapping and new classes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vqla_data.questions.names import fold


class ClassGroups(NamedTuple):
    """Each class has the spelling of the first stage that holds it."""

    old_only: list[str]
    overlapping: list[str]
    new: list[str]

    def group_of(self, label: str) -> str | None:
        """The name of the group that holds a class, however it is spelled. None if no stage trained on it."""
        exact = (name for name, labels in self._asdict().items() if label in labels)
        alike = (name for name, labels in self._asdict().items() if fold(label) in map(fold, labels))
        return next(exact, None) or next(alike, None)


def class_groups(stages: Sequence[Iterable[str]]) -> ClassGroups:
    """The groups at the last of these stages, each of which is given by its training labels.

    Labels that fold alike are one class. Only where one stage holds two of them are they of two kinds, and stay
    apart: a dataset has one spelling for each class, so its `Suction` is an action and its `suction` a tool.
    """
    labels = [set(stage) for stage in stages]
    two_kinds = {key for stage in labels for key, count in Counter(map(fold, stage)).items() if count > 1}
    first: dict[str, str] = {}
    *earlier, current = (
        {label if fold(label) in two_kinds else first.setdefault(fold(label), label) for label in stage}
        for stage in labels
    )
    old = set[str]().union(*earlier)
    return ClassGroups(sorted(old - current), sorted(old & current), sorted(current - old))
