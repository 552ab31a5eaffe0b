"""Which video and frame a path means. A wrong guess would split a video by frame, so doubt gives no video."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from vqla_data.source import words
from vqla_data.source.naming import EXPORTED, LONGEST_NAME, name_key, stem, video_name
from vqla_data.source.words import SEPARATORS

_LONGEST_NUMBER = 15
_FRAME_WORD = re.compile(r"(?:frame|img|image)$", re.IGNORECASE)
_AFTER_FRAME_WORD = re.compile(r"(.*frame(?!\d[\s_-]\d{3})[\s_.-]*\d+)(\D.*)", re.IGNORECASE)
_WORDS_AFTER_NUMBER = re.compile(r"(.*\d)([\s_.-]*(?:[^\W\d]+(?:[\s.-]+[^\W\d]+)*|\(\d+\)))")
_ENDS_IN_FRAME = re.compile(r"(?:^|frame|img|image|[\s_.-])\d+$", re.IGNORECASE)
# A number at the end of a video's name that may be a frame's: a second one, or one padded like a frame's.
_DOUBTFUL_NUMBER = re.compile(
    r"(?:\d\D*[\s_.-]|[\s_.-](?=0\d{3}))(?P<last>\d+)(?:[\s_.-][a-f\d]{1,4}[a-f])?$", re.IGNORECASE
)


class FrameName(NamedTuple):
    """What a path tells of its frame."""

    video: str | None
    number: int | None
    clip: str = ""
    """The part of the video that it lies in, as `clip3` in `case1/clip3/0001.png`."""
    ending: str = ""
    """Text that sets it apart from other files of the same number, as `_left` or `_aug0`."""
    is_copy: bool = False
    """Whether the name marks it as an augmented copy."""
    vouches: str | None = None
    """A name that could be a hash or a frame's, and which this path uses as a video's."""


def _without_marks(name: str) -> tuple[str, str]:
    """A name without, and the text of, the marks that augmentation puts around a frame's name."""
    marks = ""
    for mark in (words.ROBOFLOW_ENDING, words.COPY_ENDING, words.COPY_START):
        if found := mark.search(name):
            rest = name[: found.start()] + name[found.end() :]
            if mark is words.ROBOFLOW_ENDING or _ends_in_frame(rest):
                name, marks = rest, marks + found[0]
    return name, marks


def _ends_in_frame(name: str) -> bool:
    """Whether a name ends in a number of its own: `case1_25` does, and `case1` and `case_1` do not."""
    return bool(_ENDS_IN_FRAME.search(name)) and not words.NUMBERED_VIDEO.fullmatch(name)


def _parts(name: str) -> tuple[str, str, str]:
    """The text before the frame number, its digits, and the text after it."""
    ending = ""
    if found := _AFTER_FRAME_WORD.fullmatch(name):
        name, ending = found.groups()
    elif (hashed := words.HASH.search(name)) and hashed.end() == len(name):
        name, ending = name[: hashed.start()].rstrip(SEPARATORS), hashed[0]
        if not _ends_in_frame(name):
            return name, "", ending
    elif clock := words.CLOCK.search(name):
        head = name[: clock.start()]
        return words.DATE.sub("", head), "", clock[0]
    elif not name[-1:].isdigit() and (found := _WORDS_AFTER_NUMBER.fullmatch(name)) and _ends_in_frame(found[1]):
        name, ending = found.groups()
    prefix = name.rstrip("0123456789")
    return prefix, name[len(prefix) :], ending


def _counts_frames(digits: str, prefix: str, before: re.Match[str]) -> bool:
    """Whether the last of several numbers surely counts frames, and not copies of one or fractions of a second."""
    after_time = words.CLOCK.search(prefix) or words.COMPACT_CLOCK.search(prefix)
    return digits.startswith("000") or (len(digits) >= max(3, len(before["last"])) and not after_time)


@lru_cache(maxsize=4096)
def _named_video(prefix: str) -> tuple[str | None, bool]:
    """The name in the text before a frame number, if it can be a video's, and whether "frame" follows it."""
    text, says_frame = _FRAME_WORD.subn("", prefix.rstrip(SEPARATORS))
    text = text.rstrip(SEPARATORS)
    if not text or (words.names_no_video(text) and not words.PART.fullmatch(text)):
        return None, False
    named = text[-1].isdigit() or words.VIDEO_WORD.match(text) or words.VIDEO_FILE.search(text)
    return text if says_frame or (named and any(map(str.isalpha, text))) else None, bool(says_frame)


@lru_cache(maxsize=4096)
def _named_folders(folder: str) -> tuple[str, ...]:
    parts = folder.split("/")
    return tuple(part for part in parts if words.PART.fullmatch(part) or not words.names_no_video(part))


@lru_cache(maxsize=4096)
def _holds_hash(name: str) -> bool:
    return bool(words.HASH.search(name))


def _is_clip_of(name: str, video: str) -> bool:
    """Whether `name`, found below the folder `video`, is a part of that video."""
    numbered = words.NUMBERED_VIDEO.search(video)
    if name.casefold().startswith(video.casefold()) and name[len(video)] in SEPARATORS:
        rest = name[len(video) + 1 :]
        return bool(numbered or words.PART.fullmatch(rest) or re.fullmatch(r"\d{4,}", rest))
    return bool(numbered and not words.NUMBERED_VIDEO.search(name))


@lru_cache(maxsize=4096)
def _video_and_clip(names: tuple[str, ...], folder: str) -> tuple[str | None, str]:
    """From the names on a path, outermost first."""
    video, clip = None, ""
    for name in names:
        if words.PART.fullmatch(name):
            clip += f"/{name}"
        elif video is None or name_key(name) == name_key(video):
            video, clip = name, clip if video else ""
        elif _is_clip_of(name, video) and not words.COPY_WORD.search(name):
            clip += f"/{name}"
        elif words.NUMBERED_PERSON.search(video) and not words.NUMBERED_PERSON.search(name):
            video, clip = f"{video}_{name}", ""  # each patient may have a `video1`
        else:
            video, clip = name, ""
    if video and (copied := words.COPY_WORD.search(folder)) and not words.COPY_WORD.search(video):
        video = f"{video}_{copied[0]}"
    return video and video_name(video), clip


def _by_pattern(path: str, file: str, pattern: re.Pattern[str], guess: FrameName) -> FrameName:
    if not (match := pattern.search(file) or pattern.search(path)):
        return guess if pattern is EXPORTED else guess._replace(video=None, clip="", vouches=None)
    named = match.groupdict()
    video = named.get("video") or match[min(pattern.groups, 1)]
    if video and guess.video and (rest := guess.video.removeprefix(video)) != guess.video and rest[-1:].isdigit():
        guess = guess._replace(clip=f"/{rest}{guess.clip}")  # as the minute of `hernia_12_30`, whose seconds repeat
    guess = guess._replace(video=video_name(video) if video else None, vouches=None)
    if (named.get("frame") or "").isdecimal():
        number = int(named["frame"][-_LONGEST_NUMBER:])
        is_copy = guess.is_copy and pattern is not EXPORTED
        return guess._replace(number=number, clip="") if is_copy else FrameName(guess.video, number)
    return guess


def _is_beyond_doubt(name: str) -> bool:
    """`case_0012` is a video, and what a hash is gets settled with the folders."""
    return bool(words.NUMBERED_VIDEO.fullmatch(name)) or _holds_hash(name)


def _own_video(prefix: str, digits: str, ending: str, vouched: Container[str]) -> FrameName:
    """What a file's name tells by itself, from its `_parts`."""
    name, says_frame = _named_video(prefix) if digits or ending else (None, False)
    vouches = None
    if name and not says_frame and (before := _DOUBTFUL_NUMBER.search(name)) and not _is_beyond_doubt(name):
        if prefix[-1] in SEPARATORS and _counts_frames(digits, name, before):
            vouches = name
        elif name not in vouched:
            name, digits, ending = _in_doubt(name, before, f"_{digits}{ending}")
    if not name and (after := ending and words.NUMBERED_VIDEO.search(ending.lstrip(SEPARATORS))):
        name = after[0]
    return FrameName(name, int(digits) if 0 < len(digits) <= _LONGEST_NUMBER else None, ending=ending, vouches=vouches)


def _in_doubt(name: str, last_number: re.Match[str], ending: str) -> tuple[str | None, str, str]:
    """The video, frame digits and ending of `case1_000025_2`, whose last number may count copies of one frame."""
    head, digits = name[: last_number.start("last")], last_number["last"]
    if len(digits) >= 3 and not _DOUBTFUL_NUMBER.search(head.rstrip(SEPARATORS)):
        return _named_video(head)[0], digits, ending
    numbered = words.NUMBERED_VIDEO.search(name)
    return name[: numbered.end()] if numbered else None, "", ending


def read_name(path: str, pattern: re.Pattern[str] | None = None, vouched: Container[str] = ()) -> FrameName:
    """What a relative path tells: by the user's pattern, else by its name and its folders.

    Args:
        path: a picture's or a label file's, with `/` between folders.
        pattern: `--video-pattern`.
        vouched: doubtful names that other files have shown to be videos; see `FrameName.vouches`.
    """
    folder, _, file = path.rpartition("/")
    name, uploaded = words.UPLOAD_PREFIX.subn("", stem(file[-LONGEST_NAME:]))
    if uploaded:  # Label Studio files uploads under the project's number
        folder = re.sub(r"(?:^|/)\d+$", "", folder)
    name, marks = _without_marks(name)
    own = _own_video(*_parts(name), vouched)
    names: list[str] = []
    vouches = own.vouches
    for part in (*_named_folders(folder), own.video or ""):
        if _holds_hash(part):
            vouches = part
            part = part if part in vouched else _named_video(words.HASH.sub("", part).strip(SEPARATORS))[0] or ""
        if part:
            names.append(part)
    video, clip = _video_and_clip(tuple(names), folder)
    guess = FrameName(video, own.number, clip, own.ending + marks, bool(marks), vouches)
    return _by_pattern(path, file, pattern, guess) if pattern else guess
