"""In which quadrant a tool, or an object of unknown kind, lies."""

from collections.abc import Iterator

from vqla_data.questions.types.base import Draft, QuestionType, located
from vqla_data.schema import Scene


class Location(QuestionType):
    name = "location"
    wording = "Where is {tool} located?"
    slot = "{tool}"
    answer_kind = "quadrant"
    keeps_spelling = True

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        if scene.templated:
            yield from located(scene, "tool", "object")
