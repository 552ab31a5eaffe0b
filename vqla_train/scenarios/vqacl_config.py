"""The settings of `--scenario vqacl`."""

from typing import Literal

from pydantic import Field

from vqla_data.schema import Record

GROUPS = 5


class VqaclConfig(Record):
    composition: Literal["standard", "novel"] = Field(
        "standard", description="novel keeps one object group from every skill but the first, and tests on it."
    )
    fold: int | None = Field(None, ge=1, description="The group that is kept back. Default: each in turn.")
    groups: int = Field(GROUPS, ge=1, description="How many groups the tools of a surgical dataset are put in.")
