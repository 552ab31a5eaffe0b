"""`vqla-train demo`."""

import typer

from vqla_data.cli.common import WorkspaceOption

app = typer.Typer()


@app.command()
def demo(workspace: WorkspaceOption = None) -> None:
    """Draw a small synthetic sample, then build, audit, extract and train on it.

    \b
    Example: vqla-train demo --workspace try-it
    """
    from vqla_train.workflows.demo import run_demo

    run_demo(workspace)
