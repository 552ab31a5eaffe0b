"""Names of videos, files and splits: when two spellings are the same, and which videos belong together."""

import re
from functools import lru_cache

from vqla_data.errors import UsageError
from vqla_data.questions.names import fold
from vqla_data.schema import Split
from vqla_data.source import words

SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# How `vqla-data export` names frames. There, any text may be a video's name.
EXPORTED = re.compile(r"(?:^|/)(?P<video>[^/]+)(?:_|/left_frames/|/vqla/label/)frame(?P<frame>\d+)(?:\.\w+)?$")
_PLAIN_VIDEO = re.compile(r"(?:v|video|vid|seq|sequence|instrumentdataset|case|patient)\d+")
_SEQUENCE = re.compile(r"(?:seq|sequence|instrumentdataset)(\d+)")
_SUFFIX = re.compile(r"[A-Za-z][A-Za-z0-9]{1,4}")
_LEADING_ZEROS, _BETWEEN_NUMBERS = re.compile(r"(?<!\d)0+(?=\d)"), re.compile(r"(?<=\d)[\s_-]+(?=\d)")
LONGEST_NAME = 255


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What `seq7`, `seq_7` and `Seq_07`, or `frame_421` and `frame_000421`, share."""
    return fold(_BETWEEN_NUMBERS.sub(".", _LEADING_ZEROS.sub("", name[-LONGEST_NAME:])))


@lru_cache(maxsize=4096)
def video_name(name: str) -> str:
    """EndoVis sequences are `seq_N` however they were spelled; other videos keep their name."""
    match = _SEQUENCE.fullmatch(name_key(name))
    return f"seq_{match[1]}" if match else name


def numbered_video(name: str) -> str | None:
    """The video that a name such as `seq_1` or `Video03` is beyond doubt."""
    return video_name(name) if _PLAIN_VIDEO.fullmatch(name_key(name)) else None


@lru_cache(maxsize=256)
def _is_suffix(ending: str) -> bool:
    return bool(_SUFFIX.fullmatch(ending))


def stem(path: str) -> str:
    name = path.rpartition("/")[2]
    before, dot, ending = name.rpartition(".")
    return before if dot and _is_suffix(ending) else name


@lru_cache(maxsize=4096)
def _split_of_folder(folder: str) -> Split | None:
    for part in reversed(folder.lower().split("/")):
        named = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", part) if word in SPLIT_NAMES}
        if len(named) == 1 and words.KIND_OF_FILE.fullmatch(fold(part)):
            return named.pop()
    return None


def folder_split(path: str) -> Split | None:
    """The split that a folder on the path is named after."""
    return _split_of_folder(path.rpartition("/")[0])


def compile_pattern(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(pattern) if pattern else None
    except re.error as error:
        raise UsageError(f"--video-pattern is not a regular expression: {error}.") from error


def folder_name(path: str) -> str | None:
    """The innermost folder of a path whose name says more than what kind of file it holds."""
    folders = reversed(path.split("/")[:-1])
    return next((part for part in folders if part.strip(".") and not words.KIND_OF_FILE.fullmatch(fold(part))), None)


def natural_order(name: str) -> list[tuple[str, int]]:
    """A sort key that puts `part2` before `part10`."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d{0,15})", name)]


def procedure_of(video: str) -> str:
    """A key that videos share if their names say that they show one operation, as `case2_a` and `case2_flip` do."""
    video = words.COPY_START.sub("", video[-LONGEST_NAME:])
    if numbered := words.NUMBERED_PERSON.search(video) or words.NUMBERED_VIDEO.search(video):
        return name_key(video_name(video[: numbered.end()]))
    if re.fullmatch(r"(?:part|pt|seg|segment|chunk)\d+", name_key(video)):
        return "part"
    for ending in (words.COPY_ENDING, words.PART_ENDING, words.VIDEO_FILE) * 2:
        video = ending.sub("", video) or video
    return name_key(video)
