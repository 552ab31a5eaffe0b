"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME...]", help="Datasets. Default: endovis18 endovis17 m2cai.")
]
Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's folder, its model folder, or its name.")]
PresetOption = Annotated[
    str | None, typer.Option("--preset", metavar="paper|small", help="Default: paper on CUDA, small on CPU.")
]
ConfigOption = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A TOML file of settings.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting; `methods NAME` lists them.")
]
ScenarioOption = Annotated[
    Literal["vqacl"] | None, typer.Option("--scenario", help="One dataset's skills and object groups as the stages.")
]
OutOption = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Default: under runs/ in the workspace.")]
