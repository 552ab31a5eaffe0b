"""Running the scenario: a run for each method, seed and fold, on the one runner."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from vqla_data.cluster import Cluster
from vqla_data.datasets.named_objects import SUBSTITUTE
from vqla_data.errors import UsageError, VqlaError, first_few
from vqla_data.features.recipe import IMPORTED
from vqla_data.progress import say
from vqla_data.scoring import wups
from vqla_data.store.workspace import Workspace, WorkspaceLike
from vqla_train.core.results import StageResult, load_results
from vqla_train.engine.config import RunConfig
from vqla_train.report.vqacl_summary import Finished, ScenarioSummary, summarise_runs
from vqla_train.report.vqacl_tables import write_report
from vqla_train.runs.settings import flatten, full_key, make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.vqacl import Scenario
from vqla_train.scenarios.vqacl_config import VqaclConfig
from vqla_train.workflows.compare_variants import Variant, seeded_runs
from vqla_train.workflows.sequence import announce, train_and_report

DEFAULT_METHOD = "vqacl"
STATED_ELSEWHERE = ("method", "preset", "architecture", "composition")
REHEARSING = ("er", "der", "vs", "vqacl")


class Outcome(NamedTuple):
    summary: ScenarioSummary
    runs: list[Path]
    report: Path
    """The page. The same tables lie beside it as .json, .md and .tex."""


class _Job(NamedTuple):
    name: str
    workspace: Workspace
    label: str
    fold: int | None
    config: RunConfig
    out: Path | None


def _config(scenario: Scenario, values: Mapping[str, Any], fold: int | None) -> RunConfig:
    """The dataset's published settings, changed by `values`."""
    method, benchmark = values["method"], scenario.benchmark
    defaults = dict(benchmark.defaults)
    if method in REHEARSING:
        defaults["memory"] = benchmark.memory
    if method == "vqacl":
        defaults["alpha"], defaults["beta"] = benchmark.prototypes
    given = {full_key(key, method) for key in values}
    config = make_config({k: v for k, v in defaults.items() if full_key(k, method) not in given} | dict(values))
    config.vqacl = VqaclConfig(composition="novel" if fold else "standard", fold=fold, groups=scenario.groups)
    return config


def _folds(scenario: Scenario, wanted: VqaclConfig) -> Sequence[int | None]:
    if wanted.composition == "standard" and not wanted.fold:
        return [None]
    folds = scenario.folds()
    if wanted.fold and wanted.fold not in folds:
        raise UsageError(f"'{scenario.dataset.name}' has no fold {wanted.fold}; its folds are {first_few(folds)}.")
    return [wanted.fold] if wanted.fold else folds


def _shared_setting(variants: Iterable[Variant]) -> VqaclConfig:
    """The scenario's own settings. What a table states once must be the same in all its rows."""
    first, *others = (make_config(variant.values) for variant in variants)
    stated: dict[str, Any] = {"vqacl": True, "preset": True, "backbone": True, "model": {"architecture"}}
    if any(other.model_dump(include=stated) != first.model_dump(include=stated) for other in others):
        raise UsageError("One table has one composition, fold, grouping, preset, backbone and architecture; give one.")
    return first.vqacl or VqaclConfig()


def _check(scenario: Scenario, config: RunConfig) -> bool:
    """Refuse what cannot run before anything does, and say whether the learner looks at pictures."""
    learner, manifest = TrainedModel(config).learner, scenario.dataset.manifest
    if config.method == "analytic":
        raise UsageError(
            "analytic learns from all of a frame's labels, so it would see the skills and groups that the scenario "
            "keeps back; choose a method that learns from questions, such as vqacl."
        )
    if learner.told_stage:
        raise UsageError(f"VQACL gives no task label at test time, which {config.method} needs with these settings.")
    if manifest.reader == "nextqa":
        wups.language()
    if learner.recipe and learner.recipe != IMPORTED and manifest.missing_frames:
        raise VqlaError(
            f"'{manifest.name}' lacks {manifest.missing_frames:,} images or videos. "
            f"{scenario.dataset.missing_frames_remedy()} Or use imported features with --set backbone=imported, or "
            "learn from the questions alone with --set backbone=none."
        )
    return learner.recipe is not None


def _run(job: _Job, scenario: Scenario | None = None) -> Path:
    config, trained, fold = job.config, TrainedModel(job.config), job.fold
    scenario = scenario or Scenario(job.name, job.workspace, (config.vqacl or VqaclConfig()).groups)
    if trained.learner.uses_preset:
        announce(config, f"Training {job.label} (seed {config.seed}{f', fold {fold}' if fold else ''})")

    def show(result: StageResult, headline: str, method: str) -> None:
        ours, blind = result.average[headline], result.blind.average[headline]
        say(f"After {result.name}, the mean {headline} is {ours:.2f} for {method} and {blind:.2f} for blind.")

    plan = scenario.plan(config.seed, fold, at_once=trained.learner.reads_earlier)
    return train_and_report(trained, plan, job.workspace, job.out, on_stage=show)


def run_scenario(
    name: str,
    settings: Mapping[str, Any] | None = None,
    *,
    methods: Sequence[str | Mapping[str, Any]] | None = None,
    seeds: int = 1,
    out: Path | str | None = None,
    workspace: WorkspaceLike = None,
    ray: str | None = None,
    **more: Any,
) -> Outcome:
    """Learn a dataset skill by skill, and write the tables. Finished runs are not repeated.

    `settings` and further keywords are what `--set` takes, such as `method="er"` and `composition="novel"`.
    With `methods` it is a comparison: each runs with the seeds 0 to `seeds` - 1, and settings can be swept.
    """
    workspace, out = Workspace(workspace), Path(out).resolve() if out else None
    values = {key: value for key, value in flatten({**(settings or {}), **more}).items() if value is not None}
    if methods is None:
        values = {"method": DEFAULT_METHOD} | values
        variants = {"": Variant(values["method"], values)}
    else:
        variants = seeded_runs(methods, values, seeds)
    wanted = _shared_setting(variants.values())
    scenario, jobs = Scenario(name, workspace, wanted.groups), []
    for (folder, variant), fold in product(variants.items(), _folds(scenario, wanted)):
        place = out and out / folder / (f"fold-{fold}" if fold and not wanted.fold else "")
        jobs.append(_Job(name, workspace, variant.label, fold, _config(scenario, variant.values, fold), place))
    looks = [_check(scenario, job.config) for job in jobs]

    if ray:
        with Cluster(ray) as cluster:
            done = cluster.map(_run, jobs, gpu=any(job.config.device == "cuda" for job in jobs))
            by_job = {id(job): run for job, run in done}
        runs = [by_job[id(job)] for job in jobs]
    else:
        runs = [_run(job, scenario) for job in jobs]

    finished = [Finished(job.label, job.fold, load_results(run)) for job, run in zip(jobs, runs, strict=True)]
    summary = ScenarioSummary(
        dataset=name,
        architecture=jobs[0].config.model.architecture,
        preset=jobs[-1].config.preset,
        changes={key: str(value) for key, value in values.items() if key not in STATED_ELSEWHERE},
        questions_only=not any(looks),
        substituted_groups=any(finding.code == SUBSTITUTE.code for finding in scenario.dataset.findings()),
        seeds=len({job.config.seed for job in jobs}),
        tools=scenario.tools,
        rows=summarise_runs(finished, scenario.skills),
    )
    digest = hashlib.sha256(repr([run.name for run in runs]).encode()).hexdigest()[:8]
    folder = out or (runs[0] if len(runs) == 1 else workspace.root / "runs" / f"scenario-{digest}")
    stem = folder / f"vqacl-{'novel' if finished[0].fold else 'standard'}"
    write_report(summary, stem)
    return Outcome(summary, runs, stem.with_suffix(".html"))
