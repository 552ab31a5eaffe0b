"""CPU seconds of the audit, the duplicate search and reports, at the size of M2CAI and ten times it.

The data is generated, and there is no baseline.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from tools.benchmarks.build import FRAMES, generate
from tools.benchmarks.extract_frames import draw_picture
from vqla_data import Workspace, build_dataset
from vqla_data.audit.copies import find_copies
from vqla_data.audit.page import write_audit_page
from vqla_data.audit.pictures import decode, stack_thumbnails
from vqla_data.audit.run import audit
from vqla_data.images import image_size
from vqla_train import compare
from vqla_train.report.run import write_run_report
from vqla_train.scenarios.sequence import plan_datasets
from vqla_train.workflows.sequence import run_sequence

STAGES = {"a": ["v02", "v04", "v06"], "b": ["v01", "v03", "v05"], "c": ["v08", "v10"]}
METHODS = 5


def _seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return round(time.process_time() - start, 3)


def measure(frames: int, folder: Path) -> dict[str, float]:
    source, workspace = folder / "m2cai", Workspace(folder / "workspace")
    generate(source, frames)
    files = sorted(source.glob("JPEGImages/v??_??????.jpg"))
    for seed, file in enumerate(files):
        Image.fromarray(draw_picture(seed, image_size(file))).save(file)
    datasets = [
        build_dataset("m2cai", source, name, workspace, train=train, test=["v07", "v09"])
        for name, train in STAGES.items()
    ]
    thumbnails, audits = stack_thumbnails([decode(file) for file in files]), []

    run = run_sequence(list(STAGES), method="blind", workspace=workspace)
    predictions = {f"method {number}": run for number in range(METHODS)}
    return {
        "frames": frames,
        "audit_s": _seconds(lambda: audits.append(audit(datasets))),
        "duplicate_search_s": _seconds(lambda: find_copies(thumbnails[: frames // 5], thumbnails[frames // 5 :])),
        "audit_page_s": _seconds(lambda: write_audit_page(folder / "audit.html", audits[0], datasets)),
        "run_report_s": _seconds(lambda: write_run_report(run, plan_datasets(list(STAGES), workspace)[-1].tests)),
        "comparison_s": _seconds(lambda: compare(list(STAGES), predictions=predictions, workspace=workspace)),
    }


def run() -> dict[str, dict[str, float]]:
    with tempfile.TemporaryDirectory() as temporary:
        return {f"reports_{scale}x": measure(scale * FRAMES, Path(temporary, str(scale))) for scale in (1, 10)}
