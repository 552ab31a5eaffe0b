"""The value of a label of the whole frame: its phase, or any tag of a dataset's own."""

from collections.abc import Iterator

from vqla_data.questions.names import english, fold
from vqla_data.questions.types.base import Draft, QuestionType
from vqla_data.schema import Scene


class Tag(QuestionType):
    def __init__(self, name: str, wording: str | None = None) -> None:
        self.name = self.answer_kind = name
        self.wording = wording or f"What is the {english(name)}?"

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        if self.name in scene.tags:
            yield Draft(scene.tags[self.name])

    def answer_key(self, answer: str) -> str:
        """Hyphens and spaces count beside digits: `1-2` is not `12`."""
        return " ".join(answer.casefold().replace("_", " ").split()) if any(map(str.isdigit, answer)) else fold(answer)


class Phase(Tag):
    def __init__(self) -> None:
        super().__init__("phase", "What is the surgical phase?")
