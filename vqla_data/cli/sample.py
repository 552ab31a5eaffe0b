"""`vqla-data sample`."""

from pathlib import Path
from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, print_json

app = typer.Typer()


@app.command()
def sample(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Gets endovis18/, endovis17/ and m2cai/.")],
    frames: Annotated[int, typer.Option(min=1, max=999, help="Frames of each training video.")] = 14,
    seed: Annotated[int, typer.Option(min=0, help="The same seed draws the same sample.")] = 0,
    json: JsonOption = False,
) -> None:
    """Draw a small synthetic sample in the layouts of the three surgical datasets. Nothing is overwritten.

    \b
    Example: vqla-data sample vqla-workspace/raw
    """
    from vqla_data.sample import draw_sample

    sources = draw_sample(folder, frames, seed)
    if json:
        return print_json({"sources": {source.name: source for source in sources}})
    print(f"Drew a synthetic sample in {folder}. Build it with:")
    for source in sources:
        print(f'  vqla-data build {source.name} --source "{source}"')
