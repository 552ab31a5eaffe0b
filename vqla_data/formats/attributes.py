"""An object's labels as the named attributes that annotation tools attach to a shape, in both directions."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from vqla_data.formats import reading
from vqla_data.questions.names import fold
from vqla_data.schema import Box, Interaction, SceneObject
from vqla_data.source.parsing import parse_number

UNDEFINED = "__undefined__"  # CVAT's value for a choice that was not made
_INTERACTION = re.compile(r"(?:(action|state|interaction|verb)|target)(\d?)")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}

Attributes = Iterable[tuple[str, object]]


def is_interaction(name: str) -> bool:
    """Whether an attribute of this name holds an action or a target."""
    return bool(_INTERACTION.fullmatch(fold(name)))


def to_object(name: str, box: Box | None, attributes: Attributes = (), **fields: Any) -> SceneObject:
    """The object that a shape is.

    Args:
        name: the shape's label.
        box: its box, if it has one.
        attributes: names and values, in any letter case. A name may repeat, as `action` does for several actions.
        fields: of `SceneObject`, where the attributes do not give them. The kind is `object` unless one says.
    """
    fields.setdefault("kind", "object")
    if not attributes:
        return SceneObject(name=name, box=box, **fields)
    given = [
        (fold(key), value)
        for key, value in attributes
        if value is not None and str(value).strip() not in ("", UNDEFINED)
    ]
    said: dict[bool, list[tuple[str, str]]] = defaultdict(list)
    for key, value in given:
        if isinstance(value, str) and value.lower() not in ("true", "false") and (found := _INTERACTION.fullmatch(key)):
            said[bool(found[1])].append((found[2], value.strip()))
    if said:
        first, *others = _interactions(said[True], said[False])
        fields |= {"action": first.action, "target": first.target, "also": others}
    texts = {key: str(value).strip() for key, value in given}
    if (kind := texts.get("kind", "").lower()) in ("organ", "tool", "object"):
        fields["kind"] = kind
    if track := texts.get("track") or texts.get("trackid"):
        fields["track"] = track
    if "operated" in texts:
        fields["operated"] = _FLAGS.get(texts["operated"].lower())
    if _FLAGS.get(texts.get("keyframe", "").lower()) is False:
        fields["origin"] = "interpolated"
    return SceneObject(name=name, box=box, **fields)


def rotated(box: Box, attributes: Attributes) -> Box:
    """The box around one that CVAT exported upright, with its turn about the centre as the attribute `rotation`."""
    degrees = next((value for name, value in attributes if name.lower() == "rotation"), None)
    return reading.turned(box, parse_number(degrees or 0, "rotation"), box.centre)


def _interactions(actions: list[tuple[str, str]], targets: list[tuple[str, str]]) -> list[Interaction]:
    """`action_2` goes with `target_2`. Actions of one name, from a multiple choice, share its target."""
    target_of = dict(reversed(targets))
    pairs = [(number, action, target_of.get(number)) for number, action in dict.fromkeys(actions)]
    alone = [(number, None, target) for number, target in target_of.items() if number not in dict(actions)]
    return [Interaction(action=a, target=t) for _, a, t in sorted([*pairs, *alone], key=lambda found: found[0])]


def attributes_of(item: SceneObject) -> dict[str, str]:
    """The attributes from which `to_object` makes the object again."""
    operated = None if item.operated is None else str(item.operated).lower()
    found = {"kind": item.kind, "operated": operated, "track": item.track}
    for number, interaction in enumerate(item.interactions, 1):
        suffix = f"_{number}" if number > 1 else ""
        found |= {f"action{suffix}": interaction.action, f"target{suffix}": interaction.target}
    return {name: value for name, value in found.items() if value}
