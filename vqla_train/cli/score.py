"""`vqla-train score`."""

from pathlib import Path
from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, WorkspaceOption, console, print_json
from vqla_data.vlm.conventions import CONVENTIONS

app = typer.Typer()


@app.command()
def score(
    name: Annotated[str, typer.Argument(help="The dataset.")],
    predictions: Annotated[
        Path,
        typer.Argument(
            help="JSON Lines of id with answer and box, or with a model's reply as text; or NExT-OE's or VQA's JSON."
        ),
    ],
    split: Annotated[str, typer.Option(metavar="S", help="The split that was predicted.")] = "test",
    partial: Annotated[bool, typer.Option("--partial", help="Leave out pairs that have no prediction.")] = False,
    boxes: Annotated[
        str | None, typer.Option(metavar="CONVENTION", help=f"How boxes are written: {', '.join(CONVENTIONS)}.")
    ] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Score any program's predictions. Boxes are x1, y1, x2, y2 in pixels, unless --boxes says otherwise.

    \b
    Example: vqla-train score endovis18 replies.jsonl --boxes qwen2.5-vl
    """
    from vqla_data import open_dataset
    from vqla_data.pages.table import Column, Table, number
    from vqla_data.pages.text import print_table
    from vqla_data.progress import say
    from vqla_data.scoring.external import score_file
    from vqla_data.scoring.metrics import summarise

    scored = score_file(open_dataset(name, workspace), predictions, split, partial, boxes)
    for note in scored.notes:
        say(f"Note: {note}.")
    if json:
        return print_json(scored.scores | ({"unreadable": scored.unreadable} if scored.unreadable else {}))
    parts = [("all", scored.marks), *scored.by_type().items()]
    scores = [summarise(marks) for _, marks in parts]
    table = Table(f"{name}, {scored.split} (percent)", [Column("score", text=True), *(Column(n) for n, _ in parts)])
    table.add("pairs", *(f"{len(marks):,}" for _, marks in parts))
    for key in scores[0]:
        table.add(key, *(number(entry.get(key), 2) for entry in scores))
    print_table(table, console())
