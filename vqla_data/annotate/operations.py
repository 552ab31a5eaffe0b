"""What the page can ask for. Each request names the versions it was made on, and fills in one `Change`."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from vqla_data.annotate import tracks
from vqla_data.annotate.change import Change, Step
from vqla_data.annotate.keyframes import interpolate_around, revise_with_keyframes
from vqla_data.annotate.refusals import Conflict, Refused
from vqla_data.questions.templates import FREE
from vqla_data.schema import Record
from vqla_data.store.annotations import Labels


class OnFrame(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    index: int
    version: str


class Save(OnFrame):
    """New labels for a frame, with decisions on its proposals."""

    do: Literal["save"]
    labels: Labels
    keyframe: bool = False
    reviewed: bool = False
    dismiss: list[str] = Field([], description="The proposals that were rejected, or accepted into `labels`.")

    def apply(self, change: Change) -> None:
        session = change.session
        state = session.state(self.index, self.version)
        edit = session.draft(state, seen=True)
        edit.labels, edit.keyframe = self.labels, self.keyframe
        edit.reviewed |= self.reviewed
        edit.dismissed += self.dismiss
        for question in edit.labels.questions:
            if question not in state.labels.questions:
                if session.palette.is_templated(question.question):
                    raise Refused("The templates ask that question; draw or change the box instead.")
                question.type, question.origin = FREE, "manual"
        revise_with_keyframes(change, self.index, edit)


class Copy(OnFrame):
    """Give a frame what it lacks of another's: the organs, the tools, and the actions of the tools that both have."""

    do: Literal["copy"]
    source: int

    def apply(self, change: Change) -> None:
        session = change.session
        state, given = session.state(self.index, self.version), session.state(self.source).labels.objects
        if self.source not in session.video_of(self.index):
            raise Refused("Boxes are copied within one video.")
        edit = session.draft(state, seen=True)
        objects, settled = edit.labels.objects, tracks.settled_kinds(edit.labels) if edit.labels.objects else set()
        matched = tracks.match(given, objects)
        for place, item in enumerate(given):
            if place in matched:
                objects[matched[place]].action = objects[matched[place]].action or item.action
            elif item.kind not in settled and not item.doubt:
                objects.append(item.model_copy(update={"origin": "manual", "line": None}))
        if edit.labels != state.labels:
            revise_with_keyframes(change, self.index, edit)


class OnRange(OnFrame):
    """From the frame in view to `other`, both included. `revision` is the last one that the page has shown."""

    other: int
    revision: int

    def indices(self, change: Change) -> range:
        session = change.session
        session.state(self.index, self.version)
        if self.other not in session.video_of(self.index):
            raise Refused("A range lies within one video.")
        step = 1 if self.other >= self.index else -1
        indices = range(self.index, self.other + step, step)
        if any(session.frames[index].revision > self.revision for index in indices):
            raise Conflict("Frames of this range were changed in another tab.")
        return indices


class SetAction(OnRange):
    """Set one tool's action wherever it is in the range. Of two tools with one name, only that one is followed."""

    do: Literal["action"]
    object: int
    action: str | None

    def apply(self, change: Change) -> None:
        indices, frames = self.indices(change), change.session.frames
        last, place = frames[self.index].labels.objects, self.object
        if not 0 <= place < len(last) or last[place].kind != "tool":
            raise Refused("Select a tool first.")
        for index in indices:
            objects = frames[index].labels.objects
            if (found := tracks.match(last, objects).get(place)) is None:
                continue
            last, place = objects, found
            if objects[place].action != self.action:
                edit = change.session.draft(frames[index])
                edit.labels.objects[place].action = self.action
                change.revise(index, edit)


class Confirm(OnRange):
    """Keep the edits of a range although their source or picture changed."""

    do: Literal["confirm"]

    def apply(self, change: Change) -> None:
        for index in self.indices(change):
            if (state := change.session.frames[index]).conflict:
                change.revise(index, change.session.draft(state, seen=True))


class Revert(OnFrame):
    """Go back to the source's labels."""

    do: Literal["revert"]

    def apply(self, change: Change) -> None:
        if change.session.state(self.index, self.version).keyframe:
            interpolate_around(change, self.index, keyframe=False)
        change.put(self.index, None)


class Undo(Record):
    """Take back the steps of a change. Undoing the steps that this gives is a redo."""

    do: Literal["undo"]
    index: int
    steps: list[Step]

    def apply(self, change: Change) -> None:
        change.session.state(self.index)
        for step in self.steps:
            state = change.session.state(step.index, step.after)
            edit = change.store.earlier_edit(state.source.frame.key, step.before)
            if step.before and edit is None:
                raise Refused("That version of the frame is not stored.")
            if edit:  # its names may have been removed since
                change.session.check(edit.labels.model_copy(deep=True), state)
            change.put(step.index, edit)


Operation = Annotated[Save | Copy | SetAction | Confirm | Revert | Undo, Field(discriminator="do")]
