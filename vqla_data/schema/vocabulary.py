"""A dataset's names and question wordings."""

from typing import Literal, get_args

from pydantic import Field

from vqla_data.schema.record import Record

NameKind = Literal["organ", "tool", "object", "action", "target"]
NAME_KINDS: tuple[NameKind, ...] = get_args(NameKind)
Wordings = dict[str, str]
"""The wording of a question type or a tag, by its name. A type that is not listed has its standard wording."""


class Vocabulary(Record):
    """The classes of a dataset, by kind, and how it is asked about them."""

    organs: list[str] = []
    tools: list[str] = []
    objects: list[str] = Field([], description="Names that are not known to be a tool or anatomy.")
    actions: list[str] = []
    targets: list[str] = []
    tags: dict[str, list[str]] = Field({}, description="The values of each label of a whole frame, such as `phase`.")
    aliases: dict[str, str] = Field({}, description="Another spelling, to the name it means.")
    closed: list[str] = Field([], description="Kinds and tags for which a name that is not listed is an error.")
    questions: Wordings = {}

    def names(self, kind: str) -> list[str]:
        """The classes of a `NameKind`, or the values of the tag of this name."""
        return getattr(self, f"{kind}s") if kind in NAME_KINDS else self.tags.get(kind, [])
