"""What learners are given: stages to learn from, and queries to answer."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from vqla_data.errors import VqlaError
from vqla_data.images import load_image
from vqla_data.schema import Box, Frame, FrameKey, QAPair, Split
from vqla_data.store.dataset import Dataset

if TYPE_CHECKING:
    import numpy as np

    from vqla_data.features.recipe import Recipe
    from vqla_data.features.store import FeatureFile


class Features(Protocol):
    def read(self, rows: Sequence[int]) -> "np.ndarray":
        """These frames' features: frames × tokens × channels."""


@dataclass(frozen=True, eq=False)
class Picture:
    """A frame's pixels, or where they are. The questions about one frame share one."""

    source: "Path | np.ndarray | None"
    crop: Box | None = None

    def load(self, size: tuple[int, int] | None = None) -> "np.ndarray":
        """Height × width × RGB bytes, resized to `size` (height, width) if it is given."""
        import numpy as np
        from PIL import Image

        if self.source is None:
            raise VqlaError("A frame has no picture; build its dataset again with --images.")
        pixels = load_image(self.source, self.crop) if isinstance(self.source, Path) else self.source
        return np.asarray(Image.fromarray(pixels).resize(size[::-1])) if size else pixels


@dataclass(frozen=True)
class Queries:
    """Questions about frames, without their answers. The lists have one entry a question."""

    ids: list[str]
    questions: list[str]
    sizes: list[tuple[int, int]]
    """Each frame's width and height."""
    rows: list[int]
    """Each frame's row in `features`. Without features, a number that tells it from the other frames."""
    features: Features | None
    stage: str | None = None
    """The stage that they belong to. Only a learner that declares `told_stage` is given it."""
    pictures: Sequence[Picture] = ()


@dataclass(frozen=True)
class Samples:
    """A selection of a dataset's pairs."""

    name: str
    dataset: Dataset
    split: Split
    """What the pairs are used for. In a cross-validation it is not the split that they are stored in."""
    pairs: list[QAPair]
    frames: dict[FrameKey, Frame]
    stored_in: tuple[Split, ...]
    """The dataset's splits that the pairs are selected from."""
    _opened: dict["Recipe", "FeatureFile"] = field(default_factory=dict, compare=False, repr=False)
    """Shared by all selections of those splits, so that their pictures are checked once."""

    @classmethod
    def of(cls, dataset: Dataset, *splits: Split) -> "Samples":
        """All pairs of these splits, to be used as the first of them."""
        pairs = [pair for split in splits for pair in dataset.pairs(split)]
        stored_in = tuple(dict.fromkeys(pair.split for pair in pairs)) or splits
        frames = {key: frame for split in stored_in for key, frame in dataset.frames(split).items()}
        return cls(dataset.name, dataset, splits[0], pairs, frames, stored_in)

    def select(self, name: str, pairs: list[QAPair]) -> "Samples":
        return replace(self, name=name, pairs=pairs, frames={pair.key: self.frames[pair.key] for pair in pairs})

    def has_opened(self, recipe: "Recipe") -> bool:
        return recipe in self._opened

    def features(self, recipe: "Recipe") -> "FeatureFile":
        from vqla_data.features.joined import JoinedFeatures
        from vqla_data.features.store import open_features

        if recipe not in self._opened:
            files = [open_features(self.dataset, recipe, split) for split in self.stored_in]
            self._opened[recipe] = files[0] if len(files) == 1 else JoinedFeatures(files)
        return self._opened[recipe]

    def queries(self, recipe: "Recipe | None", stage: str | None = None) -> Queries:
        """The pairs without their answers, with the features of `recipe`."""
        features, root = self.features(recipe) if recipe else None, self.dataset.image_root
        rows = features.rows if features is not None else {key: row for row, key in enumerate(self.frames)}
        pictures = {key: Picture(root / at.path if at.path else None, at.crop) for key, at in self.frames.items()}
        return Queries(
            ids=[pair.id for pair in self.pairs],
            questions=[pair.question for pair in self.pairs],
            sizes=[(self.frames[pair.key].width, self.frames[pair.key].height) for pair in self.pairs],
            rows=[rows[pair.key] for pair in self.pairs],
            features=features,
            stage=stage,
            pictures=[pictures[pair.key] for pair in self.pairs],
        )


@dataclass(frozen=True)
class Stage:
    """One step of a sequence. It never holds test data."""

    name: str
    train: Samples
    val: Samples | None = None
    earlier: list[Samples] = field(default_factory=list)
    """Earlier stages' training data, given only to a learner that declares `reads_earlier`."""
    task: int = 0
    """In VQACL, the outer task (skill) that this sub-task belongs to."""
    group: int = 0
    """In VQACL, this sub-task's object group."""
    groups: int = 1
    """In VQACL, how many object groups there are."""

    def digest(self) -> str:
        """Tells this selection of a dataset's pairs from others."""
        ids = [[pair.id for pair in part.pairs] for part in (self.train, self.val) if part]
        return hashlib.sha256(repr(ids).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class PlannedStage:
    """A stage, and the test sets that are scored after it. With none, the stage is learned but not reported."""

    stage: Stage
    tests: list[Samples]
    report_as: str | None = None
    """The name in the results, if not the stage's."""

    @property
    def name(self) -> str:
        return self.report_as or self.stage.name
