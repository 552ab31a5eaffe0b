"""What a dataset's feature files should hold, against what they do hold."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from vqla_data.cluster import Cluster
from vqla_data.features.file import readable_files
from vqla_data.features.fingerprints import Fingerprints, Picture
from vqla_data.features.recipe import Recipe
from vqla_data.features.shared import Stock
from vqla_data.features.store import feature_path
from vqla_data.schema import SPLITS, Frame, Record
from vqla_data.store.dataset import Dataset


class Extracted(Record):
    """What became of one dataset."""

    name: str
    folder: Path
    frames: int = 0
    computed: int = Field(
        default=0, description="Pictures that went through the backbone; the rest had features already."
    )
    missing: list[str] = Field(default=[], description="Frames that have neither a picture nor features.")
    faults: list[str] = Field(default=[], description="What is wrong with each picture that could not be read.")


class Survey:
    """One dataset's pictures as they are now. After `compare`, `outdated` holds the splits that need a new file."""

    def __init__(
        self, dataset: Dataset, recipe: Recipe, frames: Mapping[str, list[Frame]], cluster: Cluster, whole: bool = False
    ) -> None:
        """`frames` holds the frames of each file by its name; `whole` says that these are all of the splits."""
        self.dataset, self.fingerprints, self._whole = dataset, Fingerprints(dataset), whole
        self.paths = {name: feature_path(dataset, recipe, name) for name in (*SPLITS, *frames)}
        stored = list(readable_files(self.paths.values()))
        self.pictures = {name: self.fingerprints.pictures(listed, stored, cluster) for name, listed in frames.items()}
        count = sum(map(len, self.pictures.values()))
        self.report = Extracted(name=dataset.name, folder=self.paths["train"].parent, frames=count)
        self.outdated: dict[str, list[Picture]] = {}
        self.damaged: list[Path] = []
        self.revision = ""

    def compare(self, revision: str | None, shared: Stock, convert: bool) -> None:
        """Find the outdated splits.

        Args:
            revision: The backbone's, or None where it is not on this machine: the stored one is then taken.
            shared: What the shared store holds.
            convert: Whether a file that holds its own values counts as outdated.
        """
        stored = {file.path: file for file in readable_files(self.paths.values())}
        self.revision = revision or next((file.revision for file in stored.values()), "")
        self.outdated = {}
        for split, pictures in self.pictures.items():
            file = stored.get(self.paths[split])
            if (
                file is None
                or revision not in (None, file.revision)
                or file.index != [picture.row for picture in pictures]
                or (convert if file.holds_values else any(self.key(picture) not in shared for picture in pictures))
            ):
                self.outdated[split] = pictures
        self.damaged = [path for split in self.outdated if (path := self.paths[split]).exists() and path not in stored]

    def key(self, picture: Picture) -> tuple[str, str]:
        """The picture's key in a `Stock`."""
        return self.revision, picture.row.fingerprint

    @property
    def wanted(self) -> list[Picture]:
        """The pictures of the outdated splits."""
        return [picture for pictures in self.outdated.values() for picture in pictures]

    def unfinished(self, split: str) -> Path:
        """A list of the split's frames that keeps their parts in the shared store until its own file is written."""
        return self.paths[split].with_suffix(".unfinished.h5")

    def tidy(self) -> None:
        """Once every split is complete, remove the files of splits that are gone, and of unfinished work."""
        if not self.report.missing and not self.report.faults and self._whole:
            shutil.rmtree(self.report.folder / "parts", ignore_errors=True)  # where format 1 kept finished jobs
            for split, path in self.paths.items():
                self.unfinished(split).unlink(missing_ok=True)
                if split not in self.pictures:
                    path.unlink(missing_ok=True)
