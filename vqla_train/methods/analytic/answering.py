"""Answering questions about a frame from what the heads see in it."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from vqla_data.schema import QUADRANTS, Box, Prediction
from vqla_train.core.detection import Detection
from vqla_train.core.stage import Queries
from vqla_train.guard.parsing import UNKNOWN, Refusal, Request
from vqla_train.methods.analytic.grids import to_pixels
from vqla_train.methods.analytic.heads import FRAMES_AT_ONCE, KINDS, Kind, RidgeHeads
from vqla_train.methods.analytic.voting import Candidates, Found

PRESENT = 0.2
"""Below this confidence an object is said not to be in the frame."""


class Answer(NamedTuple):
    text: str
    box: Box | None = None
    confidence: float = 0.0
    note: str | None = None


class View:
    """One frame. Its objects are looked for once, however many questions there are."""

    def __init__(self, heads: RidgeHeads, patches: Tensor) -> None:
        self.heads, self.patches = heads, patches

    @cached_property
    def candidates(self) -> dict[Kind, Candidates]:
        expanded = self.heads.expansion(self.patches)
        return {kind: detector.find(expanded) for kind, detector in self.heads.detectors.items() if detector.names}

    def detections(self, width: int, height: int, least_confidence: float) -> list[Detection]:
        detections = []
        for kind, candidates in self.candidates.items():
            for found in candidates.distinct(least_confidence):
                acts = kind == "tool" and not self.heads.actions.sums.empty
                action = self.heads.actions.predict(self.patches, found.name, found.box).name if acts else None
                box = to_pixels(found.box, width, height)
                detections.append(Detection(found.name, kind, box, found.confidence, action))
        return sorted(detections, key=lambda detection: -detection.confidence)

    def answer(self, request: Request) -> Answer:
        """A best guess is given even where the note says that the object is not there."""
        place = " or ".join(request.quadrants) if len(request.quadrants) < len(QUADRANTS) else "frame"
        if request.type in KINDS:
            kind: Kind = "tool" if request.type == "tool" else "organ"
            found = self.candidates[kind].strongest(self.candidates[kind].names, request.quadrants)
            note = f"no learned {kind} seems to be in the {place}" if found.confidence < PRESENT else None
            return Answer(found.name, found.box, found.confidence, note)

        fitting = [one for one in self.candidates.values() if set(one.names) & set(request.names)]
        candidates = max(fitting, key=lambda one: one.strongest(request.names, request.quadrants).confidence)
        found = candidates.strongest(request.names, request.quadrants)
        notes = [f"'{request.subject}' was read as {found.name}"] if request.guessed else []
        if found.confidence < PRESENT:
            notes.append(f"{found.name} is probably not in the {place}")
        if request.type == "action":
            answer = self._action(found)
        elif request.type == "location":
            clearest = candidates.clearest(request.names, request.quadrants)
            answer = Answer(clearest.box.quadrant(1, 1), clearest.box, clearest.confidence)
        elif found.confidence >= 0.5:
            answer = Answer("yes", found.box, found.confidence)
        else:
            answer = Answer("no", None, 1 - found.confidence)
        return answer._replace(note="; ".join(notes) or None)

    def _action(self, tool: Found) -> Answer:
        action, box = self.heads.actions.predict(self.patches, tool.name, tool.box), tool.box
        if action.on_organ and (organs := self.candidates.get("organ")):
            likely = organs.distinct(0.5) or [organs.strongest(organs.names)]
            box = box.union(max(likely, key=lambda organ: organ.box.intersection(tool.box).area).box)
        return Answer(action.name, box, tool.confidence * action.confidence)


class Router:
    """Decides who answers a question: the detectors, the general head, or nobody."""

    def __init__(self, heads: RidgeHeads) -> None:
        self.heads, self.learned = heads, {kind: heads.detectors[kind].names for kind in KINDS}
        self.parser = heads.question_parser()

    def _lacking(self, request: Request) -> str | None:
        """Why the detectors cannot answer."""
        tools, organs = self.learned["tool"], self.learned["organ"]
        if request.type in KINDS:
            return None if (tools if request.type == "tool" else organs) else f"{request.type}s were never learned"
        if request.type not in ("location", "action", "presence") or not request.names:
            return f"{request.type} questions were never learned"
        if request.type == "action" and self.heads.actions.sums.empty:
            return "actions were never learned"
        if request.type == "action" and not set(request.names) & set(tools):
            return "actions of organs were never learned"
        return None

    def route(self, question: str) -> Request | Answer | None:
        """A request for the detectors, a refusal, or None for the general head."""
        general = self.heads.general
        request = self.parser.parse(question)
        lacking = request.reason if isinstance(request, Refusal) else self._lacking(request)
        if isinstance(request, Request) and not lacking:
            return None if general.has_seen(question) and not request.templated else request
        understood = any(self.learned.values()) and (isinstance(request, Request) or request.unknown_name)
        if general.has_seen(question) or (general.familiarity(question) and not understood):
            return None
        return Answer(UNKNOWN, note=lacking)


def _general_answers(heads: RidgeHeads, patches: Tensor, places: list[int], questions: list[str]) -> list[Answer]:
    answers = []
    for question, (text, box, confidence) in zip(
        questions, heads.general.predict(patches, places, questions), strict=True
    ):
        familiarity = heads.general.familiarity(question)
        note = "some of the question's words were never learned" if familiarity < 1 else None
        answers.append(Answer(text, box, confidence * familiarity, note))
    return answers


def answer_all(heads: RidgeHeads, queries: Queries) -> list[Prediction]:
    assert queries.features is not None
    router, by_row = Router(heads), defaultdict(list)
    routes = {question: router.route(question) for question in set(queries.questions)}
    for index, row in enumerate(queries.rows):
        by_row[row].append(index)
    answers: dict[int, Answer] = {}
    rows = sorted(by_row)
    for start in range(0, len(rows), FRAMES_AT_ONCE):
        batch = rows[start : start + FRAMES_AT_ONCE]
        patches, others = heads.grid.read(queries.features.read(batch)), {}
        for place, row in enumerate(batch):
            view = View(heads, patches[place])
            for index in by_row[row]:
                if (route := routes[queries.questions[index]]) is None:
                    others[index] = place
                else:
                    answers[index] = view.answer(route) if isinstance(route, Request) else route
        if others:
            questions = [queries.questions[index] for index in others]
            answers.update(zip(others, _general_answers(heads, patches, list(others.values()), questions), strict=True))
    return [
        Prediction(
            id=queries.ids[index],
            answer=answer.text,
            box=answer.box and to_pixels(answer.box, *queries.sizes[index]),
            confidence=round(answer.confidence, 4),
            note=answer.note,
        )
        for index, answer in sorted(answers.items())
    ]
