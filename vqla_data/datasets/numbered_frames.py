"""The frames of datasets that number their videos, so that nothing about a name has to be guessed."""

import re
from collections.abc import Callable, Collection

from vqla_data.schema import Frame, Split
from vqla_data.source import Source
from vqla_data.source.naming import stem
from vqla_data.source.source import Size

CHOLEC_SIZE = (854, 480)
IN_VIDEO_FOLDER = r"(?:^|/)(?:vid|video|case)?[ _-]?(?P<video>\d{1,6})/[^/]*?(?P<frame>\d{1,9})"
"""`VID68/000016`, `video01/frame_25` or `1/100`."""
_COPY = r"(?: \(\d+\))?\.\w+$"


def video_number(name: str) -> int | None:
    """The number in `VID68.json`, `video01-tool.txt` or `CASE021`."""
    match = re.match(r"(?:vid|video|case)[ _-]?(\d{1,6})(?!\d)", stem(name), re.IGNORECASE)
    return int(match[1]) if match else None


def listed_split(number: int, test: Collection[int], val: Collection[int] = ()) -> Split:
    """A video's place in an official split that lists its test and validation videos."""
    return "test" if number in test else "val" if number in val else "train"


class NumberedFrames:
    """Finds the image of a video's and a frame's number."""

    def __init__(self, source: Source, pattern: str, name: str, rank: Callable[[str], int] = len) -> None:
        """`pattern` finds `video` and `frame` in an image's path up to its suffix, and `name` formats a video's number.

        Of several images of one frame, such as `001171.png` and `001171 (1).png`, that of the lowest `rank` is used.
        """
        self.source, self.name = source, name
        self.paths: dict[int, dict[int, str]] = {}
        self._sizes: dict[int, Size] = {}
        compiled = re.compile(pattern + _COPY, re.IGNORECASE)
        for path in sorted(source.images.identities, key=rank):
            if match := compiled.search(f"{source.image_root.name}/{path}"):
                self.paths.setdefault(int(match["video"]), {}).setdefault(int(match["frame"]), path)

    def path(self, video: int, number: int) -> str | None:
        return self.paths.get(video, {}).get(number)

    def _video_size(self, video: int) -> Size | None:
        if video not in self._sizes and video in self.paths:
            other = self.frame(video, min(self.paths[video]))
            self._sizes[video] = other.width, other.height
        return self._sizes.get(video)

    def frame(self, video: int, number: int, size: Size | None = None, time: float | None = None) -> Frame:
        """The frame, which must have the `size` that its label gives. One without an image is sized like its video."""
        name = self.name.format(video)
        if path := self.path(video, number):
            frame = self.source.frame(path, size=size, video=name, number=number)
        else:
            width, height = size or self._video_size(video) or CHOLEC_SIZE
            frame = Frame(collection=self.source.collection, video=name, frame=number, width=width, height=height)
        frame.time = time
        return frame
