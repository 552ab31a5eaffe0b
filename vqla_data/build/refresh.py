"""Opening a dataset, so that whatever was annotated since it was built is in it."""

from vqla_data.store.atomic import locked
from vqla_data.store.dataset import Dataset
from vqla_data.store.workspace import Workspace, WorkspaceLike


def open_dataset(name: str, workspace: WorkspaceLike = None) -> Dataset:
    """The dataset with its latest annotations. Its source need not be present."""
    workspace = Workspace(workspace)
    dataset, annotations = Dataset(name, workspace), workspace.annotations(name)
    if not annotations.exists():
        return dataset

    from vqla_data.build import edits

    if edits.revision(annotations) == dataset.manifest.annotation_revision:
        return dataset
    with locked(dataset.folder):
        edits.refresh(Dataset(name, workspace))
        return Dataset(name, workspace)
