"""The source of one build, as a reader sees it."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from pydantic import ValidationError

from vqla_data import limits
from vqla_data.errors import VqlaError, first_few
from vqla_data.images import IMAGE_SUFFIXES, image_size
from vqla_data.schema import UNKNOWN_VIDEO, Box, BuildOptions, Finding, Frame, FrameKey, SourceFile, Vocabulary
from vqla_data.source.aliases import real_names
from vqla_data.source.faults import (
    IMAGE_AMBIGUOUS,
    IMAGE_CORRUPT,
    IMAGE_SIZE,
    NAME_NOT_UTF8,
    NOT_UTF8,
    SIZE_UNKNOWN,
    TOO_LARGE,
    UNREADABLE,
    BadRecord,
)
from vqla_data.source.files import is_hidden, printable, walk
from vqla_data.source.image_index import ImageIndex, in_label_folder
from vqla_data.source.naming import EXPORTED, compile_pattern, name_key, numbered_video, video_name
from vqla_data.source.numbering import Numbering
from vqla_data.store.annotations import open_annotations
from vqla_data.store.dataset import Dataset
from vqla_data.store.records import explain
from vqla_data.store.workspace import Workspace

EXPORT_MARKER = ".vqla-export.json"
Size = tuple[int, int]
Crops = dict[Size, Box]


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
        self.exported = (self.root / EXPORT_MARKER).is_file()
        self.pattern = compile_pattern(options.video_pattern) or (EXPORTED if self.exported else None)
        self.masks_in_label_folders = False
        """A reader sets this, before it asks for a frame, if images in `labels/` or `annotations/` are never frames."""
        self.findings: list[Finding] = []
        self.report = self.findings.append
        self.after_build: list[Callable[[], None]] = []
        """What to tidy up once the dataset is stored."""
        self._listing = list(walk(path, workspace.root)) if path.is_dir() else [path.name]
        self._own_video = numbered_video(self.root.name)
        self._real_names = real_names(workspace)
        self._read: dict[str, str | None] = {}
        self._skipped: dict[str, str] = {}
        self._videos: dict[str, str] = {}
        self._video_sizes: dict[str, Size | None] = {}

    def files(self, *suffixes: str) -> list[str]:
        """The files that end in one of the lower-case suffixes, in sorted order."""
        return self._named(self._listing, suffixes)

    def _named(self, listing: list[str], suffixes: tuple[str, ...]) -> list[str]:
        found = []
        for file in listing:
            if file.lower().endswith(suffixes) and not is_hidden(file):
                if printable(file) == file:
                    found.append(file)
                else:
                    self.report(NAME_NOT_UTF8("the file's name is not UTF-8", printable(file)))
                    self.skip(file, "name is not UTF-8")
        return found

    @cached_property
    def images(self) -> ImageIndex:
        listing = self._listing if self.image_root == self.path else list(walk(self.image_root, self.workspace.root))
        found = self._named(listing, IMAGE_SUFFIXES)
        if self.masks_in_label_folders:
            found = [file for file in found if not in_label_folder(file)]
        return ImageIndex(found, self.pattern)

    @cached_property
    def numbering(self) -> Numbering:
        return Numbering(lambda *key: self.images.has(*key), self._annotated_keys(), self.report)

    def _annotated_keys(self) -> dict[str, FrameKey]:
        """Annotations know a frame by video and number, so once there are some, each picture keeps the two."""
        if (path := self.workspace.annotations(self.name)).exists():
            with suppress(VqlaError):
                earlier = Dataset(self.name, self.workspace)
                if earlier.manifest.options.video_pattern == self.options.video_pattern:
                    with open_annotations(path) as store:
                        removed = store.removed_pictures()  # so that no new picture gets a removed number
                    return removed | {s.frame.path: s.frame.key for s in earlier.scenes() if s.frame.path}
        return {}

    @contextmanager
    def record(self, file: str | None, line: int | None = None, about: str | None = None) -> Iterator[None]:
        """Read one file, line or entry: a `BadRecord` inside becomes a finding, and reading goes on after the block.

        `about` names the one frame that the record is about; its fault then does not stop a build without that video.
        """
        try:
            yield
        except (BadRecord, ValidationError) as error:
            bad = error if isinstance(error, BadRecord) else BadRecord(UNREADABLE, explain(error))
            key = bad.key or (self.key(about) if about else None)
            self.report(bad.rule(printable(str(bad)), file, bad.line or line, key))

    def use(self, file: str) -> Path:
        """Count a file as read, and give its full path."""
        self._read.setdefault(file, None)
        return self.root / file

    def skip(self, file: str, reason: str) -> None:
        self._skipped[file] = reason

    def read_bytes(self, file: str) -> bytes:
        self._read[file] = None
        try:
            with open(f"{self.root}/{file}", "rb", buffering=0) as stream:
                if os.fstat(stream.fileno()).st_size > limits.LABEL_FILE_BYTES:
                    raise BadRecord(TOO_LARGE, f"the file is over the limit of {limits.LABEL_FILE_BYTES:,} bytes")
                data = stream.read()
        except OSError as error:
            raise BadRecord(UNREADABLE, f"the file cannot be opened: {error.strerror}") from error
        self._read[file] = hashlib.sha256(data).hexdigest()
        return data

    def read_text(self, file: str) -> str:
        data = self.read_bytes(file)
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise BadRecord(NOT_UTF8, "the text is not UTF-8", data.count(b"\n", 0, error.start) + 1) from error

    def _spelled(self, video: str | None) -> str:
        """One spelling for each video: the first that was met. An export's aliases get their names back."""
        video = video or self._own_video
        video = video and self._real_names.get(video, video)
        return self._videos.setdefault(name_key(video), video) if video else UNKNOWN_VIDEO

    def key(self, name: str) -> FrameKey | None:
        """The video and frame number that a name tells, if it tells both."""
        video, number, _, ending, *_ = self.images.tell(name)
        video = self._spelled(video)
        return None if video == UNKNOWN_VIDEO or number is None or ending else (video, number)

    def frame(
        self,
        name: str,
        *,
        size: Size | None = None,
        usual_size: Size | None = None,
        crops: Crops | None = None,
        video: str | None = None,
        number: int | None = None,
    ) -> Frame:
        """The frame that a label file's path, or an image name inside one, means, with its image if that is there.

        `size` is what the label says, and the image must agree. Where there is neither, the size is that of the
        video's other frames, else `usual_size`. `crops` gives the crop for images of a size. `video` and `number`
        override what the name says.
        """
        name = name.replace("\\", "/")
        if "%" in name and not self.images.find(name) and self.images.find(unquote(name)):
            name = unquote(name)  # Label Studio names label files after the picture's address
        told, guessed = self.images.tell(name), not video and number is None
        if video:
            told = told._replace(video=video_name(video))
        if number is not None:
            told = told._replace(number=number, ending="", is_copy=False)
        found = self.images.find(name, told)
        path, crop = found[0] if found else None, None
        if len(found) == 1 and not told.video:
            told = self.images.tell(found[0]) if guessed else told._replace(video=self.images.tell(found[0]).video)
        video, number = self._spelled(told.video), told.number
        try:
            if len(found) > 1:
                raise BadRecord(IMAGE_AMBIGUOUS, f"'{name}' could mean {first_few(found)}")
            if path:
                if self.image_root == self.root:
                    self._read.setdefault(path, None)
                actual, crop = self._measure(path, crops)
                if size and size != actual:
                    sizes = f"{size[0]}×{size[1]}, but {path} is {actual[0]}×{actual[1]}"
                    raise BadRecord(IMAGE_SIZE, f"labelled as {sizes}{' when upright' * (size == actual[::-1])}")
                size = actual
            size = size or self._video_size(video, crops) or usual_size
            if not size:
                raise BadRecord(SIZE_UNKNOWN, f"there is no image for '{name}', and the label does not give its size")
            if min(size) < 1 or size[0] * size[1] > limits.IMAGE_PIXELS:
                raise BadRecord(UNREADABLE, f"{size[0]}×{size[1]} cannot be the size of a frame")
        except BadRecord as bad:
            bad.key = None if video == UNKNOWN_VIDEO or number is None else (video, number)
            raise
        video, number = self.numbering.key(path or name, video, told, guessed)
        return Frame(
            collection=self.collection, video=video, frame=number, path=path, width=size[0], height=size[1], crop=crop
        )

    def _measure(self, path: str, crops: Crops | None) -> tuple[Size, Box | None]:
        try:
            size = image_size(self.image_root / path)
        except VqlaError as error:
            raise BadRecord(IMAGE_CORRUPT, str(error)) from error
        crop = crops.get(size) if crops else None
        return (int(crop.width), int(crop.height)) if crop else size, crop

    def _video_size(self, video: str, crops: Crops | None) -> Size | None:
        if video not in self._video_sizes:
            self._video_sizes[video] = None
            if video != UNKNOWN_VIDEO and (others := self.images.of_video(video)):
                with suppress(BadRecord):
                    self._video_sizes[video] = self._measure(others[0], crops)[0]
        return self._video_sizes[video]

    def account(self) -> Iterator[SourceFile]:
        """Every file of the source, as read or as skipped with the reason."""
        for file in self._listing:
            if file in self._read and file not in self._skipped:
                yield SourceFile(path=file, sha256=self._read[file])
            elif is_hidden(file):
                yield SourceFile(path=printable(file), skipped="hidden file")
            else:
                usual = "image without labels" if file.lower().endswith(IMAGE_SUFFIXES) else "not a label file"
                yield SourceFile(path=printable(file), skipped=self._skipped.get(file, usual))
