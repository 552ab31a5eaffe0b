"""Writing each split's file, from features that the workspace holds."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from vqla_data.features.file import FeatureWriter, in_pieces, write_features
from vqla_data.features.fingerprints import Picture
from vqla_data.features.jobs import by_video
from vqla_data.features.recipe import Recipe
from vqla_data.features.shared import Stock, part_path, read_places, shared_folder, take_stock
from vqla_data.features.survey import Survey


def write_splits(surveys: Iterable[Survey], recipe: Recipe, stock: Stock) -> None:
    """Write each outdated split whose pictures are all in stock.

    The files are replaced together, because one may take its features from another's old file.
    """
    written: list[Path] = []
    with ExitStack() as files:
        for survey in surveys:
            for split, pictures in survey.outdated.items():
                if any(survey.key(picture) not in stock for picture in pictures):
                    continue
                like = stock[survey.key(pictures[0])][0]
                new_file = write_features(
                    survey.paths[split], recipe, survey.revision, like.grid, len(pictures), like.shape
                )
                writer = files.enter_context(new_file)
                if recipe.compact:
                    _share(survey, pictures, recipe, stock)
                    writer.append([picture.row for picture in pictures])
                else:
                    _copy(survey, pictures, stock, writer, packed=False)
                written.append(survey.unfinished(split))
    for path in written:
        path.unlink(missing_ok=True)


def _share(survey: Survey, pictures: Sequence[Picture], recipe: Recipe, stock: Stock) -> None:
    """Add to the shared store, and note in `stock`, the pictures that only a split's own file holds."""
    shared = shared_folder(survey.report.folder)
    unshared = {key: picture for picture in pictures if stock[key := survey.key(picture)][0].path.parent != shared}
    for group in by_video(unshared.values()):
        like = stock[survey.key(group[0])][0]
        path = part_path(shared, survey.revision, (picture.row for picture in group))
        with write_features(path, recipe, survey.revision, like.grid, len(group), like.shape) as writer:
            _copy(survey, group, stock, writer, recipe.packs(like.shape))
        stock.update(take_stock([path]))


def _copy(survey: Survey, pictures: Sequence[Picture], stock: Stock, writer: FeatureWriter, packed: bool) -> None:
    shape = stock[survey.key(pictures[0])][0].shape
    for piece in in_pieces(pictures, shape):
        arrays = {"features": read_places([stock[survey.key(picture)] for picture in piece], shape)}
        if packed:
            import torch

            from vqla_data.features.packing import as_stored

            arrays = as_stored(torch.from_numpy(arrays["features"]), packed)
        writer.append([picture.row for picture in piece], **arrays)
