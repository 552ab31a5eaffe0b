"""What should feel instant: `--help`, and one answer of a loaded run."""

import tempfile
from functools import partial
from pathlib import Path

from tools.benchmarks.extract_frames import draw_picture, write_frames
from tools.benchmarks.timing import median_seconds, run_command
from vqla_data import build_dataset
from vqla_train import load_model, run_sequence


def _ask() -> dict[str, float]:
    """One frame through a loaded run, from pixels to answer."""
    with tempfile.TemporaryDirectory() as name:
        write_frames(Path(name, "source"), ["v01", "v07"], 8, (854, 480), ".jpg")
        build_dataset("m2cai", Path(name, "source"), workspace=name)
        picture, found = draw_picture(99, (854, 480)), {}
        for method in ("cs-vqla", "analytic"):
            model = load_model(run_sequence(["m2cai"], method=method, epochs=1, workspace=name))
            found[f"ask_{method}"] = median_seconds(partial(model.ask, picture, "Where is hook located?"), runs=15)
        return found


def run() -> dict[str, dict[str, float]]:
    helps = {
        f"help_{p}": median_seconds(partial(run_command, Path(), f"vqla-{p} --help"), 9) for p in ("data", "train")
    }
    return {case: {"ours_s": seconds} for case, seconds in (helps | _ask()).items()}
