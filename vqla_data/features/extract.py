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
from vqla_data.errors import VqlaError, some
from vqla_data.features.file import DamagedFile, FeatureFile, FeatureWriter, write_features
from vqla_data.features.fingerprints import Fingerprints, Picture, short_digest
from vqla_data.features.jobs import Job, by_video
from vqla_data.features.recipe import IMPORTED, Recipe
from vqla_data.features.store import feature_path, open_features
from vqla_data.images import is_video
from vqla_data.progress import progress_bar, say
from vqla_data.schema import SPLITS, Frame, Record, Split
from vqla_data.store.atomic import locked
from vqla_data.store.dataset import Dataset

PARTS = "parts"
BYTES_A_COPY = 32 << 20

Stock = dict[str, tuple[FeatureFile, int]]
"""By fingerprint, a file and row that hold the picture's features."""


class Extracted(Record):
    """What became of one dataset."""

    name: str
    folder: Path
    frames: int = 0
    computed: int = Field(0, description="Pictures that went through the backbone; the rest had features already.")
    missing: list[str] = Field([], description="Frames that have neither a picture nor features.")
    faults: list[str] = Field([], description="What is wrong with each picture that could not be read.")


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
            f"'{report.name}' lacks {len(report.missing):,} of its {report.frames:,} frames: {some(report.missing)}. "
            f"{dataset.missing_frames_remedy()}"
        )
    if report.faults:
        faults = some((fault.removesuffix(".") for fault in report.faults), 10)
        yield f"'{report.name}' has unreadable frames: {faults}. Copy or download them again, then run this again."


def _readable(paths: Iterable[Path]) -> dict[Path, FeatureFile]:
    files = {}
    for path in paths:
        with suppress(DamagedFile):
            files[path] = FeatureFile(path)
    return files


class _Extraction(ExitStack):
    def __init__(self, recipe: Recipe, device: str, cluster: Cluster) -> None:
        super().__init__()
        self.recipe, self.device, self.cluster = recipe, device, cluster

    def update(self, dataset: Dataset, splits: Sequence[Split]) -> Extracted:
        frames: dict[Split, list[Frame]] = {split: [] for split in splits}
        for scene in dataset.scenes():
            if scene.labelled and scene.split in frames:
                frames[scene.split].append(scene.frame)
        frames = {split: listed for split, listed in frames.items() if listed}
        folder = feature_path(dataset, self.recipe, "train").parent
        report = Extracted(name=dataset.name, folder=folder, frames=sum(map(len, frames.values())))
        if self.recipe == IMPORTED:
            for split in frames:
                open_features(dataset, self.recipe, split)
        elif self._outdated(dataset, frames, Fingerprints(dataset)):
            # One lock a recipe, because datasets take rows from each other's files.
            with locked(folder.parent.parent / self.recipe.name):
                self._renew(dataset, frames, report)
        return report

    def _outdated(
        self, dataset: Dataset, frames: dict[Split, list[Frame]], fingerprints: Fingerprints
    ) -> dict[Split, list[Picture]]:
        """The splits whose file is not what it should be, with their pictures."""
        paths = {split: feature_path(dataset, self.recipe, split) for split in SPLITS}
        stored = _readable(paths.values())
        revision = self.recipe.revision(download=False, sha256=fingerprints.sha256)
        outdated = {}
        for split, listed in frames.items():
            pictures, file = fingerprints.pictures(listed, stored.values(), self.cluster), stored.get(paths[split])
            if not (file and revision in (None, file.revision) and file.index == [picture.row for picture in pictures]):
                outdated[split] = pictures
        return outdated

    def _renew(self, dataset: Dataset, frames: dict[Split, list[Frame]], report: Extracted) -> None:
        fingerprints = Fingerprints(dataset)
        outdated = self._outdated(dataset, frames, fingerprints)
        for split in outdated:
            if (path := feature_path(dataset, self.recipe, split)).exists() and not _readable([path]):
                say(f"{path} is truncated or damaged, so it is being made again.")
        present = any(picture.stamp for pictures in outdated.values() for picture in pictures)
        own = _readable(report.folder.glob("*.h5")).values()
        revision = self.recipe.revision(present, fingerprints.sha256) or next((file.revision for file in own), "")
        if present and (again := self._outdated(dataset, frames, fingerprints)) != outdated:
            outdated = again
        jobs = list(self._jobs(outdated, report.folder, revision))
        if jobs:
            self._compute(jobs, report)
        stock = self._stock(report.folder, revision)
        # The files are replaced together, since one may take rows from another.
        with ExitStack() as files:
            for split, pictures in outdated.items():
                held = stock[self._mirrors(split)]
                if lacking := [picture for picture in pictures if picture.row.fingerprint not in held]:
                    report.missing += [f"{row.video} frame {row.frame}" for row, _, _, stamp in lacking if not stamp]
                    continue
                path, grid = feature_path(dataset, self.recipe, split), held[pictures[0].row.fingerprint][0].grid
                writer = files.enter_context(write_features(path, self.recipe, revision, grid, len(pictures)))
                _copy(pictures, held, writer, self._mirrors(split))
        if not report.missing and not report.faults:
            shutil.rmtree(report.folder / PARTS, ignore_errors=True)

    def _mirrors(self, split: Split) -> bool:
        return self.recipe.mirror and split == "train"

    def _stock(self, folder: Path, revision: str) -> dict[bool, Stock]:
        """All features of this recipe and revision in the workspace, by whether they must have a mirrored copy."""
        stock: dict[bool, Stock] = {False: {}, True: {}}
        for path in sorted(folder.parent.parent.glob(f"*/{folder.name}/**/*.h5")):
            with suppress(VqlaError):
                file = FeatureFile(path)
                if file.revision == revision:
                    for mirrored in {False, file.has_mirrored}:
                        stock[mirrored].update((row.fingerprint, (file, n)) for n, row in enumerate(file.index))
        return stock

    def _jobs(self, outdated: dict[Split, list[Picture]], folder: Path, revision: str) -> Iterator[Job]:
        stock, planned = self._stock(folder, revision), set[str]()
        for split in sorted(outdated, key=SPLITS.index):
            mirror, kinds = self._mirrors(split), {is_video(p.path) for p in outdated[split] if p.path}
            if len(kinds) > 1:
                raise VqlaError(f"'{folder.parent.name}' mixes pictures and video files; build a dataset of each.")
            new = {
                picture.row.fingerprint: picture
                for picture in outdated[split]
                if picture.stamp and picture.row.fingerprint not in stock[mirror]
                if picture.row.fingerprint not in planned
            }
            planned.update(new)
            for pictures in by_video(new.values()):
                part = folder / PARTS / f"{short_digest(revision, mirror, [p.row for p in pictures])}.h5"
                yield Job(self.recipe, revision, self.device, pictures, part, mirror, clips=True in kinds)

    def _compute(self, jobs: list[Job], report: Extracted) -> None:
        from vqla_data.features.worker import load_backbone, run_job

        self.callback(load_backbone.cache_clear)
        with progress_bar(f"Features of {report.name}", sum(len(job.pictures) for job in jobs)) as advance:
            remote = self.cluster.address is not None
            work = run_job if remote else partial(run_job, advance=advance)
            for job, faults in self.cluster.map(work, jobs, gpu=self.device.startswith("cuda")):
                advance(len(job.pictures) if remote else len(faults))
                report.computed += len(job.pictures) - len(faults)
                report.faults += faults


def _copy(pictures: list[Picture], stock: Stock, writer: FeatureWriter, mirror: bool) -> None:
    for file, run in groupby(pictures, lambda picture: stock[picture.row.fingerprint][0]):
        rows, step = [picture.row for picture in run], max(BYTES_A_COPY // (2 * file.shape[0] * file.shape[1]), 1)
        for start in range(0, len(rows), step):
            numbers = [stock[row.fingerprint][1] for row in rows[start : start + step]]
            mirrored = {"mirrored": file.read(numbers, mirrored=True)} if mirror else {}
            writer.append(rows[start : start + step], features=file.read(numbers), **mirrored)
