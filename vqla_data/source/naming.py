"""Which video and frame a file name means."""

import re
from functools import lru_cache
from typing import NamedTuple

from vqla_data.errors import UsageError
from vqla_data.questions.names import fold
from vqla_data.schema import Split

SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Folders and name prefixes that say what a file is, not which video it is from.
_GENERIC = re.compile(
    r"(?:jpeg|png|left|right|raw|rgb|obj|yolo|voc|coco|all|train|val|valid|test)?"
    r"(?:images?|imgs?|frames?|pictures?|photos?|screenshots?|labels?|annotations?|masks?|xmls?|txts?|jsons?|data"
    r"|datasets?|vqla|vqa|classification|groundtruth|default|upload|media|files|export|videos|traindata|devkit"
    r"|train|training|val|valid|validation|test|testing|trainval|unassigned|batch|part|fold|voc)\d*"
)
_VIDEO_WORD = re.compile(r"(?:video|vid|seq|case|patient|clip|surgery|procedure)[\s_-]?\w", re.IGNORECASE)
_UPLOAD_HASH = re.compile(r"[0-9a-f]{8}-(?=.)")
_NUMBERED = re.compile(r"(.*?)(?:[\s_.-]*(frame|img|image))?[\s_.-]*(?<!\d)(\d{1,15})", re.IGNORECASE)
_SEQUENCE = re.compile(r"(?:seq|sequence|instrumentdataset)(\d+)")


class Identity(NamedTuple):
    video: str | None
    number: int | None


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What `seq7`, `seq_7` and `Seq_07`, or `frame_421` and `frame_000421`, share."""
    return fold(re.sub(r"(?<=\d)[\s_-]+(?=\d)", ".", re.sub(r"(?<!\d)0+(?=\d)", "", name)))


def video_name(name: str) -> str:
    """EndoVis sequences are `seq_N` however they were spelled; other videos keep their name."""
    match = _SEQUENCE.fullmatch(name_key(name))
    return f"seq_{match[1]}" if match else name


def stem(path: str) -> str:
    return re.sub(r"\.[A-Za-z][A-Za-z0-9]{1,4}$", "", path.rpartition("/")[2])


def folder_split(path: str) -> Split | None:
    """The split that a folder on the path is named after."""
    folders = (fold(part).rstrip("0123456789") for part in reversed(path.split("/")[:-1]))
    return next((SPLIT_NAMES[folder] for folder in folders if folder in SPLIT_NAMES), None)


def compile_pattern(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(pattern) if pattern else None
    except re.error as error:
        raise UsageError(f"--video-pattern is not a regular expression: {error}.") from error


@lru_cache(maxsize=4096)
def _video_of_folder(folder: str) -> str | None:
    parts = (part for part in reversed(folder.split("/")) if part.strip(".") and not _GENERIC.fullmatch(fold(part)))
    return next(parts, None)


@lru_cache(maxsize=4096)
def _names_a_video(prefix: str, says_frame: bool) -> bool:
    """Whether the text before a frame number is surely a video's name. A wrong yes would split by frame."""
    if not any(map(str.isalpha, prefix)) or _GENERIC.fullmatch(fold(prefix)):
        return False
    return says_frame or prefix[-1].isdigit() or bool(_VIDEO_WORD.match(prefix))


def identify(path: str, pattern: re.Pattern[str] | None = None) -> Identity:
    """The video and frame number of a relative path: by the user's pattern, else its name, else its folder."""
    name = stem(path)
    if upload := _UPLOAD_HASH.match(name):
        name = name[upload.end() :]
    numbered = _NUMBERED.fullmatch(name[-255:])
    number = int(numbered[3]) if numbered else None
    if pattern:
        match = pattern.search(path.rpartition("/")[2]) or pattern.search(path)
        named = match.groupdict() if match else {}
        video = (named.get("video") or match[min(pattern.groups, 1)]) if match else None
        if (named.get("frame") or "").isdecimal():
            number = int(named["frame"])
    elif numbered and _names_a_video(numbered[1], bool(numbered[2])):
        video = numbered[1]
    else:
        video = _video_of_folder(path.rpartition("/")[0])
    return Identity(video_name(video) if video else None, number)
