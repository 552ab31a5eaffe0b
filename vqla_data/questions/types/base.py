"""What a question type declares."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from vqla_data.questions.names import QUADRANT_SPELLINGS, AnswerKind, english, fold
from vqla_data.schema import Box, ObjectKind, Origin, Scene, SceneObject, Wordings


class Draft(NamedTuple):
    """A QA pair before it has its wording and its id."""

    answer: str
    filler: str = ""
    """What goes into the wording's slot."""
    subject: str | None = None
    """The class of the object that the pair is about."""
    box: Box | None = None
    origin: Origin = "imported"


class QuestionType(ABC):
    """One type of question: its wording, the pairs that a scene gives, and how an answer is marked."""

    name: str
    wording: str
    slot: str = ""
    """The placeholder in the wording, such as `{tool}`, if it has one."""
    answer_kind: AnswerKind
    """Answers of one kind and one `answer_key` are one class."""
    fixed_answers = False
    """Whether the type itself knows its answers, and spells them as `answer_key` does. Else the vocabulary does."""
    keeps_spelling = False
    """Whether names stand in the question as their classes are spelled, as in the published benchmark."""

    @abstractmethod
    def drafts(self, scene: Scene) -> Iterator[Draft]:
        """The pairs that the scene's labels support: one for each right answer and box."""

    def is_supported_by(self, scene: Scene) -> bool:
        """A dataset asks this type only if at least one of its scenes supports it."""
        return True

    def wording_in(self, wordings: Wordings) -> str:
        """A dataset's own wording of this type, else the standard one."""
        return wordings.get(self.name, self.wording)

    def question(self, wordings: Wordings, filler: str = "") -> str:
        """The question's text, with `filler` in its slot."""
        wording = self.wording_in(wordings)
        return wording.replace(self.slot, filler if self.keeps_spelling else english(filler)) if self.slot else wording

    def answer_key(self, answer: str) -> str:
        """What two answers share when they mean the same. An answer is right if its key is a reference's."""
        key = fold(answer)
        return QUADRANT_SPELLINGS.get(key, key) if self.answer_kind == "quadrant" else key

    def admits(self, answer: str) -> bool:
        """Whether this can be an answer to such a question at all."""
        return True


def certain(scene: Scene, *kinds: ObjectKind) -> list[SceneObject]:
    """The objects of these kinds that may be asked about."""
    return [item for item in scene.objects if item.kind in kinds and not item.doubt]


def located(scene: Scene, *kinds: ObjectKind) -> Iterator[Draft]:
    """For each object of these kinds that has a box, the pair that asks where it is."""
    for item in certain(scene, *kinds):
        if item.box:
            quadrant = item.box.quadrant(scene.frame.width, scene.frame.height)
            yield Draft(quadrant, item.name, item.name, item.box, item.origin)
