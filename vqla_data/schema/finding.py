"""What is wrong with a dataset, and what to do about it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from vqla_data.schema.record import Record
from vqla_data.schema.scene import FrameKey

Severity = Literal["error", "warning", "info"]


class Finding(Record):
    code: str
    severity: Severity
    message: str
    remedy: str
    file: str | None = None
    line: int | None = None
    video: str | None = None
    frame: int | None = None


Report = Callable[[Finding], None]


class Rule(NamedTuple):
    """A kind of finding, declared beside the code that looks for it."""

    code: str
    severity: Severity
    remedy: str

    def __call__(
        self, message: str, file: str | None = None, line: int | None = None, key: FrameKey | None = None
    ) -> Finding:
        video, frame = key or (None, None)
        return Finding(**self._asdict(), message=message, file=file, line=line, video=video, frame=frame)
