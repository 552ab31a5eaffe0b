"""The substitute for VQACL's object labels: the objects that a picture's questions name."""

import re
import zlib
from collections.abc import Iterable, Sequence

from vqla_data.schema import Rule

SUBSTITUTE = Rule(
    "object-groups-substituted", "warning", "Results by object group are not comparable with the published ones."
)


class NamedObjects:
    """Gives a picture the first listed object that its questions name, or else a group that its id decides."""

    def __init__(self, groups: Sequence[Iterable[str]]) -> None:
        self._count = len(groups)
        self._objects = {
            spelling: (name, group)
            for group, names in enumerate(groups, 1)
            for name in names
            for spelling in name.split("/")
        }
        spellings = "|".join(sorted(self._objects, key=len, reverse=True))
        self._pattern = re.compile(rf"\b({spellings})(?:e?s)?\b")
        self.named = self.unnamed = 0

    def find(self, id: str, questions: Iterable[str]) -> tuple[str | None, int]:
        """The object, if any is named, and the group."""
        if match := self._pattern.search("\n".join(questions).lower()):
            self.named += 1
            return self._objects[match[1]]
        self.unnamed += 1
        return None, zlib.crc32(id.encode()) % self._count + 1

    def describe(self, pictures: str) -> str:
        return (
            f"{self.named:,} {pictures} took the group of the first object that their questions name, and "
            f"{self.unnamed:,} that name none were spread over the groups by their id"
        )
