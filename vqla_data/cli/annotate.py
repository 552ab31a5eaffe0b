"""`vqla-data annotate`."""

from typing import Annotated

import typer

from vqla_data.cli.common import WorkspaceOption
from vqla_data.progress import say

app = typer.Typer()


@app.command()
def annotate(
    name: Annotated[str, typer.Argument(help="A dataset that was built.")],
    port: Annotated[int, typer.Option(min=0, max=65535, show_default=False, help="Default: the last one, or any.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False,
    tracker: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The SAM 2 model that follows boxes: a hub id or a folder.")
    ] = None,
    backbone: Annotated[
        str | None, typer.Option(metavar="B", help="The backbone that Learn uses. Default: dinov2-small.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Draw boxes, names and actions in the browser; the QA pairs follow.

    \b
    Example: vqla-data annotate m2cai
    """
    from vqla_data.annotate import server

    def announce(address: str) -> None:
        print(address, flush=True)
        say(f"Annotating {name} at this address. Every edit is saved at once; Ctrl+C stops.")

    manifest = server.annotate(name, workspace, port, not no_browser, announce, tracker, backbone).manifest
    for split, counts in manifest.splits.items():
        say(f"{split}: {counts.frames:,} labelled frames, {counts.pairs:,} pairs")
