"""The tasks that the `<meta>` of a CVAT file describes."""

import re
from collections import Counter
from typing import Any, NamedTuple

from vqla_data.formats import reading
from vqla_data.source.parsing import parse_number


class Task(NamedTuple):
    """A task or job."""

    names: tuple[str, ...] = ()
    """Its video file's name, if it has one, then its own."""
    mode: str = ""
    """`interpolation` for a video, `annotation` for pictures."""
    size: tuple[int, int] | None = None
    subset: str = ""
    offset: int = 0
    """What a project's export adds to its frame numbers."""
    start: int = 0
    step: int = 1
    frames: int = 0
    job: str = ""

    @property
    def last(self) -> int:
        return self.start + (self.frames - 1) * self.step


def whole(text: str | None, what: str) -> int:
    return reading.whole(parse_number(text, what), what)


def _text(element: Any, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _size(task: Any) -> tuple[int, int] | None:
    for size in task.xpath("original_size | ../original_size"):
        return whole(size.findtext("width"), "width"), whole(size.findtext("height"), "height")
    return None


def read_tasks(root: Any) -> dict[str, Task]:
    """The file's tasks by id. A file without `<meta>` has one that says nothing."""
    found: dict[str, Task] = {}
    offsets: Counter[str] = Counter()
    for task in root.xpath("meta/task | meta/job | meta/project/tasks/task"):
        start, count = (whole(_text(task, tag) or "0", tag) for tag in ("start_frame", "size"))
        stepped = re.search(r"step\s*=\s*([1-9]\d{0,8})", _text(task, "frame_filter"))
        step, subset = int(stepped[1]) if stepped else 1, _text(task, "subset")
        found[_text(task, "id")] = Task(
            names=tuple(filter(None, (_text(task, "source") or _text(root, "meta/source"), _text(task, "name")))),
            mode=_text(task, "mode").lower(),
            size=_size(task),
            subset=subset,
            offset=offsets[subset],
            start=start,
            step=step,
            frames=count,
            job=_text(task, "id") if task.tag == "job" else "",
        )
        offsets[subset] += start + count * step
    return found or {"": Task()}
