"""Unlabelled footage: video files sampled at `--fps`, or folders of frames."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

from vqla_data.errors import VqlaError
from vqla_data.formats.clips import Clip
from vqla_data.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from vqla_data.schema import Frame, Rule, Scene
from vqla_data.source import BadRecord, Reader, Source
from vqla_data.source.naming import folder_split, identify, name_key, stem, video_name

SAME_NAME = Rule("video-name-repeated", "error", "Rename one; for parts of one video, give --video-pattern.")
CHANGED = Rule("video-changed", "error", "Put the annotated file back, and give the new one another name.")
MIXED = Rule("pictures-beside-videos", "warning", "Build folders of frames as a dataset of their own.")


def is_sampled(number: int, rate: float, fps: float) -> bool:
    """Whether this frame is the one nearest to a multiple of 1 / `fps` seconds."""
    return fps >= rate or math.ceil((number - 0.5) * fps / rate) < math.ceil((number + 0.5) * fps / rate)


def _video(source: Source, file: str) -> str:
    """By the pattern, else the file's name, after its folder's if that says something."""
    if source.pattern:
        if video := identify(file, source.pattern).video:
            return video
    elif folder := identify(f"{file.rpartition('/')[0]}/0.png").video:
        return stem(file) if name_key(stem(file)).startswith(name_key(folder)) else f"{folder}_{stem(file)}"
    return video_name(stem(file))


def _annotated(source: Source) -> dict[str, dict[int, Frame]]:
    """The frames of the previous build that someone has labelled, by video and number."""
    found: dict[str, dict[int, Frame]] = defaultdict(dict)
    if source.workspace.annotations(source.name).exists():
        from vqla_data.build.refresh import open_dataset

        with suppress(VqlaError):
            dataset = open_dataset(source.name, source.workspace)
            for frame in dataset.frames().values() if dataset.image_root == source.image_root else ():
                found[frame.video][frame.frame] = frame
    return found


def _natural(file: str) -> list[tuple[str, int]]:
    """`part2` comes before `part10`."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d{0,15})", file)]


def _sampled(source: Source, files: list[str], annotated: dict[str, dict[int, Frame]]) -> Iterator[Scene]:
    first_file: dict[str, str] = {}
    offsets: Counter[str] = Counter()
    for file in sorted(files, key=_natural):
        with source.record(file):
            video = _video(source, file)
            if (first := first_file.setdefault(name_key(video), file)) != file and not source.pattern:
                raise BadRecord(SAME_NAME, f"this and {first} would both be the video '{video}'")
            video = _video(source, first)
            clip, offset, kept = Clip(source, source.use(file)), offsets[video], annotated[video]
            numbers = clip.take(lambda n, rate: is_sampled(n, rate, source.options.fps) or n + offset in kept)  # noqa: B023
            offsets[video] += clip.facts.frames
            frames = [clip.frame(video, number, offset) for number in numbers]
            if any(kept.get(frame.frame, frame).path != frame.path for frame in frames):
                raise BadRecord(CHANGED, f"the annotations of '{video}' were drawn on another file")
            for frame in frames:
                yield Scene(frame=frame, labelled=False, split=folder_split(file) or "unassigned", file=file)


def _pictures(source: Source) -> Iterator[Scene]:
    for path in source.images.identities:
        with source.record(path):
            yield Scene(frame=source.frame(path), labelled=False, split=folder_split(path) or "unassigned", file=path)


def read(source: Source) -> Iterator[Scene]:
    files = source.files(*VIDEO_SUFFIXES)
    if not files:
        return _pictures(source)
    if pictures := source.files(*IMAGE_SUFFIXES):
        source.report(MIXED(f"{len(pictures):,} pictures lie beside the videos and were not read", pictures[0]))
    source.image_root = source.workspace.frames(source.name)
    return _sampled(source, files, _annotated(source))


READER = Reader(read, "video files, or folders of frames")
