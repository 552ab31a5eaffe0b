"""The commands that have no baseline, as whole processes, at M2CAI's size and at ten times it."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tools.benchmarks.extract_frames import draw_picture, write_frames
from tools.benchmarks.train_data import generate_dataset
from vqla_data import Workspace, build_dataset
from vqla_train import load_model, run_sequence

FRAMES = 2_810
VIDEOS = [f"v{number:02}" for number in range(1, 11)]
TOOLS = ["grasper", "hook", "clipper", "irrigator"]


def _seconds(work: Callable[[], object], runs: int = 1) -> float:
    def timed() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(timed() for _ in range(runs))


def _command(folder: Path, line: str) -> None:
    program, *arguments = line.split()
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=folder, check=True, capture_output=True)


def _at_size(frames: int) -> dict[str, float]:
    """`pictures` has image files; `cached` has seven pairs a frame, and features in place of pictures."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workspace = Workspace(folder / "vqla-workspace")
        write_frames(folder / "source", VIDEOS, frames // len(VIDEOS), (596, 334), ".jpg")
        build_dataset("m2cai", folder / "source", "pictures", workspace)
        generate_dataset(workspace, "cached", TOOLS, {"train": frames * 4 // 25, "test": frames // 25}, 512)
        lines = {
            "validate": "vqla-data validate pictures",
            "audit": "vqla-data audit pictures --html audit.html",
            "card": "vqla-data card pictures",
            **{f"export_{f}": f"vqla-data export pictures --format {f} --out {f}" for f in ("coco", "vqla", "hf")},
            "export_table": "vqla-data export pictures --format table --out table.xlsx",
            "blind_with_report": "vqla-train sequence pictures --method blind --out blind",
            "score": "vqla-train score pictures blind/predictions/pictures.jsonl",
            "compare_with_intervals": "vqla-train compare cached --methods ft --against blind --preset small "
            "--set backbone=imported --set epochs=1",
            "analytic": "vqla-train sequence cached --method analytic --set backbone=imported",
        }
        return {
            case: _seconds(partial(_command, folder, f"{line} --workspace {workspace.root.name}"))
            for case, line in lines.items()
        }


def _ask() -> dict[str, float]:
    """One frame through a loaded run, from pixels to answer."""
    with tempfile.TemporaryDirectory() as name:
        write_frames(Path(name, "source"), ["v01", "v07"], 8, (854, 480), ".jpg")
        build_dataset("m2cai", Path(name, "source"), workspace=name)
        picture, found = draw_picture(99, (854, 480)), {}
        for method in ("cs-vqla", "analytic"):
            model = load_model(run_sequence(["m2cai"], method=method, epochs=1, workspace=name))
            found[f"ask_{method}"] = _seconds(partial(model.ask, picture, "Where is hook located?"), runs=15)
        return found


def run() -> dict[str, dict[str, Any]]:
    quick = {f"help_{p}": _seconds(partial(_command, Path(), f"vqla-{p} --help"), 9) for p in ("data", "train")}
    cases: dict[str, dict[str, Any]] = {case: {"ours_s": seconds} for case, seconds in (quick | _ask()).items()}
    real, tenfold = _at_size(FRAMES), _at_size(10 * FRAMES)
    return cases | {case: {"ours_s": real[case], "ours_10x_s": tenfold[case]} for case in real}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
