"""Edits of the frame in view. Each request names the version that it was made on, and fills in one `Change`."""

from typing import Literal

from pydantic import ConfigDict, Field

from vqla_data.annotate.change import Change
from vqla_data.annotate.effects import FIELDS, copy_attribute, value_of
from vqla_data.annotate.keyframes import carry_forward, interpolate, is_open
from vqla_data.annotate.refusals import Refused
from vqla_data.annotate.tracks import label
from vqla_data.questions.templates import FREE
from vqla_data.schema import Record
from vqla_data.store.labels import Edit, EditedObject, Labels


class OnFrame(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    index: int
    version: str


def revise_with_keyframes(change: Change, index: int, edit: Edit, confirmed: bool = False) -> None:
    """Take a draft of the frame in view, and let the interpolated boxes of the tracks that changed follow."""
    before, was_keyframe = change.labels(index), change.is_keyframe(index)
    present = {item.track for item in edit.labels.objects}
    gone = {item.track for item in before.objects if item.track and item.track not in present}
    edit.deleted = sorted({*edit.deleted, *gone} - present)
    change.revise(index, edit, confirmed)

    def placed(labels: Labels) -> set[tuple]:
        return {(item.track, item.box, item.origin, item.doubt) for item in labels.objects}

    moved = {track for track, *_ in placed(before) ^ placed(edit.labels)}
    interpolate(change, index, index, moved if edit.keyframe == was_keyframe else None)


def _link_drawn(change: Change, index: int, labels: Labels) -> None:
    """Give a track to each object that was drawn or renamed.

    Guesses about others of its class are made again with it: only as a pair are two moving tools told apart.
    """
    before, tracks = change.labels(index), change.session.tracks_of(index)
    sent = [item.track for item in labels.objects]
    for item in labels.objects:
        if (old := before.on_track(item.track)) and old.name != item.name:
            change.note(f"{label(old)} was renamed to {item.name} on this frame.")
            item.track = None
        elif item.track not in tracks.names[item.name]:  # a track has one class
            item.track = None
    names = {item.name for item in labels.objects if not item.track}
    for item in labels.objects:
        if item.track and item.name in names and tracks.is_open_guess(index, item):
            item.track = None
    tracks.link(index, labels, change.session.revision)
    now = {track: item for track, item in zip(sent, labels.objects, strict=True) if track}
    for track, item in now.items():
        if item.track != track and (old := before.on_track(track)) and old.name == item.name:
            change.note(f"{label(old)} on this frame is now #{item.track}, which fits the other frames better.")
    for question in labels.questions:
        question.about = now[question.about].track if question.about in now else question.about


class Save(OnFrame):
    """New labels for a frame, with decisions on its proposals. An object without a track was just drawn."""

    do: Literal["save"]
    labels: Labels
    keyframe: bool = False
    reviewed: bool = False
    dismiss: list[str] = Field([], description="The proposals that were rejected, or accepted into `labels`.")

    def apply(self, change: Change) -> None:
        state = change.session.state(self.index, self.version)
        if self.reviewed and state.proposals.keys() - set(self.dismiss):
            raise Refused("Accept or reject this frame's proposals first.")
        edit, before = change.draft(self.index, seen=True), state.labels
        edit.labels, edit.keyframe = self.labels, self.keyframe
        edit.dismissed += self.dismiss
        self._take_questions(change, before)
        pairs = [(old, item) for item in self.labels.objects if (old := before.on_track(item.track))]
        for old, item in pairs:
            _check_object(change, old, item)
        change.session.palette.check(self.labels, state.source)  # so that names are compared as they are spelled
        _link_drawn(change, self.index, self.labels)
        changed = [(old, item, a) for old, item in pairs for a in FIELDS if value_of(old, a) != value_of(item, a)]
        for _, item, attribute in changed:
            item.own = sorted({*item.own, attribute})
        revise_with_keyframes(change, self.index, edit, self.reviewed)
        for old, item, attribute in changed if edit.keyframe else ():
            if item.track == old.track:
                carry_forward(change, self.index, old, item, attribute)

    def _take_questions(self, change: Change, before: Labels) -> None:
        for question in self.labels.questions:
            if question not in before.questions:
                if change.session.palette.is_templated(question.question):
                    raise Refused("The templates ask that question; draw or change the box instead.")
                question.type, question.origin = FREE, "manual"


def _check_object(change: Change, old: EditedObject, item: EditedObject) -> None:
    if old.doubt and not item.doubt:
        change.note(f"{label(item)} now counts as one {item.name}, and is asked about.")
    if item.kind == "object" and (item.action or item.target):
        raise Refused(f"Only a tool has an action. Add '{item.name}' to the tools first.")


class Relink(OnFrame):
    """Say which track an object of this frame belongs to, or with None that it starts one.

    If another object of the frame has that track, the two change places.
    """

    do: Literal["link"]
    track: str
    to: str | None

    def apply(self, change: Change) -> None:
        change.session.state(self.index, self.version)
        edit, tracks = change.draft(self.index, seen=True), change.session.tracks_of(self.index)
        if not (item := edit.labels.on_track(self.track)) or self.to not in {None, *tracks.names[item.name]}:
            raise Refused("An object can only continue a track of its own class.")
        to = self.to or tracks.start(item.name)
        swap: dict[str | None, str] = {self.track: to, to: self.track}
        for other in (other for other in edit.labels.objects if other.track in swap):
            other.track, other.guessed = swap[other.track], None
            other.origin = "manual" if other.origin == "interpolated" else other.origin
        for question in edit.labels.questions:
            question.about = swap.get(question.about, question.about)
        revise_with_keyframes(change, self.index, edit)


class Copy(OnFrame):
    """Give a frame what it lacks of another's: organs, tools, the attributes of those that both have, and the phase."""

    do: Literal["copy"]
    source: int

    def apply(self, change: Change) -> None:
        session = change.session
        state, given = session.state(self.index, self.version), session.state(self.source).labels
        if self.source not in session.video_of(self.index):
            raise Refused("Boxes are copied within one video.")
        edit = change.draft(self.index, seen=True)
        labels = edit.labels
        for item in given.objects:
            if own := labels.on_track(item.track):
                for attribute in FIELDS:
                    if not any(value_of(own, attribute)) and any(value_of(item, attribute)):
                        copy_attribute(item, own, attribute)
                        own.own = sorted({*own.own, attribute})
            elif (is_open(change, self.index, item.family) or not state.labels.objects) and not item.doubt:
                labels.objects.append(item.for_another_frame("manual"))
        if "phase" in given.tags:
            labels.tags.setdefault("phase", given.tags["phase"])
        if labels != state.labels:
            revise_with_keyframes(change, self.index, edit)


class Revert(OnFrame):
    """Go back to the source's labels."""

    do: Literal["revert"]

    def apply(self, change: Change) -> None:
        state = change.session.state(self.index, self.version)
        change.put(self.index, None)
        interpolate(change, self.index, self.index, None if state.keyframe else {o.track for o in state.labels.objects})
        change.put(self.index, None)  # interpolation may have filled it again
