"""`vqla-train watch`."""

from pathlib import Path
from typing import Annotated

import typer

from vqla_data.cli.common import WorkspaceOption
from vqla_data.progress import say
from vqla_train.cli.options import OwnMethodOption, OwnModelOption, Run

app = typer.Typer()


@app.command()
def watch(
    run: Run,
    video: Annotated[Path, typer.Argument(help="A video file, or a folder of one video's frames.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write predictions.jsonl, overlay.mp4 and timeline.html, and open no page."),
    ] = None,
    fps: Annotated[float, typer.Option(help="Frames a second to analyse; for a folder, the rate of its frames.")] = 1.0,
    min_confidence: Annotated[float, typer.Option(help="Leave out objects that the model is less sure of.")] = 0.5,
    no_smoothing: Annotated[bool, typer.Option("--no-smoothing", help="Take each frame by itself.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, show_default=False, help="Default: any free one.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False,
    method: OwnMethodOption = None,
    model: OwnModelOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Show what a run sees in a whole video, and ask it about any frame.

    \b
    Example: vqla-train watch runs/first operation.mp4
    """
    from vqla_train.runs.trained_model import load_model
    from vqla_train.workflows.watch.footage import open_footage
    from vqla_train.workflows.watch.observer import Observer

    footage = open_footage(video, fps)
    observer = Observer(load_model(run, workspace, method=method, model=model), min_confidence, not no_smoothing)
    if out:
        from vqla_train.workflows.watch.files import write_files

        written = write_files(observer, footage, out, workspace)
        for note in written.notes:
            say(f"Note: {note}.")
        return print(
            f"Analysed {written.frames:,} frames of {written.seconds:,.0f} s; the files are in {written.folder}"
        )

    from vqla_train.workflows.watch.server import serve_page

    def announce(address: str) -> None:
        print(address, flush=True)
        say("Watch at this address. Results appear as they are computed; Ctrl+C stops.")

    serve_page(observer, footage, port, not no_browser, announce)
