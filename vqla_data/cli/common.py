"""What the two programs share: options, output and exit status. Importing this loads nothing heavy."""

import io
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vqla_data import __version__
from vqla_data.errors import VqlaError
from vqla_data.runtime.allocator import collect_garbage_rarely

if TYPE_CHECKING:
    from rich.console import Console

WorkspaceOption = Annotated[
    Path | None,
    typer.Option("--workspace", metavar="DIR", help="Default: $VQLA_WORKSPACE, else ./vqla-workspace."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
RayOption = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Spread the work over a Ray cluster, or 'local'.")
]


def comma_list(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def console() -> "Console":
    """Stdout, with no markup, so that users' text stays text. Off a terminal, nothing is wrapped."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)


def print_json(document: Any) -> None:
    """Print dicts, lists and records."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(document), indent=2))


def _version(wanted: bool) -> None:
    if wanted:
        print(f"vqla {__version__}")
        raise typer.Exit


def make_app(help: str, modules: Iterable[ModuleType]) -> typer.Typer:
    """A program from modules that each have an `app` of commands."""
    app = typer.Typer(help=help, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback()
    def options(
        workspace: WorkspaceOption = None,
        version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True, help="Show it.")] = False,
    ) -> None:
        if workspace:
            os.environ["VQLA_WORKSPACE"] = str(workspace)

    for module in modules:
        app.add_typer(module.app)
    return app


def run(app: typer.Typer) -> None:
    """Run a program. A fault of the data, the machine or the call is one message, never a traceback."""
    if sys.getfilesystemencoding() != "utf-8" and os.environ.get("PYTHONUTF8") != "1":
        # File names are UTF-8 under any locale, and only a new interpreter can be told so.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})
    collect_garbage_rarely()
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # a file that does not decode gets our own message
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except VqlaError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        print(
            f"Error: {error}. Check the path, its permissions and the free disk space, then run again.", file=sys.stderr
        )
        sys.exit(1)
