"""A dataset that is open for annotation. The SQLite file is the truth; this is a view of it that catches up."""

import heapq
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from vqla_data import limits
from vqla_data.annotate.palette import Palette
from vqla_data.annotate.refusals import Conflict, Refused
from vqla_data.annotate.state import Concern, FrameState
from vqla_data.build import edits
from vqla_data.errors import VqlaError
from vqla_data.questions.templates import ask
from vqla_data.schema import NameKind, QAPair
from vqla_data.scoring.metrics import OPEN_ENDED
from vqla_data.store.annotations import Annotations, Edit, Labels, open_annotations, version_of
from vqla_data.store.dataset import Dataset

QUEUE_LENGTH = 100


class Session:
    """Frames are numbered from 0 in the order of video and frame. Use it only inside `transaction`."""

    def __init__(self, dataset: Dataset) -> None:
        if dataset.manifest.metric in OPEN_ENDED:
            raise VqlaError(f"'{dataset.name}' has free-text answers and no scenes, so there is nothing to draw.")
        self.dataset, self.path = dataset, dataset.workspace.annotations(dataset.name)
        edits.require_annotations(dataset)
        order = {v: (re.sub(r"\d+", lambda digits: digits[0].zfill(15), v), v) for v in dataset.manifest.videos}
        sources = (scene.replaced or scene for scene in dataset.scenes())
        self.frames = [FrameState(s) for s in sorted(sources, key=lambda s: (order[s.frame.video], s.frame.frame))]
        self.index_of = {state.source.frame.key: index for index, state in enumerate(self.frames)}
        self.videos: dict[str, range] = {}
        for video, keys in groupby(self.index_of, key=lambda key: key[0]):
            indices = [self.index_of[key] for key in keys]
            self.videos[video] = range(indices[0], indices[-1] + 1)
        self._note_source_findings()
        self._lock = threading.Lock()
        self.revision = self._proposed = 0
        self._letters, self._concerns = ["u"] * len(self.frames), dict[int, Concern]()
        with open_annotations(self.path) as store:
            self._load_palette(store)
            self._catch_up(store)

    def _note_source_findings(self) -> None:
        of_edits = f"annotations/{self.dataset.name}.sqlite"
        for finding in self.dataset.findings():
            index = self.index_of.get((finding.video, finding.frame))  # type: ignore[arg-type]
            about_source = finding.file != of_edits and not finding.code.startswith("edit-")
            if index is not None and finding.severity != "info" and about_source:
                state = self.frames[index]
                state.source_findings.append(finding)
                state.findings = state.source_findings

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Annotations]:
        """First catch up with what other tabs and commands saved. What is written shows in the next transaction."""
        with self._lock, open_annotations(self.path, write) as store:
            self._catch_up(store)
            yield store

    def _load_palette(self, store: Annotations) -> None:
        self.palette = Palette(self.dataset.manifest, store)
        self._restate(range(len(self.frames)))

    def _catch_up(self, store: Annotations) -> None:
        if store.names() != self.palette.added:
            self._load_palette(store)
        changed, revision = [], store.last("edits")
        for key, edit in store.edits(after=self.revision).items():
            if (index := self.index_of.get(key)) is not None:
                self._take(self.frames[index], edit, revision)
                changed.append(index)
        for key, proposals in store.proposals(after=self._proposed).items():
            if (index := self.index_of.get(key)) is not None:
                self.frames[index].all_proposals = proposals
                changed.append(index)
        self.revision, self._proposed = revision, store.last("proposals")
        self._restate(changed)

    def _take(self, state: FrameState, edit: Edit | None, revision: int) -> None:
        state.edit, state.revision, state.conflict, state.findings = edit, revision, None, state.source_findings
        state.edited = edit is not None and edits.changes_labels(edit)
        if edit and state.edited:
            state.conflict = edits.conflict(edit, state.source, self.dataset.image_root)
            state.findings = self.palette.clean(edits.scene_with(edit.labels, state.source))
        if edit and edit.reviewed and edit.source_digest == edits.digest(edits.labels_of(state.source)):
            state.findings = [finding for finding in state.findings if state.edited and finding.severity == "error"]

    def _restate(self, indices: range | list[int]) -> None:
        for index in indices:
            state = self.frames[index]
            concern = state.concern(self.palette.needs_action)
            self._letters[index] = state.letter(concern)
            if concern:
                self._concerns[index] = concern
            else:
                self._concerns.pop(index, None)

    def state(self, index: int, version: str | None = None) -> FrameState:
        """A frame; with a version, only if that is still the frame's."""
        if not 0 <= index < len(self.frames):
            raise Refused(f"There is no frame number {index}.")
        state = self.frames[index]
        if version is not None and version != state.version:
            raise Conflict(f"Frame {state.source.frame.frame} was changed in another tab.")
        return state

    def video_of(self, index: int) -> range:
        return self.videos[self.frames[index].source.frame.video]

    def draft(self, state: FrameState, seen: bool = False) -> Edit:
        """A copy of the frame's edit to change. Only someone who has `seen` the frame settles its conflict."""
        if state.edit and state.conflict and not seen:
            return state.edit.model_copy(deep=True)
        frame = state.source.frame
        return Edit(
            labels=state.labels.model_copy(deep=True),
            source_digest=edits.digest(edits.labels_of(state.source)),
            size=(frame.width, frame.height),
            picture=edits.fingerprint(frame, self.dataset.image_root) or (state.edit.picture if state.edit else None),
            keyframe=state.keyframe,
            reviewed=bool(state.edit and state.edit.reviewed),
            dismissed=list(state.dismissed),
        )

    def check(self, labels: Labels, state: FrameState) -> None:
        """Refuse labels that a build would reject, and spell and clip the rest as it would."""
        if max(len(labels.objects), len(labels.questions)) > limits.ANNOTATIONS_PER_FRAME:
            raise Refused(f"A frame holds at most {limits.ANNOTATIONS_PER_FRAME} boxes and as many questions.")
        scene = state.source.model_copy(update=dict(labels) | {"excluded": []})  # shares the objects that it cleans
        for finding in self.palette.clean(scene):
            if finding.severity == "error":
                raise Refused(f"Frame {scene.frame.frame}: {finding.message}")

    def unused_name(self, kind: NameKind, name: str) -> str:
        """An added name that no label has, and that can therefore be removed."""
        for state in self.frames:
            if any(name == (item.action if kind == "action" else item.name) for item in state.labels.objects):
                raise Refused("'{}' is still used, first in {} frame {}.".format(name, *state.source.frame.key))
        return name

    def pairs(self, labels: Labels, state: FrameState) -> list[QAPair]:
        """The pairs that these labels give, struck ones too."""
        scene = edits.scene_with(labels, state.source)
        scene.struck = []
        self.palette.clean(scene)
        return ask(scene, self.palette.vocabulary.questions)

    def view(self, index: int) -> dict[str, Any]:
        """All that the page shows of one frame."""
        state = self.state(index)
        frame = state.source.frame
        return {
            "index": index,
            "version": state.version,
            "width": frame.width,
            "height": frame.height,
            "labels": state.labels,
            "keyframe": state.keyframe,
            "edited": state.edited,
            "source_labelled": state.source.labelled,
            "proposals": [dict(proposal) | {"id": version_of(proposal)} for proposal in state.proposals],
            "pairs": self.pairs(state.labels, state),
            "conflict": state.conflict,
            "findings": state.findings,
        }

    def outline(self) -> dict[str, Any]:
        """What never changes while the server runs."""
        return {
            "name": self.dataset.name,
            "videos": [{"name": name, "first": run.start, "count": len(run)} for name, run in self.videos.items()],
            "numbers": [state.source.frame.frame for state in self.frames],
        }

    def progress(self) -> dict[str, Any]:
        """The strip, the review queue and the names."""
        queue = heapq.nsmallest(QUEUE_LENGTH, self._concerns.items(), key=lambda item: (*item[1][:2], item[0]))
        return {
            "stamp": self.stamp,
            "revision": self.revision,
            "letters": "".join(self._letters),
            "queue": [{"index": index, "rank": concern.rank, "reason": concern.reason} for index, concern in queue],
            "to_review": len(self._concerns),
            "palette": self.palette.choices(),
        }

    @property
    def stamp(self) -> str:
        """Changes whenever `progress` does."""
        return f"{self.revision}.{self._proposed}.{hash(tuple(self.palette.added))}"
