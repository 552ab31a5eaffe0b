"""The annotation page in Chromium on 30,000 frames of 1280×1024: from a key press to the painted result."""

import json
import os
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from tests.data.annotate.harness import Tab, chromium, server
from vqla_data import Workspace, build_dataset

FRAMES, PICTURES, PRESSES = 30_000, 30, 40
PAUSE_MS = 300  # a quick look at each frame

# The task after an animation frame runs once that frame is painted.
TIMED_KEY = """async (key) => {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, code: "", bubbles: true }));
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector("body:has(#status.saved) #stage:not(.loading) #picture"));
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
}"""


def _write_source(folder: Path) -> None:
    """One video in YOLO's layout, with two tools a frame. Its PNG files are links to a few noisy pictures."""
    random = np.random.default_rng(0)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "data.yaml").write_text("names: [grasper, hook]\n", encoding="utf-8")
    (folder.parent / "names.toml").write_text('actions = ["Idle", "Cutting"]\n', encoding="utf-8")
    for number in range(FRAMES):
        image = folder / "images" / f"video1_{number:06}.png"
        if number < PICTURES:
            smooth = Image.fromarray(random.integers(0, 240, (16, 20, 3), np.uint8)).resize((1280, 1024))
            Image.fromarray(np.asarray(smooth) + random.integers(0, 4, (1024, 1280, 3), np.uint8)).save(image)
        else:
            os.link(image.with_name(f"video1_{number % PICTURES:06}.png"), image)
        (folder / "labels" / f"{image.stem}.txt").write_text("0 .3 .3 .2 .2\n1 .7 .6 .3 .2\n", encoding="utf-8")


def _time_keys(tab: Tab, keys: str) -> dict[str, float]:
    times = []
    for press in range(PRESSES):
        tab.page.wait_for_timeout(PAUSE_MS)
        times.append(tab.page.evaluate(TIMED_KEY, keys[press % len(keys)]))
    return {"median_ms": statistics.median(times), "p95_ms": statistics.quantiles(times, n=20)[-1]}


def run() -> dict[str, dict]:
    with TemporaryDirectory() as folder, chromium() as browser:
        workspace = Workspace(folder)
        _write_source(workspace.raw("yolo"))
        build_dataset("yolo", workspace=workspace, vocabulary=workspace.raw("yolo").parent / "names.toml")
        start = time.perf_counter()
        with server(workspace, "yolo") as running:
            tab = Tab(browser, f"{running.address}#{FRAMES // 2}")
            cases = {"annotate_start": {"ours_s": time.perf_counter() - start}}
            cases["annotate_next_frame"] = _time_keys(tab, "f")
            cases["annotate_jump"] = _time_keys(tab, "v")  # to a frame that was not fetched ahead
            tab.press("Tab")
            cases["annotate_save"] = _time_keys(tab, "qw")
    return cases


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
