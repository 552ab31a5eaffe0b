"""A vision-language model beside `blind`, on a seeded sample of M2CAI's real test pairs.

python -m tools.benchmarks.vlm M2CAI_FOLDER WORKSPACE [PAIRS [MODEL]]
"""

import json
import random
import sys
import time
from dataclasses import replace
from pathlib import Path

from vqla_data import Workspace, build_dataset
from vqla_train.core.results import load_predictions, load_results
from vqla_train.runs.runner import run_plan
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.sequence import plan_datasets

TRAIN, TEST = ["v01", "v02", "v03", "v04", "v06", "v08"], ["v07", "v09"]


def measure(
    source: Path, workspace: Workspace, pairs: int = 200, model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
) -> dict[str, object]:
    build_dataset("m2cai", source, "m2cai", workspace, train=TRAIN, test=TEST)
    (step,) = plan_datasets(["m2cai"], workspace)
    (test,) = step.tests
    sample = test.select("sample", random.Random(0).sample(test.pairs, len(test.pairs))[:pairs])
    trained, started = TrainedModel(make_config({"method": "vlm", "vlm": model})), time.process_time()
    run = run_plan(trained, [replace(step, tests=[sample])], workspace)
    results = load_results(run)
    return {
        "pairs": len(sample.pairs),
        "unreadable": sum(not prediction.answer for prediction in load_predictions(run, "sample")),
        "cpu_seconds": time.process_time() - started,
        "vlm": results.final.average,
        "blind": results.blind.average,
    }


if __name__ == "__main__":
    options = [*map(int, sys.argv[3:4]), *sys.argv[4:5]]
    print(json.dumps(measure(Path(sys.argv[1]), Workspace(sys.argv[2]), *options), indent=2))  # type: ignore[arg-type]
