"""`vqla-data extract-features`."""

from pathlib import Path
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
        str | None,
        typer.Option(
            metavar="NAME",
            help="resnet18 (the default), dinov2-small, a hub id, a timm model, a folder, or WEIGHTS:ARCHITECTURE.",
        ),
    ] = None,
    gpu: Annotated[bool, typer.Option("--gpu", help="Compute on CUDA.")] = False,
    ray: RayOption = None,
    from_hdf5: Annotated[
        list[Path] | None,
        typer.Option("--from-hdf5", metavar="FILE", help="Import VQACL's feature file instead. May be repeated."),
    ] = None,
    convert: Annotated[
        bool,
        typer.Option("--convert", help="Also move dense features of format 1 to the shared store, which is smaller."),
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store a backbone's features of each labelled frame. A second run does only new or changed frames.

    Example: vqla-data extract-features m2cai --backbone dinov2-small --gpu
    """
    from vqla_data import UsageError, VqlaError, Workspace, open_dataset
    from vqla_data.features.extract import IncompleteFeatures, extract_features
    from vqla_data.features.importing import import_features
    from vqla_data.features.recipe import recipe_for
    from vqla_data.runtime.allocator import reuse_freed_memory

    if from_hdf5 and (len(names or []) != 1 or backbone or gpu or ray or convert):
        raise UsageError("--from-hdf5 takes one dataset's NAME, and no --backbone, --gpu, --ray or --convert.")
    place = Workspace(workspace)
    datasets = [open_dataset(name, place) for name in dict.fromkeys(names or place.dataset_names())]
    if not datasets:
        raise VqlaError(f"There are no datasets in {place.root}; make one with `vqla-data build`, or give --workspace.")
    if from_hdf5:
        return _print([import_features(datasets[0], from_hdf5)], as_json)
    if gpu and not ray:
        from vqla_data.runtime.devices import pick_device

        pick_device("cuda")
    recipe = recipe_for(backbone or ("dinov2-small" if convert else "resnet18"))
    reuse_freed_memory()
    try:
        _print(extract_features(datasets, recipe, "cuda" if gpu else "cpu", ray, convert=convert), as_json)
    except IncompleteFeatures as error:
        _print(error.reports, as_json)
        raise


def _print(reports: list["Extracted"], as_json: bool) -> None:
    if as_json:
        print_json({"datasets": reports})
        return
    for report in reports:
        state = "incomplete" if report.missing or report.faults else f"in {report.folder}"
        print(f"{report.name}: {report.frames:,} frames, {report.computed:,} done now; {state}")
