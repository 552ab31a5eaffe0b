"""CholecT50: what each tool does to what (action triplets), and the phase, at one frame a second."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from vqla_data.datasets.numbered_frames import IN_VIDEO_FOLDER, NumberedFrames, listed_split, video_number
from vqla_data.datasets.vocabularies import CHOLECT50
from vqla_data.formats.entries import Entry, checked, parse_json
from vqla_data.formats.reading import box_of
from vqla_data.schema import Frame, Interaction, Scene, SceneObject
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source

VAL = (8, 12, 29, 50, 78)
TEST = (6, 10, 14, 32, 42, 51, 73, 74, 80, 111)
TOOL, BOX, VERB, TARGET, PHASE = 1, slice(3, 7), 7, 8, 14  # places among a row's 15 numbers; -1 is absent


class _Labels(Entry):
    categories: dict[str, dict[int, str]] = {}
    annotations: dict[Annotated[int, Field(ge=0, lt=10**9)], list[list[float]]]

    def name(self, category: str, index: float) -> str | None:
        if index < 0:
            return None
        usual = CHOLECT50.names({"instrument": "tool", "verb": "action"}.get(category, category))
        names = self.categories.get(category) or dict(enumerate(usual))
        if index not in names:
            raise BadRecord(UNREADABLE, f"there is no {category} {index:g}")
        return names[int(index)]


def _scene(labels: _Labels, rows: list[list[float]], frame: Frame) -> Scene:
    # Some tools in view have no row, so a tool that is not listed may still be there.
    scene = Scene(frame=frame, complete=[])
    for row in rows:
        if len(row) != PHASE + 1:
            raise BadRecord(UNREADABLE, f"a row of frame {frame.frame} has {len(row)} numbers instead of 15")
        if phase := labels.name("phase", row[PHASE]):
            scene.tags["phase"] = phase
        if not (name := labels.name("instrument", row[TOOL])):
            continue
        x, y, width, height = row[BOX]
        box = None
        if (width, height) != (-1, -1):
            box = box_of(x * frame.width, y * frame.height, (x + width) * frame.width, (y + height) * frame.height)
        action, target = labels.name("verb", row[VERB]), labels.name("target", row[TARGET])
        if same := next((item for item in scene.objects if box and (item.name, item.box) == (name, box)), None):
            same.also.append(Interaction(action=action, target=target))
        else:
            scene.objects.append(SceneObject(name=name, box=box, action=action, target=target))
    return scene


def read(source: Source) -> Iterator[Scene]:
    frames, seen = NumberedFrames(source, IN_VIDEO_FOLDER, "VID{:02d}"), set()
    for file in sorted(source.files(".json"), key=lambda file: (video_number(file) or 0, len(file))):
        if (video := video_number(file)) is None:
            continue
        if video in seen:
            source.skip(file, "second label file of a video")
            continue
        seen.add(video)
        with source.record(file):
            labels = checked(_Labels, parse_json(source.read_text(file)), "the labels")
            for second, rows in sorted(labels.annotations.items()):
                with source.record(file, about=f"VID{video:02d}/{second:06d}.png"):
                    scene = _scene(labels, rows, frames.frame(video, second, time=second))
                    scene.split, scene.file = listed_split(video, TEST, VAL), file
                    yield scene


READER = Reader(read, "labels/VIDnn.json beside videos/VIDnn/", CHOLECT50, "cholect50", questions=("all",))
