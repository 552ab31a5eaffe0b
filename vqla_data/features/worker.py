"""One job of extraction: decode in threads, run the backbone in batches, and write one part file."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vqla_data.cluster import usable_cpus
from vqla_data.errors import VqlaError
from vqla_data.features.backbone import Backbone
from vqla_data.features.file import Row, write_features
from vqla_data.features.fingerprints import Picture, file_stamp
from vqla_data.features.jobs import CLIP_FRAMES, Job
from vqla_data.images import load_clip, load_image
from vqla_data.store.atomic import locked

BATCH = {"cpu": 4, "cuda": 64}

load_backbone = lru_cache(maxsize=1)(Backbone)


def run_job(job: Job, advance: Callable[[int], None] = lambda count: None) -> list[str]:
    """Write the job's part, and return what was wrong with the pictures that it lacks. Running twice does no harm."""
    backbone, faults = load_backbone(job.recipe, job.device, job.revision), list[str]()
    with locked(job.part), write_features(job.part, job.recipe, job.revision, job.grid, len(job.pictures)) as writer:
        for rows, resized in _batches(job, backbone, faults):
            arrays = {"features": _embed(job, backbone, resized)}
            if job.mirror:
                arrays["mirrored"] = _embed(job, backbone, resized.to(backbone.device).flip(2))
            writer.append(rows, **arrays)
            advance(len(rows))
    return faults


def _embed(job: Job, backbone: Backbone, resized: Tensor) -> np.ndarray:
    features = backbone.forward(resized)
    if job.clips:
        features = features.float().mean(dim=1).unflatten(0, (-1, CLIP_FRAMES)).half()
    if not features.isfinite().all():
        raise VqlaError(f"'{job.recipe.backbone}' gives values that float16 cannot hold; choose another backbone.")
    return features.cpu().numpy()


def _decode(picture: Picture, clip: bool, backbone: Backbone) -> list[Tensor]:
    path = Path(picture.path)
    frames = load_clip(path, CLIP_FRAMES) if clip else [load_image(path, picture.crop)]
    resized = []
    for frame in frames:
        height, width = frame.shape[:2]
        if not clip and (width, height) != picture.size:
            labelled = "×".join(map(str, picture.size))
            raise VqlaError(f"{path} gives a frame of {width}×{height}, but its labels are for {labelled}.")
        resized.append(backbone.resize(frame))
    if file_stamp(path) != picture.stamp:
        raise VqlaError(f"{path} changed while it was being read.")
    return resized


def _batches(job: Job, backbone: Backbone, faults: list[str]) -> Iterator[tuple[Sequence[Row], Tensor]]:
    """Stacks of resized pictures. Threads decode up to two batches ahead while the caller computes."""
    on_gpu = backbone.device.type == "cuda"
    size = max(BATCH[backbone.device.type] // (CLIP_FRAMES if job.clips else 1), 1)
    workers = usable_cpus() if on_gpu else torch.get_num_threads()
    with ThreadPoolExecutor(workers) as threads:
        started = ((picture, threads.submit(_decode, picture, job.clips, backbone)) for picture in job.pictures)
        ahead: deque[tuple[Picture, Future[list[Tensor]]]] = deque(islice(started, 2 * max(size, workers)))
        while ahead:
            rows, frames = [], []
            while ahead and len(rows) < size:
                picture, decoding = ahead.popleft()
                ahead.extend(islice(started, 1))
                try:
                    frames += decoding.result()
                    rows.append(picture.row)
                except VqlaError as error:
                    faults.append(str(error))
            if rows:
                stack = torch.empty((len(frames), *frames[0].shape), dtype=torch.uint8, pin_memory=on_gpu)
                yield rows, torch.stack(frames, out=stack)
