"""The CPU time of each command and of its Python call, cold: each is a new process, with its imports.

`python -m tools.benchmarks.commands [FRAMES ...]` prints a table. Commands that run a backbone get few frames, since
their time is the backbone's. `annotate`, `propose` and `demo` have timings of their own.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2

from tools.benchmarks.extract_frames import draw_picture, write_frames
from tools.benchmarks.timing import cost_of, run_command
from tools.benchmarks.train_data import generate_dataset
from vqla_data import Workspace
from vqla_data.schema import Split

SIZES, SIZE = (100, 2_810), (596, 334)
VIDEOS = [f"v{number:02}" for number in range(1, 11)]
TOOLS = ["grasper", "hook", "clipper", "irrigator"]
DATASET = 'from vqla_data import open_dataset; d = open_dataset("m2cai")'
PICTURE, QUESTION = "../source/JPEGImages/v01_000000.jpg", "where is the hook?"

Case = tuple[str, str]
"""A command line, and the Python that does the same."""


def _python(function: str, arguments: str) -> str:
    module, _, name = function.rpartition(".")
    return (
        f"{DATASET if arguments.startswith(('d', '[d')) else 'pass'}; from {module} import {name}; {name}({arguments})"
    )


def _sequence(name: str, method: str, **settings: object) -> Case:
    flags = "".join(f" --set {key}={value}" for key, value in settings.items())
    call = f"['{name}'], method='{method}', out='{method}', settings={settings}"
    return f"vqla-train sequence {name} --method {method} --out {method}{flags}", _python(
        "vqla_train.run_sequence", call
    )


def _export(format: str, out: str) -> Case:
    line = f"vqla-data export m2cai --format {format} --out {out}"
    return line, _python("vqla_data.export_dataset", f"d, '{format}', '{out}'")


def _ask(run: str) -> Case:
    call = f"from vqla_train import load_model; load_model('{run}').ask('{PICTURE}', '{QUESTION}')"
    return f"vqla-train ask {run} {PICTURE} '{QUESTION}'", call


BUILD = "vqla-data build m2cai --source ../source", _python("vqla_data.build_dataset", "'m2cai', '../source'")
PREDICTIONS = "blind/predictions/m2cai.jsonl"
BY_SIZE: dict[str, Case] = {
    "build": BUILD,
    "validate": ("vqla-data validate m2cai", _python("vqla_data.validate_dataset", "d")),
    "audit": ("vqla-data audit m2cai", _python("vqla_data.audit.run.audit", "[d]")),
    "card": ("vqla-data card m2cai", _python("vqla_data.audit.publish.write_cards", "d")),
    **{f"export {format}": _export(format, format) for format in ("coco", "vqla", "hf", "swift")},
    "export table": _export("table", "table.xlsx"),
    "sequence blind": _sequence("m2cai", "blind"),
    "sequence analytic on cached features": _sequence("cached", "analytic", backbone="imported"),
    "evaluate": ("vqla-train evaluate analytic", _python("vqla_train.evaluate", "'analytic'")),
    "score": (
        f"vqla-train score m2cai {PREDICTIONS}",
        _python("vqla_data.scoring.external.score_file", f"d, '{PREDICTIONS}'"),
    ),
    "compare": (
        "vqla-train compare m2cai --methods blind --seeds 3",
        _python("vqla_train.compare", "['m2cai'], ['blind'], seeds=3"),
    ),
    "list": ("vqla-data list", _python("vqla_data.list_workspace", "")),
    "rename": ("vqla-data rename m2cai other", _python("vqla_data.rename_dataset", "'m2cai', 'other'")),
    "remove": ("vqla-data remove other", _python("vqla_data.remove_dataset", "'other'")),
}
WITH_BACKBONE: dict[str, Case] = {
    "--help": ("vqla-train --help", "import vqla_data, vqla_train"),
    "methods": ("vqla-train methods", _python("vqla_train.runs.catalogue.describe_methods", "")),
    "sample": ("vqla-data sample drawn --frames 2", _python("vqla_data.sample.draw_sample", "'drawn', 2")),
    "build": BUILD,
    "extract-features": (
        "vqla-data extract-features m2cai",
        "from vqla_data import recipe_for; " + _python("vqla_data.extract_features", "[d], recipe_for('resnet18')"),
    ),
    "sequence cs-vqla": _sequence("m2cai", "cs-vqla", epochs=1),
    "sequence analytic": _sequence("m2cai", "analytic"),
    "ask cs-vqla": _ask("cs-vqla"),
    "ask analytic": _ask("analytic"),
    "watch": (
        "vqla-train watch analytic ../video.mp4 --fps 1 --out watched",
        "from pathlib import Path; from vqla_train import load_model; "
        "from vqla_train.workflows.watch import files, footage, observer; "
        "files.write_files(observer.Observer(load_model('analytic')), footage.open_footage(Path('../video.mp4'), 1), "
        "Path('watched'))",
    ),
}


def _write_video(path: Path, seconds: int = 5) -> None:
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 1, SIZE)
    for second in range(seconds):
        video.write(draw_picture(second, SIZE))
    video.release()


def measure(cases: dict[str, Case], frames: int) -> dict[str, dict[str, float]]:
    """Run the cases in order, as commands in one workspace and as Python in another.

    The dataset `m2cai` has pictures. `cached` has a fifth as many frames, with seven pairs and 5×5 features each.
    """
    with tempfile.TemporaryDirectory() as name:
        commands, calls = Path(name, "commands"), Path(name, "calls")
        write_frames(Path(name, "source"), VIDEOS, frames // len(VIDEOS), SIZE, ".jpg")
        _write_video(Path(name, "video.mp4"))
        for folder in (commands, calls):
            splits: dict[Split, int] = {"train": max(frames * 4 // 25, 1), "test": max(frames // 25, 1)}
            generate_dataset(Workspace(folder / "vqla-workspace"), "cached", TOOLS, splits, 512)
        return {
            f"{case}, {frames:,} frames": {
                "command_cpu_s": run_command(commands, line).cpu_seconds,
                "python_cpu_s": cost_of([sys.executable, "-c", call], calls).cpu_seconds,
            }
            for case, (line, call) in cases.items()
        }


def run(sizes: Sequence[int] = SIZES) -> dict[str, dict[str, float]]:
    found = measure(WITH_BACKBONE, len(VIDEOS))
    for frames in sizes:
        found |= measure(BY_SIZE, frames)
    return found


if __name__ == "__main__":
    print("| case | command, CPU s | Python, CPU s |\n|---|--:|--:|")
    for case, figures in run([*map(int, sys.argv[1:])] or SIZES).items():
        print(f"| {case} | {figures['command_cpu_s']:.1f} | {figures['python_cpu_s']:.1f} |")
