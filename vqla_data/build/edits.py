"""Laying what people drew over what the source says. An edit replaces all the labels of its frame."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from vqla_data.build.assemble import RECOMPUTED, assemble
from vqla_data.build.clean import Cleaner
from vqla_data.errors import VqlaError
from vqla_data.questions.names import Names, fold
from vqla_data.schema import Finding, Frame, FrameKey, Manifest, Report, Rule, Scene
from vqla_data.store.annotations import Edit, Labels, open_annotations
from vqla_data.store.dataset import Dataset

SOURCE_CHANGED = Rule(
    "edit-source-changed", "warning", "The edit was kept. In `vqla-data annotate`, confirm it or revert to the source."
)
PICTURE_CHANGED = Rule(
    "edit-picture-changed", "warning", "The edit is held back until you confirm it in `vqla-data annotate`."
)
FRAME_GONE = Rule("edit-frame-gone", "warning", "The edit stays stored, and applies again if the frame comes back.")

SAMPLE_BYTES = 1 << 15


def labels_of(scene: Scene) -> Labels:
    return Labels(
        objects=[*scene.objects, *scene.excluded],
        questions=scene.questions,
        struck=scene.struck,
        templated=scene.templated,
        labelled=scene.labelled,
    )


def scene_with(labels: Labels, source: Scene) -> Scene:
    """The source's frame with a copy of these labels."""
    return source.model_copy(
        update=dict(labels.model_copy(deep=True)) | {"excluded": [], "source_digest": digest(labels_of(source))}
    )


def digest(labels: Labels) -> str:
    """What cleaned labels say, whatever their order, their spelling and their lines in a file."""

    def place(box: Iterable[float] | None) -> list[float]:
        return [round(float(value), 2) for value in box or ()]

    said = [(fold(o.name), o.kind, place(o.box), fold(o.action or ""), bool(o.doubt)) for o in labels.objects]
    asked = [(q.question, fold(q.answer), place(q.box)) for q in labels.questions]
    content = sorted(said), sorted(asked), sorted(labels.struck), labels.templated, labels.labelled
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:16]


def changes_labels(edit: Edit) -> bool:
    """False for an edit that only marks a keyframe, notes a review or rejects proposals."""
    return digest(edit.labels) != edit.source_digest


def fingerprint(frame: Frame, image_root: Path) -> str | None:
    """Tells one picture from another by its crop and its file's length, start and middle; None if it is missing."""
    if frame.path is None or not (path := image_root / frame.path).is_file():
        return None
    length = path.stat().st_size
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
        file.seek(length // 2)
        sample += file.read(SAMPLE_BYTES)
    return hashlib.sha256(f"{length} {[int(side) for side in frame.crop or ()]}".encode() + sample).hexdigest()[:16]


def conflict(edit: Edit, source: Scene, image_root: Path) -> Finding | None:
    """How the cleaned source scene differs from the one that the edit was made on."""
    frame = source.frame
    picture = fingerprint(frame, image_root)
    if edit.size != (frame.width, frame.height) or (picture and edit.picture and picture != edit.picture):
        message = f"the picture of {frame.video} frame {frame.frame} is not the one that was annotated"
        return PICTURE_CHANGED(message, frame.path, key=frame.key)
    if digest(labels_of(source)) not in (edit.source_digest, digest(edit.labels)):
        message = f"the source's labels of {frame.video} frame {frame.frame} changed after it was annotated"
        return SOURCE_CHANGED(message, source.file, key=frame.key)
    return None


def _load(path: Path, manifest: Manifest) -> dict[FrameKey, Edit]:
    with open_annotations(path) as store:
        manifest.annotation_revision = store.revision()
        return {key: edit for key, edit in store.edits().items() if edit and changes_labels(edit)}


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


def require_annotations(dataset: Dataset) -> None:
    """Before writing annotations: a new, empty file would take the lost one's edits out of the dataset."""
    path = dataset.workspace.annotations(dataset.name)
    if dataset.manifest.annotation_revision and not path.exists():
        raise VqlaError(
            f"'{dataset.name}' includes annotations, but {path} is missing. Put it back, or build the dataset again "
            "to do without them."
        )


def apply_edits(path: Path, manifest: Manifest, scenes: Iterable[Scene], report: Report) -> Iterator[Scene]:
    """A source's scenes with the edits laid over them. Each edit that does not fit any more is reported."""
    return _overlay(_load(path, manifest), manifest, scenes, Path(manifest.image_root), report)


def refresh(dataset: Dataset) -> None:
    """Store the dataset again with the latest edits, without its source. The caller holds the dataset's lock."""
    path, manifest = dataset.workspace.annotations(dataset.name), dataset.manifest.model_copy(deep=True)
    edits = _load(path, manifest)
    if manifest.annotation_revision == dataset.manifest.annotation_revision:
        return
    with open_annotations(path) as store:
        manifest.vocabulary = store.without_added_names(manifest.vocabulary)  # those in use come back
    findings: list[Finding] = []

    def sources() -> Iterator[Scene]:
        redone: set[tuple[str | None, int | None]] = set(edits)
        for scene in dataset.scenes():
            if scene.replaced:
                redone.add(scene.frame.key)
            source = scene.replaced or scene
            source.split = manifest.own_split.get(scene.frame.video, "unassigned")
            yield source
        # What the readers found cannot be found again without the source.
        anew = {*RECOMPUTED, SOURCE_CHANGED.code, PICTURE_CHANGED.code, FRAME_GONE.code}
        findings[:0] = [f for f in dataset.findings() if f.code not in anew and (f.video, f.frame) not in redone]

    scenes = _overlay(edits, manifest, sources(), dataset.image_root, findings.append)
    assemble(manifest, dataset.workspace, scenes, findings, dataset.files, dataset.manifest.videos)
