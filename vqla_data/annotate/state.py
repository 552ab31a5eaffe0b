"""One frame as the annotator knows it: its source, its edit and its proposals."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vqla_data.build.edits import labels_of
from vqla_data.schema import Finding, Scene, SceneObject
from vqla_data.store.annotations import Edit, Labels, Proposal, version_of

# One letter a frame, so that the page can hold the whole strip:
# unlabelled, proposed, from the source, edited, tweened (interpolated), keyframe, action missing, to review.
Letter = Literal["u", "p", "s", "e", "t", "k", "a", "r"]
CONFLICT, FINDING, NO_ACTION, PROPOSAL = range(4)
TAKEN_IOU = 0.5


class Concern(NamedTuple):
    """Why a frame is in the review queue. The lowest rank, then the lowest score, comes first."""

    rank: int
    score: float
    reason: str


@dataclass(slots=True)
class FrameState:
    source: Scene
    findings: list[Finding] = field(default_factory=list)
    """About the labels as they are now."""
    source_findings: list[Finding] = field(default_factory=list)
    edit: Edit | None = None
    edited: bool = False
    """Whether the edit's labels take the place of the source's."""
    conflict: Finding | None = None
    revision: int = 0
    """The store's revision when this frame's edit was last read."""
    all_proposals: list[Proposal] = field(default_factory=list)

    @property
    def labels(self) -> Labels:
        """Not a copy."""
        return self.edit.labels if self.edit and self.edited else labels_of(self.source)

    @property
    def objects(self) -> list[SceneObject]:
        return self.labels.objects

    @property
    def version(self) -> str:
        return version_of(self.edit)

    @property
    def keyframe(self) -> bool:
        return self.edit is not None and self.edit.keyframe

    @property
    def dismissed(self) -> list[str]:
        return self.edit.dismissed if self.edit else []

    @property
    def proposals(self) -> list[Proposal]:
        """Those that are neither decided nor drawn already."""

        def taken(proposal: Proposal) -> bool:
            return any(o.name == proposal.name and o.box.iou(proposal.box) >= TAKEN_IOU for o in self.objects)

        return [p for p in self.all_proposals if version_of(p) not in self.dismissed and not taken(p)]

    def concern(self, needs_action: Callable[[SceneObject], bool]) -> Concern | None:
        if self.conflict:
            return Concern(CONFLICT, 0, self.conflict.message)
        if self.findings:
            worst = min(self.findings, key=lambda finding: finding.severity != "error")
            return Concern(FINDING, worst.severity != "error", worst.message)
        if lacking := [item.name for item in self.objects if needs_action(item)]:
            return Concern(NO_ACTION, 0, f"no action for {', '.join(lacking)}")
        if proposals := self.proposals:
            least = min(proposals, key=lambda proposal: proposal.confidence)
            return Concern(PROPOSAL, least.confidence, f"{least.confidence:.0%} sure of {least.name}")
        return None

    def letter(self, concern: Concern | None) -> Letter:
        if concern and concern.rank <= FINDING:
            return "r"
        if self.keyframe:
            return "k"
        if concern:
            return "a" if concern.rank == NO_ACTION else "p"
        if not self.edited:
            return "s" if self.source.labelled else "u"
        labels = self.labels
        if not labels.labelled:
            return "u"
        return "t" if any(item.origin == "interpolated" for item in labels.objects) else "e"
