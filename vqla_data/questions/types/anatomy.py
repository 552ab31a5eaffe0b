"""In which quadrant a piece of anatomy lies."""

from collections.abc import Iterator

from vqla_data.questions.types.base import Draft, QuestionType, located
from vqla_data.schema import Scene


class Anatomy(QuestionType):
    name = "anatomy"
    wording = "Where is {organ} located?"
    slot = "{organ}"
    answer_kind = "quadrant"

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        return located(scene, "organ")
