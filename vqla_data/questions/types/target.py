"""What a tool's action is done to."""

from collections.abc import Iterator

from vqla_data.questions.types.base import Draft, QuestionType, certain
from vqla_data.schema import Scene


class Target(QuestionType):
    name = "target"
    wording = "What is {tool} working on?"
    slot = "{tool}"
    answer_kind = "target"

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        for tool in certain(scene, "tool"):
            for target in dict.fromkeys(filter(None, (each.target for each in tool.interactions))):
                yield Draft(target, tool.name, tool.name, tool.box, tool.origin)
