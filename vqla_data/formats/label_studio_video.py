"""Label Studio's tracks. It counts frames from 1 at the rate in its own settings, so its frame numbers are times."""

from collections.abc import Iterator

from pydantic import Field

from vqla_data.formats.clips import Clip
from vqla_data.formats.entries import Entry, checked
from vqla_data.formats.label_studio_regions import Rectangle, Region
from vqla_data.formats.tracked import pictures_in_order, tracked_frames
from vqla_data.schema import Frame, Rule, Scene
from vqla_data.source import BadRecord, Source
from vqla_data.video.tracks import Keyframe, Tracks

NO_VIDEO = Rule(
    "video-missing", "error", "Put the video file in the source, without pictures, or give its folder with --images."
)

_SLACK = 2  # frames by which a browser's count may differ from the file's
_PERCENT = Frame(collection="", video="", frame=0, width=100, height=100)


class _Keyframe(Rectangle):
    frame: int = Field(ge=0, lt=10**15)
    time: float | None = None
    enabled: bool = True


class _Track(Entry):
    sequence: list[_Keyframe]
    framescount: int = Field(0, ge=0, lt=10**15)
    duration: float | None = None


class VideoTask:
    """One video with its tracks. Its frames come from the `clip`, else from pictures named after the video."""

    def __init__(self, source: Source, file: str, video: str, clip: Clip | None, regions: list[Region]) -> None:
        self.source, self.file, self.video, self.clip = source, file, video, clip
        self.tracks = [(checked(_Track, r.shape.value, f"region {r.shape.id}"), r) for r in regions]
        self.counted = max(track.framescount for track, _ in self.tracks)
        self.pictures = [] if clip else pictures_in_order(source, video)
        self.frames = clip.facts.frames if clip else len(self.pictures)
        self.rate = self._rate(clip) if clip else None
        if not clip and (not self.pictures or abs(self.frames - (self.counted or self.frames)) > _SLACK):
            found = f"; it counted {self.counted:,} frames, and there are {self.frames:,} pictures" * bool(self.frames)
            raise BadRecord(NO_VIDEO, f"the video {video} is needed to tell which frames Label Studio showed{found}")

    def _rate(self, clip: Clip) -> float | None:
        """Label Studio's frames a second, or None if the export does not say, as a script's may not."""
        # It writes `time` as the frame number over the rate. The latest is the least rounded.
        timed = [(key.frame, key.time) for track, _ in self.tracks for key in track.sequence if key.frame and key.time]
        if timed and (latest := max(timed))[1] > 0:
            return latest[0] / latest[1]
        duration = max(track.duration or 0 for track, _ in self.tracks)
        if duration <= 0 and abs(self.counted - self.frames) <= _SLACK:
            return None
        duration = duration or clip.facts.duration
        # The count is rounded up, so a whole rate that gives it is the one that was set.
        whole = round(self.counted / duration) if duration > 0 else 0
        return (whole if abs(whole * duration - self.counted) < 1 else self.counted / duration) if whole else None

    def own_number(self, number: int) -> int:
        """The video's frame that Label Studio showed as this one."""
        position = max(number - 1, 0)
        if self.clip and self.rate and position / self.rate < self.clip.facts.duration + _SLACK / self.rate:
            return self.clip.facts.shown_at(position / self.rate)
        if self.rate:  # past the end, which the clip reports
            return max(position, self.frames)
        return min(position, self.frames - 1) if position < self.frames + _SLACK else position

    def frame(self, number: int) -> Frame:
        if self.clip:
            return self.clip.frame(self.video, number)
        if number >= self.frames:
            raise BadRecord(
                NO_VIDEO, f"frame {number} of {self.video} is labelled, but there are {self.frames:,} pictures"
            )
        return self.source.frame(self.pictures[number])

    def scenes(self) -> Iterator[Scene]:
        keys = [
            [
                Keyframe(self.own_number(key.frame), region.object(key.box(_PERCENT), track=id), continues=key.enabled)
                for key in track.sequence
            ]
            for position, (track, region) in enumerate(self.tracks)
            for id in [region.shape.id or str(position)]
        ]
        tracks = Tracks(keys, self.frames - 1, time_of=self.clip.facts.time_of if self.clip else float)
        shown = tracked_frames(self.source, self.file, self.video, tracks, self.clip, self.frames)
        if not shown:
            return
        # A turned box depends on the picture's proportions, which only now are known.
        first = self.frame(min(shown))
        for track, (given, _) in zip(keys, self.tracks, strict=True):
            for key, drawn in zip(track, given.sequence, strict=True):
                key.item.box = drawn.box(first)
        for number, objects in tracks.by_frame():
            if number in shown:
                yield Scene(frame=self.frame(number), objects=list(objects.values()), file=self.file)
