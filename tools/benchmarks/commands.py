"""The commands that have no baseline, as whole processes, at M2CAI's size and at ten times it."""

import tempfile
from functools import partial
from pathlib import Path

from tools.benchmarks.extract_frames import write_frames
from tools.benchmarks.timing import median_seconds, run_command
from tools.benchmarks.train_data import generate_dataset
from vqla_data import Workspace, build_dataset

FRAMES = 2_810
VIDEOS = [f"v{number:02}" for number in range(1, 11)]
TOOLS = ["grasper", "hook", "clipper", "irrigator"]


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
            "card": "vqla-data card pictures",
            **{f"export_{f}": f"vqla-data export pictures --format {f} --out {f}" for f in ("coco", "vqla", "hf")},
            "export_table": "vqla-data export pictures --format table --out table.xlsx",
            "blind_with_report": "vqla-train sequence pictures --method blind --out blind",
            "score": "vqla-train score pictures blind/predictions/pictures.jsonl",
            "analytic": "vqla-train sequence cached --method analytic --set backbone=imported",
        }
        return {
            case: median_seconds(partial(run_command, folder, f"{line} --workspace {workspace.root.name}"))
            for case, line in lines.items()
        }


def run() -> dict[str, dict[str, float]]:
    real, tenfold = _at_size(FRAMES), _at_size(10 * FRAMES)
    return {case: {"ours_s": real[case], "ours_10x_s": tenfold[case]} for case in real}
