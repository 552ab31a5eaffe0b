"""`vqla-data list`, `rename` and `remove`."""

from typing import TYPE_CHECKING, Annotated

import typer

from vqla_data.cli.common import JsonOption, WorkspaceOption, console, print_json
from vqla_data.errors import UsageError, first_few

if TYPE_CHECKING:
    from vqla_data.inventory import Inventory

app = typer.Typer()


def _print_inventory(found: "Inventory") -> None:
    from rich.filesize import decimal

    from vqla_data.pages.table import Column, Table
    from vqla_data.pages.text import print_table

    def table(title: str, *columns: Column) -> Table:
        return Table(title, [Column("name", text=True), Column("size"), *columns])

    of_datasets, note = Column("datasets", text=True), Column("", text=True)
    datasets = table("Datasets", Column("reader", text=True), Column("frames"), Column("pairs"), note)
    for one in found.datasets:
        remark = one.fault or "annotated" * one.annotated
        datasets.add(one.name, decimal(one.bytes), one.reader or "", f"{one.frames:,}", f"{one.pairs:,}", remark)
    features, runs = table("Features", of_datasets), table("Runs", of_datasets, note)
    for stored in found.features:
        features.add(stored.name, decimal(stored.bytes), first_few(stored.datasets))
    for run in found.runs:
        runs.add(run.name, decimal(run.bytes), first_few(run.datasets), "" if run.finished else "unfinished")
    kept = table("Annotations and frames of removed datasets")
    for entry in found.kept:
        kept.add(entry.name, decimal(entry.bytes))
    for shown in (datasets, features, runs, kept):
        if shown.rows:
            print_table(shown, console())
    if entries := [*found.datasets, *found.features, *found.runs, *found.kept]:
        print(f"{decimal(sum(entry.bytes for entry in entries))} in {found.workspace}")
    else:
        print(f"There is nothing in {found.workspace}; make a dataset with `vqla-data build`, or give --workspace.")


@app.command("list")
def list_all(workspace: WorkspaceOption = None, json: JsonOption = False) -> None:
    """Show the workspace's datasets, features and runs, with their sizes.

    \b
    Example: vqla-data list
    """
    from vqla_data.inventory import list_workspace

    found = list_workspace(workspace)
    print_json(found) if json else _print_inventory(found)


@app.command()
def rename(
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Rename a dataset. Its annotations, frames and features follow, and its runs still find it.

    \b
    Example: vqla-data rename video theatre-3
    """
    from vqla_data.housekeeping import rename_dataset
    from vqla_data.inventory import list_runs

    dataset = rename_dataset(old, new, workspace)
    unfinished = [run.name for run in list_runs(dataset.workspace) if old in run.datasets and not run.finished]
    if json:
        return print_json({"name": new, "folder": dataset.folder, "unfinished_runs": unfinished})
    print(f"Renamed {old} to {new}.")
    if unfinished:
        print(f"These unfinished runs can be resumed only under the old name: {first_few(unfinished)}.")


@app.command()
def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A dataset, runs/NAME or features/NAME.")],
    annotations: Annotated[bool, typer.Option("--annotations", help="Delete the dataset's annotations too.")] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Delete a dataset and its features. Its source, its annotations and all runs are kept.

    \b
    Example: vqla-data remove first-try
    """
    from vqla_data import housekeeping

    kind, _, entry = name.rstrip("/").partition("/")
    others = {"runs": housekeeping.remove_run, "features": housekeeping.remove_backbone_features}
    kept = []
    if entry and kind in others:
        if annotations:
            raise UsageError("--annotations is for a dataset; leave it out.")
        others[kind](entry, workspace)
    else:
        kept = housekeeping.remove_dataset(name, workspace, annotations=annotations)
    if json:
        return print_json({"removed": name, "kept": kept})
    print(f"Removed {name}.")
    for path in kept:
        print(f"Kept {path}")
    if any(path.is_file() for path in kept):
        print("A build under this name takes the annotations in again; --annotations deletes them.")
