"""Finding the image that a label means."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from vqla_data.source.naming import folder_split, identify, name_key, stem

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
        self.identities = {path: identify(path, pattern) for path in paths if _holds_frames(path.rpartition("/")[0])}
        self._by_frame: dict[tuple[str, int], list[str]] = defaultdict(list)
        self._first: dict[str, str] = {}
        for path, (video, number) in self.identities.items():
            if video is not None and number is not None:
                self._by_frame[name_key(video), number].append(path)
                self._first.setdefault(name_key(video), path)

    @cached_property
    def _by_stem(self) -> dict[tuple[str, str | None], list[str]]:
        """By name and video ("" if that is not told), and by name alone (None)."""
        paths: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        for path, (video, _) in self.identities.items():
            key = name_key(stem(path))
            paths[key, name_key(video or "")].append(path)
            paths[key, None].append(path)
        return paths

    def has(self, video: str, number: int) -> bool:
        return (name_key(video), number) in self._by_frame

    def any_of(self, video: str) -> str | None:
        """One image of the video."""
        return self._first.get(name_key(video))

    def find(self, name: str, video: str | None, number: int | None) -> list[str]:
        """The images that fit best: none, one, or several that cannot be told apart."""
        if name in self.identities:
            return [name]
        found = self._by_frame.get((name_key(video), number), []) if video and number is not None else []
        if len(found) == 1:
            return found
        wanted = name_key(stem(name))
        for whose in (name_key(video), "") if video else (None,):
            found = found or self._by_stem.get((wanted, whose), [])
        if len(found) < 2:
            return found

        def fit(path: str) -> tuple[int, ...]:
            near = len(set(path.split("/")) & set(name.split("/")))
            same_name = stem(path) == stem(name), name_key(stem(path)) == wanted
            return *same_name, folder_split(path) == folder_split(name), not in_label_folder(path), near

        best = max(map(fit, found))
        return [path for path in found if fit(path) == best]
