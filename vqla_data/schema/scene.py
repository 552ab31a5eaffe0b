"""Frames, what is in them, and what is asked about them."""

from typing import Literal, get_args

from pydantic import Field

from vqla_data.schema.box import Box
from vqla_data.schema.record import Record, empty

Split = Literal["train", "val", "test", "unassigned"]
SPLITS: tuple[Split, ...] = get_args(Split)
Origin = Literal["imported", "manual", "interpolated", "model"]
FrameKey = tuple[str, int]
ObjectKind = Literal["organ", "tool", "object"]
"""`organ` is any anatomy, and `object` is a name whose kind cannot be told."""
LabelKind = Literal["organ", "tool", "object", "action", "target"]
UNKNOWN_VIDEO = "unknown"


class Frame(Record):
    """One picture, identified by (collection, video, frame)."""

    collection: str
    video: str
    frame: int
    path: str | None = Field(None, description="The image, relative to the dataset's image root; null if not found.")
    width: int = Field(gt=0, description="After the crop, with EXIF orientation applied.")
    height: int = Field(gt=0)
    crop: Box | None = Field(None, description="The part of the image file that is the frame.")
    time: float | None = Field(None, description="Seconds from the start of its video, if known.")

    @property
    def key(self) -> FrameKey:
        return self.video, self.frame


class Interaction(Record):
    """What a tool does, and to what."""

    action: str | None = None
    target: str | None = None


class SceneObject(Record):
    """A tool or a piece of anatomy in a frame."""

    name: str
    kind: ObjectKind = "tool"
    box: Box | None = Field(None, description="Null where the source says only that the object is in view.")
    action: str | None = None
    target: str | None = Field(None, description="What the action is done to.")
    also: list[Interaction] = empty(list, "Further actions that the tool does at the same time.")
    operated: bool | None = Field(
        None, description="Whether an organ is the one being operated on. Null: it is, if it is the frame's only organ."
    )
    track: str | None = Field(None, description="The same for one object in all frames of its video.")
    origin: Origin = "imported"
    doubt: str | None = Field(None, description="Why the object needs review. Nothing is asked about such an object.")
    line: int | None = Field(None, description="Its line in the scene's label file.")

    @property
    def interactions(self) -> list[Interaction]:
        """All that the tool does: `action` and `target`, then `also`."""
        first = [Interaction(action=self.action, target=self.target)] if self.action or self.target else []
        return [*first, *self.also]


class Question(Record):
    """A question with its answer, as a file or a person wrote it."""

    id: str | None = Field(None, description="The source's own id, if it has one.")
    type: str | None = Field(None, description="A question type, a tag, `other`, or a VQACL skill.")
    subject: str | None = Field(None, description="The tool or object that it is about: VQACL's concept.")
    group: int | None = Field(None, description="The subject's VQACL object group, 1 to 5, if the dataset defines one.")
    question: str
    answer: str
    answers: dict[str, float] | None = Field(None, description="Every right answer with its weight, if several.")
    box: Box | None = None
    origin: Origin = "imported"
    line: int | None = None


class QAPair(Question):
    """One question of a dataset, with a stable id."""

    id: str
    type: str
    video: str
    frame: int
    split: Split

    @property
    def key(self) -> FrameKey:
        return self.video, self.frame


class Scene(Record):
    """All that is known of a frame. Its QA pairs follow from this record alone."""

    frame: Frame
    split: Split = "unassigned"
    objects: list[SceneObject] = empty(list)
    tags: dict[str, str] = empty(dict, "Labels of the whole frame, such as its `phase`.")
    complete: list[LabelKind] | None = Field(
        None, description="The kinds of label of which none is missing. Null if the source does not say."
    )
    excluded: list[SceneObject] = empty(list, "Tools left out by --tools. Learners never see them.")
    questions: list[Question] = empty(list, "Imported or free questions, kept as written.")
    templated: bool = Field(True, description="Whether the templates ask about the objects; false for imported pairs.")
    question_types: list[str] | None = Field(
        None, description="The question types and tags that are asked about. Null: the standard ones."
    )
    presence: list[str] | None = Field(
        None, description="The names whose presence is asked about, chosen so that yes and no are balanced."
    )
    struck: list[str] = empty(list, "Ids of generated pairs that were struck out.")
    labelled: bool = Field(True, description="False until someone has said what is in the frame, even if nothing.")
    source_digest: str | None = Field(None, description="On an edited scene, the digest of the labels it replaced.")
    replaced: "Scene | None" = Field(None, description="On an edited scene, the scene as its source has it.")
    file: str | None = Field(None, description="The label file, relative to the source.")

    def is_complete(self, kind: LabelKind) -> bool:
        """Whether a label of this kind that the scene lacks is really absent from the picture."""
        if self.complete is not None:
            return self.labelled and kind in self.complete
        # Where the source does not say: whoever drew one object drew them all, but a free question shows nothing.
        objects = [*self.objects, *self.excluded]
        if not self.labelled or (not objects and (self.questions or self.tags)):
            return False
        if kind in ("action", "target"):
            tools = [item for item in objects if item.kind == "tool"]
            return bool(tools) and all(getattr(tool, kind) for tool in tools)
        return True


class Prediction(Record):
    """A model's answer to the pair with this id."""

    id: str
    answer: str
    box: Box | None = None
    confidence: float | None = None
    note: str | None = Field(None, description="For instance, that the tool asked about is not in the frame.")
