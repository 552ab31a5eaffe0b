"""The source of one build, as a reader sees it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from vqla_data import limits
from vqla_data.errors import VqlaError, some
from vqla_data.images import IMAGE_SUFFIXES, image_size
from vqla_data.schema import UNKNOWN_VIDEO, Box, BuildOptions, Finding, Frame, Rule, SourceFile, Vocabulary
from vqla_data.source.files import is_hidden, walk
from vqla_data.source.image_index import ImageIndex
from vqla_data.source.naming import compile_pattern, identify, name_key, video_name
from vqla_data.store.workspace import Workspace

UNREADABLE = Rule("unreadable", "error", "Correct the file, or leave the record out with --skip-invalid.")
NOT_UTF8 = Rule("not-utf8", "error", "Save the file as UTF-8 (in Excel: 'CSV UTF-8').")
TOO_LARGE = Rule("file-too-large", "error", "Split the file into several.")
IMAGE_CORRUPT = Rule("image-corrupt", "error", "Copy or download the image again.")
IMAGE_SIZE = Rule("image-size", "error", "Use the images that were labelled: on others the boxes would be misplaced.")
IMAGE_AMBIGUOUS = Rule("image-ambiguous", "error", "Give the folder that holds the labelled frames with --images.")
SIZE_UNKNOWN = Rule("size-unknown", "error", "Give the folder that holds the frames with --images.")


class BadRecord(Exception):
    """Raised inside `Source.record` to report a finding and go on with the next record."""

    def __init__(self, rule: Rule, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.rule, self.line = rule, line


class Source:
    """Lists and reads the source's files, keeps account of them, and collects findings.

    Files are named by POSIX paths relative to `root`, which is the source, or its folder if it is one file.
    """

    def __init__(
        self,
        path: Path,
        name: str,
        workspace: Workspace,
        options: BuildOptions,
        vocabulary: Vocabulary,
        collection: str,
    ) -> None:
        self.path, self.name, self.workspace, self.options = path, name, workspace, options
        self.vocabulary, self.collection = vocabulary, collection
        self.root = path if path.is_dir() else path.parent
        self.image_root = options.images or self.root
        self.pattern = compile_pattern(options.video_pattern)
        self.findings: list[Finding] = []
        self.report = self.findings.append
        self._listing = list(walk(path, workspace.root)) if path.is_dir() else [path.name]
        self._read: dict[str, str | None] = {}
        self._skipped: dict[str, str] = {}
        self._videos: dict[str, str] = {}
        self._numbers: dict[str, dict[int, str]] = defaultdict(dict)
        self._given: dict[tuple[str, str], int] = {}

    def files(self, *suffixes: str) -> list[str]:
        """The files that end in one of the lower-case suffixes, in sorted order."""
        return [file for file in self._listing if file.lower().endswith(suffixes) and not is_hidden(file)]

    @cached_property
    def images(self) -> ImageIndex:
        listing = self._listing if self.image_root == self.path else walk(self.image_root, self.workspace.root)
        found = (file for file in listing if file.lower().endswith(IMAGE_SUFFIXES) and not is_hidden(file))
        return ImageIndex(found, self.pattern)

    @contextmanager
    def record(self, file: str | None, line: int | None = None) -> Iterator[None]:
        """Read one file, line or entry: a `BadRecord` inside becomes a finding, and reading goes on after the block."""
        try:
            yield
        except BadRecord as bad:
            self.report(bad.rule(str(bad), file, bad.line or line))

    def use(self, file: str) -> Path:
        """Count a file as read, and give its full path."""
        self._read.setdefault(file, None)
        return self.root / file

    def skip(self, file: str, reason: str) -> None:
        self._skipped[file] = reason

    def read_bytes(self, file: str) -> bytes:
        path = self.use(file)
        if path.stat().st_size > limits.LABEL_FILE_BYTES:
            raise BadRecord(TOO_LARGE, f"the file is larger than the limit of {limits.LABEL_FILE_BYTES:,} bytes")
        data = path.read_bytes()
        self._read[file] = hashlib.sha256(data).hexdigest()
        return data

    def read_text(self, file: str) -> str:
        data = self.read_bytes(file)
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise BadRecord(NOT_UTF8, "the text is not UTF-8", data.count(b"\n", 0, error.start) + 1) from error

    def frame(
        self,
        name: str,
        *,
        size: tuple[int, int] | None = None,
        usual_size: tuple[int, int] | None = None,
        crops: dict[tuple[int, int], Box] | None = None,
        video: str | None = None,
        number: int | None = None,
    ) -> Frame:
        """The frame that a label file's path, or an image name inside one, means, with its image if that is there.

        `size` is what the label says, and the image must agree. `usual_size` stands in where there is neither.
        `crops` gives the crop for images of a size. `video` and `number` override what the name says.
        """
        name = name.replace("\\", "/")
        told = identify(name, self.pattern)
        video, number = video_name(video) if video else told.video, told.number if number is None else number
        found = self.images.find(name, video, number)
        if len(found) > 1:
            raise BadRecord(IMAGE_AMBIGUOUS, f"'{name}' could mean {some(found)}")
        path, crop = found[0] if found else None, None
        if path:
            video = video or self.images.identities[path].video
            if self.image_root == self.root:
                self._read.setdefault(path, None)
            try:
                actual = image_size(self.image_root / path)
            except VqlaError as error:
                raise BadRecord(IMAGE_CORRUPT, str(error)) from error
            if crop := (crops or {}).get(actual):
                actual = int(crop.width), int(crop.height)
            if size and size != actual:
                raise BadRecord(IMAGE_SIZE, f"labelled as {size[0]}×{size[1]}, but {path} is {actual[0]}×{actual[1]}")
            size = actual
        size = size or usual_size
        if not size:
            raise BadRecord(SIZE_UNKNOWN, f"there is no image for '{name}', and the label does not give its size")
        if min(size) < 1 or size[0] * size[1] > limits.IMAGE_PIXELS:
            raise BadRecord(UNREADABLE, f"{size[0]}×{size[1]} cannot be the size of a frame")
        video = self._videos.setdefault(name_key(video), video) if video else UNKNOWN_VIDEO
        if number is None or video == UNKNOWN_VIDEO:
            number = self._free_number(video, path or name, number or 0)
        return Frame(
            collection=self.collection, video=video, frame=number, path=path, width=size[0], height=size[1], crop=crop
        )

    def _free_number(self, video: str, name: str, wanted: int) -> int:
        """Names that do not tell their video or number still get one frame each."""
        if (video, name) not in self._given:
            taken = self._numbers[video]
            if wanted in taken:
                wanted = next(reversed(taken)) + 1
            while wanted in taken:
                wanted += 1
            taken[wanted], self._given[video, name] = name, wanted
        return self._given[video, name]

    def account(self) -> Iterator[SourceFile]:
        """Every file of the source, as read or as skipped with the reason."""
        for file in self._listing:
            if file in self._read and file not in self._skipped:
                yield SourceFile(path=file, sha256=self._read[file])
            elif is_hidden(file):
                yield SourceFile(path=file, skipped="hidden file")
            else:
                usual = "image without labels" if file.lower().endswith(IMAGE_SUFFIXES) else "not a label file"
                yield SourceFile(path=file, skipped=self._skipped.get(file, usual))
