"""`vqla-train methods`."""

from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, print_json
from vqla_train.cli.options import ModelOption

app = typer.Typer()


@app.command()
def methods(
    name: Annotated[str | None, typer.Argument(help="List this method's settings instead.")] = None,
    model: ModelOption = None,
    json: JsonOption = False,
) -> None:
    """List the methods, with what each stores between stages.

    \b
    Example: vqla-train methods cs-vqla
    """
    from vqla_train.runs.catalogue import describe_methods, describe_settings

    entries = describe_settings(name, model) if name else describe_methods()
    if json:
        return print_json(entries)
    for entry in entries:
        if name:
            print(f"{entry['key'] + ' = ' + str(entry['default']):42}  {entry['description']}".rstrip())
        else:
            print(f"{entry['name']:10}{entry['summary']}\n{'':10}  stores {entry['stores']}")
    if not name:
        print("\nP0: weights. P1: statistics of a class. P2: samples, which are patient data even as features.")
