"""What the model sees in one frame: its objects, and the answers to questions that were understood."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vqla_data.questions.types.action import action_box
from vqla_data.schema import QUADRANTS, Box, ObjectKind
from vqla_train.core.detection import Detection
from vqla_train.guard.parsing import Request
from vqla_train.methods.analytic.grids import to_pixels
from vqla_train.methods.analytic.interactions import INTERACTIONS
from vqla_train.methods.analytic.model import AnalyticModel, DetectorKind
from vqla_train.methods.analytic.voting import Candidates, Found

PROBABLY_ABSENT = 0.2
"""Below this confidence, the answer's note says that the object is probably not in the frame."""
PRESENT = 0.5
SECOND_INSTANCE = 0.3
"""From this confidence on, another tool of the same name has a say in what such a tool is doing."""
MOST_INSTANCES = 3


class Answer(NamedTuple):
    """An answer whose box is in normalised coordinates."""

    text: str
    box: Box | None = None
    confidence: float = 0.0
    note: str | None = None


class FrameView:
    """One frame. Its objects are looked for once, however many questions there are.

    A subclass that overrides `find` answers the same questions with another detector.
    """

    def __init__(self, model: AnalyticModel, features: Tensor | np.ndarray) -> None:
        """`features` are the backbone's for this frame: patches × channels."""
        self.model, self.features, self.patches = model, features, model.grid.read(features)

    @cached_property
    def candidates(self) -> dict[DetectorKind, Candidates]:
        """The guesses of each detector that has learned a name."""
        expanded = self.model.expansion(self.patches)
        return {kind: self.find(kind, expanded) for kind, detector in self.model.detectors.items() if detector.names}

    def find(self, kind: DetectorKind, expanded: Tensor) -> Candidates:
        """One detector's guesses, from the frame's expanded patches."""
        return self.model.detectors[kind].find(expanded)

    def detections(self, width: int, height: int, least_confidence: float) -> list[Detection]:
        """The frame's objects, best first, with boxes in the pixels of a frame of this size."""
        detections = []
        for kind, candidates in self.candidates.items():
            for found in candidates.distinct(least_confidence):
                acts = kind == "tool" and self.model.knows_at_box("action", found.name)
                action = self._interaction("action", [found]).text if acts else None
                own: ObjectKind = "object" if kind == "tool" and found.name in self.model.drawn("object") else kind
                detections.append(
                    Detection(found.name, own, to_pixels(found.box, width, height), found.confidence, action)
                )
        return sorted(detections, key=lambda detection: -detection.confidence)

    def answer(self, request: Request) -> Answer:
        """For a request that the model can answer. A best guess is given even where the note says that it is absent."""
        if request.type == "count":
            return self._count()
        if request.type in ("tool", "organ", "object"):
            return self._name(request.type, request.quadrants)
        if drawn := self.model.answerable_at_box(request):
            answer, name = self._about_object(request, drawn)
        else:
            name = next((name for name in request.names if self.model.frame_head.knows(request.type, name)), None)
            answer = _likeliest(self.model.frame_head.classify(request.type, name, self.patches))
        notes = [f"'{request.subject}' was read as {name}" if request.guessed else None, answer.note]
        return answer._replace(note="; ".join(filter(None, notes)) or None)

    def _name(self, kind: str, quadrants: Sequence[str]) -> Answer:
        # A reworded "what is in the corner?" is read as a tool question, also where only other objects are known.
        names = self.model.drawn(kind) or self.model.drawn("object")
        found = self.candidates["organ" if kind == "organ" else "tool"].strongest(names, quadrants)
        note = (
            f"no learned {kind} seems to be in the {_place(quadrants)}" if found.confidence < PROBABLY_ABSENT else None
        )
        return Answer(found.name, found.box, found.confidence, note)

    def _count(self) -> Answer:
        if not (tools := self.model.drawn("tool")):
            return _likeliest(self.model.frame_head.classify("count", None, self.patches))
        seen = [found.confidence for found in self.candidates["tool"].distinct(PROBABLY_ABSENT) if found.name in tools]
        sureness = float(np.prod([max(confidence, 1 - confidence) for confidence in seen]))
        return Answer(str(sum(confidence >= PRESENT for confidence in seen)), None, sureness)

    def _about_object(self, request: Request, names: list[str]) -> tuple[Answer, str | None]:
        """The answer, and which of the names it is about."""
        fitting = [one for one in self.candidates.values() if set(one.names) & set(names)]
        candidates = max(fitting, key=lambda one: one.strongest(names, request.quadrants).confidence)
        found = candidates.strongest(names, request.quadrants)
        if request.type in INTERACTIONS:
            others = candidates.distinct(SECOND_INSTANCE, [found.name], request.quadrants)
            answer = self._interaction(request.type, others[:MOST_INSTANCES] or [found])
        elif request.type == "location":
            clearest = candidates.clearest(names, request.quadrants)
            answer = Answer(clearest.box.quadrant(1, 1), clearest.box, clearest.confidence)
        else:
            answer = self._presence(found, anywhere=len(request.quadrants) == len(QUADRANTS))
        if found.confidence < PROBABLY_ABSENT and answer.text != "yes":
            answer = answer._replace(note=f"{found.name} is probably not in the {_place(request.quadrants)}")
        return answer, found.name

    def _presence(self, found: Found, anywhere: bool) -> Answer:
        present = found.confidence
        if anywhere and self.model.frame_head.knows("presence", found.name):
            present = (present + self.model.frame_head.classify("presence", found.name, self.patches).get("yes", 0)) / 2
        return Answer("yes", found.box, present) if present >= PRESENT else Answer("no", None, 1 - present)

    def _interaction(self, type: str, tools: list[Found]) -> Answer:
        """The action or target that these tools of one name most likely have, with the box of the one that has it."""
        boxes = torch.tensor([tool.box for tool in tools])
        answers, probabilities, on_organ = self.model.classify_at_box(type, tools[0].name, self.patches, boxes)
        confidences = torch.tensor([tool.confidence for tool in tools], dtype=torch.float64)
        weighted = probabilities * confidences[: len(probabilities), None]
        column = int(weighted.sum(0).argmax())
        row = int(weighted[:, column].argmax())
        box = tools[row].box
        if on_organ[row] and (organs := self.candidates.get("organ")):
            box = action_box(box, [organ.box for organ in organs.distinct(PRESENT) or [organs.strongest(organs.names)]])
        return Answer(answers[column], box, weighted[row, column].item())


def _place(quadrants: Sequence[str]) -> str:
    return " or ".join(quadrants) if len(quadrants) < len(QUADRANTS) else "frame"


def _likeliest(probabilities: dict[str, float]) -> Answer:
    text = max(probabilities, key=probabilities.__getitem__)
    return Answer(text, None, probabilities[text])
