"""`vqla-train sequence` and `evaluate`."""

from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, WorkspaceOption, print_json
from vqla_train.cli.compare import vqacl_sequence
from vqla_train.cli.options import (
    ConfigOption,
    ForceOption,
    ModelOption,
    Names,
    OutOption,
    OwnMethodOption,
    OwnModelOption,
    PresetOption,
    Run,
    ScenarioOption,
    SetOption,
)

app = typer.Typer()


@app.command()
def sequence(
    names: Names = None,
    method: Annotated[
        str | None, typer.Option(metavar="M", help="See `methods`; or FILE.py:CLASS. Default: cs-vqla.")
    ] = None,
    model: ModelOption = None,
    preset: PresetOption = None,
    backbone: Annotated[
        str | None, typer.Option(metavar="B", help="As for extract-features. Default: the method's own.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Default: 0.")] = None,
    config: ConfigOption = None,
    assignments: SetOption = None,
    out: OutOption = None,
    start_from: Annotated[str | None, typer.Option("--from", metavar="RUN", help="Teach a finished run more.")] = None,
    scenario: ScenarioOption = None,
    force: ForceOption = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Learn datasets one after another. The same command resumes a run that was stopped.

    \b
    Example: vqla-train sequence chole-a chole-b chole-c --method analytic
    """
    from vqla_data.errors import UsageError
    from vqla_train.core.results import load_results
    from vqla_train.report.terminal import print_forgetting, print_stage
    from vqla_train.runs.settings import gather
    from vqla_train.workflows.sequence import run_sequence

    values = gather(config, assignments, method=method, model=model, preset=preset, backbone=backbone, seed=seed)
    if scenario and start_from:
        raise UsageError("--scenario starts a new model, so it cannot go with --from.")
    if scenario:
        return vqacl_sequence(names or [], values, out, force, workspace, json)
    show = (lambda *_: None) if json else print_stage
    run = run_sequence(
        names or (), values, out=out, start_from=start_from, force=force, workspace=workspace, on_stage=show
    )
    if json:
        print_json({"run": str(run), **dict(load_results(run))})
    else:
        print_forgetting(load_results(run))
        print(f"Run: {run}\nReport: {run / 'report.html'}")


@app.command()
def evaluate(
    run: Run,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME...]", help="Default: the run's own.")] = None,
    method: OwnMethodOption = None,
    model: OwnModelOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Score a run on datasets' test splits, beside `blind`.

    \b
    Example: vqla-train evaluate runs/first chole-a chole-b
    """
    from vqla_train.report.terminal import print_evaluation
    from vqla_train.runs import evaluation

    scores = evaluation.evaluate(run, names or (), workspace, method=method, model=model)
    print_json(scores) if json else print_evaluation(scores.final, scores.blind)
