"""A YOLO dataset's own split: the folders and lists of pictures that `data.yaml` names."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from vqla_data.formats import reading
from vqla_data.images import IMAGE_SUFFIXES
from vqla_data.schema import Rule, Split
from vqla_data.source import Source
from vqla_data.source.faults import LEAKING
from vqla_data.source.naming import SPLIT_NAMES, folder_split, stem

NOT_FOUND = Rule("split-not-found", "warning", "Correct the path, or give the split with --train, --val and --test.")

Key = tuple[str, ...]


def is_picture_list(text: str) -> bool:
    """Whether a text file lists pictures, and holds no labels."""
    return text.lstrip().partition("\n")[0].strip().lower().endswith(IMAGE_SUFFIXES)


def _key(path: str, is_file: bool = True) -> Key:
    """What a picture's path shares with its label file's: YOLO swaps `images` for `labels`, and the suffix."""
    parts = [part for part in path.strip().replace("\\", "/").split("/") if part not in ("", ".", "..")][-32:]
    if is_file and parts:
        parts[-1] = stem(parts[-1])
    return tuple("*" if part.lower() in ("images", "labels", "jpegimages") else part for part in parts)


class _Places:
    """Files and folders of the source, found by paths that another machine or folder gives them."""

    def __init__(self, members: Iterable[tuple[Key, str]]) -> None:
        self._whole: dict[Key, list[str]] = defaultdict(list)
        self._endings: dict[Key, dict[Key, None]] = defaultdict(dict)
        for key, file in members:
            if key not in self._whole:
                for start in range(len(key)):
                    self._endings[key[start:]][key] = None
            self._whole[key].append(file)

    def find(self, key: Key, base: Key) -> list[str]:
        """The files at `key`, tried from the folder `base`, then with more and more of its start left off."""
        for ending in (key[start:] for start in range(len(key))):
            for whole in (base + ending, ending):
                if whole in self._whole:
                    # `/data/valid/images` is not our `images` if we have no `valid`.
                    return self._whole[whole] if len(key) == 1 or whole != ("*",) or not _names_split(key) else []
            if len(found := self._endings.get(ending, {})) == 1 and (ending != ("*",) or len(key) == 1):
                return self._whole[next(iter(found))]
        return []


def _names_split(key: Key) -> bool:
    return key[-2].lower() in SPLIT_NAMES


class Splits:
    """Each label file's split.

    Args:
        source: the build's.
        labels: the label files.
        lists: the text of each file that lists pictures.
        settings: the content of each YAML file, with keys in lower case.
    """

    def __init__(self, source: Source, labels: list[str], lists: dict[str, str], settings: dict[str, Any]) -> None:
        self._source, self._lists = source, lists
        keys = {file: _key(file) for file in labels}
        self._files = _Places((key, file) for file, key in keys.items())
        self._folders = _Places((key[:end], file) for file, key in keys.items() for end in range(1, len(key)))
        self._list_files = _Places((_key(file), file) for file in lists)
        self._said: dict[str, set[Split]] = defaultdict(set)
        main = [file for file in settings if stem(file).lower() in ("data", "dataset")]
        for file in main or settings:
            self._read_settings(file, settings[file])
        if not self._said:
            for file in lists:
                if "trainval" not in stem(file).lower() and (split := reading.split_named(stem(file))):
                    self._add(self._listed(file), split)
        sides = Counter(frozenset(splits) for splits in self._said.values())
        # Validating on the training pictures is a way to have no validation set. Without a test set, it is a leak.
        tested = any("test" in splits for splits in sides)
        shared = sum(count for splits, count in sides.items() if splits >= {"train", "test" if tested else "val"})
        self._leaks = shared > 0
        if shared:
            source.report(LEAKING(f"the source's own split leaks: it lists {shared:,} frames on more than one side"))

    def _add(self, files: Iterable[str], split: Split) -> None:
        for file in files:
            self._said[file].add(split)

    def _listed(self, file: str) -> list[str]:
        base = _key(posixpath.dirname(file), is_file=False)
        return [found for line in self._lists[file].splitlines() for found in self._files.find(_key(line), base)]

    def _read_settings(self, file: str, document: dict[str, Any]) -> None:
        base = _key(posixpath.dirname(file), is_file=False)
        root = document["path"] if isinstance(document.get("path"), str) else ""
        for name, split in SPLIT_NAMES.items():
            entries = document.get(name) or []
            for entry in map(str, entries if isinstance(entries, list) else [entries]):
                if entry.lower() not in ("", "null", "none", "~"):
                    self._add(found := self._named(f"{root}/{entry}", base), split)
                    if not found:
                        self._source.report(NOT_FOUND(f"`{name}: {entry[:200]}` holds no labelled frame", file))

    def _named(self, entry: str, base: Key) -> list[str]:
        if entry.lower().endswith(".txt"):
            return [found for file in self._list_files.find(_key(entry), base) for found in self._listed(file)]
        if entry.lower().endswith(IMAGE_SUFFIXES):
            return self._files.find(_key(entry), base)
        return self._folders.find(_key(entry, is_file=False), base)

    def of(self, file: str) -> Split:
        """By the YAML file or the lists, else by the name of a folder."""
        if self._leaks:
            return "unassigned"
        said = self._said.get(file, ())
        by_folder: Split = folder_split(file) or "unassigned"
        return "train" if "train" in said else "test" if "test" in said else "val" if said else by_folder
