"""`vqla-train ask`."""

from pathlib import Path
from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, WorkspaceOption, print_json
from vqla_train.cli.options import OwnMethodOption, OwnModelOption, Run

app = typer.Typer()


@app.command()
def ask(
    run: Run,
    image: Path,
    question: str,
    out: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the answer on the image.")] = None,
    method: OwnMethodOption = None,
    model: OwnModelOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Answer a question about one image, with a box and a confidence.

    \b
    Example: vqla-train ask runs/first frame.png "where's the hook?" --out answer.png
    """
    from vqla_train.workflows.ask import ask_about

    prediction = ask_about(run, image, question, out, workspace, method=method, model=model)
    if json:
        return print_json(prediction.model_dump(exclude={"id"}))
    print(f"answer: {prediction.answer}")
    print(f"box: {','.join(f'{value:.0f}' for value in prediction.box) if prediction.box else 'none'}")
    print(f"confidence: {prediction.confidence or 0:.2f}")
    if prediction.note:
        print(f"note: {prediction.note}")
