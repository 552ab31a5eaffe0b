"""What writers stand on: the scenes to write, their file names, and their pictures."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image

from vqla_data.errors import VqlaError
from vqla_data.formats.metadata import without_metadata
from vqla_data.images import IMAGE_SUFFIXES, image_size, load_image, save_image
from vqla_data.questions.templates import ask
from vqla_data.runtime.cpus import usable_cpus
from vqla_data.schema import Box, Frame, FrameKey, QAPair, Scene, SceneObject
from vqla_data.source.aliases import aliases_for, exported_ids
from vqla_data.store.dataset import Dataset

EXTRAS: dict[str, tuple[str, Callable[[Scene], int]]] = {
    "boxless": ("objects without a box", lambda scene: sum(item.box is None for item in scene.objects)),
    "target": ("objects' targets", lambda scene: sum(bool(item.target) for item in scene.objects)),
    "also": ("objects' further actions", lambda scene: sum(len(item.also) for item in scene.objects)),
    "track": ("objects' track ids", lambda scene: sum(bool(item.track) for item in scene.objects)),
    "tags": ("frames' tags, such as the phase", lambda scene: len(scene.tags)),
    "time": ("frames' times", lambda scene: scene.frame.time is not None),
    "complete": ("frames' marks of being completely labelled", lambda scene: scene.complete is not None),
}
"""The labels that only some formats hold, each with a phrase for the user and its count in a scene."""
_STRIPPED = (".jpg", ".jpeg", ".png", ".webp")  # any other picture becomes a PNG, which loses nothing
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$')


def number(value: float) -> str:
    """A coordinate as text: whole numbers without a point, fractions to a millionth."""
    return f"{value:.6f}".rstrip("0").rstrip(".")


def safe_name(video: str) -> str:
    """A video's name as a file or folder name that every system accepts."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", video)


class Target(ExitStack):
    """One export in the making. Use it in a `with` block, at whose end all pictures are written.

    Args:
        dataset: what is exported. Its videos' names may be patients': write only those that `scenes` gives.
        path: a temporary folder that appears if the writer returns.
        suffix: if given, the export is the one file `path`, without pictures.
        carries: the `EXTRAS` that the format holds. The others are counted as left out.
        keep_names: whether videos and pairs go by their own names and ids, and not by aliases.
    """

    def __init__(
        self,
        dataset: Dataset,
        path: Path,
        suffix: str | None = None,
        carries: tuple[str, ...] = (),
        keep_names: bool = False,
    ) -> None:
        super().__init__()
        self.dataset, self.path, self.suffix = dataset, path, suffix
        self.frames = self.pairs = self.images = 0
        self.left_out: Counter[str] = Counter()
        """What this dataset loses, as a plural phrase with its count."""
        self.notes: list[str] = []
        """Sentences for the user, such as the setting that a trainer needs."""
        self.boxes: str | None = None
        """The box convention that was asked for, if the writer takes one."""
        self.aliases = {} if keep_names else aliases_for(dataset.manifest.videos, dataset.workspace)
        self._keep_names, self._own_names = keep_names, {alias: video for video, alias in self.aliases.items()}
        self._dropped = [extra for name, extra in EXTRAS.items() if name not in carries]
        self._threads = self.enter_context(ThreadPoolExecutor(usable_cpus()))
        self._writing: deque[Future[None]] = deque()
        self.callback(self._wait, 0)

    def _wait(self, most_pending: int) -> None:
        while len(self._writing) > most_pending:
            self._writing.popleft().result()

    def scenes(self, unlabelled: bool = False) -> Iterator[tuple[Scene, list[QAPair]]]:
        """The labelled scenes with their pairs. Go through them once."""
        for scene in self.dataset.scenes():
            if not scene.labelled and not unlabelled:
                self.left_out["frames that await labels"] += 1
                continue
            pairs = ask(scene, self.dataset.manifest.vocabulary.questions)
            self.frames += 1
            self.pairs += len(pairs)
            for phrase, count in self._dropped:
                self.left_out[phrase] += count(scene)
            if not self._keep_names:
                scene.frame.video = video = self.aliases.get(scene.frame.video, scene.frame.video)
                for pair, id in zip(pairs, exported_ids(pairs, video), strict=True):
                    pair.video, pair.id = video, id
            yield scene, pairs

    def own_key(self, frame: Frame) -> FrameKey:
        """What the dataset calls a frame that `scenes` gave."""
        return self._own_names.get(frame.video, frame.video), frame.frame

    def objects(self, scene: Scene) -> list[SceneObject]:
        """The objects that are labels: those that await review are not."""
        sure = [item for item in scene.objects if not item.doubt]
        self.left_out["objects that await review"] += len(scene.objects) - len(sure)
        self.left_out["tools outside --tools"] += len(scene.excluded)
        return sure

    def boxed(self, scene: Scene) -> list[tuple[SceneObject, Box]]:
        """Those of `objects` that have a box, each with it."""
        return [(item, item.box) for item in self.objects(scene) if item.box]

    def stem(self, frame: Frame) -> str:
        """A file name, without suffix, that tells the readers the video and the frame."""
        return f"{safe_name(frame.video)}_frame{frame.frame:06d}"

    def file(self, name: str) -> Path:
        """A new file of the export, by its relative POSIX path. Its folder is made."""
        if self.suffix:
            return self.path
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            raise VqlaError(f"Two frames would both be written to {name}; rename one of their videos.")
        return path

    def write_text(self, name: str, text: str) -> None:
        self.file(name).write_text(text, encoding="utf-8", newline="\n")

    def image(self, frame: Frame, stem: str, suffix: str | None = None) -> str | None:
        """Write the frame at `stem` plus a suffix: upright, cropped, and without metadata.

        Gives that name, or None if the picture is missing.
        """
        if self.suffix:
            return None
        source = self.dataset.image_path(frame)
        if source is None or source.suffix.lower() not in IMAGE_SUFFIXES:
            self.left_out["pictures, which are missing"] += 1
            return None
        self.images += 1
        own = source.suffix.lower()
        copied = frame.crop is None and suffix in (None, own) and own in _STRIPPED and _is_upright(source)
        name = stem + (own if copied else suffix or ".png")
        (file := self.file(name)).touch()  # so that a second frame of this name is noticed
        self._writing.append(self._threads.submit(_write_picture, source, file, frame, copied))
        self._wait(4 * usable_cpus())
        return name

    def absent_image(self, frame: Frame, stem: str) -> str:
        """The name that a label file gives a picture which is not in the export."""
        return stem + (Path(frame.path).suffix.lower() if frame.path and not frame.crop else ".png")

    def refuse(self, pair: QAPair, problem: str) -> VqlaError:
        """The error for a pair that the format cannot hold."""
        return VqlaError(f"Pair {pair.id} ({pair.question[:80]!r}) {problem}. Reword it, or export as jsonl or coco.")


def _write_picture(source: Path, file: Path, frame: Frame, copied: bool) -> None:
    if frame.crop is None and (size := image_size(source)) != (frame.width, frame.height):
        raise VqlaError(f"{source} is now {size[0]}×{size[1]}, not what was labelled; build the dataset again.")
    if copied and (content := without_metadata(source.read_bytes())):
        file.write_bytes(content)
    else:
        save_image(file, load_image(source, frame.crop))


def _is_upright(path: Path) -> bool:
    """Other programs disagree on EXIF orientation, so an export holds no picture that needs it."""
    # A file that does not open is reported when it is written.
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError), Image.open(path) as image:
        return "exif" not in image.info or image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    return False


@dataclass(frozen=True)
class Writer:
    """What an export format's module declares, as `WRITER`."""

    write: Callable[[Target], None]
    drops: str
    """What the format cannot hold, in a phrase."""
    suffixes: tuple[str, ...] = ()
    """An `out` with one of these suffixes gets the label file alone, not a folder."""
    carries: tuple[str, ...] = ()
    """The `EXTRAS` that it holds."""
    takes_boxes: bool = False
    """Whether `--boxes` chooses how it writes boxes."""
