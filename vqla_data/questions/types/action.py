"""What a tool is doing. As in the published benchmark, the box spans the tool and the organ that is operated on."""

from collections.abc import Iterator

from vqla_data.questions.types.base import Draft, QuestionType, certain
from vqla_data.questions.types.organ import operated_organs
from vqla_data.schema import Box, Scene


def action_box(tool: Box, organs: list[Box]) -> Box:
    """The tool's box, joined with that of the organ which it overlaps most."""
    return tool.union(max(organs, key=lambda organ: organ.intersection(tool).area, default=tool))


class Action(QuestionType):
    name = "action"
    wording = "What is the state of {tool}?"
    slot = "{tool}"
    answer_kind = "action"
    keeps_spelling = True

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        tools = [tool for tool in certain(scene, "tool") if tool.action or tool.also] if scene.templated else []
        organs = [organ.box for organ in operated_organs(scene) if organ.box] if tools else []
        for tool in tools:
            for action in dict.fromkeys(filter(None, (tool.action, *(other.action for other in tool.also)))):
                yield Draft(action, tool.name, tool.name, tool.box and action_box(tool.box, organs), tool.origin)
