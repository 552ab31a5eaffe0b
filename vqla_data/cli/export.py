"""`vqla-data export`."""

from pathlib import Path
from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, WorkspaceOption, print_json
from vqla_data.export import EXPORT_FORMATS, export_dataset
from vqla_data.vlm.conventions import CONVENTIONS

app = typer.Typer()


@app.command()
def export(
    name: Annotated[str, typer.Argument(help="The dataset.")],
    format: Annotated[str, typer.Option(help=f"One of {', '.join(EXPORT_FORMATS)}.")],
    out: Annotated[
        Path, typer.Option(help="A new folder; or, for the labels alone, a .jsonl, .json, .xml, .csv or .xlsx file.")
    ],
    boxes: Annotated[
        str | None,
        typer.Option(
            metavar="CONVENTION", help=f"For language models: how boxes are written. One of {', '.join(CONVENTIONS)}."
        ),
    ] = None,
    keep_names: Annotated[
        bool,
        typer.Option("--keep-names", help="Keep the videos' own names, which may be patients', instead of aliases."),
    ] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Write a dataset in another tool's format, and say what that format drops.

    \b
    Example: vqla-data export m2cai --format coco --out m2cai-coco
    """
    from vqla_data import open_dataset

    done = export_dataset(open_dataset(name, workspace), format, out, boxes=boxes, keep_names=keep_names)
    if json:
        return print_json(done._asdict())
    print(f"Exported {name} ({done.frames:,} frames, {done.pairs:,} pairs, {done.images:,} pictures) to {done.path}")
    print(f"  {format} drops {done.drops}")
    for what, count in done.left_out.items():
        print(f"  left out: {count:,} {what}")
    for note in done.notes:
        print(f"  {note}")
