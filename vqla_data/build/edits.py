"""Laying what people drew over what the source says. An edit replaces all the labels of its frame."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from vqla_data.build.assemble import RECOMPUTED, assemble
from vqla_data.build.clean import Cleaner
from vqla_data.build.edited_scenes import (
    PICTURE_CHANGED,
    SOURCE_CHANGED,
    changes_labels,
    conflict,
    names_in,
    scene_with,
)
from vqla_data.build.recovery import secure_annotations
from vqla_data.build.removal import delete_pictures, purge
from vqla_data.questions.names import Names
from vqla_data.schema import Finding, FrameKey, Manifest, Report, Rule, Scene
from vqla_data.store.annotations import Annotations, open_annotations
from vqla_data.store.dataset import Dataset
from vqla_data.store.labels import Edit, Removed
from vqla_data.store.workspace import Workspace

FRAME_GONE = Rule("edit-frame-gone", "warning", "The edit stays stored, and applies again if the frame comes back.")


def _load(store: Annotations, manifest: Manifest) -> dict[FrameKey, Edit]:
    """The edits that change labels. The manifest gets their revision, the removed ranges, and the added names in use.

    With those names in the vocabulary, each keeps the kind that it was added as, whatever its words suggest.
    """
    edits = {key: edit for key, edit in store.edits().items() if edit and changes_labels(edit)}
    manifest.annotation_revision, manifest.removed = store.revision(), list(store.removed())
    used, names = {name for edit in edits.values() for name in names_in(edit.labels)}, Names(manifest.vocabulary)
    for kind, name in store.names():
        if (kind, name) in used:
            names.resolve(name, kind)
    manifest.vocabulary = names.vocabulary
    return edits


def _overlay(
    edits: dict[FrameKey, Edit], manifest: Manifest, scenes: Iterable[Scene], image_root: Path, report: Report
) -> Iterator[Scene]:
    # Only to compare like with like: the faults of labels that were replaced no longer matter.
    clean = Cleaner(Names(manifest.vocabulary), manifest.options.tools, lambda finding: None)
    gone = set(edits)
    for scene in scenes:
        if edit := edits.get(scene.frame.key):
            gone.discard(scene.frame.key)
            source = clean(scene.model_copy(deep=True))
            if finding := conflict(edit, source, image_root):
                report(finding)
            if not finding or finding.code != PICTURE_CHANGED.code:
                scene = scene_with(edit.labels, source)
                scene.replaced, scene.file = source, f"annotations/{manifest.name}.sqlite"
        yield scene
    for video, frame in sorted(gone):
        report(FRAME_GONE(f"{video} frame {frame} was annotated, but is no longer among the frames"))


def revision(path: Path) -> str:
    """The state of an annotation file, to compare with a manifest's `annotation_revision`."""
    with open_annotations(path) as store:
        return store.revision()


def prepare_to_replace(dataset: Dataset) -> None:
    """Before a dataset is stored again: secure the labels that only it holds, and purge the removed frames."""
    secure_annotations(dataset)
    with open_annotations(dataset.workspace.annotations(dataset.name)) as store:
        removed = store.removed()
    purge(dataset, removed)


def apply_edits(workspace: Workspace, manifest: Manifest, scenes: Iterable[Scene], report: Report) -> Iterator[Scene]:
    """A source's scenes with the edits laid over them, and without the removed frames.

    Each edit that does not fit any more is reported.
    """
    with open_annotations(workspace.annotations(manifest.name)) as store:
        edits, removed, removed_pictures = _load(store, manifest), store.removed(), store.removed_pictures()
    image_root = Path(manifest.image_root)

    def kept() -> Iterator[Scene]:
        for scene in scenes:
            if removed.holds(scene.frame.key) or scene.frame.path in removed_pictures:
                # A reader may have taken it from its video again.
                delete_pictures([scene.frame], image_root, workspace.frames(manifest.name))
            else:
                yield scene

    return _overlay(edits, manifest, kept(), image_root, report)


def refresh(dataset: Dataset) -> None:
    """Store the dataset again with the latest edits, without its source. The caller holds the dataset's lock."""
    prepare_to_replace(dataset)
    manifest = dataset.manifest.model_copy(deep=True)
    with open_annotations(dataset.workspace.annotations(dataset.name)) as store:
        if store.revision() == manifest.annotation_revision:
            return
        manifest.vocabulary = store.without_added_names(manifest.vocabulary)  # those in use come back
        edits = _load(store, manifest)
    removed, findings = Removed(manifest.removed), list[Finding]()

    def sources() -> Iterator[Scene]:
        redone: set[tuple[str | None, int | None]] = set(edits)
        for scene in dataset.scenes():
            is_removed = removed.holds(scene.frame.key)
            if scene.replaced or is_removed:
                redone.add(scene.frame.key)
            if not is_removed:
                source = scene.replaced or scene
                source.split = manifest.own_split.get(scene.frame.video, "unassigned")
                yield source
        # What the readers found cannot be found again without the source.
        anew = {*RECOMPUTED, SOURCE_CHANGED.code, PICTURE_CHANGED.code, FRAME_GONE.code}
        findings[:0] = [f for f in dataset.findings() if f.code not in anew and (f.video, f.frame) not in redone]

    scenes = _overlay(edits, manifest, sources(), dataset.image_root, findings.append)
    assemble(manifest, dataset.workspace, scenes, findings, dataset.files, dataset.manifest.videos)
