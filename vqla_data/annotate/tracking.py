"""Following boxes through a video in the background. What the tracker finds is stored as proposals, frame by frame."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

import numpy as np

from vqla_data.annotate.frame_edits import OnFrame
from vqla_data.annotate.pictures import frame_pixels
from vqla_data.annotate.refusals import Refused
from vqla_data.annotate.session import Session
from vqla_data.annotate.tracks import label
from vqla_data.errors import VqlaError
from vqla_data.formats.clips import frames_between
from vqla_data.schema import UNKNOWN_VIDEO, Frame
from vqla_data.store.annotations import Annotations
from vqla_data.store.dataset import Dataset
from vqla_data.store.labels import EditedObject, Proposal
from vqla_data.tracking.interface import MIN_CONFIDENCE, Sighting, Tracker

PICTURES_PER_SECOND = 3  # that the tracker is shown, where the frames were sampled from a video file
MOST_BETWEEN = 8


class TrackRequest(OnFrame):
    """Follow one object of the frame in view, or with None all of them."""

    track: str | None = None
    direction: Literal[1, -1] = 1


@dataclass(eq=False)
class _Run:
    """One object on its way. `index` is the last frame in which its box is known."""

    key: int
    item: EditedObject
    index: int
    direction: Literal[1, -1]
    layout: str
    started: bool = False


def pictures_between(dataset: Dataset, one: Frame, other: Frame) -> list[np.ndarray]:
    """A few evenly spaced pictures of the video file on the way from one sample to another; none without the file."""
    first, last = sorted((one, other), key=lambda frame: frame.frame)
    start, end = dataset.image_path(first), dataset.image_path(last)
    if not (start and end) or first.time is None or last.time is None or first.crop:
        return []
    parts, gap = min(round((last.time - first.time) * PICTURES_PER_SECOND), MOST_BETWEEN + 1), last.frame - first.frame
    wanted = {round(gap * part / parts) for part in range(1, parts)}
    pictures = [frame.pixels() for place, frame in enumerate(frames_between(start, end), 1) if place in wanted]
    return pictures if first is one else pictures[::-1]


class Tracking:
    """The objects that are being followed. They take turns, a frame each, in one thread."""

    def __init__(self, session: Session, tracker: Tracker) -> None:
        self._session, self._tracker = session, tracker
        self._keys, self._lock = count(), threading.Lock()
        self._runs: list[_Run] = []
        self._endings: list[str] = []
        self._has_started = False
        self._thread: threading.Thread | None = None

    def status(self) -> dict[str, Any]:
        """Whether anything is being followed, and a sentence for each object."""
        with self._lock:
            going = [f"Following {label(run.item)}" for run in self._runs]
            if going and not self._has_started:
                going = ["Loading the tracker. Its first use downloads it."]
            return {"running": bool(self._runs), "lines": [*going, *self._endings]}

    def start(self, request: TrackRequest, layout: str | None = None) -> None:
        """Follow the objects from this frame. What was proposed for them further on is dropped."""
        session, index, direction = self._session, request.index, request.direction
        with session.transaction(write=True, layout=layout) as store, self._lock:
            state, video = session.state(index, request.version), session.video_of(index)
            objects = [item for item in state.labels.objects if item.box and request.track in (None, item.track)]
            if not (objects := [item.model_copy(deep=True) for item in objects if not item.doubt]):
                raise Refused("Draw a box to follow first.")
            if state.source.frame.video == UNKNOWN_VIDEO:
                raise Refused("These frames belong to no video. Build the dataset again with --video-pattern.")
            if not self._runs:
                self._endings.clear()
            for item in objects:
                self._drop_proposals(store, str(item.track), index, direction)
                same = (item.track, direction, True)
                self._runs = [run for run in self._runs if (run.item.track, run.direction, run.index in video) != same]
                self._runs.append(_Run(next(self._keys), item, index, direction, session.layout))
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, daemon=True)
                self._thread.start()

    def _drop_proposals(self, store: Annotations, track: str, index: int, direction: int) -> None:
        video = self._session.video_of(index)
        for other in range(index + direction, video.stop if direction > 0 else video.start - 1, direction):
            state = self._session.frames[other]
            if not any(proposal.track == track for proposal in state.all_proposals.values()):
                return
            store.set_tracked(state.source.frame.key, track, None)

    def cancel(self) -> None:
        """Stop following. The proposals so far stay."""
        with self._lock:
            self._endings += [f"{label(run.item)}: cancelled." for run in self._runs]
            self._runs = []

    def wait(self) -> None:
        """Return once nothing is being followed."""
        if thread := self._thread:
            thread.join()

    def _turns(self) -> Iterator[_Run]:
        known: set[int] = set()
        while True:
            with self._lock:
                runs = list(self._runs)
                if not runs and not known:
                    self._thread = None
                    return
            for key in known - {run.key for run in runs}:
                with suppress(VqlaError):
                    self._tracker.end(key)
            known = {run.key for run in runs}
            yield from (run for run in runs if run in self._runs)

    def _work(self) -> None:
        for run in self._turns():
            try:
                ending = self._advance(run)
            except Exception as error:  # the page must learn of it, and the other objects go on
                ending = str(error) or type(error).__name__
            with self._lock:
                if ending and run in self._runs:
                    self._runs.remove(run)
                    self._endings.append(f"{label(run.item)}: {ending}")

    def _advance(self, run: _Run) -> str | None:
        """Follow an object into its next frame. Says why, if that is the end."""
        session, index = self._session, run.index + run.direction
        with session.transaction(layout=run.layout):
            here = session.frames[run.index].source.frame
            if index not in session.video_of(run.index):
                return f"followed to the video's {'end' if run.direction > 0 else 'start'}."
            there = session.frames[index].source.frame
            low, high = sorted((here.frame, there.frame))
            if any(video == here.video and low < first < high for video, first, _ in session.removed):
                return f"stopped after frame {here.frame}, where frames were removed."
        if not run.started and run.item.box:
            self._tracker.start(run.key, frame_pixels(session.dataset, here), run.item.box)
            run.started = self._has_started = True
        found = None
        for picture in (*pictures_between(session.dataset, here, there), frame_pixels(session.dataset, there)):
            if run in self._runs:
                found = self._tracker.step(run.key, picture)
        if found is None or found.confidence < MIN_CONFIDENCE:
            return f"{'unsure' if found else 'out of view'} on frame {there.frame}."
        return self._propose(run, index, found)

    def _propose(self, run: _Run, index: int, found: Sighting) -> str | None:
        fields = run.item.model_dump(include={"name", "kind", "action", "target", "track"})
        proposal = Proposal(**fields, box=found.box, confidence=round(found.confidence, 3), direction=run.direction)
        with self._session.transaction(write=True, layout=run.layout) as store:
            state = self._session.frames[index]
            if state.has_box_for(proposal):
                return f"frame {state.source.frame.frame} has its box already."
            if run in self._runs:  # else it was cancelled, or restarted from a correction
                store.set_tracked(state.source.frame.key, str(proposal.track), proposal)
        run.index = index
        return None
