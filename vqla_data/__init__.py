"""Validated surgical question-answer-box datasets with cached features."""

from typing import TYPE_CHECKING

from vqla_data.lazy import lazy_exports

__version__ = "0.1.0"

if TYPE_CHECKING:
    from vqla_data.build.pipeline import build_dataset as build_dataset
    from vqla_data.build.refresh import open_dataset as open_dataset
    from vqla_data.build.validate import validate_dataset as validate_dataset
    from vqla_data.errors import UsageError as UsageError
    from vqla_data.errors import VqlaError as VqlaError
    from vqla_data.export import export_dataset as export_dataset
    from vqla_data.features.extract import extract_features as extract_features
    from vqla_data.features.recipe import recipe_for as recipe_for
    from vqla_data.features.torch_dataset import FeatureDataset as FeatureDataset
    from vqla_data.housekeeping import remove_dataset as remove_dataset
    from vqla_data.housekeeping import rename_dataset as rename_dataset
    from vqla_data.inventory import list_workspace as list_workspace
    from vqla_data.store.dataset import Dataset as Dataset
    from vqla_data.store.workspace import Workspace as Workspace

__getattr__ = lazy_exports(
    __name__,
    Dataset="store.dataset",
    UsageError="errors",
    VqlaError="errors",
    Workspace="store.workspace",
    build_dataset="build.pipeline",
    export_dataset="export",
    extract_features="features.extract",
    list_workspace="inventory",
    open_dataset="build.refresh",
    recipe_for="features.recipe",
    remove_dataset="housekeeping",
    rename_dataset="housekeeping",
    validate_dataset="build.validate",
    FeatureDataset="features.torch_dataset",
)
