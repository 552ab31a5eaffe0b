"""`vqla-data build` and `validate`."""

from pathlib import Path
from typing import Annotated

import typer

from vqla_data.cli.common import JsonOption, WorkspaceOption, comma_list, print_json
from vqla_data.cli.findings import print_findings
from vqla_data.readers import DATASETS, FORMATS

app = typer.Typer()


@app.command()
def build(
    reader: Annotated[str, typer.Argument(help=f"A dataset ({', '.join(DATASETS)}) or format ({', '.join(FORMATS)}).")],
    source: Annotated[Path | None, typer.Option(help="A folder or file. Default: raw/NAME in the workspace.")] = None,
    name: Annotated[str | None, typer.Option(help="The dataset's name. Default: READER.")] = None,
    train: Annotated[
        str | None, typer.Option(metavar="V,V", help="Training videos; unlisted ones are left out.")
    ] = None,
    val: Annotated[str | None, typer.Option(metavar="V,V", help="Validation videos.")] = None,
    test: Annotated[str | None, typer.Option(metavar="V,V", help="Test videos.")] = None,
    tools: Annotated[str | None, typer.Option(metavar="T,T", help="Ask about these tools only.")] = None,
    questions: Annotated[
        str | None, typer.Option(metavar="TYPE,TYPE|all", help="The question types and tags to ask about.")
    ] = None,
    only_on_disk: Annotated[bool, typer.Option("--only-on-disk", help="Leave out frames that have no image.")] = False,
    skip_invalid: Annotated[bool, typer.Option("--skip-invalid", help="Leave records with errors out.")] = False,
    images: Annotated[Path | None, typer.Option(metavar="DIR", help="The frames, if not with the labels.")] = None,
    vocabulary: Annotated[Path | None, typer.Option(metavar="TOML", help="Your names, aliases and wordings.")] = None,
    video_pattern: Annotated[str | None, typer.Option(metavar="REGEX", help="Its first group is the video.")] = None,
    boxes: Annotated[
        str | None, typer.Option(metavar="CONVENTION", help="For conversations: how boxes are written in the text.")
    ] = None,
    fps: Annotated[float, typer.Option(help="Frames a second to take from video files.")] = 1.0,
    max_frames: Annotated[int | None, typer.Option(help="Keep a seeded sample of each split.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a dataset that another source made.")] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Read labels into a checked dataset, split by video.

    \b
    Example: vqla-data build m2cai --source m2cai16-tool-locations --test v07,v09 --train v01,v02
    """
    from vqla_data.build.assemble import BuildError
    from vqla_data.build.pipeline import build_dataset

    lists = {"train": train, "val": val, "test": test, "tools": tools, "questions": questions}
    try:
        dataset = build_dataset(
            reader,
            source,
            name,
            workspace,
            **{flag: comma_list(text) for flag, text in lists.items()},
            skip_invalid=skip_invalid,
            only_on_disk=only_on_disk,
            boxes=boxes,
            images=images,
            vocabulary=vocabulary,
            video_pattern=video_pattern,
            fps=fps,
            max_frames=max_frames,
            force=force,
        )
    except BuildError as error:
        print_json({"built": False, "findings": error.findings}) if json else print_findings(error.findings)
        raise
    manifest = dataset.manifest
    if json:
        return print_json({"built": True, "manifest": manifest, "findings": dataset.findings()})
    print_findings(dataset.findings())
    print(f"Built {dataset.name} in {dataset.folder}")
    for split, counts in manifest.splits.items():
        videos = sum(given == split for given in manifest.videos.values())
        sizes = f"{counts.frames:,} frames, {counts.pairs:,} pairs, {len(counts.classes):,} classes"
        print(f"  {split}: {videos:,} video{'s' * (videos != 1)}, {sizes}")
    if manifest.options.only_on_disk:
        print(f"  {manifest.frames_left_out:,} frames are not on disk, and were left out")
    if manifest.unlabelled_frames:
        print(f"  {manifest.unlabelled_frames:,} frames await labels: vqla-data annotate {dataset.name}")
    if manifest.skipped_records:
        print(f"  {manifest.skipped_records:,} invalid records were left out")
    skipped = "".join(f", {count:,} skipped ({reason})" for reason, count in manifest.files_skipped.items())
    print(f"  files: {manifest.files_read:,} read{skipped}")


@app.command()
def validate(
    name: Annotated[str, typer.Argument(help="The dataset.")],
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Decode every image, and report all that is wrong with a dataset. The exit status is 1 if there are errors.

    \b
    Example: vqla-data validate m2cai
    """
    from vqla_data.build.refresh import open_dataset
    from vqla_data.build.validate import validate_dataset

    result = validate_dataset(open_dataset(name, workspace))
    errors, warnings = result.count("error"), result.count("warning")
    if json:
        counts = {"images": result.images, "errors": errors, "warnings": warnings}
        print_json({"name": name, "valid": not errors, **counts, "findings": result.findings})
    else:
        print_findings(result.findings)
        verdict = "is not valid" if errors else "is valid"
        print(f"{name} {verdict}. Images decoded: {result.images:,}; errors: {errors:,}; warnings: {warnings:,}.")
    if errors:
        raise typer.Exit(1)
