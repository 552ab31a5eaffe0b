"""`vqla-train propose` and `vqla-train prelabel`."""

import os
from contextlib import nullcontext, redirect_stderr
from io import StringIO
from typing import TYPE_CHECKING, Annotated

import typer

from vqla_data.cli.common import JsonOption, WorkspaceOption, comma_list, print_json
from vqla_data.errors import VqlaError, first_few
from vqla_data.progress import say
from vqla_train.cli.options import OwnMethodOption, OwnModelOption, Run

if TYPE_CHECKING:
    from vqla_train.workflows.propose import Proposed

app = typer.Typer()
Name = Annotated[str, typer.Argument(help="A dataset with unlabelled frames.")]
MinConfidence = Annotated[float, typer.Option(min=0, max=1, help="Propose nothing less sure.")]


def _summary(result: "Proposed", name: str) -> str:
    if not result.unlabelled:
        return f"{name} has no unlabelled frames there, so nothing was proposed."
    found = first_few((f"{tool} {count:,}" for tool, count in result.proposals.items()), 20)
    return f"{sum(result.proposals.values()):,} proposals on {result.frames:,} frames{found and f': {found}'}"


@app.command()
def propose(
    run: Run,
    name: Name,
    videos: Annotated[str | None, typer.Option(metavar="V,V", help="Only these videos.")] = None,
    min_confidence: MinConfidence = 0.5,
    method: OwnMethodOption = None,
    model: OwnModelOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Let a run pre-label frames, to be accepted or rejected in `vqla-data annotate`.

    \b
    Example: vqla-train propose runs/first theatre
    """
    from vqla_train.workflows import propose as library

    result = library.propose(run, name, workspace, comma_list(videos), min_confidence, method=method, model=model)
    if json:
        print_json(result)
    else:
        print(_summary(result, name))
        if earlier := result.unlabelled - result.frames - len(result.faults):
            print(f"{earlier:,} frames had this run's proposals already")
        if result.unknown:
            print(f"Left out, since the vocabulary of {name} does not admit them: {first_few(result.unknown, 20)}")
        if result.unlabelled:
            print(f"They are in no dataset until you accept them: vqla-data annotate {name}")
    if result.faults:
        raise VqlaError(f"{len(result.faults):,} frames could not be read; the first is {result.faults[0]}")


@app.command()
def prelabel(
    name: Name,
    backbone: Annotated[str | None, typer.Option(metavar="B", help="Default: dinov2-small.")] = None,
    min_confidence: MinConfidence = 0.5,
    background: Annotated[bool, typer.Option("--background", help="Run at low priority, without bars.")] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Learn from a dataset's labelled frames and propose for the rest, as the annotation page's Learn button does.

    \b
    Example: vqla-train prelabel theatre
    """
    if background and hasattr(os, "nice"):
        os.nice(10)
    from vqla_train.workflows import prelabel as library

    report = (lambda line: print(line, flush=True)) if background else say
    with redirect_stderr(StringIO()) if background else nullcontext():
        result = library.prelabel(name, workspace, backbone, min_confidence, report)
    if json:
        print_json(result)
    else:
        print(_summary(result, name))
