"""Unlabelled footage: video files sampled at `--fps`, or folders of frames."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from vqla_data.formats.clips import Clip
from vqla_data.images import IMAGE_SUFFIXES
from vqla_data.schema import Rule, Scene
from vqla_data.source import BadRecord, Reader, Source
from vqla_data.source.frame_names import read_name
from vqla_data.source.naming import folder_name, folder_split, name_key, natural_order, stem, video_name
from vqla_data.store.annotations import open_annotations
from vqla_data.video import VIDEO_SUFFIXES
from vqla_data.video.sampling import Span

SAME_NAME = Rule("video-name-repeated", "error", "Rename one; for parts of one video, give --video-pattern.")
MIXED = Rule("pictures-beside-videos", "warning", "Build folders of frames as a dataset of their own.")


def _video(source: Source, file: str) -> str:
    """By the pattern, else the file's name, after its folder's if that says something."""
    if source.pattern:
        if video := read_name(file, source.pattern).video:
            return video
    elif folder := folder_name(file):
        folder = video_name(folder)
        return stem(file) if name_key(stem(file)).startswith(name_key(folder)) else f"{folder}_{stem(file)}"
    return video_name(stem(file))


def _sampled(source: Source, files: list[str]) -> Iterator[Scene]:
    with open_annotations(source.workspace.annotations(source.name)) as store:
        # Frames that someone has worked on stay in the dataset at any --fps, and removed ones stay out.
        annotated, removed = {key for key, edit in store.edits().items() if edit}, store.removed()
    first_file: dict[str, str] = {}
    offsets: Counter[str] = Counter()  # the frames in each video's earlier files
    elapsed: dict[str, float] = defaultdict(float)

    def wanted(video: str, number: int, span: Span) -> bool:
        key = video, number + offsets[video]
        return (span.is_sampled(source.options.fps) or key in annotated) and not removed.holds(key)

    for file in sorted(files, key=natural_order):
        with source.record(file):
            video = _video(source, file)
            if (first := first_file.setdefault(name_key(video), file)) != file and not source.pattern:
                raise BadRecord(SAME_NAME, f"this and {first} would both be the video '{video}'")
            video, clip = _video(source, first), Clip(source, source.use(file))
            for number in clip.take(partial(wanted, video)):
                frame = clip.frame(video, number)
                frame.frame, frame.time = number + offsets[video], round((frame.time or 0) + elapsed[video], 6)
                yield Scene(frame=frame, labelled=False, split=folder_split(file) or "unassigned", file=file)
            offsets[video] += clip.facts.frames
            elapsed[video] += clip.facts.duration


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
    return _sampled(source, files)


READER = Reader(read, "video files, or folders of frames")
