"""Video files, and the frames taken from them into the workspace.

A file's frames lie in a folder named after its whole content. They are only added to while that content stays, so no
build, finished or not, takes a frame from a stored dataset or from annotations.
"""

import re
import shutil
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from vqla_data.errors import first_few
from vqla_data.images import encode_jpeg, image_size
from vqla_data.progress import progress_bar
from vqla_data.schema import FORMAT_VERSION, Frame, Record, Rule
from vqla_data.source import BadRecord, Source
from vqla_data.source.faults import IMAGE_SIZE
from vqla_data.source.files import is_hidden, walk
from vqla_data.source.naming import name_key, stem
from vqla_data.store.atomic import atomic_file, write_text
from vqla_data.store.dataset import file_sha256
from vqla_data.store.records import read_document
from vqla_data.video import Damage, Video, VideoError, VideoFrame, is_video, with_spans
from vqla_data.video.sampling import Span

UNDECODABLE = Rule("video-corrupt", "error", "Copy the video again, or convert it to MP4 (H.264).")
SHORT = Rule("video-short", "warning", "The frames that decode were taken. Check that the file was copied whole.")
DAMAGED = Rule("video-damaged", "warning", "The frames that decode were taken. Copy it again, or check them by eye.")

FACTS = "times.json"
Wanted = Callable[[int, Span], bool]
"""Whether to take the frame of this number and span of time."""


class _Stamp(NamedTuple):
    number: int
    time: float


class ClipFacts(Record):
    """What decoding a whole video file showed."""

    format_version: int = FORMAT_VERSION
    file: str
    times: list[float | None] = Field(description="Seconds by frame number; null for a frame that was lost.")
    damage: list[Damage]
    missing_end: float

    @property
    def frames(self) -> int:
        return len(self.times)

    @property
    def duration(self) -> float:
        """Seconds until the last frame ends, if that lasts as long as the average frame."""
        return (self.times[-1] or 0) * self.frames / max(self.frames - 1, 1)

    @cached_property
    def _filled_times(self) -> list[float]:
        """With a lost frame just after the one before it."""
        return list(accumulate(self.times, lambda before, time: before + 1e-4 if time is None else time, initial=0.0))[
            1:
        ]

    def time_of(self, number: int) -> float:
        """A frame's time. Numbers past the end go on at the average rate."""
        return self._filled_times[number] if number < self.frames else self.duration * number / self.frames

    def shown_at(self, time: float) -> int:
        """The number of the frame that a player shows at this time."""
        # Some containers round times to milliseconds.
        number = max(bisect_right(self._filled_times, time + 0.002) - 1, 0)
        while number and self.times[number] is None:
            number -= 1
        return number

    def spans(self) -> Iterator[tuple[_Stamp, Span]]:
        return with_spans(_Stamp(number, time) for number, time in enumerate(self.times) if time is not None)


class Clip:
    """One video file. Its frames are counted from 0, upright."""

    def __init__(self, source: Source, path: Path) -> None:
        self.source, self.path = source, path
        if not path.is_file():
            raise BadRecord(UNDECODABLE, f"{path.name} is a link to nothing")
        try:
            digest = file_sha256(path)[:12]
        except OSError as error:
            raise BadRecord(UNDECODABLE, f"{path.name} cannot be opened: {error.strerror}") from error
        name = re.sub(r"[^\w-]", "_", path.stem, flags=re.ASCII)[:60]
        self.folder = source.workspace.frames(source.name) / f"{name}-{digest}"
        source.after_build.append(self._drop_earlier_versions)

    def _drop_earlier_versions(self) -> None:
        """Delete the frames of this file from before it was redacted: it has the same frames, with other pixels."""
        if not (self.folder / FACTS).exists():
            return
        for record in self.folder.parent.glob(f"{self.folder.name[:-12]}{'?' * 12}/{FACTS}"):
            if record.parent != self.folder:
                earlier = read_document(record, ClipFacts, "delete it")
                if (earlier.file, earlier.frames) == (self.facts.file, self.facts.frames) and not self.facts.damage:
                    shutil.rmtree(record.parent)

    def _image(self, number: int) -> Path:
        return self.folder / f"frame{number:06d}.jpg"

    def _decode(self, wanted: Wanted) -> ClipFacts:
        times: list[float | None] = []
        try:
            video = Video(self.path)
            with progress_bar(self.path.name, round((video.duration or 0) * video.rate)) as advance:
                for frame, span in with_spans(video.frames()):
                    if wanted(frame.number, span) and not self._image(frame.number).exists():
                        with atomic_file(self._image(frame.number)) as partial:
                            partial.write_bytes(encode_jpeg(frame.pixels()))
                    times += [*[None] * (frame.number - len(times)), frame.time]
                    advance(1)
        except VideoError as error:
            raise BadRecord(UNDECODABLE, str(error).rstrip(".")) from error
        facts = ClipFacts(file=str(self.path), times=times, damage=video.damage, missing_end=video.missing_end)
        write_text(self.folder / FACTS, facts.model_dump_json())
        return facts

    @cached_property
    def facts(self) -> ClipFacts:
        if not (self.folder / FACTS).exists():
            return self._decode(lambda *_: False)
        facts = read_document(self.folder / FACTS, ClipFacts, "delete it")
        if facts.file != str(self.path):
            facts.file = str(self.path)
            write_text(self.folder / FACTS, facts.model_dump_json())
        return facts

    def take(self, wanted: Wanted) -> list[int]:
        """Save the wanted frames, and give their numbers. Decodes only if some are missing."""
        if not (self.folder / FACTS).exists():
            self._decode(wanted)
        numbers = [stamp.number for stamp, span in self.facts.spans() if wanted(stamp.number, span)]
        if not all(self._image(number).exists() for number in numbers):
            self._decode(wanted)
        self._report_faults()
        return numbers

    def take_numbers(self, numbers: set[int]) -> set[int]:
        """Save these frames. Gives them back without those that damage took."""
        self.take(lambda number, _: number in numbers)
        return numbers.difference(number for number, time in enumerate(self.facts.times) if time is None)

    def _report_faults(self) -> None:
        facts = self.facts
        end = facts.times[-1] or 0
        if facts.missing_end:
            message = f"{facts.missing_end:.1f} s of its stated length are missing; its frames end at {end:.1f} s"
            self.source.report(SHORT(message, self.path.name))
        if damage := [part for part in facts.damage if not (facts.missing_end and part.start > end - 1)]:
            stretches = first_few(f"{start:.2f}-{stop:.2f} s" for start, stop in damage)
            lost = [number for number, time in enumerate(facts.times) if time is None]
            numbers = f"; lost are frames {first_few(lost, 8)}" if lost else ""
            self.source.report(DAMAGED(f"frames are missing or garbled at {stretches}{numbers}", self.path.name))

    def frame(self, video: str, number: int, size: tuple[int, int] | None = None) -> Frame:
        """A frame that was taken. `size` is what its label says."""
        image = self._image(number)
        if not image.exists():
            cause = "is damaged there" if number < self.facts.frames else f"ends at {self.facts.frames - 1}"
            raise BadRecord(UNDECODABLE, f"frame {number} is labelled, but {self.path.name} {cause}")
        width, height = image_size(image)
        if size and size != (width, height):
            raise BadRecord(IMAGE_SIZE, f"labelled as {size[0]}×{size[1]}, but {self.path.name} is {width}×{height}")
        return Frame(
            collection=self.source.collection,
            video=video,
            frame=number,
            path=f"{self.folder.name}/{image.name}",
            width=width,
            height=height,
            time=self.facts.times[number],
        )


def frames_between(first: Path, last: Path) -> Iterator[VideoFrame]:
    """The video's own frames after the saved picture `first` and before `last`, in order.

    Yields nothing unless both were taken from one video file, and that file is still where it was.
    """
    numbers = [int(match[1]) for path in (first, last) if (match := re.fullmatch(r"frame(\d+)\.jpg", path.name))]
    if len(numbers) < 2 or first.parent != last.parent or not (first.parent / FACTS).is_file():
        return
    facts = read_document(first.parent / FACTS, ClipFacts, "delete it")
    if (time := facts.times[numbers[0]]) is None or not Path(facts.file).is_file():
        return
    for frame in Video(facts.file).frames(start=(numbers[0], time)):
        if frame.number >= numbers[1]:
            return
        if frame.number > numbers[0]:
            yield frame


def find_videos(source: Source) -> dict[str, Path]:
    """The video files by relative path, where a source has them instead of pictures.

    Frames then come from the workspace, so call this before a reader returns its iterator.
    """
    root = source.image_root
    files = (file for file in walk(root, source.workspace.root) if not is_hidden(file))
    if source.images.identities or not (found := [file for file in files if is_video(file)]):
        return {}
    source.image_root = source.workspace.frames(source.name)
    return {file: root / file for file in found}


def _last_parts(path: str, count: int) -> list[str]:
    return path.casefold().split("/")[-count:]


def clip_named(source: Source, videos: dict[str, Path], *names: str) -> Clip | None:
    """The video file that has the first of the names that any has. Of several, the name's folders must tell one."""
    for name in names:
        found = [file for file in videos if name_key(stem(file)) == name_key(stem(name))]
        for depth in range(1, 4):
            closer = [file for file in found if _last_parts(file, depth) == _last_parts(name, depth)]
            found = closer if len(found) > 1 and closer else found
        if len(found) == 1:
            if videos[found[0]] == source.root / found[0]:
                source.use(found[0])
            return Clip(source, videos[found[0]])
    return None
