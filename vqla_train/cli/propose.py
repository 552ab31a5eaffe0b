"""`vqla-train propose`."""

from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, WorkspaceOption, comma_list, print_json
from vqla_data.errors import VqlaError, first_few
from vqla_train.cli.options import Run

app = typer.Typer()


@app.command()
def propose(
    run: Run,
    name: Annotated[str, typer.Argument(help="A dataset with unlabelled frames.")],
    videos: Annotated[str | None, typer.Option(metavar="V,V", help="Only these videos.")] = None,
    min_confidence: Annotated[float, typer.Option(min=0, max=1, help="Propose nothing less sure.")] = 0.5,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Let an analytic run pre-label frames, to be accepted or rejected in `vqla-data annotate`.

    \b
    Example: vqla-train propose runs/first theatre
    """
    from vqla_train.workflows import propose as library

    result = library.propose(run, name, workspace, comma_list(videos), min_confidence)
    if json:
        print_json(result)
    elif not result.unlabelled:
        print(f"{name} has no unlabelled frames{' in these videos' if videos else ''}, so nothing was proposed.")
    else:
        found = first_few((f"{tool} {count:,}" for tool, count in result.proposals.items()), 20)
        print(f"{sum(result.proposals.values()):,} proposals on {result.frames:,} frames{found and f': {found}'}")
        if earlier := result.unlabelled - result.frames - len(result.faults):
            print(f"{earlier:,} frames had this run's proposals already")
        if result.unknown:
            print(f"Left out, since the vocabulary of {name} does not admit them: {first_few(result.unknown, 20)}")
        print(f"They are in no dataset until you accept them: vqla-data annotate {name}")
    if result.faults:
        raise VqlaError(f"{len(result.faults):,} frames could not be read; the first is {result.faults[0]}")
