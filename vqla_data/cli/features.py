"""`vqla-data extract-features`."""

from typing import TYPE_CHECKING, Annotated

import typer

from vqla_data.cli.common import JsonOption, RayOption, WorkspaceOption, print_json

if TYPE_CHECKING:
    from vqla_data.features.extract import Extracted

app = typer.Typer()


@app.command("extract-features")
def extract(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every dataset.")] = None,
    backbone: Annotated[
        str, typer.Option(metavar="NAME", help="resnet18, dinov2-small, a Hugging Face hub id, or a model's folder.")
    ] = "resnet18",
    gpu: Annotated[bool, typer.Option("--gpu", help="Compute on CUDA.")] = False,
    ray: RayOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store a backbone's features of each labelled frame. A second run does only new or changed frames.

    Example: vqla-data extract-features m2cai --backbone dinov2-small --gpu
    """
    from vqla_data import VqlaError, Workspace, open_dataset
    from vqla_data.features.extract import IncompleteFeatures, extract_features
    from vqla_data.features.recipe import recipe_for

    place = Workspace(workspace)
    datasets = [open_dataset(name, place) for name in dict.fromkeys(names or place.dataset_names())]
    if not datasets:
        raise VqlaError(f"There are no datasets in {place.root}; make one with `vqla-data build`, or give --workspace.")
    if gpu and not ray:
        from vqla_data.features.devices import pick_device

        pick_device("cuda")
    try:
        _print(extract_features(datasets, recipe_for(backbone), "cuda" if gpu else "cpu", ray), as_json)
    except IncompleteFeatures as error:
        _print(error.reports, as_json)
        raise


def _print(reports: list["Extracted"], as_json: bool) -> None:
    if as_json:
        print_json({"datasets": reports})
        return
    for report in reports:
        state = "incomplete" if report.missing or report.faults else f"in {report.folder}"
        print(f"{report.name}: {report.frames:,} frames, {report.computed:,} computed now; {state}")
