"""What a learner finds in a frame without being asked."""

from dataclasses import dataclass

from vqla_data.schema import Box
from vqla_data.schema.scene import ObjectKind


@dataclass(frozen=True)
class Detection:
    """An object in a frame, with its box in the frame's pixels."""

    name: str
    kind: ObjectKind
    box: Box
    confidence: float
    action: str | None = None
