"""Bring datasets' features up to date.

Pictures that have no features anywhere in the workspace are cut into jobs, and each job adds a part to the shared
store. Then each outdated split gets its file: a list of its frames for a compact recipe, and otherwise a copy of their
features, after which the parts are removed.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from vqla_data.cluster import Cluster
from vqla_data.errors import VqlaError, first_few
from vqla_data.features import budget
from vqla_data.features.assemble import write_splits
from vqla_data.features.file import FeatureFile, write_features
from vqla_data.features.jobs import Job, Trial, by_video
from vqla_data.features.recipe import IMPORTED, Recipe
from vqla_data.features.shared import (
    SharedFeatures,
    Stock,
    dataset_files,
    part_path,
    recipe_lock,
    remove_unlisted,
    shared_folder,
    take_stock,
)
from vqla_data.features.store import feature_path, frames_by_split, open_features, wrongly_normalised
from vqla_data.features.survey import Extracted as Extracted
from vqla_data.features.survey import Survey
from vqla_data.progress import progress_bar, say
from vqla_data.schema import SPLITS, Frame, Split
from vqla_data.store.dataset import Dataset
from vqla_data.video import is_video

R = TypeVar("R")

CHOSEN = "chosen"
TIMED_PICTURES = {"cpu": 4, "cuda": 256}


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
    refuse_missing: bool = False,
    convert: bool = False,
) -> list[Extracted]:
    """Give every labelled frame current features, computing only the pictures that are new or changed.

    A long job first prints its size and time, and one that does not fit on the disk is refused.

    Args:
        datasets: The datasets; a picture that several of them hold is computed once.
        recipe: The backbone and its settings, from `recipe_for`.
        device: `cpu`, `cuda` or `cuda:N`.
        ray: A Ray cluster's address, or `local`.
        splits: The splits that need features.
        refuse_missing: Compute nothing if a frame has neither a picture nor features.
        convert: For a compact recipe, also move features that are current, but in a split's own file, to the shared
            store. Large ones are thereby rounded to 4 bits.

    Returns:
        A report for each dataset.

    Raises:
        IncompleteFeatures: Names the missing and unreadable frames, once all else is done.
    """
    if recipe == IMPORTED:
        return [_check_imported(dataset, splits) for dataset in datasets]
    with ExitStack() as stack:
        cluster = ray if isinstance(ray, Cluster) else stack.enter_context(Cluster(ray))
        surveys = {}
        for dataset in datasets:
            frames = frames_by_split(dataset)
            wanted: dict[str, list[Frame]] = {split: frames[split] for split in splits if split in frames}
            surveys[dataset.folder] = Survey(dataset, recipe, wanted, cluster, whole=len(wanted) == len(frames))
        for root in dict.fromkeys(dataset.workspace.root for dataset in datasets):
            here = [survey for survey in surveys.values() if survey.dataset.workspace.root == root]
            stack.enter_context(_Extraction(here, recipe, str(device), cluster)).run(refuse_missing, convert)
    return _complete_reports([surveys[dataset.folder] for dataset in datasets])


def frame_features(dataset: Dataset, frames: Sequence[Frame], recipe: Recipe, device: str = "cpu") -> FeatureFile:
    """The features of any frames of a dataset (at least one), labelled or not, as `open_features` gives a split's.

    Only pictures that the workspace has no features of are computed. They are kept until a later call leaves them out.
    """
    survey = Survey(dataset, recipe, {CHOSEN: list(frames)}, Cluster())
    with _Extraction([survey], recipe, str(device), Cluster()) as extraction:
        extraction.run(refuse_missing=True, convert=False)
    _complete_reports([survey])
    file = FeatureFile(survey.paths[CHOSEN])
    return file if file.holds_values else SharedFeatures(file.path)


def _complete_reports(surveys: list[Survey]) -> list[Extracted]:
    reports = [survey.report for survey in surveys]
    if problems := [line for survey in surveys for line in _problems(survey.dataset, survey.report)]:
        raise IncompleteFeatures("\n".join(problems), reports)
    return reports


def _check_imported(dataset: Dataset, splits: Sequence[Split]) -> Extracted:
    files = [open_features(dataset, IMPORTED, split) for split in frames_by_split(dataset) if split in splits]
    folder = feature_path(dataset, IMPORTED, "train").parent
    return Extracted(name=dataset.name, folder=folder, frames=sum(len(file.index) for file in files))


def _problems(dataset: Dataset, report: Extracted) -> Iterator[str]:
    if report.missing:
        yield (
            f"'{report.name}' lacks {len(report.missing):,} of its {report.frames:,} frames: "
            f"{first_few(report.missing)}. {dataset.missing_frames_remedy()}"
        )
    if report.faults:
        faults = first_few((fault.removesuffix(".") for fault in report.faults), 10)
        yield f"'{report.name}' has unreadable frames: {faults}. Copy or download them again, then run this again."


class _Extraction(ExitStack):
    """The work for datasets of one workspace."""

    def __init__(self, surveys: list[Survey], recipe: Recipe, device: str, cluster: Cluster) -> None:
        super().__init__()
        self.surveys, self.recipe, self.device, self.cluster = surveys, recipe, device, cluster
        self.shared = shared_folder(surveys[0].report.folder)

    def run(self, refuse_missing: bool, convert: bool) -> None:
        if not self._outdated(convert, download=False):
            return
        with recipe_lock(self.shared):
            present = any(picture.stamp for survey in self.surveys for picture in survey.wanted)
            surveys, stock = self._outdated(convert, download=present), self._stock()
            for survey in surveys:
                lacking = (picture for picture in survey.wanted if survey.key(picture) not in stock)
                survey.report.missing = [picture.row.name for picture in lacking if not picture.stamp]
                for path in survey.damaged:
                    say(f"{path} is truncated or damaged, so it is being made again.")
                if not survey.report.folder.exists() and (mistake := wrongly_normalised(survey.dataset, self.recipe)):
                    say(mistake)
            if refuse_missing and any(survey.report.missing for survey in surveys):
                return
            jobs = self._plan_jobs(surveys, stock)
            trial = self._trial([job for listed in jobs.values() for job in listed])
            self._check_budget(jobs, stock, trial)
            self._compute(jobs, trial.channels)
            write_splits(surveys, self.recipe, self._stock())
            for survey in surveys:
                survey.tidy()
            remove_unlisted(self.shared)

    def _outdated(self, convert: bool, download: bool) -> list[Survey]:
        revision = self.recipe.revision(download, sha256=self.surveys[0].fingerprints.sha256)
        shared = take_stock(self.shared.glob("*.h5"))
        for survey in self.surveys:
            survey.compare(revision, shared, convert and self.recipe.compact)
        return [survey for survey in self.surveys if survey.outdated]

    def _stock(self) -> Stock:
        """All features of the recipe in the workspace. Where a picture is in the shared store, it is taken there."""
        return take_stock(dataset_files(self.shared)) | take_stock(self.shared.glob("*.h5"))

    def _plan_jobs(self, surveys: list[Survey], stock: Stock) -> dict[Survey, list[Job]]:
        """A picture that repeats, within a dataset or in another, goes into one job only."""
        jobs: dict[Survey, list[Job]] = {}
        known = set(stock)
        for survey in surveys:
            present = {survey.key(picture): picture for picture in survey.wanted if picture.stamp}
            if len(kinds := {is_video(picture.path) for picture in present.values()}) > 1:
                raise VqlaError(f"'{survey.dataset.name}' mixes pictures and video files; build a dataset of each.")
            jobs[survey] = []
            for pictures in by_video(picture for key, picture in present.items() if key not in known):
                part = part_path(self.shared, survey.revision, (picture.row for picture in pictures))
                jobs[survey].append(Job(self.recipe, survey.revision, self.device, pictures, part, True in kinds))
            known.update(present)
        return jobs

    def _trial(self, jobs: list[Job]) -> Trial:
        if not jobs:
            return Trial(0, None)
        from vqla_data.features.worker import load_backbone, try_job

        self.callback(load_backbone.cache_clear)
        pictures = [picture for job in jobs if job.clips == jobs[0].clips for picture in job.pictures]
        timed = TIMED_PICTURES.get(self.device.partition(":")[0], 0) if len(pictures) >= budget.LONG_JOB else 0
        ((_, trial),) = self._map(try_job, [jobs[0]._replace(pictures=pictures[:timed])])
        return trial

    def _check_budget(self, jobs: dict[Survey, list[Job]], stock: Stock, trial: Trial) -> None:
        needed = budget.bytes_needed(self.recipe, jobs, stock, trial.channels)
        budget.check_room(self.shared.parent.parent, needed)
        if (pictures := sum(len(job.pictures) for listed in jobs.values() for job in listed)) >= budget.LONG_JOB:
            on_ray = self.cluster.address is not None
            say(budget.announcement(self.recipe, pictures, needed, trial.seconds_a_picture, on_ray))

    def _map(self, function: Callable[[Job], R], jobs: list[Job]) -> Iterator[tuple[Job, R]]:
        return self.cluster.map(function, jobs, gpu=self.device.startswith("cuda"))

    def _compute(self, jobs: dict[Survey, list[Job]], channels: int) -> None:
        for survey, listed in jobs.items():
            if not listed:
                continue
            from vqla_data.features.worker import run_job

            for split, pictures in survey.outdated.items():
                path, grid = survey.unfinished(split), listed[0].grid
                with write_features(path, self.recipe, survey.revision, grid, 0, (0, channels)) as writer:
                    writer.append([picture.row for picture in pictures])
            report, remote = survey.report, self.cluster.address is not None
            with progress_bar(f"Features of {report.name}", sum(len(job.pictures) for job in listed)) as advance:
                work = run_job if remote else partial(run_job, advance=advance)
                for job, faults in self._map(work, [job._replace(channels=channels) for job in listed]):
                    advance(len(job.pictures) if remote else len(faults))
                    report.computed += len(job.pictures) - len(faults)
                    report.faults += faults
