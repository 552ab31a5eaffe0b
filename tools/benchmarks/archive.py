"""A hospital's archive: 100,000 generated frames are extracted, extended by one and trained on, beside 1,000 of them.

Each step is a process of its own. The frames and the backbone are tiny, but a frame's features are as large as
ResNet18's, and the trainer reads them from disk at either size. Run it with `python -m tools.benchmarks.archive`.
"""

import json
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tools.benchmarks.extract_frames import LABEL, draw_picture, save_random_model, write_frames
from tools.benchmarks.timing import cost_of
from vqla_data import build_dataset

SIZES, VIDEOS, PICTURE = (1_000, 100_000), 100, (48, 32)
SETUP = """
import vqla_data
from vqla_data.features.recipe import NAMED
# Repeated layers give 576 channels for the price of 48.
small = {"size": (32, 48), "grid": (4, 6), "layers": (1, 2) * 12}
NAMED["tiny"] = vqla_data.recipe_for("backbone").model_copy(update=small)
"""
EXTRACT = SETUP + 'print(vqla_data.extract_features([vqla_data.open_dataset("m2cai")], NAMED["tiny"])[0].computed)'
TRAIN = f"""{SETUP}
from vqla_train import run_sequence
tiny = dict(preset="small", backbone="tiny", hidden=16, feed_forward=16, heads=1, epochs=1, batch_size=256)
run_sequence(["m2cai"], method="ft", settings=tiny, feature_gb=0.01)
"""


def _stored(workspace: Path) -> dict[tuple[Path, int], int]:
    """The size of each feature file, by its path and time."""
    return {(file, file.stat().st_mtime_ns): file.stat().st_size for file in workspace.glob("features/**/*.h5")}


def measure(frames: int) -> dict[str, dict[str, float]]:
    from transformers import ResNetConfig

    with tempfile.TemporaryDirectory() as name:
        folder, videos = Path(name), [f"v{number:03}" for number in range(VIDEOS)]
        source, workspace, steps = folder / "source", folder / "vqla-workspace", {}
        config = ResNetConfig(layer_type="basic", embedding_size=8, depths=[1, 1], hidden_sizes=[16, 32])
        save_random_model(folder / "backbone", config)
        write_frames(source, videos, frames // VIDEOS, PICTURE, ".bmp")
        for step in ("extract", "extend"):
            if step == "extend":
                Image.fromarray(draw_picture(frames, PICTURE)).save(new := source / "JPEGImages" / "v001_999999.bmp")
                label = LABEL.format(*PICTURE, name=new.name)
                (source / "Annotations" / f"{new.stem}.xml").write_text(label, encoding="utf-8")
            build_dataset("m2cai", source, workspace=workspace, train=videos[1:], test=videos[:1])
            before, cost = _stored(workspace), cost_of([sys.executable, "-c", EXTRACT], folder)
            written = sum(size for file, size in _stored(workspace).items() if file not in before)
            steps[step] = {**cost.figures(), "computed": int(cost.output), "written_mb": round(written / 1e6)}
        steps["train"] = cost_of([sys.executable, "-c", TRAIN], folder).figures()
    return {f"archive_{step}_{frames}": figures for step, figures in steps.items()}


def run() -> dict[str, dict[str, float]]:
    return {case: figures for frames in SIZES for case, figures in measure(frames).items()}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
