"""The records that the annotation file holds: a frame's edited labels, and a model's proposals."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from vqla_data.schema import FORMAT_VERSION, Box, FrameKey, LabelKind, ObjectKind, Origin, Question, Record, SceneObject
from vqla_data.store.records import to_line

Attribute = Literal["action", "target", "operated"]
"""What is said of an object beside its name and box."""
Family = Literal["organ", "tool"]
"""Anatomy, or anything else. A frame is often labelled for only one of the two."""


class EditedObject(SceneObject):
    """A scene's object, with notes that only the annotation page needs."""

    model_config = ConfigDict(from_attributes=True)

    unjudged: bool = Field(False, description="Its action was looked at, and cannot be told.")
    own: list[Attribute] = Field(default_factory=list, description="What was set here, and so follows no keyframe.")
    guessed: int | None = Field(None, description="If its track was told from its place: the file's revision then.")

    @property
    def family(self) -> Family:
        return "organ" if self.kind == "organ" else "tool"

    def for_another_frame(self, origin: Origin) -> "EditedObject":
        """A copy, without the notes that are about this frame."""
        return self.model_copy(update={"origin": origin, "line": None, "own": [], "guessed": None}, deep=True)


class EditedQuestion(Question):
    """A scene's question, and the object whose box it takes."""

    about: str | None = Field(None, description="The track of that object.")


class Labels(Record):
    """The part of a scene that can be edited. `objects` includes the tools that --tools leaves out."""

    objects: list[EditedObject] = []
    questions: list[EditedQuestion] = []
    tags: dict[str, str] = {}
    complete: list[LabelKind] | None = None
    struck: list[str] = []
    templated: bool = True
    labelled: bool = True

    def on_track(self, track: str | None) -> EditedObject | None:
        """The frame's object of this track."""
        return next((item for item in self.objects if item.track == track), None) if track else None

    @property
    def nothing_in_view(self) -> bool:
        """Whether the labels say that the frame is empty. A phase or a question alone does not."""
        if self.objects or not self.labelled:
            return False
        return "tool" in self.complete if self.complete is not None else not (self.questions or self.tags)

    @property
    def tells_objects(self) -> bool:
        """Whether someone has said which objects are in the frame, even if none."""
        return bool(self.objects) or self.nothing_in_view or not self.templated


class Edit(Record):
    """All of one frame's labels, and what they were drawn on."""

    format_version: int = FORMAT_VERSION
    labels: Labels
    source_digest: str = Field(description="Of the source's labels at the time.")
    size: tuple[int, int]
    picture: str | None = Field(None, description="The image's fingerprint, if it was there.")
    keyframe: bool = False
    reviewed: bool = Field(False, description="Whether its findings were seen and accepted.")
    dismissed: list[str] = Field([], description="The ids of the proposals that were accepted or rejected.")
    deleted: list[str] = Field([], description="Tracks whose box was deleted here. Interpolation leaves them out.")
    interpolated: list[Family] = Field([], description="What the frame got from interpolation, and may get more of.")
    parked: list[EditedObject] = Field(
        [], description="Interpolated objects that lost a keyframe. They come back with their `own` attributes."
    )


class Proposal(Record):
    """A model's guess at an object. It is part of no dataset until someone accepts it."""

    name: str
    kind: ObjectKind = "tool"
    box: Box
    action: str | None = None
    confidence: float
    target: str | None = None
    track: str | None = Field(None, description="Set if it comes from following an object.")
    direction: Literal[1, -1] | None = Field(None, description="Whether that was forwards or backwards.")


class Removed(list[tuple[str, int, int]]):
    """The video, first frame and last frame of each range that was removed for good."""

    def holds(self, key: FrameKey) -> bool:
        return any(video == key[0] and first <= key[1] <= last for video, first, last in self)


def version_of(record: BaseModel | None) -> str:
    """A short name for a record's content; empty for none."""
    return hashlib.sha256(to_line(record)).hexdigest()[:16] if record else ""
