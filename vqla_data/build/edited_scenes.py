"""Between a scene and its editable labels, and whether an edit still fits its frame."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from vqla_data.questions.names import fold
from vqla_data.schema import Finding, Frame, Question, Rule, Scene, SceneObject
from vqla_data.store.labels import Edit, Labels

SOURCE_CHANGED = Rule(
    "edit-source-changed", "warning", "The edit was kept. In `vqla-data annotate`, confirm it or revert to the source."
)
PICTURE_CHANGED = Rule(
    "edit-picture-changed", "warning", "The edit is held back until you confirm it in `vqla-data annotate`."
)
SAMPLE_BYTES = 1 << 15


def labels_of(scene: Scene) -> Labels:
    """A copy of the scene's labels."""
    fields = {name: getattr(scene, name) for name in Labels.model_fields}
    objects, questions = [*map(vars, scene.objects), *map(vars, scene.excluded)], list(map(vars, scene.questions))
    return Labels.model_validate(fields | {"objects": objects, "questions": questions})


def scene_with(labels: Labels, source: Scene) -> Scene:
    """The source's frame with a copy of these labels, without the page's notes."""
    fields = labels.model_dump(exclude={"objects", "questions"}) | {
        "objects": [SceneObject(**item.model_dump(include=set(SceneObject.model_fields))) for item in labels.objects],
        "questions": [Question(**item.model_dump(exclude={"about"})) for item in labels.questions],
    }
    return source.model_copy(update=fields | {"excluded": [], "source_digest": digest(labels_of(source))})


def digest(labels: Labels) -> str:
    """What cleaned labels say, whatever their order, their spelling, their tracks and their lines in a file."""

    def place(box: Iterable[float] | None) -> list[float]:
        return [round(float(value), 2) for value in box or ()]

    said = [(fold(o.name), o.family, place(o.box), fold(o.action or ""), bool(o.doubt)) for o in labels.objects]
    asked = [(q.question, fold(q.answer), place(q.box)) for q in labels.questions]
    content = sorted(said), sorted(asked), sorted(labels.struck), labels.templated, labels.labelled
    # What format version 1 could not say counts only where it is said, so that the digests stored then still hold.
    more = [(tag, fold(value)) for tag, value in labels.tags.items()]
    alone = len({item.name for item in labels.objects if item.kind == "organ"}) == 1
    for item, key in zip(labels.objects, said, strict=True):
        if item.target or item.also:
            more.append((ascii(key), fold(" | ".join(f"{each.action} > {each.target}" for each in item.interactions))))
        if item.kind == "organ" and not (alone if item.operated is None else item.operated):
            more.append((ascii(key), "not operated"))
    if labels.nothing_in_view and (labels.tags or labels.questions):
        more.append(("", "nothing in view"))
    return hashlib.sha256(ascii((*content, *sorted(more))).encode()).hexdigest()[:16]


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


def new_edit(labels: Labels, source: Scene, image_root: Path) -> Edit:
    """An edit that puts these labels on the source's frame as it is now."""
    frame = source.frame
    return Edit(
        labels=labels,
        source_digest=digest(labels_of(source)),
        size=(frame.width, frame.height),
        picture=fingerprint(frame, image_root),
    )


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


def names_in(labels: Labels) -> set[tuple[str, str]]:
    """The kind and name of each class that the labels use."""
    names = {(item.kind, item.name) for item in labels.objects if not item.doubt} | set(labels.tags.items())
    for each in (each for item in labels.objects for each in item.interactions):
        names |= {(kind, name) for kind, name in dict(each).items() if name}
    return names
