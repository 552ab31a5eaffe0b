"""Running a model over footage."""

import threading
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from vqla_data.errors import UsageError
from vqla_data.questions.names import QUADRANT_SPELLINGS, fold
from vqla_data.questions.templates import match_template, question_key
from vqla_data.questions.types import TYPES, question_type
from vqla_data.schema import Prediction
from vqla_data.schema.scene import ObjectKind
from vqla_train.core.detection import Detection
from vqla_train.runs.trained_model import EncodedFrames, TrainedModel
from vqla_train.workflows.watch.footage import Footage
from vqla_train.workflows.watch.moments import Moment
from vqla_train.workflows.watch.smoothing import FAINTEST, smooth

# Light colours that tissue lacks.
COLOURS = ("#ffe81a", "#4be0ff", "#7dff8a", "#ff9df2", "#ffffff", "#9db4ff", "#ffb84d", "#2ee6b8", "#d2a8ff", "#c8e66b")
_FINDING: dict[str, ObjectKind] = {"tool": "tool", "object": "object", "organ": "organ", "anatomy": "organ"}
_SAME_OBJECT_IOU = 0.5
_GPU_BATCH = 8


class Observer:
    """Finds each frame's objects and phase. A learner that cannot list objects is asked the questions it learned."""

    def __init__(self, trained: TrainedModel, min_confidence: float = 0.5, smoothing: bool = True) -> None:
        if not 0 < min_confidence <= 1:
            raise UsageError("--min-confidence must be above 0, and at most 1.")
        self.trained, self.min_confidence, self.smoothing = trained, min_confidence, smoothing
        self._encoding, self.unfamiliar = threading.Lock(), 0
        self.subjects = {fold(name): name for stage in trained.history.stages for name in stage.subjects}
        self.learned: dict[str, dict[str, str]] = defaultdict(dict)
        """For each type, the questions of it that the run learned, by the folded name or quadrant in them."""
        for wordings in trained.guard.questions.lexicon.wordings or [{}]:
            for key in trained.history.blind.questions:
                if match := match_template(key, wordings, TYPES):
                    slot = self.subjects.get(fold(match[1]), match[1])
                    question = question_type(match[0]).question(wordings, slot)
                    self.learned[match[0]][fold(slot)] = question if question_key(question) == key else key

    @property
    def notes(self) -> list[str]:
        """What the viewer should know of this model."""
        notes = [] if "phase" in self.learned else ["this run learned no phases"]
        if not self.trained.learner.lists_objects:
            notes.append(
                "this method cannot list objects, so it is asked its questions, and finds some that are absent"
            )
        if self.unfamiliar:
            notes.append(f"{self.unfamiliar:,} frames are unlike those that the run learned from, and are left empty")
        return notes

    def colour(self, name: str) -> str:
        """The colour of a class, the same in the page, the overlay and the timeline."""
        known = list(self.subjects)
        return COLOURS[(known.index(fold(name)) if fold(name) in known else zlib.crc32(name.encode())) % len(COLOURS)]

    def encode(self, pictures: Sequence[np.ndarray]) -> EncodedFrames:
        """Threads take turns at the backbone."""
        with self._encoding:
            return self.trained.encode(pictures)

    def moments(self, footage: Footage) -> Iterator[Moment]:
        """A moment for each analysed frame, in flat memory."""
        if self.smoothing:
            return smooth(
                self._unsmoothed(footage, min(FAINTEST, self.min_confidence)), footage.fps, self.min_confidence
            )
        return self._unsmoothed(footage, self.min_confidence)

    def _unsmoothed(self, footage: Footage, min_confidence: float) -> Iterator[Moment]:
        samples, learner = footage.samples(), self.trained.learner
        while batch := list(islice(samples, 1 if learner.device == "cpu" else _GPU_BATCH)):
            frames = self.encode([frame.pixels() for frame, _ in batch])
            listed = self.trained.detect(frames, min_confidence) if learner.lists_objects else None
            for place, (frame, after_cut) in enumerate(batch):
                size = frames.sizes[place]
                if self.trained.check_picture(frames, place):
                    self.unfamiliar += 1
                    yield Moment(frame.number, frame.time, size, [], None, after_cut, unfamiliar=True)
                    continue
                objects = self._asked_objects(frames, place, min_confidence) if listed is None else listed[place]
                phase = self._ask(frames, place, "phase").get("")
                yield Moment(frame.number, frame.time, size, objects, phase.answer if phase else None, after_cut)

    def _ask(self, frames: EncodedFrames, place: int, type: str, only: set[str] | None = None) -> dict[str, Prediction]:
        """The answers to the learned questions of a type, or to those about `only` some names."""
        questions = {slot: text for slot, text in self.learned.get(type, {}).items() if only is None or slot in only}
        if not questions:
            return {}
        queries = frames.queries(list(questions.values()), [place] * len(questions))
        return dict(zip(questions, self.trained.learner.predict(queries), strict=True))

    def _asked_objects(self, frames: EncodedFrames, place: int, min_confidence: float) -> list[Detection]:
        guesses = []
        for type, kind in _FINDING.items():
            for slot, said in self._ask(frames, place, type).items():
                name, quadrant = (
                    self.subjects.get(slot if type == "anatomy" else fold(said.answer)),
                    QUADRANT_SPELLINGS.get(slot),
                )
                # Asked about an empty quadrant, a model tends to point at a tool in another.
                if name and said.box and quadrant in (None, said.box.quadrant(*frames.sizes[place])):
                    guesses.append(Detection(name, kind, said.box, 1.0 if said.confidence is None else said.confidence))
        names = {fold(guess.name) for guess in guesses}
        absent = {
            name for name, said in self._ask(frames, place, "presence", names).items() if fold(said.answer) == "no"
        }
        actions, objects = self._ask(frames, place, "action", names - absent), list[Detection]()
        for guess in sorted(guesses, key=lambda guess: -guess.confidence):
            repeats = any(guess.kind == kept.kind and guess.box.iou(kept.box) > _SAME_OBJECT_IOU for kept in objects)
            if guess.confidence >= min_confidence and fold(guess.name) not in absent and not repeats:
                action = actions.get(fold(guess.name))
                objects.append(replace(guess, action=action.answer if action else None))
        return objects
