"""What the live page shows: the analysis so far, the frame at any second, and answers about it."""

import threading
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from PIL import Image

from vqla_data.errors import VqlaError
from vqla_data.pages.html import image_uri
from vqla_data.questions.names import english
from vqla_data.schema import Box
from vqla_train.runs.trained_model import EncodedFrames
from vqla_train.workflows.watch.footage import Footage, TimedFrame
from vqla_train.workflows.watch.moments import Moment, between, caption
from vqla_train.workflows.watch.observer import Observer
from vqla_train.workflows.watch.overlay import LONGEST_SIDE
from vqla_train.workflows.watch.timeline import Timeline

_DECODE_AHEAD = 3.0  # seconds; a later frame is reached by seeking
_TOLERANCE = 1e-4
_EXAMPLES = 40


class Player:
    """The frame on screen at any second. Playing on decodes on; jumping seeks. Threads may share it."""

    def __init__(self, footage: Footage) -> None:
        self.footage, self._lock = footage, threading.Lock()
        self._seek(0.0)

    def _seek(self, time: float) -> None:
        self._frames: Iterator[TimedFrame] = self.footage.frames(time)
        if (first := next(self._frames, None)) is None:  # the footage ends before this second
            return self._seek(max(0.0, 2 * time - self.footage.duration - 1))
        self._shown, self._next = first, next(self._frames, None)

    def frame(self, time: float) -> TimedFrame:
        """The last frame that starts at or before this second."""
        with self._lock:
            time, step = min(time, self.footage.duration) + _TOLERANCE, 1 / self.footage.rate
            if time < self._shown.time or (self._next and time > self._next.time + _DECODE_AHEAD):
                self._seek(max(0.0, time - step))
            while self._next and self._next.time <= time:
                self._shown, self._next = self._next, next(self._frames, None)
            return self._shown


def _shares(box: Box, size: tuple[int, int]) -> Box:
    return box.clipped(*size).scaled(1 / size[0], 1 / size[1])


class Session:
    """Analyses footage in a thread of its own, for as long as its `with` block lasts.

    The page gets boxes as shares of the frame, from 0 to 1.
    """

    def __init__(self, observer: Observer, footage: Footage) -> None:
        self.observer, self.footage, self.player = observer, footage, Player(footage)
        self.timeline = Timeline(footage.duration, 1 / footage.fps, observer.colour)
        self.moments: list[Moment] = []
        self.finished, self.failure = False, ""
        self._lock, self._preparing, self._stopped = threading.Lock(), threading.Lock(), threading.Event()
        self._worker = threading.Thread(target=self._analyse, daemon=True)
        self._encoded = lru_cache(maxsize=4)(lambda time: observer.encode([self.player.frame(time).pixels()]))

    def __enter__(self) -> "Session":
        self._worker.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopped.set()
        self._worker.join()

    def _analyse(self) -> None:
        try:
            for moment in self.observer.moments(self.footage):
                with self._lock:
                    self.moments.append(moment)
                    self.timeline.add(moment)
                if self._stopped.is_set():
                    return
        except Exception as error:
            self.failure = f"The analysis stopped: {error}"
            if not isinstance(error, VqlaError):
                raise
        finally:
            self.finished = True

    def state(self) -> dict[str, Any]:
        """How far the analysis is, and its timeline so far."""
        questions = [text for texts in self.observer.learned.values() for text in texts.values()]
        with self._lock:
            return {
                "method": self.observer.trained.learner.config.name,
                "duration": self.timeline.duration,
                "rate": self.footage.rate,
                "finished": self.finished,
                "reached": self.timeline.reached,
                "failure": self.failure,
                "notes": self.observer.notes + self.footage.faults(),
                "questions": [text.replace("_", " ") for text in questions[:_EXAMPLES]],
                "timeline": self.timeline.fragment(),
            }

    def _moment(self, time: float) -> Moment | None:
        with self._lock:
            if not self.moments or (time >= self.timeline.reached and (self.failure or not self.finished)):
                return None
            place = max(bisect_right(self.moments, time + _TOLERANCE, key=lambda moment: moment.time), 1)
            return between(self.moments[place - 1], next(iter(self.moments[place : place + 1]), None), time)

    def view(self, time: float) -> dict[str, Any]:
        """The frame at this second, with its objects; they are None until the analysis gets there."""
        frame = self.player.frame(time)
        view = {"time": frame.time, "picture": image_uri(Image.fromarray(frame.pixels(LONGEST_SIDE)))}
        if (moment := self._moment(frame.time)) is None:
            return view | {"objects": None, "phase": None}
        objects = [
            {
                "label": caption(found),
                "box": _shares(found.box, moment.size),
                "colour": self.observer.colour(found.name),
                "confidence": found.confidence,
            }
            for found in moment.objects
        ]
        return view | {
            "objects": objects,
            "unfamiliar": moment.unfamiliar,
            "phase": moment.phase and english(moment.phase),
        }

    def prepare(self, time: float) -> EncodedFrames:
        """Run the backbone on the frame at this second. The page asks for that on a pause, before any question."""
        with self._preparing:
            return self._encoded(self.player.frame(time).time)

    def ask(self, time: float, question: str) -> dict[str, Any]:
        """The model's answer about the frame at this second."""
        frames = self.prepare(time)
        said = self.observer.trained.answer(frames, question)
        box = said.box and _shares(said.box, frames.sizes[0])
        return {"answer": english(said.answer), "box": box, "confidence": said.confidence, "note": said.note}
