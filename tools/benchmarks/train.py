"""Training at the `paper` size, beside the released code's way. Each side runs in a process of its own."""

import itertools
import json
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import h5py
import torch

from tools.benchmarks.train_data import generate_dataset
from vqla_data import Workspace
from vqla_data.features.recipe import IMPORTED
from vqla_train.core.stage import PlannedStage, Samples, Stage
from vqla_train.methods.cs_vqla import CsVqla
from vqla_train.methods.parts.distillation import teacher_columns
from vqla_train.models.visual_bert import VisualBert
from vqla_train.runs.runner import run_plan
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.sequence import plan_datasets

CUDA = torch.cuda.is_available()
WARM_UP, ROUNDS, STEPS_A_ROUND = (5, 5, 10) if CUDA else (1, 1, 1)
# The paper's batch of 64 would take a CPU minutes a step, and the baseline 14 GB.
SETTINGS = {"preset": "paper", "backbone": "imported", "batch_size": 64 if CUDA else 16}
TOOLS = ["bipolar_forceps", "monopolar_curved_scissors", "prograsp_forceps", "large_needle_driver", "clip_applier"]
PAPER_PAIRS = {"first": (12_741, 3_930), "second": (1_034, 201), "third": (449, 94)}
PAIRS_A_FRAME = 7


def _seconds(step: Callable[[], object]) -> float:
    """A step's time in the fastest round. Other work on the machine only adds to it."""

    def timed(steps: int) -> float:
        started = time.perf_counter()
        for _ in range(steps):
            step()
        if CUDA:
            torch.cuda.synchronize()
        return (time.perf_counter() - started) / steps

    timed(WARM_UP)
    return min(timed(STEPS_A_ROUND) for _ in range(ROUNDS))


def _peak_gb() -> float | None:
    if CUDA:
        return torch.cuda.max_memory_allocated() / 1e9
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def _ours(root: Path, later: bool) -> tuple[float, float | None]:
    config = make_config(SETTINGS)
    method, (first, second) = CsVqla(config, config.device), plan_datasets(["first", "second"], Workspace(root))
    table, size, teacher = method.prepare(first.stage), method.train_config.batch_size, 0.0
    if later:
        method.stages.append("first")
        table = method.prepare(Stage("second", second.stage.train.select("second", second.stage.train.pairs[:size])))
        teacher = _seconds(lambda: teacher_columns(method, table)) / method.train_config.later_epochs
    stepper = method.stepper()
    method.model.train()
    batches = table.batches(size, torch.randint(len(table), (size * (WARM_UP + ROUNDS * STEPS_A_ROUND),)))
    return _seconds(lambda: stepper(next(batches), 1e-5)) + teacher, _peak_gb()


def _baseline(root: Path, later: bool) -> tuple[float, float | None]:
    from tools.benchmarks.train_baseline import ReleasedTrainer

    config, train = make_config(SETTINGS), plan_datasets(["first"], Workspace(root))[0].stage.train
    features, answers = train.features(IMPORTED), sorted({pair.answer for pair in train.pairs})
    samples = []
    for pair in train.pairs[:2048]:
        path = root / f"frame{pair.frame}.hdf5"
        with h5py.File(path, "w") as file:
            file["visual_features"] = features.read([features.rows[pair.key]])[0].astype("float32")
        samples.append((path, pair.question, answers.index(pair.answer), (0.5, 0.5, 0.3, 0.3)))
    assert config.model and config.train
    trainer = ReleasedTrainer(VisualBert.Config(**config.model.settings), len(answers), config.device, later)
    size, endless = config.train.batch_size, itertools.cycle(samples)
    return _seconds(lambda: trainer.step(list(itertools.islice(endless, size)))), _peak_gb()


def _whole_schedule(root: Path) -> float:
    """The command's work: three stages with their scoring, checkpoints and report."""

    def sized(samples: Samples, place: int) -> Samples:
        return samples.select(samples.name, samples.pairs[: PAPER_PAIRS[samples.name][place]])

    started, workspace = time.perf_counter(), Workspace(root)
    plan = [
        PlannedStage(replace(step.stage, train=sized(step.stage.train, 0)), [sized(test, 1) for test in step.tests])
        for step in plan_datasets(list(PAPER_PAIRS), workspace)
    ]
    run_plan(TrainedModel(make_config(SETTINGS)), plan, workspace)
    return time.perf_counter() - started


def _alone(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run(schedule: bool = CUDA) -> dict[str, dict[str, Any]]:
    cases = {}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for index, (name, pairs) in enumerate(PAPER_PAIRS.items()):
            train, test = (count // PAIRS_A_FRAME + 1 for count in pairs)
            generate_dataset(Workspace(root), name, TOOLS[: 3 + index], {"train": train, "test": test}, 512)
        for case, later in (("train_first_stage", False), ("train_later_stage", True)):
            (ours, our_gb), (baseline, baseline_gb) = (_alone(side, root, later) for side in (_ours, _baseline))
            cases[case] = {"ratio": baseline / ours, "ours_s": ours, "baseline_s": baseline}
            cases[case] |= {"ours_gb": our_gb, "baseline_gb": baseline_gb}
        if schedule:
            first, *others = (-(-train // 64) for train, _ in PAPER_PAIRS.values())
            steps = {"train_first_stage": 60 * first, "train_later_stage": 30 * sum(others)}
            ours, baseline = _alone(_whole_schedule, root), sum(cases[c]["baseline_s"] * n for c, n in steps.items())
            note = "the baseline's time is its steps' time, multiplied out"
            cases["paper_schedule"] = {"ratio": baseline / ours, "ours_s": ours, "baseline_s": baseline, "note": note}
    return cases


if __name__ == "__main__":
    print(json.dumps(run(CUDA and "--steps-only" not in sys.argv), indent=2))
