"""Edits of many frames of one video: a range that was marked, or a stretch that the tracker proposed."""

from collections.abc import Iterator
from typing import Literal

from vqla_data.annotate.change import Change
from vqla_data.annotate.frame_edits import OnFrame
from vqla_data.annotate.keyframes import interpolate
from vqla_data.annotate.refusals import Conflict, Refused
from vqla_data.annotate.session import Session
from vqla_data.schema import Record
from vqla_data.store.annotations import Annotations
from vqla_data.store.labels import Attribute, EditedObject

Heading = tuple[str, int]
"""A track, and the direction in which it was followed."""


class OnRange(OnFrame):
    """From the frame in view to `other`, both included. `revision` is the last one that the page has shown."""

    other: int
    revision: int

    def indices(self, session: Session) -> range:
        session.state(self.index, self.version)
        if self.other not in session.video_of(self.index):
            raise Refused("A range lies within one video.")
        indices = range(min(self.index, self.other), max(self.index, self.other) + 1)
        if any(session.frames[index].revision > self.revision for index in indices):
            raise Conflict("Frames of this range were changed in another tab.")
        return indices


class Attributes(Record):
    """Values for an object. Only those that are given count."""

    action: str | None = None
    unjudged: bool = False
    target: str | None = None
    operated: bool | None = None


class SetAttribute(OnRange):
    """Set one object's action, its target or whether it is operated on, on the range's frames and on no other."""

    do: Literal["attribute"]
    track: str
    attribute: Attribute
    values: Attributes

    def apply(self, change: Change) -> None:
        values = {str(self.attribute): getattr(self.values, self.attribute)}
        if self.attribute == "action":
            values |= {"unjudged": self.values.unjudged, "also": []}
        indices = [index for index in self.indices(change.session) if change.labels(index).on_track(self.track)]
        if not indices:
            raise Refused("The selected object is on no frame of the range.")
        for index in indices:
            edit = change.draft(index)
            item = edit.labels.on_track(self.track)
            if item is None or item.kind != ("organ" if self.attribute == "operated" else "tool"):
                raise Refused("Only a tool has an action and a target, and only an organ is operated on.")
            for field, value in values.items():
                setattr(item, field, value)
            item.own = sorted({*item.own, self.attribute})
            change.revise(index, edit)


class SetPhase(OnRange):
    do: Literal["phase"]
    phase: str | None

    def apply(self, change: Change) -> None:
        for index in self.indices(change.session):
            if change.labels(index).tags.get("phase") != self.phase:
                edit = change.draft(index)
                edit.labels.tags["phase"] = self.phase or ""  # cleaning drops an empty tag
                change.revise(index, edit)


class Confirm(OnRange):
    """Keep the edits of a range although their source or picture changed."""

    do: Literal["confirm"]

    def apply(self, change: Change) -> None:
        for index in self.indices(change.session):
            if change.session.frames[index].conflict:
                change.revise(index, change.draft(index, seen=True))


class DecideStretch(OnRange):
    """Accept or reject the tracker's proposals for one object, or for all.

    If no range is marked, accepting takes those that lead up to the frame in view, which were seen on the way there,
    and rejecting takes those from it onwards. Where none leads up to it, accepting takes those that start there.
    """

    do: Literal["stretch"]
    accept: bool
    track: str | None = None

    def _tracked(self, session: Session, index: int) -> dict[Heading, str]:
        """The ids of a frame's open proposals."""
        proposals = session.frames[index].proposals.items() if index in session.video_of(self.index) else ()
        return {(p.track, p.direction or 1): id for id, p in proposals if p.track and self.track in (None, p.track)}

    def _walk(self, session: Session, heading: Heading, step: int) -> Iterator[tuple[int, str]]:
        """One run's proposals, from the frame in view on, and on past the boxes that were corrected among them."""
        index = self.index
        while index in session.video_of(self.index):
            item = session.frames[index].labels.on_track(heading[0])
            if id := self._tracked(session, index).get(heading):
                yield index, id
            elif index != self.index and not (item and item.origin == "manual"):
                return
            index += step

    def _stretches(self, session: Session) -> list[tuple[int, str]]:
        if len(marked := self.indices(session)) > 1:
            return [(index, id) for index in marked for id in self._tracked(session, index).values()]
        headings = sorted({heading for near in (-1, 0, 1) for heading in self._tracked(session, self.index + near)})
        passed, ahead = (
            [found for heading in headings for found in self._walk(session, heading, sign * heading[1])]
            for sign in (-1, 1)
        )
        return passed if self.accept and passed else ahead

    def apply(self, change: Change) -> None:
        if not (found := self._stretches(change.session)):
            raise Refused("There are no tracked boxes here.")
        tracks = set()
        for index, id in found:
            edit, proposal = change.draft(index), change.session.frames[index].proposals[id]
            edit.dismissed.append(id)
            if self.accept:
                tracks.add(proposal.track)
                edit.deleted = [track for track in edit.deleted if track != proposal.track]
                if item := edit.labels.on_track(proposal.track):
                    item.box, item.origin = proposal.box, "model"
                else:
                    fields = proposal.model_dump(exclude={"confidence", "direction"})
                    edit.labels.objects.append(EditedObject(**fields, origin="model"))
            change.revise(index, edit)
        interpolate(change, min(found)[0], max(found)[0], tracks)
        change.note(f"{'Accepted' if self.accept else 'Rejected'} {len(found):,} tracked box{'es' * (len(found) > 1)}.")


class Remove(OnRange):
    """Remove the range's frames for good. It cannot be undone."""

    def apply(self, session: Session, store: Annotations) -> int:
        indices, video = self.indices(session), session.video_of(self.index)
        if len(indices) == len(session.frames):
            raise Refused("These are all the dataset's frames; delete it with `vqla-data remove`.")
        frames = [session.frames[index].source.frame for index in video]
        low, high = indices[0] - video.start, indices[-1] - video.start
        first, last = frames[low].frame, frames[high].frame
        dataset = session.dataset
        sampled = dataset.image_root == dataset.workspace.frames(dataset.name) and dataset.manifest.reader == "video"
        if sampled and not dataset.manifest.options.max_frames:
            # Nobody has seen the video between these samples and the ones that stay, so a higher --fps must not add it.
            first = frames[low - 1].frame + 1 if low else 0
            last = frames[high + 1].frame - 1 if frames[high + 1 :] else 2**62
        store.remove(frames[0].video, first, last, frames[low : high + 1])
        return len(indices)
