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
# How `vqla-data export` names frames. There, any text may be a video's name.
EXPORTED = re.compile(r"(?:^|/)(?P<video>[^/]+)(?:_|/left_frames/|/vqla/label/)frame(?P<frame>\d+)(?:\.\w+)?$")
# Folders and name prefixes that say what a file is, not which video it is from.
_GENERIC = re.compile(
    r"(?:(?:jpe?g|png|left|right|raw|rgb|obj|yolo|voc|coco|all|instruments?(?=mask)|type|images?|imgs?|frames?"
    r"|pictures?|photos?|screenshots?|labels?|annotations?|masks?|xmls?|txts?|jsons?|data|sets?|subset|split|vqla|vqa"
    r"|classification|groundtruth|default|upload|media|files|export|videos|devkit|train|training|val|valid|validation"
    r"|test|testing|unassigned|batch|part|fold)\d*){1,4}"
)
_VIDEO_WORD = re.compile(r"(?:video|vid|seq|case|patient|clip|surgery|procedure)[\s_-]?\w", re.IGNORECASE)
_NUMBERED_VIDEO = re.compile(r"(?:v|video|vid|seq|sequence|instrumentdataset|case|patient)\d+")
_ADDED_BY_TOOLS = re.compile(r"^[0-9a-f]{8}-(?=.)|_(?:jpe?g|png)\.rf\.\w+$")  # by Label Studio and by Roboflow
_FRAME_WORD = re.compile(r"(?:frame|img|image)$", re.IGNORECASE)
_SEQUENCE = re.compile(r"(?:seq|sequence|instrumentdataset)(\d+)")
_SUFFIX = re.compile(r"[A-Za-z][A-Za-z0-9]{1,4}")
_LEADING_ZEROS, _BETWEEN_NUMBERS = re.compile(r"(?<!\d)0+(?=\d)"), re.compile(r"(?<=\d)[\s_-]+(?=\d)")
_SEPARATORS = " \t_.-"
_LONGEST_NAME, _LONGEST_NUMBER = 255, 15


class Identity(NamedTuple):
    video: str | None
    number: int | None


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What `seq7`, `seq_7` and `Seq_07`, or `frame_421` and `frame_000421`, share."""
    return fold(_BETWEEN_NUMBERS.sub(".", _LEADING_ZEROS.sub("", name[-_LONGEST_NAME:])))


@lru_cache(maxsize=4096)
def video_name(name: str) -> str:
    """EndoVis sequences are `seq_N` however they were spelled; other videos keep their name."""
    match = _SEQUENCE.fullmatch(name_key(name))
    return f"seq_{match[1]}" if match else name


def numbered_video(name: str) -> str | None:
    """The video that a name such as `seq_1` or `Video03` is beyond doubt."""
    return video_name(name) if _NUMBERED_VIDEO.fullmatch(name_key(name)) else None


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
        if len(named) == 1 and _GENERIC.fullmatch(fold(part)):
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


@lru_cache(maxsize=4096)
def _video_of_folder(folder: str) -> str | None:
    parts = (part for part in reversed(folder.split("/")) if part.strip(".") and not _GENERIC.fullmatch(fold(part)))
    return next(parts, None)


@lru_cache(maxsize=4096)
def _video_of_prefix(prefix: str) -> str | None:
    """The video that the text before a frame number surely names. A wrong guess would split by frame."""
    text, says_frame = _FRAME_WORD.subn("", prefix.rstrip(_SEPARATORS))
    text = text.rstrip(_SEPARATORS)
    if not text or _GENERIC.fullmatch(fold(text)):
        return None
    if not any(map(str.isalpha, text)):
        return text if says_frame else None
    return text if says_frame or text[-1].isdigit() or _VIDEO_WORD.match(text) else None


def identify(path: str, pattern: re.Pattern[str] | None = None) -> Identity:
    """The video and frame number of a relative path: by the user's pattern, else its name, else its folder."""
    folder, _, file = path.rpartition("/")
    name = _ADDED_BY_TOOLS.sub("", stem(file[-_LONGEST_NAME:]))
    prefix = name.rstrip("0123456789")
    number = int(name[len(prefix) :]) if 0 < len(name) - len(prefix) <= _LONGEST_NUMBER else None
    if pattern and (match := pattern.search(file) or pattern.search(path)):
        named = match.groupdict()
        video = named.get("video") or match[min(pattern.groups, 1)]
        if (named.get("frame") or "").isdecimal():
            number = int(named["frame"][-_LONGEST_NUMBER:])
    elif pattern and pattern is not EXPORTED:
        video = None
    else:
        video = _video_of_prefix(prefix) if number is not None else None
        video = video or _video_of_folder(folder)
    return Identity(video_name(video) if video else None, number)


_PART_OR_COPY = re.compile(
    r"(?:[\s_.-]+|(?<=\d))(?:(?:part|pt|seg|segment|chunk|clip|file|take|cam|camera)[\s_-]?(?:\d+|[a-z])|\(\d+\)"
    r"|[hv]?flip(?:ped)?|mirror(?:ed)?|aug(?:mented)?\d*|copy\d*|left|right)$",
    re.IGNORECASE,
)


def procedure_of(video: str) -> str:
    """A key that videos share if their names say that they show one operation, as `case2_part1` and `case2_flip` do."""
    while (shorter := _PART_OR_COPY.sub("", video)) != video and shorter:
        video = shorter
    return name_key(video)
