"""`vqla-train compare`, and `sequence --scenario vqacl`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from vqla_data.cli.common import JsonOption, RayOption, WorkspaceOption, comma_list, print_json
from vqla_data.errors import UsageError
from vqla_train.cli.options import ConfigOption, ForceOption, Names, OutOption, PresetOption, ScenarioOption, SetOption

app = typer.Typer()


def _labelled(assignments: Sequence[str]) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for assignment in assignments:
        label, _, path = (part.strip() for part in assignment.partition("="))
        if not (label and path):
            raise UsageError(f"--predictions takes LABEL=PATH, not '{assignment}'.")
        paths[label].append(path)
    return paths


def _print(folder: Path, summary: dict[str, Any]) -> None:
    from vqla_train.report.terminal import print_comparison

    print_comparison(summary)
    print(f"Report: {folder / summary['page']}\nFor a paper: tables/ and figures/ beside it.")


@app.command()
def compare(
    names: Names = None,
    methods: Annotated[
        list[str] | None, typer.Option("--methods", "--method", metavar="M,M", help="See `methods`; or FILE.py:CLASS.")
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", "--models", metavar="M,M", help="Run each method on each of these.")
    ] = None,
    backbone: Annotated[str | None, typer.Option(metavar="B,B", help="Default: each method's own.")] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Run seeds 0 to N-1. Default: 1.")] = None,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Cross-validate over all videos, in K folds.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The row that differences are from. Default: the first.")
    ] = None,
    predictions: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=PATH", help="A row from another program's file or folder.")
    ] = None,
    boxes: Annotated[str | None, typer.Option(metavar="CONVENTION", help="Of --predictions, as for `score`.")] = None,
    preset: PresetOption = None,
    config: ConfigOption = None,
    assignments: SetOption = None,
    out: OutOption = None,
    force: ForceOption = False,
    scenario: ScenarioOption = None,
    ray: RayOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Run methods × seeds × settings and write their tables and figures. `--set KEY=A,B` sweeps a setting.

    \b
    Example: vqla-train compare chole-a chole-b chole-c --methods ft,lwf,cs-vqla --seeds 3
    """
    from vqla_train.runs.settings import gather
    from vqla_train.workflows import compare as workflow

    folder, summary = workflow.compare(
        names or (),
        comma_list(",".join(methods or ())),
        seeds,
        gather(None, assignments, preset=preset, model=",".join(models or ()) or None, backbone=backbone),
        config=config,
        against=against,
        scenario=scenario,
        folds=folds,
        predictions=_labelled(predictions or ()),
        boxes=boxes,
        out=out,
        force=force,
        ray=ray,
        workspace=workspace,
    )
    print_json(summary) if json else _print(folder, summary)


def vqacl_sequence(
    names: Sequence[str], settings: dict[str, Any], out: Path | None, force: bool, workspace: Path | None, json: bool
) -> None:
    """What `sequence` does with `--scenario vqacl`."""
    from vqla_train.core.results import load_results
    from vqla_train.workflows.compare import run_vqacl

    folder, runs, summary = run_vqacl(names, settings, out, force, workspace)
    only = {"run": runs[0], **dict(load_results(runs[0]))} if len(runs) == 1 else {}
    if json:
        return print_json(only | {"runs": runs, "report": folder / summary["page"], "vqacl": summary})
    _print(folder, summary)
    if only:
        print(f"Run: {runs[0]}")
