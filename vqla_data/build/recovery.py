"""A dataset holds a copy of its annotated labels. It must not be stored again while that is the only one."""

from pathlib import Path

from vqla_data.build.edited_scenes import labels_of, names_in, new_edit
from vqla_data.progress import say
from vqla_data.store.annotations import open_annotations
from vqla_data.store.dataset import Dataset


def _restore(dataset: Dataset, path: Path) -> int:
    """Write the dataset's annotated frames to a file without edits, and count them."""
    edited = [(scene, scene.replaced) for scene in dataset.scenes() if scene.replaced]
    with open_annotations(path, write=True) as store:
        if not store.revision():  # else another command was quicker
            for range in dataset.manifest.removed:
                store.remove(*range)
            for scene, source in edited:
                store.add_edit(scene.frame.key, new_edit(labels_of(scene), source, dataset.image_root))
            from_edits = {name for scene, _ in edited for name in names_in(labels_of(scene))}
            from_edits -= {name for scene in dataset.scenes() for name in names_in(labels_of(scene.replaced or scene))}
            for kind, name in sorted(from_edits):
                store.add_name(kind, name)
            if not store.revision():
                store.add_edit(("", 0), None)
            store.adopt(dataset.manifest.annotation_revision)
    return len(edited)


def secure_annotations(dataset: Dataset) -> None:
    """Make sure that an annotation file has all the edits that the dataset includes.

    Call it before writing annotations, and before replacing the dataset. A missing or empty file is restored from the
    dataset. An older one counts as a backup that was put back, and the dataset's labels are saved beside it.
    """
    path, included = dataset.workspace.annotations(dataset.name), dataset.manifest.annotation_revision
    with open_annotations(path) as store:
        store.check()
        if not included or store.holds(included):
            return
        lost, removed = not store.revision(), store.removed()
    if lost:
        count = _restore(dataset, path)
        say(f"{path} was missing or empty. The labels of {count:,} frames were restored from '{dataset.name}'.")
        return
    copy = path.with_stem(f"{dataset.name}@{''.join(filter(str.isdigit, included))}")
    if not copy.exists():
        count = _restore(dataset, copy)
        say(f"{path} is older than '{dataset.name}', whose {count:,} annotated frames were saved as {copy.name}.")
    with open_annotations(path, write=True) as store:
        for range in set(dataset.manifest.removed) - set(removed):
            store.remove(*range)
