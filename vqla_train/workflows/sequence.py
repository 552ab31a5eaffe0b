"""`vqla-train sequence`: datasets as stages."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vqla_data.errors import UsageError
from vqla_data.progress import say
from vqla_data.store.atomic import locked
from vqla_data.store.dataset import file_sha256
from vqla_data.store.workspace import PAPER_SEQUENCE, Workspace, WorkspaceLike
from vqla_train.core.stage import PlannedStage
from vqla_train.engine.config import RunConfig
from vqla_train.engine.learner import SAMPLES
from vqla_train.methods import get_method
from vqla_train.report import run as run_report
from vqla_train.runs.evaluation import earlier_tests
from vqla_train.runs.folder import RunFolder
from vqla_train.runs.runner import OnStage, run_plan
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import MODEL, TrainedModel, find_model, read_card
from vqla_train.scenarios.sequence import plan_datasets

# What a stage taught with `--from` may change; anything else would not fit the saved state.
CHANGEABLE = {"seed": True, "device": True, "train": True, "settings": True}


def announce(config: RunConfig, doing: str) -> None:
    place = "CUDA" if config.device == "cuda" else "the CPU"
    other = " (--preset paper is the published size)" if config.preset == "small" else ""
    say(f"{doing} on {place} with preset {config.preset}{other}.")


def refuse_scenario_settings(config: RunConfig) -> None:
    if config.vqacl:
        raise UsageError("The settings under vqacl need --scenario vqacl.")


def _continued(run: Path | str, values: Mapping[str, Any], workspace: Workspace) -> tuple[TrainedModel, str]:
    """A finished run's model under new settings, and its digest."""
    folder = find_model(run, workspace)
    before = read_card(folder).config
    if values.get("method") not in (None, before.method):
        raise UsageError(f"--from goes on with the run's method, {before.method}; leave --method out.")
    config = make_config(values, before)
    if config.model_dump(exclude=CHANGEABLE) != before.model_dump(exclude=CHANGEABLE):
        raise UsageError("--from keeps the run's preset, model and backbone; leave those settings out.")
    if changed := [
        key for key in get_method(config.method).fixed_settings if config.settings[key] != before.settings[key]
    ]:
        raise UsageError(f"--from keeps the run's {changed[0]}; leave that setting out.")
    if folder.name == MODEL and (last := RunFolder(folder.parent).last_checkpoint()) and (last / SAMPLES).exists():
        folder = last
    trained = TrainedModel.load(folder, config)
    if trained.learner.reads_earlier:
        raise UsageError(f"{config.method} needs all stages' data; name them all instead of using --from.")
    if trained.learner.keeps_samples and not (folder / SAMPLES).exists():
        say("A model folder holds no samples, so the replay memory starts empty; give the whole run to keep it.")
    digests = "".join(file_sha256(file) for file in sorted(folder.iterdir()) if file.is_file())
    return trained, hashlib.sha256(digests.encode()).hexdigest()[:16]


def train_and_report(
    trained: TrainedModel, plan: Sequence[PlannedStage], workspace: Workspace, out: Path | None = None, **options: Any
) -> Path:
    """`run_plan`, and then the run's `report.html`."""
    run = run_plan(trained, plan, workspace, out, **options)
    with locked(run):
        if not (run / "report.html").exists():
            run_report.write_run_report(run, workspace)
    return run


def run_sequence(
    names: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    *,
    out: Path | str | None = None,
    start_from: Path | str | None = None,
    workspace: WorkspaceLike = None,
    on_stage: OnStage = lambda *_: None,
    **more: Any,
) -> Path:
    """Learn datasets one after another, and give the run's folder.

    `settings` and further keywords are what `--set` takes, among them `method`, `preset` and `seed`.
    """
    workspace, names, values = Workspace(workspace), names or PAPER_SEQUENCE, {**(settings or {}), **more}
    trained, start = (
        _continued(start_from, values, workspace) if start_from else (TrainedModel(make_config(values)), None)
    )
    if not start_from:
        refuse_scenario_settings(trained.learner.config)
    if repeated := [stage.name for stage in trained.history.stages if stage.name in names]:
        raise UsageError(f"The run has already learned a stage '{repeated[0]}'; build new data under another --name.")
    if trained.learner.uses_preset:
        announce(trained.learner.config, f"Training {trained.learner.config.method}")
    plan = plan_datasets(names, workspace, earlier_tests(trained, workspace))
    return train_and_report(trained, plan, workspace, Path(out) if out else None, start=start, on_stage=on_stage)
