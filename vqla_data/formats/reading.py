"""What the readers of other tools' files share."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, get_args

from vqla_data.errors import VqlaError
from vqla_data.images import image_size
from vqla_data.schema import Box, Frame, FrameKey, Rule, Split
from vqla_data.schema.scene import LabelKind
from vqla_data.source import UNREADABLE, BadRecord, Source
from vqla_data.source.faults import REPEATED, SIZE_UNKNOWN
from vqla_data.source.naming import SPLIT_NAMES, folder_split, name_key, stem
from vqla_data.source.words import NUMBERED_VIDEO

NOT_READ = Rule("label-not-read", "warning", "Draw a box or a polygon around each object that should be asked about.")
SIZE_ASSUMED = Rule("size-assumed", "warning", "Add the missing frames and build again.")

_FOREIGN = re.compile(r"/|\.\./\.\./|[A-Za-z]:/|[a-z][a-z0-9+]*://")
"""How a path starts that lies outside the export."""


def whole(value: float, what: str) -> int:
    if value != int(value) or not 0 <= value < 10**15:
        raise BadRecord(UNREADABLE, f"{what} is {value:g}, not a whole number from 0 up")
    return int(value)


def box_of(x1: float, y1: float, x2: float, y2: float) -> Box:
    """Rounded to a millionth of a pixel, so that sums and products of decimals survive a round trip."""
    return Box(x1, y1, x2, y2).shifted(0)


def around(coordinates: Sequence[float]) -> Box:
    """The box around the points x, y, x, y, ..."""
    if len(coordinates) < 4 or len(coordinates) % 2:
        raise BadRecord(UNREADABLE, f"{len(coordinates)} numbers are no outline")
    xs, ys = coordinates[::2], coordinates[1::2]
    return box_of(min(xs), min(ys), max(xs), max(ys))


def turned(box: Box, degrees: float, pivot: tuple[float, float]) -> Box:
    """The box around one that is turned clockwise."""
    if not degrees or not box.area:
        return box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = [(x - pivot[0], y - pivot[1]) for x in (box.x1, box.x2) for y in (box.y1, box.y2)]
    return around([v for x, y in corners for v in (pivot[0] + x * cos - y * sin, pivot[1] + x * sin + y * cos)])


def around_ellipse(x: float, y: float, rx: float, ry: float, degrees: float) -> Box:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    dx, dy = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
    return box_of(x - dx, y - dy, x + dx, y + dy)


def label_kinds(names: Sequence[str]) -> list[LabelKind]:
    """Those of the names that are kinds of label, as `Scene.complete` lists them."""
    return [kind for kind in get_args(LabelKind) if kind in names]


def split_named(text: str | None) -> Split | None:
    """The split that a subset's name, or one word of it (`instances_val2017`), means."""
    found = {SPLIT_NAMES[word] for word in re.findall(r"[a-z]+", (text or "").lower()) if word in SPLIT_NAMES}
    return found.pop() if len(found) == 1 else None


def file_split(file: str) -> Split | None:
    return split_named(stem(file)) or folder_split(file)


def report_not_read(source: Source, file: str, kinds: Counter[str]) -> None:
    for kind, count in kinds.items():
        source.report(NOT_READ(f"{count:,} {kind} give no box and were not read", file))


def _parts(name: str) -> list[str]:
    return [part for part in name.strip().replace("\\", "/").split("/") if part not in ("", ".", "..")][-32:]


def _check_one_picture(name: str, other: str) -> None:
    """Two names that lead to one frame must be one path, spelled more or less fully."""
    if name != other:
        keys = ([name_key(stem(part)) for part in reversed(_parts(path))] for path in (name, other))
        if any(mine != theirs for mine, theirs in zip(*keys, strict=False)):
            raise BadRecord(REPEATED, f"'{other}' and '{name}' are different paths, but would be one frame")


class ImageNames:
    """Turns the name of an image inside a label file into a path from the image root."""

    def __init__(self, source: Source, label_files: Sequence[str]) -> None:
        self.source = source
        self._paths = {posixpath.splitext(path)[0]: path for path in source.images.identities}
        self._many_folders = len({posixpath.dirname(file) for file in label_files}) > 1
        self._first_names: dict[str, str] = {}

    def __call__(self, name: str, file: str, subset: str | None = None) -> str:
        """The path of `name`, as `file` has it. A `subset` such as `train` may be a folder that the name leaves out."""
        path = self._path(name.strip().replace("\\", "/"), file, subset)
        _check_one_picture(name, self._first_names.setdefault(path, name))
        return path

    def _path(self, name: str, file: str, subset: str | None) -> str:
        folder, parts = posixpath.dirname(file), _parts(name)
        subsets = list(dict.fromkeys(filter(None, (subset, file_split(file), stem(file).rpartition("_")[2]))))
        below = [*subsets, *(f"images/{subset}" for subset in subsets), "", "images"]
        absolute = _FOREIGN.match(name)
        for start in range(len(parts) if absolute else 1):
            for base in (folder, posixpath.dirname(folder), ""):
                for middle in below:
                    path = posixpath.join(base, middle, *parts[start:])
                    if path in self.source.images.identities:
                        return path
                    if found := self._paths.get(posixpath.splitext(path)[0]):
                        return found
        if absolute:
            # The folders of another machine name its users and disks, not videos.
            numbered = (index for index, part in enumerate(parts[:-2]) if NUMBERED_VIDEO.fullmatch(part))
            return "/".join(parts if self.source.options.video_pattern else parts[next(numbered, -2) :])
        return posixpath.join(folder if self._many_folders else "", *parts)


class Frames:
    """`Source.frame` for formats that hold no image size. If all images have one size, missing ones get it too."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._first_names: dict[FrameKey, str] = {}

    @cached_property
    def _only_size(self) -> tuple[int, int] | None:
        sizes = set()
        for path in self.source.images.identities:
            with suppress(VqlaError):
                sizes.add(image_size(self.source.image_root / path))
            if len(sizes) > 1:
                return None
        return next(iter(sizes), None)

    def __call__(self, name: str, file: str, line: int | None = None, **given: Any) -> Frame:
        """The frame of a picture's `name` at a `line` of `file`. `given` goes to `Source.frame`."""
        frame = self._frame(name, file, line, given)
        if name != f"frame{given.get('number')}":  # which stands for a row that names no picture
            _check_one_picture(name, self._first_names.setdefault(frame.key, name))
        return frame

    def _frame(self, name: str, file: str, line: int | None, given: dict[str, Any]) -> Frame:
        try:
            return self.source.frame(name, **given)
        except BadRecord as bad:
            # Another video's size says nothing of a video that has a name of its own.
            if bad.rule is not SIZE_UNKNOWN or bad.key or not self._only_size:
                raise
        frame = self.source.frame(name, **given, usual_size=self._only_size)
        message = f"'{name}' has no image; it is taken to be {frame.width}×{frame.height}, like the others"
        self.source.report(SIZE_ASSUMED(message, file, line, frame.key))
        return frame
