"""Feature extraction beside the released research code's way: Pillow, a frame at a time, float32, a file a frame.

Both run ResNet18 with the same random weights, on CUDA if there is one. Our time is a whole `extract_features` call:
hashing, loading the model, decoding, computing and storing. The baseline's model is loaded before its clock starts,
and its time is scaled from a sample of the frames. The two take turns, and each one's fastest round counts.
"""

import json
import math
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from PIL import Image
from transformers import ResNetConfig

from tools.benchmarks.extract_frames import save_random_model, write_frames
from vqla_data import build_dataset
from vqla_data.features.backbone import Backbone
from vqla_data.features.extract import extract_features
from vqla_data.features.recipe import RESNET18, Recipe
from vqla_data.features.store import open_features
from vqla_data.features.worker import GPU_BATCH
from vqla_data.runtime.devices import autocast_dtype, pick_device

VIDEOS = ["v01", "v02", "v03", "v04"]
# Frame size, file type, and frames a video by device.
CASES = {
    "extract": ((774, 434), ".jpg", {"cpu": 96, "cuda": 1024}),
    "extract_png": ((1280, 1024), ".png", {"cpu": 48, "cuda": 384}),
}
BASELINE_FRAMES = {"cpu": 64, "cuda": 256}
ROUNDS = 3


@torch.no_grad()
def baseline_features(model: Any, path: Path) -> np.ndarray:
    picture = Image.open(path).convert("RGB").resize((256, 300), Image.Resampling.BILINEAR)
    pixels = torch.from_numpy(np.array(picture)).permute(2, 0, 1).contiguous().float().div(255)
    pixels = (pixels - torch.tensor(RESNET18.mean).view(3, 1, 1)) / torch.tensor(RESNET18.std).view(3, 1, 1)
    grid = torch.nn.functional.adaptive_avg_pool2d(model(pixels[None].to(model.device)).last_hidden_state, (5, 5))
    return grid[0].flatten(1).T.cpu().numpy()


def _case(name: str, folder: Path, model: Any, recipe: Recipe) -> dict[str, Any]:
    (size, suffix, counts), device = CASES[name], model.device
    paths = write_frames(folder / "source", VIDEOS, counts[device.type], size, suffix)
    sample, ours, baseline = paths[: min(BASELINE_FRAMES[device.type], counts[device.type])], math.inf, math.inf
    baseline_features(model, paths[0])
    for turn in range(ROUNDS):
        start, expected = time.perf_counter(), []
        for path in sample:
            expected.append(baseline_features(model, path))
            with h5py.File(folder / f"{path.stem}.hdf5", "w") as file:
                file["visual_features"] = expected[-1]
        baseline = min(baseline, (time.perf_counter() - start) * len(paths) / len(sample))

        workspace = folder / f"workspace{turn}"
        dataset = build_dataset("m2cai", folder / "source", workspace=workspace, train=VIDEOS[1:], test=VIDEOS[:1])
        start = time.perf_counter()
        extract_features([dataset], recipe, device.type)
        ours = min(ours, time.perf_counter() - start)

    stored = open_features(dataset, recipe, "test")
    found = torch.from_numpy(stored.read([stored.rows[VIDEOS[0], frame] for frame in range(len(sample))])).float()
    cosines = torch.cosine_similarity(found.flatten(1), torch.from_numpy(np.stack(expected)).flatten(1))
    return {
        "ratio": baseline / ours,
        "ours_s": ours,
        "baseline_s": baseline,
        "frames": len(paths),
        "ours_frames_per_s": len(paths) / ours,
        "baseline_frames_per_s": len(paths) / baseline,
        "lowest_cosine": cosines.min().item(),
        "device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu",
        "precision": str(autocast_dtype(device) or torch.float32).removeprefix("torch."),
    }


def run() -> dict[str, dict]:
    device = pick_device()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        config = ResNetConfig(layer_type="basic", depths=[2, 2, 2, 2], hidden_sizes=[64, 128, 256, 512])
        model = save_random_model(folder / "resnet", config).to(device)
        recipe = RESNET18.model_copy(update={"backbone": "resnet", "local": True, "folder": folder / "resnet"})
        # Neither side is timed while libraries and kernels load.
        Backbone(recipe, device).embed((GPU_BATCH if device.type == "cuda" else 1) * [np.zeros((64, 64, 3), np.uint8)])
        return {name: _case(name, folder / name, model, recipe) for name in CASES}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
