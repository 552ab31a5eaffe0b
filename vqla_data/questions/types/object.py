"""The tool question in neutral words, for names that may be anything."""

from vqla_data.questions.types.tool import Tool


class Object(Tool):
    name = "object"
    wording = "What is the object in the {quadrant}?"
    answer_kind = "object"
    kind = "object"
