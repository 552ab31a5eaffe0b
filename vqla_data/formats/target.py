"""What writers stand on: the scenes to write, their file names, and their pictures."""

import re
import shutil
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image

from vqla_data.errors import VqlaError
from vqla_data.images import IMAGE_SUFFIXES, image_size, load_image, save_image
from vqla_data.questions.templates import ask
from vqla_data.runtime.cpus import usable_cpus
from vqla_data.schema import Frame, QAPair, Scene, SceneObject
from vqla_data.store.dataset import Dataset

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$')


def number(value: float) -> str:
    """A coordinate as text: whole numbers without a point, fractions to a millionth."""
    return f"{value:.6f}".rstrip("0").rstrip(".")


def safe_name(video: str) -> str:
    """A video's name as a file or folder name that every system accepts."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", video)


class Target(ExitStack):
    """One export in the making. `path` is a temporary folder that appears if the writer returns.

    With a `suffix`, the export is the one file `path`, without pictures. Use it in a `with` block, at whose end all
    pictures are written.
    """

    def __init__(self, dataset: Dataset, path: Path, suffix: str | None = None) -> None:
        super().__init__()
        self.dataset, self.path, self.suffix = dataset, path, suffix
        self.frames = self.pairs = self.images = 0
        self.left_out: Counter[str] = Counter()
        """What this dataset loses, as a plural phrase with its count."""
        self.notes: list[str] = []
        """Sentences for the user, such as the setting that a trainer needs."""
        self.boxes: str | None = None
        """The box convention that was asked for, if the writer takes one."""
        self._threads = self.enter_context(ThreadPoolExecutor(usable_cpus()))
        self._converting: deque[Future[None]] = deque()
        self.callback(self._wait, 0)

    def _wait(self, most_pending: int) -> None:
        while len(self._converting) > most_pending:
            self._converting.popleft().result()

    def scenes(self, unlabelled: bool = False) -> Iterator[tuple[Scene, list[QAPair]]]:
        """The labelled scenes with their pairs. Go through them once."""
        for scene in self.dataset.scenes():
            if not scene.labelled and not unlabelled:
                self.left_out["frames that await labels"] += 1
                continue
            pairs = ask(scene, self.dataset.manifest.vocabulary.questions)
            self.frames += 1
            self.pairs += len(pairs)
            yield scene, pairs

    def objects(self, scene: Scene) -> list[SceneObject]:
        """The objects that are labels: those that await review are not."""
        sure = [item for item in scene.objects if not item.doubt]
        self.left_out["objects that await review"] += len(scene.objects) - len(sure)
        self.left_out["tools outside --tools"] += len(scene.excluded)
        return sure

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
        """Write the frame, upright and cropped, at `stem` plus a suffix. Gives that name, or None if it is missing."""
        if self.suffix:
            return None
        source = self.dataset.image_path(frame)
        if source is None or source.suffix.lower() not in IMAGE_SUFFIXES:
            self.left_out["pictures, which are missing"] += 1
            return None
        if frame.crop is None and (size := image_size(source)) != (frame.width, frame.height):
            raise VqlaError(f"{source} is now {size[0]}×{size[1]}, not what was labelled; build the dataset again.")
        self.images += 1
        if frame.crop is None and suffix in (None, source.suffix.lower()) and _is_upright(source):
            name = stem + source.suffix.lower()
            shutil.copyfile(source, self.file(name))
        else:
            name = stem + (suffix or ".png")
            (file := self.file(name)).touch()  # so that a second frame of this name is noticed
            self._converting.append(self._threads.submit(lambda: save_image(file, load_image(source, frame.crop))))
            self._wait(4 * usable_cpus())
        return name

    def absent_image(self, frame: Frame, stem: str) -> str:
        """The name that a label file gives a picture which is not in the export."""
        return stem + (Path(frame.path).suffix.lower() if frame.path and not frame.crop else ".png")

    def refuse(self, pair: QAPair, problem: str) -> VqlaError:
        """The error for a pair that the format cannot hold."""
        return VqlaError(f"Pair {pair.id} ({pair.question[:80]!r}) {problem}. Reword it, or export as jsonl or coco.")


def _is_upright(path: Path) -> bool:
    """Other programs disagree on EXIF orientation, so an export holds no picture that needs it."""
    with Image.open(path) as image:
        turnable = "exif" in image.info or image.format == "TIFF"
        return not turnable or image.getexif().get(ExifTags.Base.Orientation, 1) == 1


@dataclass(frozen=True)
class Writer:
    write: Callable[[Target], None]
    drops: str
    """What the format cannot hold, in a phrase."""
    suffixes: tuple[str, ...] = ()
    """An `out` with one of these suffixes gets the label file alone, not a folder."""
    takes_boxes: bool = False
    """Whether `--boxes` chooses how it writes boxes."""
