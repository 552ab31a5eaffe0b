"""Finding the image that a label means."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from vqla_data.source.frame_names import FrameName, read_name
from vqla_data.source.naming import folder_split, name_key, natural_order, stem

_NOT_FRAMES = re.compile(
    r"(?:^|/)(?:[^/]*masks?|ground_?truth|segmentation(?:class|object)[^/]*|right_frames|visualization)/", re.IGNORECASE
)
_LABEL_FOLDER = re.compile(r"(?:^|/)(?:labels?|annotations?)/", re.IGNORECASE)


def in_label_folder(path: str) -> bool:
    return bool(_LABEL_FOLDER.search(path))


@lru_cache(maxsize=4096)
def _holds_frames(folder: str) -> bool:
    return not _NOT_FRAMES.search(folder + "/")


class ImageIndex:
    """Only files that were listed can be found, so no name in a label file leads out of the source."""

    def __init__(self, paths: Iterable[str], pattern: re.Pattern[str] | None) -> None:
        self._pattern, self._vouched = pattern, set[str]()
        self.identities = {path: read_name(path, pattern) for path in paths if _holds_frames(path.rpartition("/")[0])}
        """What each picture's path tells."""
        numbers = defaultdict(set)
        for told in self.identities.values():
            if told.vouches and told.number is not None:
                numbers[told.vouches].add(told.number)
        # A name that several frames share is no hash of one.
        if vouched := {name for name, found in numbers.items() if len(found) > 1}:
            self._vouched = vouched
            self.identities = {path: read_name(path, pattern, vouched) for path in self.identities}
        self._offsets = self._clip_offsets()
        self._by_frame: dict[tuple[str, int], list[str]] = defaultdict(list)
        self._by_video: dict[str, list[str]] = defaultdict(list)
        for path, told in self.identities.items():
            if told.video is not None and told.number is not None:
                self._by_video[name_key(told.video)].append(path)
                if not told.ending:
                    self._by_frame[name_key(told.video), told.number + self._offset(told)].append(path)

    def _clip_offsets(self) -> dict[tuple[str, str], int]:
        """Where the clips of a video each count their frames afresh, each is numbered on from the one before."""
        videos: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for told in self.identities.values():
            if told.clip and told.video and told.number is not None:
                videos[name_key(told.video)][told.clip].add(told.number)
        offsets = {}
        for video, clips in videos.items():
            restart, offset = sum(map(len, clips.values())) > len(set().union(*clips.values())), 0
            for clip in sorted(clips, key=natural_order):
                offsets[video, clip] = offset
                offset += restart * (max(clips[clip]) + 1)
        return offsets

    def _offset(self, told: FrameName) -> int:
        return self._offsets.get((name_key(told.video), told.clip), 0) if told.clip and told.video else 0

    def tell(self, name: str) -> FrameName:
        """What a picture's or label's name tells, in the light of all the pictures' names."""
        told = self.identities.get(name) or read_name(name, self._pattern, self._vouched)
        offset = self._offset(told)
        return told._replace(number=told.number + offset) if offset and told.number is not None else told

    @cached_property
    def _by_stem(self) -> dict[tuple[str, str | None], list[str]]:
        """By name and video ("" if that is not told), and by name alone (None)."""
        paths: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        for path, told in self.identities.items():
            key = name_key(stem(path))
            paths[key, name_key(told.video or "")].append(path)
            paths[key, None].append(path)
        return paths

    def has(self, video: str, number: int) -> bool:
        return (name_key(video), number) in self._by_frame

    def of_video(self, video: str) -> list[str]:
        """The numbered pictures of a video."""
        return self._by_video.get(name_key(video), [])

    def find(self, name: str, told: FrameName | None = None) -> list[str]:
        """The images that fit best: none, one, or several that cannot be told apart.

        `told` replaces what the name tells.
        """
        if name in self.identities:
            return [name]
        video, number, clip, ending, *_ = told or self.tell(name)
        in_clip = video and (name_key(video), clip) in self._offsets

        def among(paths: list[str]) -> list[str]:
            return [path for path in paths if self.identities[path].clip == clip] if in_clip else paths

        found = []
        if video and number is not None and not ending:
            found = among(self._by_frame.get((name_key(video), number), []))
        if len(found) == 1:
            return found
        wanted = name_key(stem(name))
        for whose in (name_key(video), "") if video else (None,):
            found = found or among(self._by_stem.get((wanted, whose), []))
        if len(found) < 2:
            return found

        def fit(path: str) -> tuple[int, ...]:
            near = len(set(path.split("/")) & set(name.split("/")))
            same_name = stem(path) == stem(name), name_key(stem(path)) == wanted
            return *same_name, folder_split(path) == folder_split(name), not in_label_folder(path), near

        best = max(map(fit, found))
        return [path for path in found if fit(path) == best]
