"""The question types by name. To add one, write a file like `target.py` and list its class in `TYPES`."""

import re

from vqla_data.questions.types.action import Action
from vqla_data.questions.types.anatomy import Anatomy
from vqla_data.questions.types.base import QuestionType
from vqla_data.questions.types.count import Count
from vqla_data.questions.types.location import Location
from vqla_data.questions.types.object import Object
from vqla_data.questions.types.organ import Organ
from vqla_data.questions.types.presence import Presence
from vqla_data.questions.types.tag import Phase, Tag
from vqla_data.questions.types.target import Target
from vqla_data.questions.types.tool import Tool

__all__ = ["ALL", "FREE", "STANDARD", "TYPES", "QuestionType", "question_type", "tag_name"]

TYPES: dict[str, QuestionType] = {
    type.name: type
    for type in (
        Organ(),
        Action(),
        Location(),
        Tool(),
        Object(),
        Anatomy(),
        Target(),
        Presence(),
        Count(),
        Phase(),
    )
}
STANDARD = ("organ", "action", "location", "tool", "object")
"""Asked unless the reader or --questions says otherwise. `object` stands in for `tool` where a kind is not known."""
FREE = "other"
"""The type of a question that follows no template."""
ALL = "all"


def question_type(name: str) -> QuestionType:
    """The registered type of this name. Any other is asked and marked like a tag."""
    return TYPES.get(name) or Tag(name)


def tag_name(text: str) -> str:
    """The one spelling of a tag's name: lower case, with underscores. Raises `ValueError` if the name is taken."""
    name = re.sub(r"[\s_-]+", "_", text.strip().casefold())
    if name in (FREE, ALL, "quadrant", "") or not isinstance(question_type(name), Tag):
        raise ValueError(f"a tag cannot be called '{text}'")
    return name
