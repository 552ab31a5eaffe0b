"""One user action's edits, to one frame or many. They are saved together, and undone together."""

from vqla_data.annotate.session import Session
from vqla_data.annotate.state import FrameState
from vqla_data.questions.templates import ANSWER_KINDS
from vqla_data.schema import Record
from vqla_data.store.annotations import Annotations, Edit, Labels, version_of


class Step(Record):
    """A frame's version before and after a change."""

    index: int
    before: str
    after: str


class Change:
    def __init__(self, session: Session, store: Annotations) -> None:
        self.session, self.store = session, store
        self._edits: dict[int, Edit | None] = {}

    def labels(self, index: int) -> Labels:
        """The frame's labels, with this change so far."""
        edit = self._edits.get(index)
        return edit.labels if edit else self.session.frames[index].labels

    def put(self, index: int, edit: Edit | None) -> None:
        """Take an edit as it is, or None to go back to the source."""
        self._edits[index] = edit

    def revise(self, index: int, edit: Edit) -> None:
        """Take a draft, once it is checked and its questions have followed its objects."""
        state, labels = self.session.frames[index], edit.labels
        before = state.labels
        if labels.objects != before.objects:
            edit.reviewed = False
            _hand_over_to_templates(labels, state)
        labels.labelled |= bool(labels.objects or labels.questions)
        self.session.check(labels, state)
        if labels.struck and labels.struck == before.struck:
            labels.struck = self._still_struck(before, labels, state)
        self.put(index, edit)

    def _still_struck(self, before: Labels, after: Labels, state: FrameState) -> list[str]:
        """An id counts its question's repeats, so a strike must follow its pair when another is added or removed."""
        old, new = self.session.pairs(before, state), self.session.pairs(after, state)
        struck = []
        for pair in (pair for pair in old if pair.id in before.struck):
            alike = [other for other in new if other.question == pair.question and other.id not in struck]
            if len(alike) == sum(other.question == pair.question and other.id not in struck for other in old):
                struck += [other.id for other in alike if other.id == pair.id]
            else:
                struck += [other.id for other in alike if (other.answer, other.box) == (pair.answer, pair.box)][:1]
        return struck

    def save(self) -> list[Step]:
        steps = []
        for index, edit in self._edits.items():
            state = self.session.frames[index]
            if (after := version_of(edit)) != state.version:
                self.store.add_edit(state.source.frame.key, edit)
                steps.append(Step(index=index, before=state.version, after=after))
        return steps


def _hand_over_to_templates(labels: Labels, state: FrameState) -> None:
    """Imported pairs would contradict changed boxes: those that the boxes stand for give way to the templates'."""
    if labels.templated:
        return
    shown = {item.name for item in state.labels.objects}
    labels.templated = True
    labels.questions = [
        question
        for question in labels.questions
        if not (question.origin == "imported" and question.type in ANSWER_KINDS and question.subject in shown)
    ]
