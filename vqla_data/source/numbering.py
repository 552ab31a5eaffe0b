"""Giving each picture of a source its own video and frame number."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from vqla_data.errors import first_few
from vqla_data.schema import UNKNOWN_VIDEO, FrameKey, Report, Scene
from vqla_data.source.faults import COPIES, GUESSED
from vqla_data.source.frame_names import FrameName


class Numbering:
    """Names that do not tell their video or number still get one frame each, and augmented copies get none.

    Args:
        has_picture: whether the source has a picture of a video and number.
        fixed: the keys that pictures must keep, by path.
        report: takes the findings.
    """

    def __init__(self, has_picture: Callable[[str, int], bool], fixed: dict[str, FrameKey], report: Report) -> None:
        self._has_picture, self._fixed, self._report = has_picture, fixed, report
        self._given: dict[tuple[str, str], int] = {}
        self._taken: dict[str, dict[int, None]] = defaultdict(dict)
        for video, number in fixed.values():
            self._taken[video][number] = None
        self._copied: list[tuple[int, str]] = []
        self._examples: dict[str, str] = {}

    def key(self, name: str, video: str, told: FrameName, guessed: bool) -> FrameKey:
        """The key of the picture `name`. A copy gets a negative number, which `finish` settles.

        `guessed` says that `told` comes from the name alone, and not from the label file.
        """
        if guessed and name in self._fixed:
            return self._fixed[name]
        if guessed and video != UNKNOWN_VIDEO:
            self._examples.setdefault(video, name)
        if told.number is not None and video != UNKNOWN_VIDEO and not told.ending:
            return video, told.number
        if (video, name) not in self._given:
            if told.is_copy and told.number is not None and video != UNKNOWN_VIDEO:
                self._copied.append((told.number, name))
                self._given[video, name] = -len(self._copied)
            else:
                self._given[video, name] = self._free_number(video, told.number or 0)
        return video, self._given[video, name]

    def _free_number(self, video: str, wanted: int) -> int:
        taken = self._taken[video]
        if wanted in taken:
            wanted = next(reversed(taken)) + 1
        while wanted in taken or (video != UNKNOWN_VIDEO and self._has_picture(video, wanted)):
            wanted += 1
        taken[wanted] = None
        return wanted

    def finish(self, scenes: Iterable[Scene], show_guesses: bool) -> Iterator[Scene]:
        """A reader's scenes with one of each frame's copies: the unmarked one, else the first."""
        frames: dict[str, set[int]] = defaultdict(set)
        held: dict[FrameKey, Scene] = {}
        copies: Counter[FrameKey] = Counter()
        for scene in scenes:
            frame = scene.frame
            if frame.frame < 0:
                frame.frame = self._copied[-frame.frame - 1][0]
                held.setdefault(frame.key, scene)
                copies[frame.key] += 1
            else:
                frames[frame.video].add(frame.frame)
                yield scene
        for (video, number), scene in held.items():
            if number not in frames[video]:
                frames[video].add(number)
                copies[video, number] -= 1
                yield scene
        if copies := +copies:
            message = f"{copies.total():,} pictures are augmented copies of {len(copies):,} frames"
            self._report(COPIES(f"{message}, by names such as {self._copied[-1][1]}"))
        if show_guesses and self._examples:
            found = (f"{video} (from {name}; {len(frames[video]):,} in all)" for video, name in self._examples.items())
            self._report(GUESSED(f"videos told from frames' names: {first_few(found)}"))
