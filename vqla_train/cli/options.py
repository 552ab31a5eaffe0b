"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME...]", help="Datasets. Default: endovis18 endovis17 m2cai.")
]
Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's folder, its model folder, or its name.")]
PresetOption = Annotated[
    str | None,
    typer.Option("--preset", metavar="P", help="A model with its schedule. Default: paper on CUDA, grounder on CPU."),
]
ModelOption = Annotated[
    str | None, typer.Option("--model", metavar="M", help="A model's name, or FILE.py:CLASS for your own.")
]
OwnMethodOption = Annotated[
    str | None, typer.Option("--method", metavar="FILE.py:CLASS", help="The run's method, if it is from a file.")
]
OwnModelOption = Annotated[
    str | None, typer.Option("--model", metavar="FILE.py:CLASS", help="The run's model, if it is from a file.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Train again, in place of a run that is already there.")]
ConfigOption = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A TOML file of settings.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting; `methods NAME` lists them.")
]
ScenarioOption = Annotated[
    Literal["vqacl"] | None, typer.Option("--scenario", help="One dataset's skills and object groups as the stages.")
]
OutOption = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Default: under runs/ in the workspace.")]
