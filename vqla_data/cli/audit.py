"""`vqla-data audit` and `vqla-data card`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, WorkspaceOption, print_json
from vqla_data.errors import UsageError, VqlaError
from vqla_data.progress import say
from vqla_data.store.workspace import PAPER_SEQUENCE, Workspace

app = typer.Typer()


@app.command()
def audit(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help=f"The stages, in order. Default: {' '.join(PAPER_SEQUENCE)}."),
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="PATH", help="Also write a page, with sample frames.")] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Show class overlap, leakage and imbalance across stages. Exits 1 if test data leaks.

    \b
    Example: vqla-data audit endovis18 endovis17 m2cai --html audit.html
    """
    from vqla_data.audit.run import audit as run_audit
    from vqla_data.build.refresh import open_dataset
    from vqla_data.cli.audit_report import print_audit
    from vqla_data.store.outputs import output, user_path

    if html and user_path(html).is_dir():
        raise UsageError(f"{html} is a folder; name the file to write, such as {html / 'audit.html'}.")
    datasets = [open_dataset(name, workspace) for name in Workspace(workspace).stages(names)]
    with output(html, workspace, flag="--html") if html else nullcontext() as page:
        found = run_audit(datasets)
        print_json(found) if json else print_audit(found)
        if page:
            from vqla_data.audit.page import write_audit_page

            write_audit_page(page, found, datasets)
    if html:
        say(f"Wrote {user_path(html)}")
    if found.errors:
        raise VqlaError(f"Test data leaks into training. {found.errors[0].remedy}")


@app.command()
def card(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Write a dataset's Hugging Face card (README.md) and Croissant metadata (croissant.json) in its folder.

    \b
    Example: vqla-data card m2cai
    """
    from vqla_data.audit.publish import write_cards
    from vqla_data.build.refresh import open_dataset

    written = write_cards(open_dataset(name, workspace))
    print_json(written) if json else print("\n".join(f"Wrote {path}" for path in written.values()))
