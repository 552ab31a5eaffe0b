"""One job of extraction, which writes one part file.

Threads each take a few pictures at a time. On the CPU a thread also runs the backbone on its pictures, on one core,
which scales better than sharing each layer among the cores and gives the same values on any number of them. For a
GPU the threads only decode, ahead of the one thread that feeds it.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from vqla_data.errors import VqlaError
from vqla_data.features.backbone import GPU_REMEDY, Backbone
from vqla_data.features.file import Row, write_features
from vqla_data.features.fingerprints import Picture, file_stamp
from vqla_data.features.jobs import CLIP_FRAMES, Job, Trial
from vqla_data.features.packing import as_stored
from vqla_data.images import load_image
from vqla_data.runtime.cpus import usable_cpus
from vqla_data.runtime.devices import out_of_memory
from vqla_data.store.atomic import locked
from vqla_data.video import load_clip

Decoded = tuple[list[Row], list[np.ndarray]]
Embedded = tuple[list[Row], dict[str, np.ndarray]]
"""Rows, and the arrays that a file holds for them."""

PICTURES_A_TASK, GPU_BATCH, MOST_THREADS = 8, 64, 64

load_backbone = lru_cache(maxsize=1)(Backbone)


def run_job(job: Job, advance: Callable[[int], None] = lambda count: None) -> list[str]:
    """Write the job's part, and return what was wrong with the pictures that it lacks. Running twice does no harm."""
    work, shape = _Work(job), (job.grid[0] * job.grid[1], job.channels)
    with (
        locked(job.part),
        write_features(job.part, job.recipe, job.revision, job.grid, len(job.pictures), shape) as writer,
        _single_core_threads(work.threads) as pool,
        out_of_memory(GPU_REMEDY),
    ):
        for rows, arrays in work.batches(pool):
            writer.append(rows, **arrays)
            advance(len(rows))
    return sorted(work.faults)


def try_job(job: Job) -> Trial:
    """Find the backbone's number of channels and, from the job's pictures if it has any, its speed. Writes nothing."""
    work = _Work(job)
    blank = torch.zeros(GPU_BATCH if work.on_gpu else 1, *job.recipe.size, 3, dtype=torch.uint8)
    channels = work.backbone.forward(blank).shape[2]
    with _single_core_threads(work.threads) as pool, out_of_memory(GPU_REMEDY):
        start = time.perf_counter()
        done = sum(len(rows) for rows, _ in work.batches(pool))
        seconds = time.perf_counter() - start
    busy = 1 if work.on_gpu else min(len(work.tasks) / work.threads, 1)
    return Trial(channels, seconds * busy / done if done else None)


@contextmanager
def _single_core_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    before, pool = torch.get_num_threads(), ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(1,))
    torch.set_num_threads(1)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


class _Work:
    def __init__(self, job: Job) -> None:
        self.job, self.faults = job, list[str]()
        self.backbone = load_backbone(job.recipe, job.device, job.revision)
        self.threads = min(usable_cpus() if self.on_gpu else torch.get_num_threads(), MOST_THREADS)
        step = 1 if job.clips else PICTURES_A_TASK
        self.tasks = [job.pictures[start : start + step] for start in range(0, len(job.pictures), step)]

    @property
    def on_gpu(self) -> bool:
        return self.backbone.device.type == "cuda"

    def batches(self, pool: ThreadPoolExecutor) -> Iterator[Embedded]:
        """In the pictures' order. The job's size bounds how far the threads can run ahead, and so the memory."""
        if not self.on_gpu:
            return pool.map(lambda pictures: self._embed(*self._decode(pictures)), self.tasks)
        return (self._embed(*batch) for batch in self._joined(pool.map(self._decode, self.tasks)))

    def _joined(self, decoded: Iterator[Decoded]) -> Iterable[Decoded]:
        while tasks := list(islice(decoded, GPU_BATCH // (CLIP_FRAMES if self.job.clips else PICTURES_A_TASK))):
            yield [row for rows, _ in tasks for row in rows], [frame for _, frames in tasks for frame in frames]

    def _decode(self, pictures: list[Picture]) -> Decoded:
        rows, frames = [], []
        for picture in pictures:
            try:
                frames += [self.backbone.resize(frame) for frame in self._frames(picture)]
                rows.append(picture.row)
            except VqlaError as error:
                self.faults.append(str(error))
        return rows, frames

    def _frames(self, picture: Picture) -> Iterator[np.ndarray]:
        path = Path(picture.path)
        if self.job.clips:
            yield from load_clip(path, CLIP_FRAMES)
        else:
            pixels = load_image(path, picture.crop)
            if (found := pixels.shape[1::-1]) != picture.size:
                raise VqlaError(
                    "{} gives a frame of {}×{}, but was labelled as {}×{}.".format(path, *found, *picture.size)
                )
            yield pixels
        if file_stamp(path) != picture.stamp:
            raise VqlaError(f"{path} changed while it was being read.")

    def _embed(self, rows: list[Row], frames: list[np.ndarray]) -> Embedded:
        if not rows:
            return rows, {}
        # A GPU always gets a full batch, because cuDNN plans anew for each batch size.
        count = GPU_BATCH if self.on_gpu else len(frames)
        batch = torch.empty(
            (count, *frames[0].shape), dtype=torch.uint8, pin_memory=self.backbone.device.type == "cuda"
        )
        np.stack(frames, out=batch.numpy()[: len(frames)])
        features = self.backbone.forward(batch)[: len(frames)]
        if self.job.clips:
            features = features.float().mean(dim=1).unflatten(0, (-1, CLIP_FRAMES)).half()
        if not features.isfinite().all():
            raise VqlaError(
                f"'{self.job.recipe.backbone}' gives values that float16 cannot hold; choose another backbone."
            )
        return rows, as_stored(features, self.job.recipe.packs(features.shape[1:]))
