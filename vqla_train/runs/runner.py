"""Learning a plan's stages one after another, scoring and saving after each."""

import hashlib
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from vqla_data.progress import say
from vqla_data.store.atomic import locked
from vqla_data.store.outputs import user_path
from vqla_data.store.workspace import Workspace
from vqla_train.core.results import Results, StageResult, Summary, load_results
from vqla_train.core.stage import PlannedStage, Samples
from vqla_train.engine.learner import StageContext
from vqla_train.runs import checks
from vqla_train.runs.curves import loss_curve
from vqla_train.runs.evaluation import break_down, make_features, mark_tests
from vqla_train.runs.folder import RunFolder, RunIdentity, RunState
from vqla_train.runs.leaks import refuse_leaks
from vqla_train.runs.trained_model import TrainedModel

OnStage = Callable[[StageResult, str, str], None]
"""Called with each scored stage, the key of the headline score and the method's name."""


def _samples(plan: Sequence[PlannedStage]) -> list[Samples]:
    return [part for step in plan for part in (step.stage.train, step.stage.val, *step.tests) if part]


def prepare(trained_model: TrainedModel, plan: Sequence[PlannedStage], start: str | None = None) -> RunIdentity:
    """Refuse a plan that leaks or lacks frames, extract its features, and say which run this is."""
    parts, learner = _samples(plan), trained_model.learner
    refuse_leaks(trained_model.history, parts, parts[0].dataset.workspace)
    make_features(trained_model, parts)
    for part in checks.whole_splits(parts):
        trained_model.check_features(part)
    pairs = [(step.stage.digest(), [[pair.id for pair in test.pairs] for test in step.tests]) for step in plan]
    return RunIdentity(
        config=learner.config,
        stages=[step.stage.name for step in plan],
        data=checks.data_digests(parts, learner.recipe),
        start=start,
        features=learner.recipe.name if learner.recipe else None,
        plan=hashlib.sha256(repr(pairs).encode()).hexdigest()[:16],
        code=learner.code(),
    )


def gpu_guard(trained_model: TrainedModel) -> AbstractContextManager[None]:
    if trained_model.learner.device == "cpu":
        return nullcontext()
    from vqla_data.runtime.devices import out_of_memory

    return out_of_memory("free it, or lower batch_size or feature_gb with --set, or use --preset small")


def _learn(
    trained_model: TrainedModel, plan: Sequence[PlannedStage], state: RunState, context: StageContext, folder: RunFolder
) -> None:
    step = plan[state.steps]
    stage = step.stage
    if trained_model.learner.reads_earlier:
        stage = replace(stage, earlier=[earlier.stage.train for earlier in plan[: state.steps]])
    started = time.perf_counter()
    with loss_curve(folder.path / "tensorboard", stage.name) as context.on_epoch:
        trained_model.learner.learn(stage, context)
    state.seconds += time.perf_counter() - started + context.borrowed_seconds
    state.losses += context.losses
    state.steps += 1
    trained_model.history.add(step)
    trained_model.guard.learn(stage.train, trained_model.learner.recipe)


def _score(trained_model: TrainedModel, step: PlannedStage, state: RunState, folder: RunFolder, last: bool) -> None:
    (marks, blind), (classes, subjects) = mark_tests(trained_model, step.tests), trained_model.history.groups()
    for place in (len(state.results), None) if last else (len(state.results),):
        folder.save_predictions(marks, place, blind=False)
        folder.save_predictions(blind, place, blind=True)
    result = StageResult(
        **dict(break_down(marks, classes, subjects)),
        name=step.name,
        blind=break_down(blind, classes, subjects),
        classes=classes._asdict(),
        subjects=subjects._asdict(),
        seconds=state.seconds,
        losses=state.losses,
    )
    state.results.append(result)
    trained_model.tested_on = list(dict.fromkeys(test.dataset.name for test in step.tests))
    state.seconds, state.losses = 0.0, []


def _results(
    trained_model: TrainedModel, plan: Sequence[PlannedStage], stages: list[StageResult], stored: int
) -> Results:
    learner, tests = trained_model.learner, plan[-1].tests
    return Results(
        **learner.config.model_dump(include={"preset", "seed", "device"}),
        method=learner.config.name,
        model=learner.model_name,
        backbone=learner.recipe.backbone.rpartition("/")[2] if learner.recipe else None,
        samples_stored=sum(len(s.stage.train.pairs) for s in plan) if learner.reads_earlier else learner.samples_stored,
        keeps_samples=learner.keeps_samples,
        told_stage=learner.told_stage,
        headline=tests[-1].dataset.manifest.metric,
        sources={test.name: test.dataset.name for step in plan for test in step.tests},
        seconds=sum(stage.seconds for stage in stages),
        bytes_stored=stored,
        final=Summary(average=stages[-1].average, datasets=stages[-1].datasets),
        blind=Summary(average=stages[-1].blind.average, datasets=stages[-1].blind.datasets),
        stages=stages,
    )


def run_plan(
    trained_model: TrainedModel,
    plan: Sequence[PlannedStage],
    workspace: Workspace,
    out: Path | str | None = None,
    *,
    start: str | None = None,
    shared: Path | None = None,
    force: bool = False,
    on_stage: OnStage = lambda *_: None,
) -> Path:
    """Teach `trained_model` the plan, whose last step must have tests, and give the run's folder.

    The same call resumes a run that was stopped, or with `force` starts it again. `start` is the digest of the model
    that `trained_model` was loaded from, and `shared` a folder in which runs share their first stage.
    """
    identity, config = prepare(trained_model, plan, start), trained_model.learner.config
    folder = RunFolder(
        user_path(out or workspace.root / "runs" / f"{config.name.rpartition(':')[2]}-{identity.digest()}")
    )
    score = plan[-1].tests[-1].dataset.manifest.metric
    with locked(folder.path), gpu_guard(trained_model):
        folder.claim(identity, force)
        if folder.finished():
            say(f"This run is already finished in {folder.path}.")
            for result in load_results(folder.path).stages:
                on_stage(result, score, config.name)
        else:
            state = folder.state()
            if state.steps:
                say(f"Resuming after stage {state.steps} of {len(plan)}.")
                checked, trained_model = (
                    trained_model.history,
                    TrainedModel.load(folder.checkpoint(state.steps), config),
                )
                trained_model.history.trained, trained_model.history.tested = checked.trained, checked.tested
            trained_model.learner.workspace = workspace.root
            for index, step in list(enumerate(plan))[state.steps :]:
                context = StageContext(scratch=folder.scratch / str(index))
                if shared and index == 0:
                    context.shared = shared / f"{identity.data[step.stage.train.dataset.name]}-{step.stage.digest()}"
                _learn(trained_model, plan, state, context, folder)
                if step.tests:
                    _score(trained_model, step, state, folder, last=step is plan[-1])
                folder.save_checkpoint(trained_model, state)
                if index and not plan[index - 1].tests:
                    shutil.rmtree(folder.checkpoint(index))
                if step.tests:
                    on_stage(state.results[-1], score, config.name)
            folder.finish(state.steps, _results(trained_model, plan, state.results, folder.stored_bytes(state.steps)))
    return folder.path
