"""The whole flow on a synthetic sample."""

from pathlib import Path
from typing import Any

from vqla_data.audit.run import audit
from vqla_data.audit.tables import verdict
from vqla_data.build.pipeline import build_dataset
from vqla_data.progress import say
from vqla_data.sample import draw_sample
from vqla_data.store.workspace import Workspace, WorkspaceLike
from vqla_train.report.terminal import print_comparison
from vqla_train.workflows.compare import compare

FRAMES_PER_VIDEO = 8
# The grounder on a GPU too: the paper's model needs far more frames. So few need small batches to give enough steps.
METHODS: dict[str, dict[str, Any]] = {"cs-vqla": {"preset": "grounder", "batch_size": 4}, "analytic": {}}


def run_demo(workspace: WorkspaceLike = None) -> dict[str, Path]:
    """Draw, build, audit, extract and train, printing as it goes. Its datasets' names start with `demo-`."""
    workspace = Workspace(workspace)
    say("Drawing a synthetic sample in the layouts of EndoVis18, EndoVis17 and M2CAI.")
    sources = draw_sample(workspace.raw("demo"), FRAMES_PER_VIDEO)
    datasets = [build_dataset(source.name, source, f"demo-{source.name}", workspace) for source in sources]
    print(verdict(audit(datasets)))
    names = [dataset.name for dataset in datasets]
    rows = [{"method": method, "label": method, **settings} for method, settings in METHODS.items()]
    folder, summary = compare(names, rows, against="blind", out=workspace.run("demo-comparison"), workspace=workspace)
    runs = {method: folder / f"{method}-seed0" for method in METHODS}
    print_comparison(summary)
    test = datasets[-1]
    pair = next(pair for pair in test.pairs("test") if pair.type == "location")
    print(f"These figures are from synthetic drawings. Report: {folder / 'report.html'}\nNext:")
    print(f'  vqla-train ask "{runs["analytic"]}" "{test.image_path(test.frames()[pair.key])}" "{pair.question}"')
    print(f"  vqla-data audit {' '.join(names)}")
    print(f"  vqla-data annotate {test.name}")
    print("For your own videos, follow docs/tutorial.md.")
    return runs
