"""How many tools are in view."""

from collections.abc import Iterator

from vqla_data.questions.types.base import Draft, QuestionType
from vqla_data.schema import Scene

_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBERS = {"none": "0"} | {word: str(number) for number, word in enumerate(_WORDS)}


class Count(QuestionType):
    name = "count"
    wording = "How many tools are visible?"
    answer_kind = "count"
    fixed_answers = True

    def is_supported_by(self, scene: Scene) -> bool:
        """Where no tool is ever drawn, every count that could be asked would be 0."""
        return any(item.kind == "tool" and item.box for item in scene.objects)

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        tools = [item for item in scene.objects if item.kind != "organ"]
        # A label without a box may stand for two tools, and an object of unknown kind for none.
        countable = all(item.kind == "tool" and item.box and not item.doubt for item in tools)
        if countable and scene.is_complete("tool") and not scene.excluded:
            yield Draft(str(len(tools)))

    def answer_key(self, answer: str) -> str:
        key = answer.strip().casefold()
        return _NUMBERS.get(key, key)

    def admits(self, answer: str) -> bool:
        return self.answer_key(answer).isdecimal()
