"""Bring datasets' features up to date.

Each job writes a part file. A split's file is then put together from the parts and from rows that the workspace
already holds for the same picture and backbone, so no picture is computed twice.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import groupby
from pathlib import Path

from pydantic import Field

from vqla_data.cluster import Cluster
from vqla_data.errors import VqlaError, first_few
from vqla_data.features.file import DamagedFile, FeatureFile, FeatureWriter, write_features
from vqla_data.features.fingerprints import Fingerprints, Picture, short_digest
from vqla_data.features.jobs import Job, by_video
from vqla_data.features.recipe import IMPORTED, Recipe
from vqla_data.features.store import feature_path, frames_by_split, open_features
from vqla_data.progress import progress_bar, say
from vqla_data.schema import SPLITS, Record, Split
from vqla_data.store.atomic import locked
from vqla_data.store.dataset import Dataset
from vqla_data.video import is_video

PARTS = "parts"
BYTES_A_COPY = 32 << 20

Pictures = dict[Split, list[Picture]]
Stock = dict[str, tuple[FeatureFile, int]]
"""By fingerprint, a file and row that hold the picture's features."""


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


class IncompleteFeatures(VqlaError):
    """Some frames have no features. `reports` says what was done all the same."""

    def __init__(self, message: str, reports: list[Extracted]) -> None:
        super().__init__(message)
        self.reports = reports


def extract_features(
    datasets: Sequence[Dataset],
    recipe: Recipe,
    device: str = "cpu",
    ray: str | Cluster | None = None,
    splits: Sequence[Split] = SPLITS,
) -> list[Extracted]:
    """Give every labelled frame current features, computing only what is new or changed.

    `ray` is a Ray cluster's address, or `local`. Missing and unreadable frames are named, in an
    `IncompleteFeatures` error, once all else is done.
    """
    with ExitStack() as stack:
        cluster = ray if isinstance(ray, Cluster) else stack.enter_context(Cluster(ray))
        extraction = stack.enter_context(_Extraction(recipe, str(device), cluster))
        reports = [extraction.update(dataset, splits) for dataset in datasets]
    problems = [line for dataset, report in zip(datasets, reports, strict=True) for line in _problems(dataset, report)]
    if problems:
        raise IncompleteFeatures("\n".join(problems), reports)
    return reports


def _problems(dataset: Dataset, report: Extracted) -> Iterator[str]:
    if report.missing:
        yield (
            f"'{report.name}' lacks {len(report.missing):,} of its {report.frames:,} frames: "
            f"{first_few(report.missing)}. "
            f"{dataset.missing_frames_remedy()}"
        )
    if report.faults:
        faults = first_few((fault.removesuffix(".") for fault in report.faults), 10)
        yield f"'{report.name}' has unreadable frames: {faults}. Copy or download them again, then run this again."


def _readable(paths: Iterable[Path]) -> dict[Path, FeatureFile]:
    files = {}
    for path in paths:
        with suppress(DamagedFile):
            files[path] = FeatureFile(path)
    return files


def _outdated(
    pictures: Pictures, paths: dict[Split, Path], stored: dict[Path, FeatureFile], revision: str | None
) -> Pictures:
    """The splits whose file is not what it should be."""
    return {
        split: listed
        for split, listed in pictures.items()
        if not (file := stored.get(paths[split]))
        or revision not in (None, file.revision)
        or file.index != [picture.row for picture in listed]
    }


class _Extraction(ExitStack):
    def __init__(self, recipe: Recipe, device: str, cluster: Cluster) -> None:
        super().__init__()
        self.recipe, self.device, self.cluster = recipe, device, cluster

    def update(self, dataset: Dataset, splits: Sequence[Split]) -> Extracted:
        frames = frames_by_split(dataset)
        paths = {split: feature_path(dataset, self.recipe, split) for split in SPLITS}
        wanted = {split: frames[split] for split in splits if split in frames}
        report = Extracted(name=dataset.name, folder=paths["train"].parent, frames=sum(map(len, wanted.values())))
        if self.recipe == IMPORTED:
            for split in wanted:
                open_features(dataset, self.recipe, split)
            return report
        fingerprints, stored = Fingerprints(dataset), _readable(paths.values())
        pictures = {split: fingerprints.pictures(wanted[split], stored.values(), self.cluster) for split in wanted}
        if not _outdated(pictures, paths, stored, self.recipe.revision(download=False, sha256=fingerprints.sha256)):
            return report
        # One lock a recipe, because datasets take rows from each other's files.
        with locked(report.folder.parent.parent / self.recipe.name):
            present = any(picture.stamp for listed in pictures.values() for picture in listed)
            stored = _readable(paths.values())
            revision = self.recipe.revision(download=present, sha256=fingerprints.sha256)
            revision = revision or next((file.revision for file in stored.values()), "")
            outdated = _outdated(pictures, paths, stored, revision)
            for split in outdated:
                if paths[split].exists() and paths[split] not in stored:
                    say(f"{paths[split]} is truncated or damaged, so it is being made again.")
            self._compute(list(self._jobs(outdated, report.folder, revision)), report)
            self._assemble(outdated, paths, revision, report)
            if not report.missing and not report.faults and wanted.keys() == frames.keys():
                shutil.rmtree(report.folder / PARTS, ignore_errors=True)
                for split in paths.keys() - frames.keys():
                    paths[split].unlink(missing_ok=True)
        return report

    def _assemble(self, outdated: Pictures, paths: dict[Split, Path], revision: str, report: Extracted) -> None:
        """Write each split that is complete. The files are replaced together, since one may take another's rows."""
        stock = _stock(report.folder, revision)
        with ExitStack() as files:
            for split, pictures in outdated.items():
                if lacking := [picture for picture in pictures if picture.row.fingerprint not in stock]:
                    report.missing += [picture.row.name for picture in lacking if not picture.stamp]
                    continue
                grid = stock[pictures[0].row.fingerprint][0].grid
                writer = files.enter_context(write_features(paths[split], self.recipe, revision, grid, len(pictures)))
                _copy(pictures, stock, writer)

    def _jobs(self, outdated: Pictures, folder: Path, revision: str) -> Iterator[Job]:
        present = [picture for pictures in outdated.values() for picture in pictures if picture.stamp]
        kinds, stock = {is_video(picture.path) for picture in present}, _stock(folder, revision)
        if len(kinds) > 1:
            raise VqlaError(f"'{folder.parent.name}' mixes pictures and video files; build a dataset of each.")
        new = {picture.row.fingerprint: picture for picture in present if picture.row.fingerprint not in stock}
        for pictures in by_video(new.values()):
            part = folder / PARTS / f"{short_digest(revision, [picture.row for picture in pictures])}.h5"
            yield Job(self.recipe, revision, self.device, pictures, part, clips=True in kinds)

    def _compute(self, jobs: list[Job], report: Extracted) -> None:
        if not jobs:
            return
        from vqla_data.features.worker import load_backbone, run_job

        self.callback(load_backbone.cache_clear)
        with progress_bar(f"Features of {report.name}", sum(len(job.pictures) for job in jobs)) as advance:
            remote = self.cluster.address is not None
            work = run_job if remote else partial(run_job, advance=advance)
            for job, faults in self.cluster.map(work, jobs, gpu=self.device.startswith("cuda")):
                advance(len(job.pictures) if remote else len(faults))
                report.computed += len(job.pictures) - len(faults)
                report.faults += faults


def _stock(folder: Path, revision: str) -> Stock:
    """All that the workspace holds of this folder's recipe and of the revision, finished parts included."""
    stock: Stock = {}
    for path in sorted(folder.parent.parent.glob(f"*/{folder.name}/**/*.h5")):
        with suppress(VqlaError, PermissionError):
            if (file := FeatureFile(path)).revision == revision:
                stock.update((row.fingerprint, (file, number)) for number, row in enumerate(file.index))
    return stock


def _copy(pictures: list[Picture], stock: Stock, writer: FeatureWriter) -> None:
    for file, run in groupby(pictures, lambda picture: stock[picture.row.fingerprint][0]):
        rows, step = [picture.row for picture in run], max(BYTES_A_COPY // (2 * file.shape[0] * file.shape[1]), 1)
        for start in range(0, len(rows), step):
            numbers = [stock[row.fingerprint][1] for row in rows[start : start + step]]
            writer.append(rows[start : start + step], features=file.read(numbers))
