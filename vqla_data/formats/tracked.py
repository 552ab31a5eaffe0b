"""What the readers of tracks share."""

from vqla_data import limits
from vqla_data.formats.clips import Clip
from vqla_data.schema import Rule
from vqla_data.source import BadRecord, Source
from vqla_data.source.naming import natural_order
from vqla_data.video.tracks import Tracks

TOO_LONG = Rule("track-too-long", "error", "Check the frame numbers, or export the video in parts.")
UNTRACKED = Rule("frames-untracked", "warning", "They were left out, since nothing says that anyone looked at them.")


def tracked_frames(source: Source, file: str, video: str, tracks: Tracks, clip: Clip | None, frames: int) -> set[int]:
    """The frames that some track shows, of a video that has `frames`. They are taken from its `clip`, if there is one.

    Frames that damage took from the clip are left out; the clip warns of them.
    """
    spans = tracks.spans()
    if (count := sum(map(len, spans))) > limits.TRACK_BOXES:
        raise BadRecord(TOO_LONG, f"the tracks hold {count:,} boxes; the limit is {limits.TRACK_BOXES:,}")
    shown = set[int]().union(*spans)
    if frames > len(shown):
        source.report(UNTRACKED(f"{frames - len(shown):,} frames of {video} are in no track", file))
    return clip.take_numbers(shown) if clip else shown


def pictures_in_order(source: Source, video: str) -> list[str]:
    """The pictures that are named after the video, by their numbers."""
    return sorted(
        source.images.of_video(video), key=lambda path: (source.images.tell(path).number, natural_order(path))
    )
