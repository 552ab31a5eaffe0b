"""Video files, and the frames taken from them into the workspace.

A file's frames lie in a folder named after its content. They are only ever added to, so no build, finished or not,
takes a frame from a stored dataset or from annotations.
"""

import hashlib
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from vqla_data import limits
from vqla_data.images import VIDEO_SUFFIXES, image_size
from vqla_data.progress import progress_bar
from vqla_data.schema import FORMAT_VERSION, Frame, Record, Rule
from vqla_data.source import BadRecord, Source
from vqla_data.source.faults import IMAGE_SIZE
from vqla_data.source.files import is_hidden, walk
from vqla_data.source.naming import stem
from vqla_data.store.atomic import atomic_file, write_text
from vqla_data.store.records import read_document

UNDECODABLE = Rule("video-corrupt", "error", "Copy the video again, or convert it to MP4 (H.264).")
SHORT = Rule("video-short", "warning", "The frames that decode were taken. Check that the file was copied whole.")

JPEG_QUALITY = 95
_PROBE_BYTES = 1 << 16


class ClipFacts(Record):
    """What decoding a whole video showed."""

    format_version: int = FORMAT_VERSION
    rate: float
    frames: int
    declared: int


def _fingerprint(path: Path) -> str:
    """Of the size and sixteen pieces: copying a file keeps it, and a gigabyte need not be read."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for piece in range(16):
            file.seek(max(size - _PROBE_BYTES, 0) * piece // 15)
            digest.update(file.read(_PROBE_BYTES))
    return digest.hexdigest()[:12]


class Clip:
    """One video file. Its frames are counted from 0, upright."""

    def __init__(self, source: Source, path: Path) -> None:
        self.source, self.path = source, path
        if not path.is_file():
            raise BadRecord(UNDECODABLE, f"{path.name} is a link to nothing")
        self.folder = source.workspace.frames(source.name) / self._folder_name()

    def _folder_name(self) -> str:
        return re.sub(r"[^\w-]", "_", self.path.stem, flags=re.ASCII)[:60] + f"-{_fingerprint(self.path)}"

    def _image(self, number: int) -> Path:
        return self.folder / f"frame{number:06d}.jpg"

    @contextmanager
    def _open(self) -> Iterator[Any]:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        import cv2

        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        # As a stream, so that FFmpeg takes no name for a pattern or an address.
        with self.path.open("rb") as file:
            capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
            try:
                if not capture.isOpened() or not 0 < capture.get(cv2.CAP_PROP_FPS) < math.inf:
                    raise BadRecord(UNDECODABLE, f"{self.path.name} does not open as a video")
                if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > limits.IMAGE_PIXELS:
                    raise BadRecord(UNDECODABLE, f"{self.path.name} has more than {limits.IMAGE_PIXELS:,} pixels")
                capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
                yield capture
            finally:
                capture.release()

    def _decode(self, wanted: Callable[[int, float], bool]) -> ClipFacts:
        import cv2

        with self._open() as capture:
            rate, declared = capture.get(cv2.CAP_PROP_FPS), max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
            number = 0
            with progress_bar(self.path.name, declared) as advance:
                while capture.grab():
                    if wanted(number, rate) and not self._image(number).exists():
                        decoded, pixels = capture.retrieve()
                        if not decoded:
                            raise BadRecord(UNDECODABLE, f"frame {number} of {self.path.name} does not decode")
                        _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
                        with atomic_file(self._image(number)) as partial:
                            partial.write_bytes(jpeg.tobytes())
                    number += 1
                    advance(1)
        if not number:
            raise BadRecord(UNDECODABLE, f"no frame of {self.path.name} decodes")
        facts = ClipFacts(rate=rate, frames=number, declared=declared)
        write_text(self.folder / "video.json", facts.model_dump_json())
        return facts

    @cached_property
    def facts(self) -> ClipFacts:
        record = self.folder / "video.json"
        return read_document(record, ClipFacts, "delete it") if record.exists() else self._decode(lambda *_: False)

    def take(self, wanted: Callable[[int, float], bool]) -> list[int]:
        """The frames for which `wanted(number, frames a second)` holds. Decodes only if some are missing."""
        if not (self.folder / "video.json").exists():
            self._decode(wanted)
        numbers = [number for number in range(self.facts.frames) if wanted(number, self.facts.rate)]
        if not all(self._image(number).exists() for number in numbers):
            self._decode(wanted)
        # Some containers only estimate their length.
        if self.facts.frames < 0.9 * self.facts.declared - 2:
            message = f"only {self.facts.frames:,} of its {self.facts.declared:,} frames decode"
            self.source.report(SHORT(message, self.path.name))
        return numbers

    def frame(self, video: str, number: int, offset: int = 0, size: tuple[int, int] | None = None) -> Frame:
        """A frame that was taken. `offset` counts the frames in the video's earlier files; `size` is the label's."""
        image = self._image(number)
        if not image.exists():
            raise BadRecord(
                UNDECODABLE, f"frame {number} is labelled, but {self.path.name} ends at {self.facts.frames - 1}"
            )
        width, height = image_size(image)
        if size and size != (width, height):
            raise BadRecord(IMAGE_SIZE, f"labelled as {size[0]}×{size[1]}, but {self.path.name} is {width}×{height}")
        path = f"{self.folder.name}/{image.name}"
        return Frame(
            collection=self.source.collection, video=video, frame=number + offset, path=path, width=width, height=height
        )


def find_videos(source: Source) -> dict[str, Path]:
    """The video files by relative path, where a source has them instead of pictures.

    Frames then come from the workspace, so call this before a reader returns its iterator.
    """
    root = source.image_root
    files = (file for file in walk(root, source.workspace.root) if not is_hidden(file))
    if source.images.identities or not (found := [file for file in files if file.lower().endswith(VIDEO_SUFFIXES)]):
        return {}
    source.image_root = source.workspace.frames(source.name)
    return {file: root / file for file in found}


def clip_named(source: Source, videos: dict[str, Path], *names: str) -> Clip | None:
    """The one video file that has the first of the names that any has."""
    for name in names:
        found = [file for file in videos if stem(file).casefold() == stem(name).casefold()]
        if len(found) == 1:
            if videos[found[0]] == source.root / found[0]:
                source.use(found[0])
            return Clip(source, videos[found[0]])
    return None
