"""How often the tracker is right, and how much drawing it saves. It needs the real frames, and about 10 CPU minutes.

python -m tools.benchmarks.tracking M2CAI_FOLDER ENDOVIS17_TRAINING_FOLDER WORKSPACE
"""

import json
import math
import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from vqla_data import Dataset, Workspace, build_dataset
from vqla_data.annotate.pictures import frame_pixels
from vqla_data.runtime.allocator import reuse_freed_memory
from vqla_data.schema import Box, Scene
from vqla_data.tracking.interface import MIN_CONFIDENCE, Sighting
from vqla_data.tracking.sam2 import Sam2Tracker

RIGHT_IOU = 0.5
AHEAD = 5  # frames that each drawn box is followed for
TIMED_FRAMES = 9
M2CAI_TEST, M2CAI_STEP = ["v07", "v09"], 25
ENDOVIS_FRAMES = 16  # of each sequence but the first, on which settings were chosen


class Track(NamedTuple):
    """One object's true boxes in a run, from its frame `first` on."""

    first: int
    boxes: list[Box]


def tracks_of(run: list[Scene]) -> list[Track]:
    """The labels have no tracks, so objects of one name are paired from frame to frame by their distance."""
    tracks: list[Track] = []
    live: dict[str, list[Track]] = {}
    for place, scene in enumerate(run):
        boxes = defaultdict(list)
        for item in scene.objects:
            if item.box and not item.doubt:
                boxes[item.name].append(item.box)
        before, live = live, defaultdict(list)
        for name, found in boxes.items():
            old = before.get(name, [])
            costs = np.array([[math.dist(box, track.boxes[-1]) ** 2 for track in old] for box in found])
            continued = dict(zip(*linear_sum_assignment(costs), strict=True))
            for number, box in enumerate(found):
                if number not in continued:
                    tracks.append(Track(place, []))
                live[name].append(old[continued[number]] if number in continued else tracks[-1])
                live[name][-1].boxes.append(box)
    return tracks


def is_right(box: Box | None, truth: Box | None) -> bool:
    return bool(box and truth and box.iou(truth) >= RIGHT_IOU)


def drawn_with_keyframes(boxes: list[Box]) -> int:
    """The first and the last box, and then always the worst interpolated one, until all are right."""
    keys = {0, len(boxes) - 1}
    while True:
        ious = {
            place: Box(*np.average([boxes[a], boxes[b]], 0, [b - place, place - a])).iou(boxes[place])
            for a, b in pairwise(sorted(keys))
            for place in range(a + 1, b)
        }
        if min(ious.values(), default=1) >= RIGHT_IOU:
            return len(keys)
        keys.add(min(ious, key=ious.__getitem__))


class TrackedRun:
    """What the tracker finds in one run, from any start. Each step is computed once."""

    def __init__(self, tracker: Sam2Tracker, pictures: list[np.ndarray]) -> None:
        self.tracker, self.pictures = tracker, pictures
        self.found: dict[tuple[int, Box], list[Sighting | None]] = {}

    def follow(self, start: int, box: Box, frames: int) -> Iterator[Sighting | None]:
        if (key := (start, box)) not in self.found:
            self.tracker.start(key, self.pictures[start], box)
        found = self.found.setdefault(key, [])
        for ahead, picture in enumerate(self.pictures[start + 1 : start + 1 + frames]):
            if ahead == len(found):
                found.append(self.tracker.step(key, picture))
            yield found[ahead]

    def next_frames(self, track: Track) -> Counter[str]:
        """From every fifth box, follow the object for five frames, also past its last one."""
        counts = Counter[str]()
        for start in range(0, len(track.boxes), AHEAD):
            going = True
            for place, found in enumerate(self.follow(track.first + start, track.boxes[start], AHEAD), start + 1):
                truth = track.boxes[place] if place < len(track.boxes) else None
                going = going and found is not None and found.confidence >= MIN_CONFIDENCE
                right = is_right(found and found.box, truth)
                counts.update(proposed=going, proposed_right=going and right, true_boxes=truth is not None)
                counts.update(right_without_stopping=right, copied_right=is_right(track.boxes[start], truth))
                if not (going or truth):
                    break
        return counts

    def drawn_with_tracking(self, track: Track) -> int:
        """The first box, and each one that is wrong or where the tracker stopped. Tracking restarts from those."""
        drawn = place = 0
        while place < len(track.boxes):
            drawn, start, place = drawn + 1, place, place + 1
            ahead = len(track.boxes) - place
            for found in self.follow(track.first + start, track.boxes[start], ahead) if ahead else ():
                if not (found and found.confidence >= MIN_CONFIDENCE and is_right(found.box, track.boxes[place])):
                    break
                place += 1
        return drawn


def measure_run(tracker: Sam2Tracker, dataset: Dataset, run: list[Scene]) -> Counter[str]:
    tracked = TrackedRun(tracker, [frame_pixels(dataset, scene.frame) for scene in run])
    counts = Counter(runs=1, frames=len(run))
    for track in tracks_of(run):
        counts.update(tracked.next_frames(track))
        counts.update(tracks=1, drawing_each=len(track.boxes), with_keyframes=drawn_with_keyframes(track.boxes))
        counts.update(with_tracking=tracked.drawn_with_tracking(track))
    for key in tracked.found:
        tracker.end(key)
    return counts


def m2cai_runs(dataset: Dataset) -> list[list[Scene]]:
    """Every run of two or more labelled frames, a second apart."""
    runs: list[list[Scene]] = []
    for scene in sorted(dataset.scenes("test"), key=lambda scene: scene.frame.key):
        if runs and runs[-1][-1].frame.key == (scene.frame.video, scene.frame.frame - M2CAI_STEP):
            runs[-1].append(scene)
        else:
            runs.append([scene])
    return [run for run in runs if len(run) > 1]


def endovis_runs(dataset: Dataset) -> list[list[Scene]]:
    """One seeded run of each sequence but the first."""
    videos, draw = defaultdict(list), random.Random(0)
    for scene in sorted(dataset.scenes(), key=lambda scene: scene.frame.key):
        videos[scene.frame.video].append(scene)
    sequences = list(videos.values())[1:]
    return [scenes[draw.randrange(len(scenes) - ENDOVIS_FRAMES) :][:ENDOVIS_FRAMES] for scenes in sequences]


def seconds_a_frame(tracker: Sam2Tracker, dataset: Dataset, run: list[Scene]) -> dict[str, float]:
    """CPU seconds for one object, and for a second one or a restart, whose pictures are encoded already."""
    pictures, track, seconds = [frame_pixels(dataset, scene.frame) for scene in run], tracks_of(run)[0], {}
    for case in ("first_object", "further_object"):
        tracker.start(case, pictures[0], track.boxes[0])
        start = time.process_time()
        for picture in pictures[1:]:
            tracker.step(case, picture)
        seconds[case] = (time.process_time() - start) / (len(pictures) - 1)
    return seconds


def measure(m2cai: Path, endovis17: Path, workspace: Workspace) -> dict[str, dict]:
    tracker, results = Sam2Tracker(device="cpu"), defaultdict[str, Counter](Counter)
    chole = build_dataset("m2cai", m2cai, "m2cai", workspace, test=M2CAI_TEST)
    robotic = build_dataset("endovis17", endovis17, "endovis17", workspace)
    runs = m2cai_runs(chole)
    seconds = seconds_a_frame(tracker, chole, next(run for run in runs if len(run) >= TIMED_FRAMES))
    for dataset, chosen in ((chole, runs), (robotic, endovis_runs(robotic))):
        for run in chosen:
            counts, video = measure_run(tracker, dataset, run), run[0].frame.video
            print(video, run[0].frame.frame, dict(counts), file=sys.stderr, flush=True)
            for part in (dataset.name, video):
                results[part].update(counts)
    return {**results, "cpu_seconds_a_frame": seconds}


if __name__ == "__main__":
    reuse_freed_memory()
    print(json.dumps(measure(Path(sys.argv[1]), Path(sys.argv[2]), Workspace(sys.argv[3])), indent=2))
