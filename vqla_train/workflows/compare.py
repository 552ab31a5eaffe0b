"""`vqla-train compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vqla_data.cluster import Cluster
from vqla_data.errors import UsageError, nearest
from vqla_data.progress import say
from vqla_data.store.atomic import locked
from vqla_data.store.workspace import PAPER_SEQUENCE, Workspace, WorkspaceLike
from vqla_train.engine.config import RunConfig
from vqla_train.methods import get_method
from vqla_train.report.comparison import write_comparison
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.sequence import plan_datasets
from vqla_train.workflows.compare_variants import seeded_runs
from vqla_train.workflows.sequence import announce, train_and_report

SHARED = ".first-stages"


class Job(NamedTuple):
    label: str
    config: RunConfig
    names: Sequence[str]
    workspace: Path
    out: Path


def run_job(job: Job) -> Path:
    say(f"{job.label}, seed {job.config.seed}")
    workspace = Workspace(job.workspace)
    plan = plan_datasets(job.names, workspace)
    return train_and_report(TrainedModel(job.config), plan, workspace, job.out, shared=job.out.parent / SHARED)


def compare(
    names: Sequence[str] = (),
    methods: Sequence[str | Mapping[str, Any]] = (),
    seeds: int = 1,
    settings: Mapping[str, Any] | None = None,
    *,
    against: str | None = None,
    out: Path | str | None = None,
    ray: str | None = None,
    workspace: WorkspaceLike = None,
) -> tuple[Path, Any]:
    """Run each variant with seeds 0 to `seeds` - 1, skipping what is done; give the folder and the summary.

    A method is a name, or a mapping of `method`, `label` and settings. Intervals are against the variant labelled
    `against`, or the first.
    """
    workspace, names = Workspace(workspace), tuple(names or PAPER_SEQUENCE)
    variants = seeded_runs(methods, settings or {}, seeds)
    labels = list(dict.fromkeys(variant.label for variant in variants.values()))
    if against not in (None, "blind", *labels):
        raise UsageError(f"--against names '{against}', which is not compared. {nearest(str(against), labels)}")
    folder = Path(out or workspace.root / "runs" / f"compare-{'+'.join(names)}"[:200]).resolve()
    jobs = [Job(v.label, make_config(v.values), names, workspace.root, folder / run) for run, v in variants.items()]
    plan_datasets(names, workspace)  # so that a wrong name is refused before a cluster is joined
    if sized := next((job for job in jobs if get_method(job.config.method).uses_preset), None):
        announce(sized.config, "Comparing")
    with Cluster(ray) as cluster:
        for _ in cluster.map(run_job, jobs, gpu=any(job.config.device == "cuda" for job in jobs)):
            pass
    runs = {label: [job.out for job in jobs if job.label == label] for label in labels}
    with locked(folder / "report.html"):
        return folder, write_comparison(folder, runs, against or labels[0], workspace)
