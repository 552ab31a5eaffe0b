"""`vqla-train sequence`: datasets as stages."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from vqla_data.errors import UsageError
from vqla_data.progress import say
from vqla_data.store.atomic import locked
from vqla_data.store.dataset import file_sha256
from vqla_data.store.outputs import user_path
from vqla_data.store.workspace import Workspace, WorkspaceLike
from vqla_train.core.stage import PlannedStage
from vqla_train.engine.config import RunConfig
from vqla_train.engine.learner import SAMPLES
from vqla_train.methods import get_method
from vqla_train.report import run as run_report
from vqla_train.runs.evaluation import earlier_tests
from vqla_train.runs.folder import RunFolder
from vqla_train.runs.runner import OnStage, run_plan
from vqla_train.runs.settings import DEFAULT_MODEL, flatten, make_config
from vqla_train.runs.trained_model import MODEL, TrainedModel, find_model, read_card
from vqla_train.scenarios.sequence import plan_datasets


def announce(config: RunConfig, doing: str) -> None:
    place = "CUDA" if config.device == "cuda" else "the CPU"
    model = "" if config.model_name in (DEFAULT_MODEL, config.preset) else f"{config.model_name} at "
    other = " (--preset paper is the published size)" if config.preset == "small" else ""
    say(f"{doing} on {place} with {model}preset {config.preset}{other}.")


def _continued(run: Path | str, values: Mapping[str, Any], workspace: Workspace) -> tuple[TrainedModel, str]:
    """A finished run's model under new settings, and its digest."""
    folder = find_model(run, workspace)
    before = read_card(folder).config
    config = make_config(values, before)
    fixed = [f"settings.{key}" for key in get_method(config.method).fixed_settings]
    new, old = (
        flatten(one.model_dump(exclude={"method": True, "model": {"architecture"}})) for one in (config, before)
    )
    # The saved state would not fit other values of these.
    if changed := [k for k in new if (k in fixed or k.startswith(("model.", "backbone"))) and new[k] != old.get(k)]:
        raise UsageError(f"--from keeps the run's {changed[0].rpartition('.')[2]}; leave that setting out.")
    if folder.name == MODEL and (last := RunFolder(folder.parent).last_checkpoint()) and (last / SAMPLES).exists():
        folder = last
    trained_model = TrainedModel.load(folder, config)
    if trained_model.learner.reads_earlier:
        raise UsageError(f"{config.method} needs all stages' data; name them all instead of using --from.")
    if trained_model.learner.keeps_samples and not (folder / SAMPLES).exists():
        say("A model folder holds no samples, so the replay memory starts empty; give the whole run to keep it.")
    digests = "".join(file_sha256(file) for file in sorted(folder.iterdir()) if file.is_file())
    return trained_model, hashlib.sha256(digests.encode()).hexdigest()[:16]


def train_and_report(
    trained_model: TrainedModel,
    plan: Sequence[PlannedStage],
    workspace: Workspace,
    out: Path | str | None = None,
    **options: Any,
) -> Path:
    """`run_plan`, and then the run's `report.html`."""
    run = run_plan(trained_model, plan, workspace, out, **options)
    # A run that was resumed or already finished has not left its weights in `trained_model`.
    finished = cache(lambda: TrainedModel.load(run / MODEL, trained_model.learner.config))
    with locked(run):
        if not (run / "report.html").exists():
            run_report.write_run_report(run, plan[-1].tests, lambda samples: finished().heatmaps(samples))
    return run


def run_sequence(
    names: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    *,
    out: Path | str | None = None,
    start_from: Path | str | None = None,
    force: bool = False,
    workspace: WorkspaceLike = None,
    on_stage: OnStage = lambda *_: None,
    **more: Any,
) -> Path:
    """Learn datasets one after another. The same call resumes a run that was stopped.

    Args:
        names: One dataset a stage. Default: the paper's three.
        settings: With any further keywords, what `--set` takes; among them `method`, `model`, `preset` and `seed`.
        out: The run's folder. Default: under `runs/` in the workspace.
        start_from: A finished run, or its `model/` folder, that learns these datasets as further stages.
        force: Train again, in place of the run that is in the folder.
        workspace: Default: $VQLA_WORKSPACE, else ./vqla-workspace.
        on_stage: Called after each stage.

    Returns:
        The run's folder.
    """
    workspace, values = Workspace(workspace), {**(settings or {}), **more}
    if force and start_from and out and find_model(start_from, workspace).is_relative_to(user_path(out)):
        raise UsageError("--out holds the run that --from names; give another folder.")
    trained_model, start = (
        _continued(start_from, values, workspace) if start_from else (TrainedModel(make_config(values)), None)
    )
    config, names = trained_model.learner.config, workspace.stages([names] if isinstance(names, str) else names)
    if repeated := [stage.name for stage in trained_model.history.stages if stage.name in names]:
        raise UsageError(f"The run has already learned a stage '{repeated[0]}'; build new data under another --name.")
    if values.get("preset") not in (None, config.preset):
        say(f"{config.model_name or config.name} has no use for the preset {values['preset']}.")
    if config.model:
        announce(config, f"Training {config.name}")
    plan = plan_datasets(names, workspace, earlier_tests(trained_model, workspace))
    return train_and_report(trained_model, plan, workspace, out, start=start, force=force, on_stage=on_stage)
