"""From a video file's packets to PyAV's frames, with a sign wherever something is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any

from vqla_data import limits
from vqla_data.errors import VqlaError

_SEEK_MARGIN = 0.5  # seconds; an index may list keyframes by when they are decoded, which is before they are shown
_END_TOLERANCE = 0.5  # seconds by which a healthy file's stated length may exceed its packets
_MATROSKA_OVERHEAD = 128  # bytes between two packets


class VideoError(VqlaError):
    """The file does not open as a video, or none of its frames decodes."""


class Fault(Enum):
    REFUSED = auto()
    """A packet does not decode."""
    FLAWED = auto()
    """A packet or frame has a hole."""
    SUSPECTED = auto()
    """If time jumps here, frames were lost: it is no pause of a recording whose rate varies."""


@contextmanager
def open_video(path: Path) -> Iterator[tuple[Any, Any]]:
    """PyAV's container and its video stream."""
    import av

    try:
        # As a stream and without protocols, so that neither its name nor its content leads to another file.
        with path.open("rb") as file, av.open(file, container_options={"protocol_whitelist": "none"}) as container:
            stream: Any = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise VideoError(f"{path.name} holds no video, or is truncated or corrupt.")
            if stream.codec_context.width * stream.codec_context.height > limits.IMAGE_PIXELS:
                raise VideoError(f"{path.name} has more than {limits.IMAGE_PIXELS:,} pixels.")
            stream.codec_context.thread_type = "AUTO"
            yield container, stream
    except (av.FFmpegError, OSError) as error:
        cause = "it is truncated or corrupt" if isinstance(error, av.FFmpegError) else error.strerror
        raise VideoError(f"{path.name} does not open as a video: {cause}.") from error


class Packets:
    """A video file's stated facts, in seconds, and passes over its packets."""

    def __init__(self, path: Path) -> None:
        self.path, self.missing_end = path, 0.0
        with open_video(path) as (container, stream):
            self._format = container.format.name
            self.rate = float(stream.guessed_rate or stream.average_rate or 25)
            self.start = float((stream.start_time or 0) * stream.time_base)
            self.duration = self._stated_duration(container, stream)

    def _stated_duration(self, container: Any, stream: Any) -> float | None:
        """Frame counts are no measure: they include what a trim hides, or are estimated from the average rate."""
        if self._format == "avi" and stream.frames:  # FFmpeg scales a cut AVI's duration to what is left of it
            return float(stream.frames * stream.time_base)
        if container.duration_estimation_method == "bitrate":
            return None
        if stream.duration:
            return float(stream.duration * stream.time_base)
        return container.duration / 1e6 - self.start if container.duration else None

    def time_of(self, frame: Any) -> float | None:
        """When a frame is shown, on the file's own clock. AVI stores only the order of decoding."""
        stamp = frame.dts if self._format == "avi" else frame.best_effort_timestamp
        return None if stamp is None else float(stamp * frame.time_base)

    def count(self) -> int:
        with open_video(self.path) as (container, stream):
            return sum(packet.size > 0 and not packet.is_discard for packet in container.demux(stream))

    def decode(self, seek: float | None = None) -> Iterator[Any]:
        """Frames and `Fault`s, from the start or from some time before `seek` on the file's own clock."""
        import av

        with open_video(self.path) as (container, stream):
            reached, begun, next_byte = 0.0, False, None
            has_one_clock = not container.format.flags & av.format.Flags.ts_discont.value
            try:
                if seek is not None and seek - _SEEK_MARGIN > self.start and has_one_clock:
                    container.seek(int((seek - _SEEK_MARGIN) / stream.time_base), stream=stream)
                for packet in container.demux():
                    is_video = packet.stream.index == stream.index
                    # Where only the whole file states a length, that may be the sound's.
                    if packet.pts is not None and (is_video or not stream.duration or self._format == "asf"):
                        reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                    if self._may_have_skipped(packet, next_byte):
                        yield Fault.SUSPECTED
                    next_byte = None if packet.pos is None else packet.pos + packet.size
                    # A live recording starts between keyframes, with packets that cannot be decoded.
                    begun = begun or (is_video and packet.is_keyframe)
                    if is_video:
                        yield from (found for found in _decoded(packet) if begun or not isinstance(found, Fault))
            except av.FFmpegError:  # the container cannot be read any further
                yield Fault.REFUSED
        missing = (self.duration or 0) - (reached - self.start)
        tolerance = 1.5 / self.rate + _END_TOLERANCE * (self._format != "avi")
        self.missing_end = missing if reached and missing > tolerance else 0.0

    def _may_have_skipped(self, packet: Any, next_byte: int | None) -> bool:
        """These two containers pass over damage without a word. MPEG files have a constant rate."""
        if self._format.startswith("matroska"):
            return bool(next_byte and packet.pos and packet.pos - next_byte > _MATROSKA_OVERHEAD)
        return self._format == "mpeg"


def _decoded(packet: Any) -> Iterator[Any]:
    import av

    if packet.is_corrupt:
        yield Fault.FLAWED
    try:
        for frame in packet.decode():
            if frame.is_corrupt or frame.decode_error_flags:
                yield Fault.FLAWED
            yield frame
    except av.FFmpegError:
        yield Fault.REFUSED
