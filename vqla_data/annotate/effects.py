"""What a change does, found by comparing labels before and after it. The page says this, so it cannot leave any out."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Literal

from vqla_data.annotate.tracks import label
from vqla_data.errors import first_few
from vqla_data.schema import Record
from vqla_data.store.labels import Attribute, EditedObject, Labels

What = Literal["added", "deleted", "moved", "renamed", "action", "target", "operated", "phase"]
FIELDS: dict[Attribute, tuple[str, ...]] = {
    "action": ("action", "unjudged", "also"),
    "target": ("target",),
    "operated": ("operated",),
}
"""The fields that make up each attribute."""


def value_of(item: EditedObject, attribute: Attribute) -> tuple:
    return tuple(getattr(item, field) for field in FIELDS[attribute])


def copy_attribute(source: EditedObject, to: EditedObject, attribute: Attribute) -> None:
    for field, value in zip(FIELDS[attribute], value_of(source.model_copy(deep=True), attribute), strict=True):
        setattr(to, field, value)


class Effect(Record):
    """One thing that happened to one object, or to the phase, and the frames where it did."""

    what: What
    track: str | None
    text: str
    indices: list[int]


def _differences(before: Labels, after: Labels) -> Iterator[tuple[What, str | None, str]]:
    for old in before.objects:
        if not after.on_track(old.track):
            yield "deleted", old.track, f"{label(old)} deleted"
    for new in after.objects:
        if (was := before.on_track(new.track)) is None:
            yield "added", new.track, f"{label(new)} added"
            continue
        if new.name != was.name:
            yield "renamed", new.track, f"{label(was)} renamed to {new.name}"
        if new.box != was.box:
            yield "moved", new.track, f"{label(new)} moved"
        said = {
            "action": "action not judgeable" if new.unjudged else new.action or "no action",
            "target": f"on {new.target}" if new.target else "no target",
            "operated": "operated on" if new.operated else "not operated on",
        }
        for attribute in FIELDS:
            if value_of(new, attribute) != value_of(was, attribute):
                yield attribute, new.track, f"{label(new)}: {said[attribute]}"
    if (phase := after.tags.get("phase")) != before.tags.get("phase"):
        yield "phase", None, f"phase {phase}" if phase else "no phase"


def effects_of(changes: Mapping[int, tuple[Labels, Labels]]) -> list[Effect]:
    """From each changed frame's labels before and after."""
    found = defaultdict(list)
    for index, labels in sorted(changes.items()):
        for difference in _differences(*labels):
            found[difference].append(index)
    return [Effect(what=what, track=track, text=text, indices=on) for (what, track, text), on in found.items()]


def in_words(effect: Effect, number: Callable[[int], int]) -> str:
    """Such as "grasper #1 moved on frames 41 to 51, 53". `number` gives a frame's number in its video."""
    runs = [[index for _, index in run] for _, run in groupby(enumerate(effect.indices), lambda at: at[1] - at[0])]
    spans = [f"{number(run[0])} to {number(run[-1])}" if run[1:] else f"{number(run[0])}" for run in runs]
    return f"{effect.text} on frame{'s' if effect.indices[1:] else ''} {first_few(spans)}."
