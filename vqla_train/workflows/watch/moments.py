"""What the model sees in the analysed frames, and what is shown between two of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import dist
from typing import Any

from vqla_data.questions.names import english
from vqla_data.schema import Box
from vqla_train.core.detection import Detection


@dataclass(frozen=True, slots=True)
class Moment:
    """One analysed frame. Its boxes are in pixels of a frame of `size`, its width and height."""

    number: int
    time: float
    size: tuple[int, int]
    objects: list[Detection]
    phase: str | None = None
    after_cut: bool = False
    """Whether it does not continue the frame before."""
    unfamiliar: bool = False
    """Whether the picture is unlike the training frames, as one from outside the body is. Nothing is said of it."""

    def record(self) -> dict[str, Any]:
        """Its line of `predictions.jsonl`."""
        objects = [
            {
                "name": found.name,
                "kind": found.kind,
                "box": [round(value, 1) for value in found.box],
                "confidence": round(found.confidence, 3),
                "action": found.action,
            }
            for found in self.objects
        ]
        where = {"frame": self.number, "time": round(self.time, 3), "width": self.size[0], "height": self.size[1]}
        return where | {"unfamiliar": self.unfamiliar, "phase": self.phase, "objects": objects}


def caption(found: Detection) -> str:
    """The text beside an object's box."""
    return english(found.name) + (f": {english(found.action)}" if found.action else "")


def nearest_namesake(found: Detection, others: Sequence[Detection]) -> Detection | None:
    """The nearest object of the same name: in a neighbouring frame, it is taken for the same object."""
    namesakes = (other for other in others if other.name == found.name)
    return min(namesakes, key=lambda other: dist(other.box.centre, found.box.centre), default=None)


def blend(first: Box, second: Box, share: float) -> Box:
    """The box this share of the way from the first to the second."""
    return Box(*(start + share * (end - start) for start, end in zip(first, second, strict=True)))


def between(earlier: Moment, later: Moment | None, time: float) -> Moment:
    """What to show at this second: the nearer moment's objects, each on its way to its place in the other."""
    if later is None or later.after_cut or later.size != earlier.size or time <= earlier.time:
        return earlier
    share = min((time - earlier.time) / (later.time - earlier.time), 1)
    near, far, share = (earlier, later, share) if share < 0.5 else (later, earlier, 1 - share)
    objects = []
    for found in near.objects:
        other = nearest_namesake(found, far.objects)
        mutual = other and nearest_namesake(other, near.objects) is found
        objects.append(replace(found, box=blend(found.box, other.box, share)) if other and mutual else found)
    return replace(near, objects=objects)
