"""Decoding a video file into numbered, timed frames, past any damage."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, dropwhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vqla_data import limits
from vqla_data.errors import VqlaError

if TYPE_CHECKING:
    import numpy as np

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dv"),
    *(".mpg", ".mpeg", ".m2v", ".vob", ".ts", ".mts", ".m2t", ".m2ts", ".h264", ".h265", ".hevc"),
)
# Decoders hold frames back to reorder them, so the frames that a bad packet cost are missed up to this many later.
_REORDERED_FRAMES = 16
_END_TOLERANCE = 0.5  # seconds by which a healthy file's stated length may exceed its packets
_CLOCK_RESET = 0.5  # seconds; timestamps that step back by less are jitter
_SEEK_MARGIN = 0.5  # seconds; an index may list keyframes by when they are decoded, which is before they are shown
_TIME_TOLERANCE = 1e-4


class VideoError(VqlaError):
    """The file does not open as a video, or none of its frames decodes."""


class Damage(NamedTuple):
    """A stretch of a video, in seconds, whose frames are lost or garbled."""

    start: float
    end: float


@dataclass(frozen=True, slots=True)
class VideoFrame:
    """One decoded frame. Its pixels are converted only when asked for, so passing over a frame is cheap."""

    number: int
    """Its position from 0. Frames that were lost to a bad packet keep their numbers, which are then skipped."""
    time: float
    """Seconds from the start of the video. It grows from each frame to the next."""
    _decoded: Any = field(repr=False)

    def pixels(self, longest_side: int | None = None) -> "np.ndarray":
        """The upright picture as height × width × RGB bytes, shrunk if a side is longer than `longest_side`."""
        import numpy as np

        width, height = self._decoded.width, self._decoded.height
        scale = min(1, longest_side / max(width, height)) if longest_side else 1
        size = {"width": max(round(width * scale), 1), "height": max(round(height * scale), 1)}
        pixels = self._decoded.to_ndarray(format="rgb24", interpolation="BICUBIC", **size)
        return np.ascontiguousarray(np.rot90(pixels, round(self._decoded.rotation / 90)))


def is_video(path: str) -> bool:
    """Whether the name ends like a video file's."""
    return path.lower().endswith(VIDEO_SUFFIXES)


class Video:
    """A video file. Raises `VideoError` if it does not open, or no frame decodes.

    Attributes:
        size: width and height of the upright picture.
        rate: the frames a second that the file states. Trust the frames' times instead: the rate may vary.
        duration: the seconds that the file states, or None for a live recording that states none.
        damage: what `frames` has found lost or garbled so far.
        missing_end: once `frames` is exhausted, the seconds by which the file ends before its stated length.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.damage: list[Damage] = []
        self.missing_end = 0.0
        with self._open() as (container, stream):
            self.rate = float(stream.guessed_rate or stream.average_rate or 25)
            self._start = self._origin = float((stream.start_time or 0) * stream.time_base)
            self._has_display_times = container.format.name != "avi"
            self.duration = _stated_duration(container, stream)
        with closing(self._frames(None)) as frames:
            first = next(frames)
        self.size: tuple[int, int] = first.pixels().shape[1::-1]
        if not self.damage:  # time counts from the first frame, unless frames before it were lost
            self._origin += first.time

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        import av

        try:
            # As a stream and without protocols, so that neither its name nor its content leads to another file.
            with (
                self.path.open("rb") as file,
                av.open(file, container_options={"protocol_whitelist": "none"}) as opened,
            ):
                stream: Any = opened.streams.best("video")
                if stream is None or stream.codec_context is None:
                    raise VideoError(f"{self.path.name} holds no video, or is truncated or corrupt.")
                if stream.codec_context.width * stream.codec_context.height > limits.IMAGE_PIXELS:
                    raise VideoError(f"{self.path.name} has more than {limits.IMAGE_PIXELS:,} pixels.")
                stream.codec_context.thread_type = "AUTO"
                yield opened, stream
        except (av.FFmpegError, OSError) as error:
            raise VideoError(
                f"{self.path.name} does not open as a video: it is truncated or corrupt ({error.strerror})."
            ) from error

    def count_frames(self) -> int:
        """How many frames the file holds, damaged ones included. Reads the file without decoding it."""
        with self._open() as (container, stream):
            return sum(packet.size > 0 and not packet.is_discard for packet in container.demux(stream))

    def frames(self, start: tuple[int, float] | None = None) -> Iterator[VideoFrame]:
        """Every frame in order, in flat memory.

        Args:
            start: the number and time of a frame, from an earlier pass, to begin at. Decoding then seeks to it.
        """
        if start is None:
            return self._frames(None)
        return self._frames_from(*start)

    def seek(self, time: float) -> Iterator[VideoFrame]:
        """The frames from the one nearest to `time` seconds on. Their numbers are estimated from the stated rate."""
        earliest = time - 0.5 / self.rate
        frames = dropwhile(lambda frame: frame.time < earliest, self._frames(max(earliest, 0)))
        first = next(frames, None)
        if first is None or first.time > time + 1:  # a file without an index may seek past it
            frames = dropwhile(lambda frame: frame.time < earliest, self._frames(None))
            first = next(frames, None)
        for frame in chain([first], frames) if first else ():
            yield VideoFrame(round(frame.time * self.rate), frame.time, frame._decoded)

    def _frames_from(self, number: int, time: float) -> Iterator[VideoFrame]:
        frames = (frame for frame in self._frames(time) if frame.time > time - _TIME_TOLERANCE)
        first = next(frames, None)
        if first and first.time < time + _TIME_TOLERANCE:
            yield VideoFrame(number, first.time, first._decoded)
            for frame in frames:
                yield VideoFrame(frame.number - first.number + number, frame.time, frame._decoded)
        else:  # a file without an index may seek past the frame
            yield from (frame for frame in self._frames(None) if frame.number >= number)

    def _frames(self, seek: float | None) -> Generator[VideoFrame, None, None]:
        self.damage, self.missing_end = [], 0.0
        step = 1 / self.rate
        number, time, shift = -1, -step, 0.0
        troubled_until = failed_until = -2  # the last frame numbers that a fault, and a refused packet, may affect
        for decoded in self._decode(seek):
            if decoded is _REFUSED:
                failed_until = number + _REORDERED_FRAMES
            if decoded is _REFUSED or decoded is _FLAWED or decoded.is_corrupt or decoded.decode_error_flags:
                troubled_until = number + _REORDERED_FRAMES
                self._note(max(time, 0), time + step)
                if decoded is _REFUSED or decoded is _FLAWED:
                    continue
            stamp = decoded.best_effort_timestamp if self._has_display_times else decoded.dts
            now = time + step if stamp is None else float(stamp * decoded.time_base) - self._origin + shift
            if now < time - _CLOCK_RESET:  # recordings that were joined, each with its own clock
                shift, now = shift + time + step - now, time + step
            now = max(now, time + 2 * _TIME_TOLERANCE)
            if number <= troubled_until and (lost := round((now - time) / step) - 1) > 0:
                self._note(max(time, 0), now)
                number += lost if number <= failed_until else 0
            number, time = number + 1, now
            yield VideoFrame(number, round(max(time, 0.0), 6), decoded)
        if number < 0 and seek is None:
            raise VideoError(f"No frame of {self.path.name} decodes.")

    def _note(self, start: float, end: float) -> None:
        if self.damage and start <= self.damage[-1].end + 1:
            start = self.damage.pop().start
        self.damage.append(Damage(round(start, 3), round(end, 3)))

    def _decode(self, seek: float | None) -> Iterator[Any]:
        """PyAV's frames, with `_REFUSED` for each packet that does not decode and `_FLAWED` for one with a hole."""
        import av

        with self._open() as (container, stream):
            reached, begun = 0.0, False
            try:
                if seek and seek > _SEEK_MARGIN and not container.format.flags & av.format.Flags.ts_discont.value:
                    container.seek(int((self._origin + seek - _SEEK_MARGIN) / stream.time_base), stream=stream)
                for packet in container.demux():
                    # Where only the whole file states a length, that may be the sound's.
                    if packet.pts is not None and (packet.stream_index == stream.index or not stream.duration):
                        reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                    if packet.stream.index != stream.index:
                        continue
                    # A live recording starts between keyframes, with packets that cannot be decoded.
                    begun = begun or packet.is_keyframe
                    if packet.is_corrupt and begun:
                        yield _FLAWED
                    try:
                        yield from packet.decode()
                    except av.FFmpegError:
                        if begun:
                            yield _REFUSED
            except av.FFmpegError:  # the container cannot be read any further
                yield _REFUSED
            missing = (self.duration or 0) - (reached - self._start)
            self.missing_end = missing if reached and missing > _END_TOLERANCE + 2 / self.rate else 0.0


_REFUSED, _FLAWED = object(), object()


def _stated_duration(container: Any, stream: Any) -> float | None:
    """Frame counts are no measure: they include what a trim hides, or are estimated from the average rate."""
    if container.format.name == "avi" and stream.frames:  # FFmpeg scales a cut AVI's duration to what is left of it
        return float(stream.frames * stream.time_base)
    if container.duration_estimation_method == "bitrate":
        return None
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return container.duration / 1e6 - float((stream.start_time or 0) * stream.time_base) if container.duration else None
