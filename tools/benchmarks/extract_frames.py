"""Generated frames in the M2CAI layout, and backbones with random weights."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from vqla_data.runtime.cpus import usable_cpus

LABEL = (
    "<annotation><filename>{name}</filename><size><width>{0}</width><height>{1}</height></size><object>"
    "<name>Hook</name><bndbox><xmin>5</xmin><ymin>5</ymin><xmax>25</xmax><ymax>21</ymax></bndbox></object></annotation>"
)


def draw_picture(seed: int, size: tuple[int, int]) -> np.ndarray:
    """Smooth colours with fine grain, which compress about as well as endoscopic frames do."""
    random = np.random.default_rng(seed)
    colours = cv2.resize(random.integers(0, 250, (12, 16, 3), np.uint8), size, interpolation=cv2.INTER_LINEAR)
    return colours + random.integers(0, 6, (size[1], size[0], 1), np.uint8)


def write_frames(folder: Path, videos: list[str], count: int, size: tuple[int, int], suffix: str) -> list[Path]:
    """`count` different labelled frames of each video."""
    for part in ("JPEGImages", "Annotations"):
        (folder / part).mkdir(parents=True)
    paths = [folder / "JPEGImages" / f"{video}_{frame:06}{suffix}" for video in videos for frame in range(count)]

    def write(seed: int, path: Path) -> None:
        Image.fromarray(draw_picture(seed, size)).save(path, quality=90, compress_level=3)
        (folder / "Annotations" / f"{path.stem}.xml").write_text(LABEL.format(*size, name=path.name), encoding="utf-8")

    with ThreadPoolExecutor(usable_cpus()) as threads:
        list(threads.map(write, range(len(paths)), paths))
    return paths


def save_random_model(folder: Path, config: Any) -> Any:
    """A seeded `transformers` model, whose batch norms are not the identity."""
    import torch
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = AutoModel.from_config(config).eval()
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.state_dict()["running_mean"].normal_(0, 0.1)
                layer.state_dict()["running_var"].uniform_(0.7, 1.4)
    model.save_pretrained(folder)
    return model
