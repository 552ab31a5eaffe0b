"""What all records have in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 2


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


def empty(kind: type, description: str | None = None) -> Any:
    """A field that is an empty list or dict by default. A default of `[]` would be deep-copied for every record."""
    return Field(default_factory=kind, description=description, json_schema_extra={"default": kind()})
