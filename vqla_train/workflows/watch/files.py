"""`watch --out`: the predictions, the overlay and the timeline, in one pass."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vqla_data.progress import progress_bar
from vqla_data.store.outputs import output, user_path
from vqla_data.store.workspace import WorkspaceLike
from vqla_train.workflows.watch.footage import Footage
from vqla_train.workflows.watch.moments import Moment
from vqla_train.workflows.watch.observer import Observer
from vqla_train.workflows.watch.overlay import write_overlay
from vqla_train.workflows.watch.timeline import Timeline

PREDICTIONS, OVERLAY, TIMELINE = "predictions.jsonl", "overlay.mp4", "timeline.html"


class Written(NamedTuple):
    """What `write_files` made."""

    folder: Path
    frames: int
    """How many were analysed."""
    seconds: float
    """The length of the footage."""
    notes: list[str]


def write_files(observer: Observer, footage: Footage, out: Path | str, workspace: WorkspaceLike = None) -> Written:
    """Write the three files into the folder `out`, all or none. Memory does not grow with the footage."""
    timeline, frames = Timeline(footage.duration, 1 / footage.fps, observer.colour), 0
    with (
        output(out, workspace, folder=True) as folder,
        (folder / PREDICTIONS).open("w", encoding="ascii", newline="\n") as lines,
        progress_bar("Frames", math.ceil(footage.duration * footage.fps - 1e-6)) as advance,
    ):

        def recorded() -> Iterator[Moment]:
            nonlocal frames
            for moment in observer.moments(footage):
                lines.write(json.dumps(moment.record()) + "\n")
                timeline.add(moment)
                frames += 1
                advance(1)
                yield moment

        write_overlay(folder / OVERLAY, footage, recorded(), observer.colour)
        notes = observer.notes + footage.faults()
        (folder / TIMELINE).write_text(timeline.document(observer.trained.learner.config.name, notes), encoding="utf-8")
    return Written(user_path(out), frames, timeline.duration, notes)
