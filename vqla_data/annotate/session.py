"""A dataset that is open for annotation. The SQLite file is the truth; this is a view of it that catches up."""

import hashlib
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby

from vqla_data.annotate.palette import Palette
from vqla_data.annotate.refusals import Conflict, Outdated, Refused
from vqla_data.annotate.state import Concern, FrameState
from vqla_data.annotate.tracks import VideoTracks
from vqla_data.build import edited_scenes
from vqla_data.build.recovery import secure_annotations
from vqla_data.errors import VqlaError
from vqla_data.schema import FrameKey
from vqla_data.scoring.metrics import OPEN_ENDED
from vqla_data.store.annotations import Annotations, StoredEdit, open_annotations
from vqla_data.store.dataset import Dataset
from vqla_data.store.labels import Edit, Removed


class Session:
    """Frames are numbered from 0 in the order of video and frame. Use it only inside `transaction`."""

    def __init__(self, dataset: Dataset) -> None:
        if dataset.manifest.metric in OPEN_ENDED:
            raise VqlaError(f"'{dataset.name}' has free-text answers and no scenes, so there is nothing to draw.")
        self.dataset, self.path = dataset, dataset.workspace.annotations(dataset.name)
        secure_annotations(dataset)
        order = {v: (re.sub(r"\d+", lambda digits: digits[0].zfill(15), v), v) for v in dataset.manifest.videos}
        sources = (scene.replaced or scene for scene in dataset.scenes())
        self.frames = [FrameState(s) for s in sorted(sources, key=lambda s: (order[s.frame.video], s.frame.frame))]
        self._lock = threading.Lock()
        self.revision = self._proposed = self._ranked = 0
        self.informative: list[FrameKey] = []
        """The frames that a detector would learn most from, best first."""
        with open_annotations(self.path, write=True) as store:
            self._lay_out(store.removed())
            self._note_source_findings()
            self._load_palette(store)
            self._catch_up(store, everything=True)
            if taken_away := set(store.names(removed=True)):  # a rebuild may have brought a renamed class back
                for kind, name in taken_away & self.names_in_use().keys():
                    store.add_name(kind, name)

    def _lay_out(self, removed: Removed) -> None:
        self.removed = removed
        self.frames = [state for state in self.frames if not removed.holds(state.source.frame.key)]
        self.index_of = {state.source.frame.key: index for index, state in enumerate(self.frames)}
        self.layout = hashlib.sha256(ascii(list(self.index_of)).encode()).hexdigest()[:16]
        """Changes whenever the frames' numbers do."""
        self.videos: dict[str, VideoTracks] = {}
        for video, keys in groupby(self.index_of, key=lambda key: key[0]):
            indices = [self.index_of[key] for key in keys]
            self.videos[video] = VideoTracks(self.frames, range(indices[0], indices[-1] + 1))
        self.letters, self.concerns = ["u"] * len(self.frames), dict[int, Concern]()
        self.keyframes: set[int] = set()

    def _note_source_findings(self) -> None:
        for finding in self.dataset.findings():
            index = self.index_of.get((finding.video, finding.frame))  # type: ignore[arg-type]
            about_source = not (str(finding.file).endswith(".sqlite") or finding.code.startswith("edit-"))
            if index is not None and finding.severity != "info" and about_source:
                state = self.frames[index]
                state.source_findings.append(finding)
                state.findings = state.source_findings

    @contextmanager
    def transaction(self, write: bool = False, layout: str | None = None) -> Iterator[Annotations]:
        """First catch up with what other tabs and commands saved. What is written shows in the next transaction.

        A page gives the `layout` that it counts frames in, so that no number is taken for another frame's.
        """
        if not self.path.exists():
            raise VqlaError(f"{self.path} is gone: the dataset was renamed or removed, or the file was deleted.")
        with self._lock, open_annotations(self.path, write) as store:
            self._catch_up(store)
            if layout not in (None, self.layout):
                raise Outdated("The dataset's frames have changed; load the page again.")
            yield store

    def _load_palette(self, store: Annotations) -> None:
        self.palette = Palette(self.dataset.manifest, store)
        self._proposed = 0  # they are read again, under the new names
        for state in self.frames:
            self.palette.settle_kinds(state.source_labels)

    def _catch_up(self, store: Annotations, everything: bool = False) -> None:
        if store.last("edits") < self.revision:
            raise VqlaError(f"{self.path} was replaced or emptied; start `vqla-data annotate` again.")
        if (removed := store.removed()) != self.removed:
            self._lay_out(removed)
            everything = True
        if not self.palette.is_current(store):
            self._load_palette(store)
            everything = True
        changed: set[int] = set()
        for key, row in store.stored_edits(after=self.revision).items():
            if (index := self.index_of.get(key)) is not None:
                self._take(self.frames[index], row)
                changed.add(index)
        for key, proposals in store.proposals(after=self._proposed).items():
            if (index := self.index_of.get(key)) is not None:
                self.frames[index].take_proposals(proposals, self.palette.under_new_names)
                changed.add(index)
        if store.last("informative") != self._ranked:
            self.informative, self._ranked = store.informative(), store.last("informative")
        self.revision, self._proposed = store.last("edits"), store.last("proposals")
        self._restate(range(len(self.frames)) if everything else sorted(changed))

    def _take(self, state: FrameState, row: StoredEdit) -> None:
        edit = row.edit
        state.edit, state.version, state.revision = row
        state.edited = edit is not None and edited_scenes.changes_labels(edit)
        state.labels, state.conflict, state.findings = state.source_labels, None, state.source_findings
        if edit is None:
            return
        same_source = edit.source_digest == edited_scenes.digest(state.source_labels)
        if state.edited or same_source:  # an edit that changes no label still holds the frame's tracks and notes
            state.labels = edit.labels
        if state.edited:
            state.conflict = edited_scenes.conflict(edit, state.source, self.dataset.image_root)
            state.findings = self.palette.findings(edit.labels, state.source)
        if edit.reviewed and same_source:
            state.findings = [finding for finding in state.findings if state.edited and finding.severity == "error"]

    def _restate(self, indices: Iterable[int]) -> None:
        indices = list(indices)
        for index in indices:  # first all the stored tracks, so that no new one gets an id of theirs
            state, tracks = self.frames[index], self.tracks_of(index)
            for item in state.labels.objects:
                tracks.note(item.name, item.track)
            for proposal in state.all_proposals.values():
                tracks.note(proposal.name, proposal.track)
        for index in indices:
            state = self.frames[index]
            self.tracks_of(index).link(index, state.labels)
            _attach_questions(state)
            self.palette.meet(state.labels, state.source)
            concern = state.concern(self.palette.needs_action)
            self.letters[index] = state.letter(concern)
            (self.keyframes.add if state.keyframe else self.keyframes.discard)(index)
            if concern:
                self.concerns[index] = concern
            else:
                self.concerns.pop(index, None)

    def state(self, index: int, version: str | None = None) -> FrameState:
        """A frame; with a version, only if that is still the frame's."""
        if not 0 <= index < len(self.frames):
            raise Refused(f"There is no frame number {index}.")
        state = self.frames[index]
        if version is not None and version != state.version:
            raise Conflict(f"Frame {state.source.frame.frame} was changed in another tab.")
        return state

    def tracks_of(self, index: int) -> VideoTracks:
        """The tracks of a frame's video."""
        return self.videos[self.frames[index].source.frame.video]

    def video_of(self, index: int) -> range:
        """The frames of a frame's video."""
        return self.tracks_of(index).indices

    def draft(self, state: FrameState, seen: bool = False) -> Edit:
        """A copy of the frame's edit to change. Only someone who has `seen` the frame settles its conflict."""
        if state.edit and state.conflict and not seen:
            return state.edit.model_copy(deep=True)
        fresh = edited_scenes.new_edit(state.labels, state.source, self.dataset.image_root)
        if state.edit:
            fresh.picture = fresh.picture or state.edit.picture
            fresh = state.edit.model_copy(update={name: getattr(fresh, name) for name in fresh.model_fields_set})
        return fresh.model_copy(deep=True)

    def names_in_use(self) -> dict[tuple[str, str], FrameKey]:
        """The first frame of each kind and name that the labels use."""
        frames = reversed(self.frames)
        return {name: state.source.frame.key for state in frames for name in edited_scenes.names_in(state.labels)}

    @property
    def stamp(self) -> str:
        """Changes whenever the strip, the queues or the names do."""
        return f"{self.revision}.{self._proposed}.{self._ranked}.{hash(tuple(self.palette.added))}"


def _attach_questions(state: FrameState) -> None:
    """A question of one's own that has an object's box is about that object. Older files do not say so."""
    for question in state.labels.questions:
        if question.origin == "manual" and question.box and not question.about:
            question.about = next((item.track for item in state.labels.objects if item.box == question.box), None)
