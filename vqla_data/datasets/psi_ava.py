"""PSI-AVA: robotic prostatectomies, with each tool's box and actions and each frame's phase and step."""

import re
from collections.abc import Iterator

from vqla_data.datasets.coco_boxes import CocoBox, CocoFile, name_of
from vqla_data.datasets.numbered_frames import IN_VIDEO_FOLDER, NumberedFrames, listed_split
from vqla_data.datasets.vocabularies import PSI_AVA
from vqla_data.formats.entries import checked, parse_json
from vqla_data.schema import Frame, Interaction, Scene, SceneObject
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source

TEST = (2, 3, 7, 21)  # the cases on which the first of the two official folds is scored

_IMAGE = re.compile(IN_VIDEO_FOLDER + r"\.\w+$", re.IGNORECASE)


def _scene(document: CocoFile, boxes: list[CocoBox], frame: Frame) -> Scene:
    scene = Scene(frame=frame, complete=["tool", "action"])
    for box in boxes:
        actions: list[str | None] = [name_of(id, document.action_categories, "action") for id in box.actions]
        first, *others = actions or [None]
        also = [Interaction(action=action) for action in others]
        scene.objects.append(SceneObject(name=document.category(box), box=box.box, action=first, also=also))
        if box.phase is not None:
            scene.tags["phase"] = name_of(box.phase, document.phase_categories, "phase")
        if box.step is not None:
            scene.tags["step"] = name_of(box.step, document.step_categories, "step")
    return scene


def _scenes(source: Source, frames: NumberedFrames, file: str, seen: set[tuple[int, int]]) -> Iterator[Scene]:
    document = checked(CocoFile, parse_json(source.read_text(file)), "the COCO file")
    boxes = document.by_image()
    for image in document.images:
        with source.record(file, about=image.file_name):
            if not (match := _IMAGE.search(image.file_name)):
                raise BadRecord(UNREADABLE, f"the image '{image.file_name[:80]}' is not named CASEnnn/NUMBER.jpg")
            case, number = int(match["video"]), int(match["frame"])
            if (case, number) not in seen:  # each fold lists every frame
                seen.add((case, number))
                scene = _scene(document, boxes.get(image.id, []), frames.frame(case, number, image.size))
                scene.split, scene.file = listed_split(case, TEST), file
                yield scene


def read(source: Source) -> Iterator[Scene]:
    frames, seen = NumberedFrames(source, IN_VIDEO_FOLDER, "CASE{:03d}"), set[tuple[int, int]]()
    for file in source.files(".json"):
        name = file.rpartition("/")[2].lower()
        if "_preds" in name:
            source.skip(file, "a detector's boxes")
        elif "anns" in name or not source.path.is_dir():
            with source.record(file):
                yield from _scenes(source, frames, file, seen)


READER = Reader(read, "*_coco_anns*.json, beside keyframes/CASEnnn/", PSI_AVA, "psi-ava", questions=("all",))
