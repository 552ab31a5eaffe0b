"""Adding a name, removing an unused one, and renaming a class in every frame."""

from typing import Literal

from vqla_data.annotate.change import Change
from vqla_data.annotate.frame_edits import OnFrame
from vqla_data.annotate.palette import OBJECT_KINDS, Palette
from vqla_data.annotate.refusals import Refused
from vqla_data.annotate.session import Session
from vqla_data.build.edited_scenes import names_in
from vqla_data.questions.names import fold
from vqla_data.questions.types import FREE, question_type
from vqla_data.schema import NameKind, Record, Wordings
from vqla_data.store.annotations import Annotations
from vqla_data.store.labels import Edit, EditedQuestion, Labels

Kind = NameKind | Literal["phase"]


class NameRequest(Record):
    kind: Kind
    name: str
    remove: bool = False

    def apply(self, session: Session, store: Annotations) -> str:
        """Add or remove the name, and give its spelling."""
        if not self.remove:
            store.add_name(self.kind, name := session.palette.new_name(self.kind, self.name))
            return name
        if key := session.names_in_use().get((self.kind, self.name)):
            raise Refused("'{}' is still used, first in {} frame {}.".format(self.name, *key))
        store.remove_name(self.kind, self.name)
        return self.name


class Rename(OnFrame):
    """Rename a class in all labels. A name that the kind has already merges the two classes."""

    do: Literal["rename"]
    kind: Kind
    name: str
    to: str

    def _new_name(self, palette: Palette) -> tuple[str, bool]:
        if self.name not in palette.vocabulary.names(self.kind):
            raise Refused(f"There is no {self.kind} '{self.name}'.")
        known = palette.names.find(self.to, self.kind)
        merge = known not in (None, self.name)
        new = known if known and merge else palette.new_name(self.kind, self.to, instead_of=self.name)
        if fold(new) == fold(self.name) and (self.kind, self.name) not in palette.added:
            raise Refused("That is the same class. Its spelling is the source's; a --vocabulary file changes it.")
        if self.kind in ("tool", "object") and palette.wants(self.name) != palette.wants(new):
            raise Refused("The dataset was built with --tools, which has only one of the two names.")
        return new, merge

    def _rename_question(self, question: EditedQuestion, new: str, wordings: Wordings) -> None:
        type = question_type(question.type or FREE)
        if question.answer == self.name and type.answer_kind in (self.kind, FREE):
            question.answer = new
        if question.subject == self.name and self.kind in OBJECT_KINDS:
            question.subject = new
            if type.slot not in ("", "{quadrant}"):
                question.question = type.question(wordings, new)

    def _rename_in(self, edit: Edit, new: str, wordings: Wordings) -> None:
        labels = edit.labels
        for item in (*labels.objects, *edit.parked):
            if (item.kind, item.name) == (self.kind, self.name):
                item.name = new
            for doing in (item, *item.also) if self.kind in ("action", "target") else ():
                if getattr(doing, self.kind) == self.name:
                    setattr(doing, self.kind, new)
        if labels.tags.get(self.kind) == self.name:
            labels.tags[self.kind] = new
        for question in labels.questions:
            self._rename_question(question, new, wordings)

    def apply(self, change: Change) -> None:
        session = change.session
        session.state(self.index, self.version)
        new, merge = self._new_name(session.palette)
        change.store.rename(self.kind, self.name, new, merge)
        if new == self.name:
            change.store.add_name(self.kind, new)
        palette, count = Palette(session.dataset.manifest, change.store), 0
        for index, state in enumerate(session.frames):
            parked = Labels(objects=state.edit.parked) if state.edit and state.edit.parked else state.labels
            used = (self.kind, self.name) in names_in(state.labels) | names_in(parked)
            if not (used or any(self.name in (each.answer, each.subject) for each in state.labels.questions)):
                continue
            edit = change.draft(index)
            self._rename_in(edit, new, palette.vocabulary.questions)
            if edit.labels.struck:  # an id is made of its question's text
                old, now = session.palette.pairs(state.labels, state.source), palette.pairs(edit.labels, state.source)
                edit.labels.struck = [b.id for a, b in zip(old, now, strict=False) if a.id in state.labels.struck]
            change.put(index, edit)
            count += edit.labels != state.labels
        change.summary = f"'{self.name}' is now '{new}', on {count:,} frame{'s' * (count != 1)}."
