"""How fast `watch --out` runs on an operation, and whether its memory stays flat.

python -m tools.benchmarks.watch RUN FRAMES SCRATCH [SECONDS]

FRAMES is a folder with a picture for every 4 s of a Cholec80 video. They are faded into each other at Cholec80's own
854×480 and 25 frames a second, so the video has its true length and no two frames are alike. Default: all of it.
"""

import json
import mmap
import sys
import time
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import av
import cv2
import numpy as np

from vqla_data.runtime.allocator import reuse_freed_memory
from vqla_train.runs.trained_model import load_model
from vqla_train.workflows.watch.files import write_files
from vqla_train.workflows.watch.footage import Footage, open_footage
from vqla_train.workflows.watch.moments import Moment
from vqla_train.workflows.watch.observer import Observer

SIZE, RATE, APART = (854, 480), 25, 4


def make_video(folder: Path, path: Path, seconds: int | None) -> None:
    pictures = (cv2.resize(frame.pixels(), SIZE) for frame in open_footage(folder).frames())
    steps = np.arange(RATE * APART) / (RATE * APART)
    frames = (cv2.addWeighted(one, 1 - step, other, step, 0) for one, other in pairwise(pictures) for step in steps)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "superfast"}, width=SIZE[0], height=SIZE[1])
        for pixels in islice(frames, seconds and seconds * RATE):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), "rgb24")))
        container.mux(stream.encode())


class _Metered(Observer):
    """Notes the CPU time of the analysis alone, and the resident memory after each frame (on Linux)."""

    cpu_seconds, megabytes = 0.0, list[float]()

    def moments(self, footage: Footage) -> Iterator[Moment]:
        started = time.process_time()
        for moment in super().moments(footage):
            self.cpu_seconds += time.process_time() - started
            self.megabytes.append(int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE / 2**20)
            yield moment
            started = time.process_time()


def measure(run: Path, frames: Path, scratch: Path, seconds: int | None = None) -> dict[str, float]:
    scratch.mkdir(parents=True, exist_ok=True)
    if not (video := scratch / f"{frames.name}-{seconds or 'whole'}.mp4").exists():
        make_video(frames, video, seconds)
    reuse_freed_memory()  # as the command line does
    observer, footage = _Metered(load_model(run)), open_footage(video)
    next(Observer(observer.trained, smoothing=False).moments(footage))  # loads the backbone
    wall, cpu = time.perf_counter(), time.process_time()
    written = write_files(observer, footage, scratch / "out", scratch)
    return {
        "video_seconds": written.seconds,
        "unfamiliar_frames": observer.unfamiliar,
        "times_real_time": written.seconds / (time.perf_counter() - wall),
        "cpu_seconds_a_second": (time.process_time() - cpu) / written.seconds,
        "of_which_analysis": observer.cpu_seconds / written.seconds,
        "mb_after_a_quarter": observer.megabytes[written.frames // 4],
        "mb_at_the_end": observer.megabytes[-1],
    }


if __name__ == "__main__":
    run, frames, scratch = map(Path, sys.argv[1:4])
    print(json.dumps(measure(run, frames, scratch, *map(int, sys.argv[4:5])), indent=2))
