"""All the edits that the page can ask for, and taking one back."""

from typing import Annotated, Literal

from pydantic import Field

from vqla_data.annotate.change import Change, Step
from vqla_data.annotate.frame_edits import Copy, Relink, Revert, Save
from vqla_data.annotate.naming import Rename
from vqla_data.annotate.ranges import Confirm, DecideStretch, SetAttribute, SetPhase
from vqla_data.annotate.refusals import Refused
from vqla_data.schema import Record


class Undo(Record):
    """Take back the steps of a change. Undoing the steps that this gives is a redo."""

    do: Literal["undo"]
    index: int
    steps: list[Step]

    def apply(self, change: Change) -> None:
        change.session.state(self.index)
        for step in self.steps:
            state = change.session.state(step.index, step.after)
            edit = change.store.edit_of(state.source.frame.key, step.before) if step.before else None
            if step.before and edit is None:
                raise Refused("That version of the frame is not stored.")
            change.put(step.index, edit)


Operation = Annotated[
    Save | Relink | Copy | Revert | SetAttribute | SetPhase | Confirm | DecideStretch | Rename | Undo,
    Field(discriminator="do"),
]
