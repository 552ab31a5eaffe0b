"""One frame as the annotator knows it: its source, its edit and its proposals."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vqla_data.build.edited_scenes import labels_of
from vqla_data.schema import Finding, Scene, SceneObject
from vqla_data.store.labels import Edit, EditedObject, Family, Labels, Proposal, version_of

# One letter a frame, so that the page can hold the whole strip:
# unlabelled, proposed, from the source, edited, tweened (interpolated), action missing, to review.
Letter = Literal["u", "p", "s", "e", "t", "a", "r"]
CONFLICT, FINDING, NO_ACTION, PROPOSAL = range(4)
TAKEN_IOU = 0.5
DECIDED_IOU = 0.3  # a retrained model's box for the same thing moves by this much


class Concern(NamedTuple):
    """Why a frame is in the review queue. The lowest rank, then the lowest score, comes first."""

    rank: int
    score: float
    reason: str


def overlaps(one: Proposal | SceneObject, other: Proposal | SceneObject, least: float = TAKEN_IOU) -> bool:
    """Whether the two have one name, and boxes with at least this IoU."""
    return one.name == other.name and bool(one.box and other.box and one.box.iou(other.box) >= least)


@dataclass(slots=True)
class FrameState:
    source: Scene
    source_labels: Labels = field(init=False)
    labels: Labels = field(init=False)
    """What the page shows: the edit's labels or the source's. Every object has a track."""
    findings: list[Finding] = field(default_factory=list)
    """About the labels as they are now."""
    source_findings: list[Finding] = field(default_factory=list)
    edit: Edit | None = None
    version: str = ""
    revision: int = 0
    """The row of the frame's last edit."""
    edited: bool = False
    """Whether the edit's labels take the place of the source's."""
    conflict: Finding | None = None
    all_proposals: dict[str, Proposal] = field(default_factory=dict)
    """By id, under today's names."""

    def __post_init__(self) -> None:
        self.labels = self.source_labels = labels_of(self.source)

    @property
    def keyframe(self) -> bool:
        return self.edit is not None and self.edit.keyframe

    def imports(self, family: Family) -> bool:
        """Whether the source labels the frame's anatomy, or its tools."""
        complete = self.source.complete or ()
        return family in complete or any(item.family == family for item in self.source_labels.objects)

    def follows_keyframes(self, item: EditedObject) -> bool:
        """Whether the box was interpolated on the page. A source's own interpolated boxes stay as they are."""
        return item.origin == "interpolated" and not self.imports(item.family)

    @property
    def proposals(self) -> dict[str, Proposal]:
        """By id, those that are neither decided, nor like one that was, nor drawn already."""
        if not self.all_proposals:
            return {}
        dismissed = self.edit.dismissed if self.edit else []
        decided = [old for id, old in self.all_proposals.items() if id in dismissed and not old.track]
        undecided = {id: proposal for id, proposal in self.all_proposals.items() if id not in dismissed}
        tracked = {id: p for id, p in undecided.items() if p.track and not self.has_box_for(p)}
        known: list[Proposal | SceneObject] = [*self.labels.objects, *tracked.values()]
        return tracked | {
            id: proposal
            for id, proposal in undecided.items()
            if not proposal.track
            and not any(overlaps(proposal, other) for other in known)
            and not any(overlaps(proposal, other, DECIDED_IOU) for other in decided)
        }

    def has_box_for(self, proposal: Proposal) -> bool:
        """Whether a tracked object is labelled here already. An interpolated box may give way to the tracker's."""
        if own := self.labels.on_track(proposal.track):
            return not self.follows_keyframes(own)
        return any(overlaps(proposal, item) for item in self.labels.objects)

    def concern(self, needs_action: Callable[[EditedObject], bool]) -> Concern | None:
        if self.conflict:
            return Concern(CONFLICT, 0, self.conflict.message)
        if self.findings:
            worst = min(self.findings, key=lambda finding: finding.severity != "error")
            return Concern(FINDING, worst.severity != "error", worst.message)
        if lacking := [item.name for item in self.labels.objects if needs_action(item)]:
            return Concern(NO_ACTION, 0, f"no action for {', '.join(lacking)}")
        if proposals := self.proposals:
            least = min(proposals.values(), key=lambda proposal: proposal.confidence)
            return Concern(PROPOSAL, least.confidence, f"{least.confidence:.0%} sure of {least.name}")
        return None

    def letter(self, concern: Concern | None) -> Letter:
        if concern:
            return "r" if concern.rank <= FINDING else "a" if concern.rank == NO_ACTION else "p"
        if not self.edited:
            return "s" if self.source.labelled else "u"
        if not (self.labels.tells_objects or self.source.labelled):
            return "u"
        return "t" if any(map(self.follows_keyframes, self.labels.objects)) else "e"

    def take_proposals(self, proposals: list[Proposal], spell: Callable[[Proposal], Proposal]) -> None:
        """A proposal's id is that of its stored form, so a decision outlasts a change of its name."""
        self.all_proposals = {version_of(proposal): spell(proposal) for proposal in proposals}
