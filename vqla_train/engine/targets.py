"""The columns that training adds to a batch. The model must already know the stage's classes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from vqla_data.questions.names import fold
from vqla_data.schema import Box, Scene
from vqla_train.core.stage import Samples, Stage
from vqla_train.models.base import Model
from vqla_train.models.boxes import from_corners


def question_targets(model: Model, parts: Sequence[Samples], stage: Stage) -> dict[str, Tensor]:
    pairs = [pair for part in parts for pair in part.pairs]
    corners = [
        pair.box.scaled(1 / frame.width, 1 / frame.height) if pair.box else Box(0, 0, 1, 1)
        for part in parts
        for pair in part.pairs
        for frame in [part.frames[pair.key]]
    ]
    subjects = {fold(subject): index for index, subject in enumerate(model.subjects)}
    return {
        "label": torch.tensor([model.label(pair.type, pair.answer) for pair in pairs]),
        "box": from_corners(torch.tensor(corners, dtype=torch.float32)),
        "has_box": torch.tensor([float(pair.box is not None) for pair in pairs]),
        "concept": torch.tensor([subjects[fold(pair.subject)] if pair.subject else -1 for pair in pairs]),
        "task": torch.full((len(pairs),), stage.task),
        "group": torch.full((len(pairs),), stage.group),
        **model.target_columns(pairs),
    }


def labelled_scenes(part: Samples, stage: Stage) -> list[Scene]:
    """Each pair's scene. A VQACL sub-task sees only the objects that its own questions are about."""
    scenes = {scene.frame.key: scene for scene in part.dataset.scenes() if scene.frame.key in part.frames}
    if stage.group:
        subjects = {fold(pair.subject) for pair in part.pairs if pair.subject}
        for scene in scenes.values():
            scene.objects = [item for item in scene.objects if fold(item.name) in subjects]
    return [scenes[pair.key] for pair in part.pairs]


def object_targets(model: Model, frames: Sequence[tuple[int, Scene]]) -> dict[str, Tensor]:
    """From each frame's scene and the index of its dataset. A name that its dataset never labels is never absent."""
    classes = {(kind, fold(name)): index for index, (kind, name) in enumerate(model.objects)}
    labelled: dict[int, set[int]] = {}
    rows = []
    for part, scene in frames:
        found = [(classes[item.kind, fold(item.name)], item) for item in scene.objects]
        labelled.setdefault(part, set()).update(label for label, _ in found)
        rows.append(found)
    most = max(1, *map(len, rows))
    corners, labels = torch.zeros(len(rows), most, 4), torch.zeros(len(rows), most, dtype=torch.long)
    mask, absent = (torch.zeros(len(rows), width, dtype=torch.bool) for width in (most, len(classes)))
    for row, ((part, scene), found) in enumerate(zip(frames, rows, strict=True)):
        boxed = [(label, item.box) for label, item in found if item.box and not item.doubt]
        for place, (label, box) in enumerate(boxed):
            corners[row, place] = torch.tensor(box.scaled(1 / scene.frame.width, 1 / scene.frame.height))
            labels[row, place], mask[row, place] = label, True
        missing = labelled[part] - {label for label, _ in found}
        absent[row, [label for label in missing if scene.is_complete(model.objects[label][0])]] = True
    return {
        "object_boxes": from_corners(corners),
        "object_labels": labels,
        "object_mask": mask,
        "object_absent": absent,
    }
