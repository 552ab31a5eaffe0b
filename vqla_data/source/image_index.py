"""Finding the image that a label means."""

import re
from collections import defaultdict
from collections.abc import Iterable

from vqla_data.source.naming import folder_split, identify, name_key, stem

_NOT_FRAMES = re.compile(
    r"(?:^|/)(?:[^/]*masks?|ground_?truth|segmentation(?:class|object)[^/]*|right_frames|visualization)/", re.IGNORECASE
)
_LABEL_FOLDER = re.compile(r"(?:^|/)(?:labels?|annotations?)/", re.IGNORECASE)


class ImageIndex:
    """Only files that were listed can be found, so no name in a label file leads out of the source."""

    def __init__(self, paths: Iterable[str], pattern: re.Pattern[str] | None) -> None:
        self.identities = {path: identify(path, pattern) for path in paths if not _NOT_FRAMES.search(path)}
        self._by_frame: dict[tuple[str, int], list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path, (video, number) in self.identities.items():
            if video is not None and number is not None:
                self._by_frame[name_key(video), number].append(path)
            self._by_stem[name_key(stem(path))].append(path)

    def find(self, name: str, video: str | None, number: int | None) -> list[str]:
        """The images that fit best: none, one, or several that cannot be told apart."""
        if name in self.identities:
            return [name]
        wanted = name_key(stem(name))
        found = self._by_frame.get((name_key(video), number), []) if video and number is not None else []
        if not found:
            found = [
                path
                for path in self._by_stem.get(wanted, [])
                if video is None or name_key(self.identities[path].video or video) == name_key(video)
            ]
        if len(found) < 2:
            return found

        def fit(path: str) -> tuple[int, ...]:
            near = len(set(path.split("/")) & set(name.split("/")))
            same_split = folder_split(path) == folder_split(name)
            return stem(path) == stem(name), name_key(stem(path)) == wanted, same_split, near - 9 * _is_label(path)

        best = max(map(fit, found))
        return [path for path in found if fit(path) == best]


def _is_label(path: str) -> bool:
    return bool(_LABEL_FOLDER.search(path))
