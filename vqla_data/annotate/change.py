"""One user action's edits, to one frame or many. They are saved together, and undone together."""

from vqla_data.annotate.effects import Effect, effects_of, in_words
from vqla_data.annotate.session import Session
from vqla_data.annotate.state import FrameState
from vqla_data.build.edited_scenes import names_in, new_edit
from vqla_data.questions.templates import ANSWER_KINDS
from vqla_data.schema import Record
from vqla_data.store.annotations import Annotations
from vqla_data.store.labels import Edit, Labels, version_of

_NOTES = {"track", "unjudged", "own", "guessed", "line", "origin"}


class Step(Record):
    """A frame's version before and after a change."""

    index: int
    before: str
    after: str


class Outcome(Record):
    steps: list[Step]
    effects: list[Effect]
    said: list[str]
    """For the page to show: all that happened out of view, and what is easily overlooked in view."""


class Change:
    def __init__(self, session: Session, store: Annotations, in_view: int) -> None:
        self.session, self.store, self.in_view = session, store, in_view
        self.notes: list[str] = []
        self.summary: str | None = None
        """Said in place of the effects, where those would be too many to read."""
        self._edits: dict[int, Edit | None] = {}

    def labels(self, index: int) -> Labels:
        """The frame's labels, with this change so far."""
        state = self.session.frames[index]
        if index not in self._edits:
            return state.labels
        return edit.labels if (edit := self._edits[index]) else state.source_labels

    def edit(self, index: int) -> Edit | None:
        """The frame's edit, with this change so far. Not a copy."""
        return self._edits.get(index, self.session.frames[index].edit)

    def is_keyframe(self, index: int) -> bool:
        return bool((edit := self.edit(index)) and edit.keyframe)

    def keyframes(self, index: int) -> list[int]:
        """The keyframes of a frame's video, in order, with this change so far."""
        video = self.session.video_of(index)
        return sorted(i for i in self.session.keyframes.union(self._edits) if i in video and self.is_keyframe(i))

    def draft(self, index: int, seen: bool = False) -> Edit:
        """A copy of the frame's edit, with this change so far, to give to `revise`."""
        state = self.session.frames[index]
        if index not in self._edits:
            return self.session.draft(state, seen)
        edit = self._edits[index] or new_edit(state.source_labels, state.source, self.session.dataset.image_root)
        return edit.model_copy(deep=True)

    def put(self, index: int, edit: Edit | None) -> None:
        """Take an edit as it is, or None to go back to the source."""
        self._edits[index] = edit
        self.session.tracks_of(index).link(index, self.labels(index))
        # Undo and revert may bring back a name that was removed or renamed since.
        for kind, name in names_in(self.labels(index)).intersection(self.store.names(removed=True)):
            if other_spelling := self.session.palette.names.find(name, kind):
                self.store.remove_name(kind, other_spelling)
            self.store.add_name(kind, name)

    def revise(self, index: int, edit: Edit, confirmed: bool = False) -> None:
        """Take a draft, once it is checked and its questions have followed its objects.

        `confirmed` says that the frame is right as it is, even if it is empty.
        """
        state, labels, before = self.session.frames[index], edit.labels, self.labels(index)
        self.session.palette.check(labels, state.source)
        if _said(labels) != _said(before):
            edit.reviewed = False
            labels.complete = _completeness(labels, state)
            if not labels.templated:
                self._hand_over_to_templates(index, labels, before)
        edit.reviewed |= confirmed
        if labels.tags != before.tags:
            changed = {tag for tag, _ in labels.tags.items() ^ before.tags.items()}
            labels.questions = [question for question in labels.questions if question.type not in changed]
        self._move_questions(index, labels)
        empty = not labels.objects and (confirmed or (before.nothing_in_view and labels.templated))
        labels.labelled = bool(state.source.labelled or labels.objects or labels.questions or labels.tags or empty)
        if empty and labels.templated and not labels.nothing_in_view:
            labels.complete = ["organ", "tool", "object"]
        self._keep_strikes(index, labels)
        self.put(index, edit)

    def _hand_over_to_templates(self, index: int, labels: Labels, before: Labels) -> None:
        """Imported pairs would contradict changed boxes: those that the boxes stand for give way to the templates'."""
        shown = {item.name for item in before.objects}
        labels.templated = True
        labels.questions = [
            question
            for question in labels.questions
            if question.origin != "imported"
            or not (
                question.type in ("count", "presence") or (question.type in ANSWER_KINDS and question.subject in shown)
            )
        ]
        self.note("The imported pairs about the objects of each changed frame were written anew from the templates.")

    def _move_questions(self, index: int, labels: Labels) -> None:
        """A question about an object has that object's box, and goes when the object does."""
        for question in [question for question in labels.questions if question.about]:
            if item := labels.on_track(question.about):
                question.box = item.box
            else:
                labels.questions.remove(question)
                number = self.session.frames[index].source.frame.frame
                self.note(f"“{question.question}” on frame {number} was deleted with its box.")

    def _keep_strikes(self, index: int, after: Labels) -> None:
        """An id is made of its question and counts its repeats, so a strike must follow its pair when those change."""
        before, source = self.labels(index), self.session.frames[index].source
        if not after.struck or after.struck != before.struck:
            return
        old, new = (self.session.palette.pairs(labels, source) for labels in (before, after))
        if [(pair.type, pair.subject) for pair in old] == [(pair.type, pair.subject) for pair in new]:
            after.struck = [now.id for then, now in zip(old, new, strict=True) if then.id in before.struck]
            return
        struck: list[str] = []
        for pair in (pair for pair in old if pair.id in before.struck):
            alike = [other for other in new if other.question == pair.question and other.id not in struck]
            if len(alike) == sum(other.question == pair.question and other.id not in struck for other in old):
                struck += [other.id for other in alike if other.id == pair.id]
            else:
                struck += [other.id for other in alike if (other.answer, other.box) == (pair.answer, pair.box)][:1]
        after.struck = struck

    def note(self, sentence: str) -> None:
        """Have the page say this, once."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def save(self) -> Outcome:
        frames, steps = self.session.frames, []
        for index, edit in self._edits.items():
            if edit != (state := frames[index]).edit:
                self.store.add_edit(state.source.frame.key, edit)
                steps.append(Step(index=index, before=state.version, after=version_of(edit)))
        effects = effects_of({step.index: (frames[step.index].labels, self.labels(step.index)) for step in steps})
        out_of_view = [effect for effect in effects if effect.indices != [self.in_view]]
        said = [in_words(effect, lambda index: frames[index].source.frame.frame) for effect in out_of_view]
        return Outcome(steps=steps, effects=effects, said=[*self.notes, *([self.summary] if self.summary else said)])


def _said(labels: Labels) -> list[dict]:
    return [item.model_dump(exclude=_NOTES) for item in labels.objects]


def _completeness(labels: Labels, state: FrameState) -> list | None:
    """The source's word on which kinds of label are complete, but for actions and targets that a tool now lacks."""
    if state.source.complete is None:
        return None
    tools = [item for item in labels.objects if item.kind == "tool"]
    lacking = {kind for kind in ("action", "target") if not all(getattr(item, kind) for item in tools)}
    return [kind for kind in state.source.complete if kind not in lacking]
