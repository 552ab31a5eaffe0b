"""`vqla-train compare`."""

from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, RayOption, WorkspaceOption, comma_list, print_json
from vqla_train.cli.options import ConfigOption, Names, OutOption, PresetOption, ScenarioOption, SetOption

app = typer.Typer()


@app.command()
def compare(
    names: Names = None,
    methods: Annotated[str | None, typer.Option(metavar="M,M", help="See `methods`.")] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Run seeds 0 to N-1. Default: 1.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="M", help="Intervals are against it. Default: the first.")
    ] = None,
    preset: PresetOption = None,
    config: ConfigOption = None,
    assignments: SetOption = None,
    out: OutOption = None,
    scenario: ScenarioOption = None,
    ray: RayOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Run methods × seeds × settings and write their tables. `--set KEY=A,B` sweeps a setting.

    \b
    Example: vqla-train compare chole-a chole-b chole-c --methods ft,lwf,cs-vqla --seeds 3
    """
    from vqla_train.report.terminal import print_comparison
    from vqla_train.runs.settings import gather
    from vqla_train.workflows import compare as library

    values = gather(config, assignments, preset=preset, seeds=seeds, against=against)
    datasets, listed, variants = (values.pop(key, []) for key in ("datasets", "methods", "variants"))
    count, reference = values.pop("seeds", 1), values.pop("against", None)
    rows = comma_list(methods) or [*listed, *variants]
    if scenario:
        from vqla_train.cli.vqacl import compare_command

        return compare_command(names or datasets, rows, count, values, out, workspace, ray, json)
    folder, summary = library.compare(
        names or datasets, rows, count, values, against=reference, out=out, ray=ray, workspace=workspace
    )
    if json:
        return print_json(summary)
    print_comparison(summary)
    print(f"Tables and report: {folder}")
