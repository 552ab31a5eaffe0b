"""`vqla-train compare`: rows × seeds × folds, on any scenario."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vqla_data.cluster import Cluster
from vqla_data.errors import UsageError, first_few, nearest
from vqla_data.progress import fleeting_bars, say
from vqla_data.store.outputs import claim_folder, user_path
from vqla_data.store.workspace import Workspace, WorkspaceLike
from vqla_train.engine.config import RunConfig
from vqla_train.methods import get_method
from vqla_train.report.comparison import summarise_comparison, write_comparison
from vqla_train.report.files import REPORT, write_files
from vqla_train.report.parts import BLIND
from vqla_train.report.trial import Trial, load_trial
from vqla_train.runs.settings import flatten, full_key, make_config, read_config_file
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.base import Scenario
from vqla_train.scenarios.folds import VideoFolds
from vqla_train.scenarios.sequence import DatasetSequence
from vqla_train.scenarios.vqacl import Vqacl, VqaclSettings
from vqla_train.workflows.compare_outside import OutsidePredictions
from vqla_train.workflows.compare_variants import Request, Settings, Variant, make_variants, shown_value, take
from vqla_train.workflows.sequence import announce, train_and_report

FIRST_STAGES, MARKER = ".first-stages", ".comparison"
OLDER_MARKERS = (FIRST_STAGES, "*-seed0/config.json", "*-seed0/fold-*/config.json", "fold-*/config.json")
NOT_IN_CAPTIONS = ("preset", "model", "architecture", "backbone", "vlm", "device", "endpoint")
Paths = Path | str | Sequence[Path | str]


class Job(NamedTuple):
    """One run."""

    label: str
    config: RunConfig
    scenario: Scenario
    fold: int | None
    out: Path
    first_stages: Path | None
    force: bool

    def __str__(self) -> str:
        return f"{self.label}, seed {self.config.seed}" + (f", fold {self.fold}" if self.fold else "")


def run_job(job: Job) -> Path:
    """Train and score one run, here or on a cluster's worker, and give its folder."""
    model = TrainedModel(job.config)
    plan = job.scenario.plan(job.config.seed, job.fold, at_once=model.learner.reads_earlier)
    return train_and_report(model, plan, job.scenario.workspace, job.out, shared=job.first_stages, force=job.force)


def _jobs(scenario: Scenario, variants: Sequence[Variant], folder: Path, force: bool, named: bool = True) -> list[Job]:
    """Seed by seed, so that a comparison that is stopped early has every method. `named` puts rows in folder names."""
    jobs, folds, shared = [], scenario.folds(), folder / FIRST_STAGES if named else None
    for seed in sorted({seed for variant in variants for seed in variant.seeds}):
        for variant in (variant for variant in variants if seed in variant.seeds):
            scenario.check(config := make_config(variant.settings | {"seed": seed}))
            for fold in folds:
                row = [f"{variant.folder}-seed{seed}"] if named else []
                name = "-".join([*row, f"fold-{fold}"] if fold and (named or len(folds) > 1) else row)
                jobs.append(Job(variant.label, config, scenario, fold, folder / name, shared, force))
    return jobs


def _default_folder(scenario: Scenario, start: str, settings: Settings) -> Path:
    """Other settings give another folder, as they do for a run."""
    changes = sorted(f"{key}={value}" for key, value in settings.items() if key != "device")
    changes += [] if isinstance(scenario, DatasetSequence) else [repr(scenario)]
    digest = f"-{hashlib.sha256(repr(changes).encode()).hexdigest()[:8]}" if changes else ""
    return scenario.workspace.root / "runs" / (f"{start}-{'+'.join(scenario.names)}"[:100] + digest)


def _common_settings(variants: Sequence[Variant], given: Sequence[Settings]) -> Settings:
    """The given settings that are in force and not swept."""
    values = {key: value for layer in given for key, value in layer.items()}
    return {
        key: value for key, value in values.items() if any(str(v.settings.get(key)) == str(value) for v in variants)
    }


def _notes(jobs: Sequence[Job], settings: Settings) -> list[str]:
    """For the captions. They leave out the settings that the rows show, and those that may hold a path or address."""
    hidden = {*NOT_IN_CAPTIONS, *(key for job in jobs for key in get_method(job.config.method).private_settings)}
    changes = [f"{key}={shown_value(value)}" for key, value in settings.items() if key.rpartition(".")[2] not in hidden]
    notes = [f"Settings, unless a row has its own: {', '.join(changes)}."] if changes else []
    if sightless := dict.fromkeys(job.label for job in jobs if job.config.backbone == "none"):
        notes.append(f"Trained and tested on the questions alone, with no image: {first_few(sightless, 20)}.")
    return notes


def _run_and_report(
    jobs: Sequence[Job],
    folder: Path,
    against: str,
    settings: Settings,
    ray: str | None = None,
    outside: Sequence[OutsidePredictions] = (),
) -> dict[str, Any]:
    scenario = jobs[0].scenario
    if network := next((job.config for job in jobs if job.config.model), None):
        announce(network, "Training")
    with Cluster(ray) as cluster, fleeting_bars():
        finished = cluster.map(run_job, jobs, gpu=any(job.config.device == "cuda" for job in jobs))
        for count, (job, _) in enumerate(finished, 1):
            say(f"Run {count} of {len(jobs)} is done: {job}.")
    tests = {fold: scenario.plan(fold=fold)[-1].tests for fold in scenario.folds()}
    trials: dict[str, list[Trial]] = defaultdict(list)
    for job in jobs:
        trials[job.label].append(load_trial(job.out, tests[job.fold], job.fold))
    fullest = max(trials, key=lambda label: len(trials[label][0].stages))
    runs = {job.fold: job.out for job in jobs if job.label == fullest}
    floors = trials.get(BLIND) or [load_trial(run, tests[fold], fold, blind=True) for fold, run in runs.items()]
    headline = next(iter(floors[0].pair_scores))
    trials |= {own.label: own.trials(floors, headline) for own in outside} | {BLIND: floors}
    notes = _notes(jobs, settings)
    comparison = summarise_comparison(scenario, list(tests.values()), trials, against, headline, notes)
    pages: dict[str, str] = {}
    for job in jobs:
        pages.setdefault(job.label, (job.out / REPORT).relative_to(folder).as_posix())
    write_comparison(folder, comparison, trials, pages)
    return comparison.model_dump(mode="json")


def _scenario(request: Request, layers: Sequence[Settings], workspace: Workspace) -> Scenario:
    own = take(VqaclSettings, layers, "vqacl")
    if request.scenario and request.folds:
        raise UsageError("--folds cannot go with --scenario vqacl, whose own folds are those of composition=novel.")
    if request.scenario:
        return Vqacl(tuple(request.datasets), workspace, own)
    if own.model_fields_set:
        raise UsageError(f"The setting '{min(own.model_fields_set)}' needs --scenario vqacl.")
    names = tuple(workspace.stages(request.datasets))
    return VideoFolds(names, workspace, request.folds) if request.folds else DatasetSequence(names, workspace)


def _check_labels(variants: Sequence[Variant], outside: Sequence[str], against: str) -> None:
    labels = [*(variant.label for variant in variants), *outside]
    others = [*(variant.label for variant in variants if variant.settings["method"] != BLIND), *outside]
    if taken := [label for label in labels if labels.count(label) > 1 or (label == BLIND and label in others)]:
        raise UsageError(f"Two rows would be called '{taken[0]}'; give one another label.")
    if against not in (BLIND, *labels):
        raise UsageError(f"--against names '{against}', which is not compared. {nearest(against, labels)}")


def compare(
    names: Sequence[str] = (),
    methods: Sequence[str | Mapping[str, Any]] = (),
    seeds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    config: Path | str | None = None,
    against: str | None = None,
    scenario: str | None = None,
    folds: int | None = None,
    predictions: Mapping[str, Paths] | None = None,
    boxes: str | None = None,
    out: Path | str | None = None,
    force: bool = False,
    ray: str | None = None,
    workspace: WorkspaceLike = None,
) -> tuple[Path, dict[str, Any]]:
    """Run methods with several seeds, skipping the runs that are done, and write their tables and figures.

    Args:
        names: The datasets, one a stage. Default: the paper's three.
        methods: Each is a name, `FILE.py:CLASS`, or a mapping of `method`, `label`, `seeds` and its own settings.
        seeds: Run seeds 0 to `seeds` - 1. Default: 1.
        settings: For the methods that have them, such as `epochs` or `model`. A list of values gives a row for each.
        config: A TOML file, or the name of one that comes with the toolkit. The other arguments override it.
        against: The label of the row that differences are taken from. Default: the first.
        scenario: "vqacl" to learn the one dataset skill by skill.
        folds: Cross-validate over videos, in this many folds.
        predictions: Rows from other programs: by label, a file, a folder, or several.
        boxes: The convention of the boxes in `predictions`, if they are not pixels.
        out: A new folder, or that of an earlier comparison. Default: under `runs/` in the workspace.
        force: Train finished runs again.
        ray: The address of a Ray cluster, or "local".
        workspace: Where the datasets are.

    Returns:
        The folder, and what its `comparison.json` holds.
    """
    flags: Settings = {
        "datasets": names or None,
        "seeds": seeds,
        "against": against,
        "scenario": scenario,
        "folds": folds,
    }
    flags |= {"methods": methods, "variants": []} if methods else {}
    file = flatten(read_config_file(Path(config))) if config else {}
    layers, one_run = [file, {key: value for key, value in flatten(settings or {}).items() if value is not None}], []
    if (
        "method" in file
    ):  # a file for `sequence`, such as `best`, is one more row, and its settings are that row's alone
        given = {full_key(key, file) for key in layers[1]} - {None}
        one_run = [
            {"label": Path(str(config)).stem} | {k: v for k, v in file.items() if full_key(k, file) not in given}
        ]
        del layers[0]
    request = take(Request, [*layers, {key: value for key, value in flags.items() if value is not None}])
    predictions, rows = predictions or {}, [*request.methods, *request.variants, *one_run]
    if not rows and not predictions:
        raise UsageError("Name the methods with --methods, or give a --config that does.")
    if boxes and not predictions:
        raise UsageError("--boxes says how the boxes of --predictions are written, and there are none.")
    if not rows and request.seeds:
        raise UsageError("--seeds is for --methods; the seeds of --predictions are those that their files name.")
    source = _scenario(request, layers, Workspace(workspace))
    variants = make_variants(rows or [BLIND], layers, request.seeds, source.defaults)
    against = request.against or variants[0].label
    _check_labels(variants, list(predictions), against)
    common = _common_settings(variants, layers)
    folder = user_path(out or _default_folder(source, "compare", common))
    jobs = _jobs(source, variants, folder, force)
    plans = {fold: source.plan(fold=fold) for fold in source.folds()}
    claim_folder(folder, MARKER, OLDER_MARKERS)
    if isinstance(source, VideoFolds):
        write_files(folder, {"folds.json": json.dumps(source.test_videos(), indent=2, ensure_ascii=False)})
    outside = [
        OutsidePredictions(label, list(map(user_path, [own] if isinstance(own, Path | str) else own)), plans, boxes)
        for label, own in predictions.items()
    ]
    if force:
        shutil.rmtree(folder / FIRST_STAGES, ignore_errors=True)
    return folder, _run_and_report(jobs, folder, against, common, ray, outside)


def run_vqacl(
    names: Sequence[str], settings: Settings, out: Path | None, force: bool, workspace: WorkspaceLike
) -> tuple[Path, list[Path], dict[str, Any]]:
    """`sequence --scenario vqacl`, a comparison of one method and one seed. Give its folder, runs and summary."""
    settings = dict(settings)
    scenario = _scenario(Request(datasets=names, scenario="vqacl"), [settings], Workspace(workspace))
    method, seed = settings.pop("method", "vqacl"), settings.pop("seed", 0)
    variant, *others = make_variants([method], [settings], defaults=scenario.defaults)
    if others:
        raise UsageError("`sequence` takes one value for each setting; `compare` sweeps several.")
    folder = user_path(out or _default_folder(scenario, f"{variant.folder}-seed{seed}", settings))
    jobs = _jobs(scenario, [variant._replace(seeds=[seed])], folder, force, named=False)
    if len(jobs) > 1:
        claim_folder(folder, MARKER, OLDER_MARKERS)
    return folder, [job.out for job in jobs], _run_and_report(jobs, folder, BLIND, settings)
