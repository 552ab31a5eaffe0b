"""A dataset's names and question wordings."""

from typing import Literal

from pydantic import Field, model_validator

from vqla_data.schema.record import Record

NameKind = Literal["organ", "tool", "action"]


class Wordings(Record):
    """How each type of question is asked."""

    organ: str = "What organ is being operated?"
    action: str = "What is the state of {tool}?"
    location: str = "Where is {tool} located?"
    tool: str = "What is the tool in the {quadrant}?"

    @model_validator(mode="after")
    def _name_their_subject(self) -> "Wordings":
        for kind, slot in (("action", "{tool}"), ("location", "{tool}"), ("tool", "{quadrant}")):
            if getattr(self, kind).count(slot) != 1:
                raise ValueError(f"the {kind} question must hold {slot} once")
        if len({self.organ, self.action, self.location, self.tool}) < 4:
            raise ValueError("two types of question have the same wording")
        return self


class Vocabulary(Record):
    organs: list[str] = []
    tools: list[str] = []
    actions: list[str] = []
    aliases: dict[str, str] = Field({}, description="Another spelling, to the name it means.")
    closed: list[NameKind] = Field([], description="Kinds for which a name that is not listed is an error.")
    questions: Wordings = Field(default_factory=Wordings)

    def names(self, kind: NameKind) -> list[str]:
        return {"organ": self.organs, "tool": self.tools, "action": self.actions}[kind]
