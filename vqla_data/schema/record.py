"""What all records have in common."""

from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 2


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)
