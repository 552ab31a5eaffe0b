"""`vqla-data audit`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from vqla_data.audit.leakage import Roles, describe_leaks, find_leaks, splits_of, videos_by_role
from vqla_data.audit.pictures import Picture
from vqla_data.audit.questions import question_findings, summarise_dataset
from vqla_data.audit.records import UNCHECKED, Audit, Duplicate, Sighting, StageGroups
from vqla_data.errors import UsageError
from vqla_data.schema import Finding, Severity, Split
from vqla_data.scoring.blind import Blind
from vqla_data.scoring.groups import class_groups
from vqla_data.store.dataset import Dataset

# What a build found that bears on the split.
_FROM_BUILD = {"source-split-leaks", "video-unknown", "split-unassigned", "test-class-unseen"}
_SIDES: tuple[tuple[Split, Split], ...] = (("test", "train"), ("test", "val"), ("val", "train"))


def _stage_groups(labels: Mapping[str, Mapping[str, int]]) -> list[StageGroups]:
    stages = list(labels.values())
    return [StageGroups(name=name, **class_groups(stages[:count])._asdict()) for count, name in enumerate(labels, 1)]


def _split_findings(dataset: Dataset) -> Iterator[Finding]:
    for finding in dataset.findings():
        if finding.code in _FROM_BUILD:
            yield finding.model_copy(update={"message": f"{dataset.name}: {finding.message}"})


def _leaks(roles: Roles) -> tuple[list[Finding], list[Duplicate]]:
    """The findings, and each held-out picture that has a copy: once, though several stages may hold it."""
    findings, duplicates = list[Finding](), {}
    for held_out, used in _SIDES:
        leaks = find_leaks(roles[held_out], roles[used])
        findings += describe_leaks(leaks, held_out, used)
        for video, _, copies in leaks:
            for picture, other, copy in copies:
                duplicates[held_out, picture.frame.key, picture.fingerprint] = Duplicate(
                    held_out=Sighting(dataset=video.dataset, split=held_out, frame=picture.frame),
                    used=Sighting(dataset=other.dataset, split=used, frame=copy.frame),
                )
    return findings, list(duplicates.values())


def _compared(roles: Roles, datasets: Sequence[Dataset]) -> tuple[list[Finding], int]:
    """Warnings of the frames that could not be looked at, and the number of pictures that were."""
    pictures, findings = defaultdict[str, list[Picture]](list), []
    for video in (video for videos in roles.values() for video in videos):
        pictures[video.dataset] += video.pictures
    for dataset in datasets:
        if missing := sum(not (picture.pixels or picture.fault) for picture in pictures[dataset.name]):
            message = f"{missing:,} frames of {dataset.name} have no image to compare under {dataset.image_root}"
            findings.append(UNCHECKED(message))
        if faults := [picture.fault for picture in pictures[dataset.name] if picture.fault]:
            findings.append(UNCHECKED(f"{len(faults):,} images do not decode; the first: {faults[0]}"))
    seen = {(p.frame.key, p.fingerprint) for found in pictures.values() for p in found if p.pixels}
    return findings, len(seen) if sum(map(bool, roles.values())) > 1 else 0


def audit(datasets: Sequence[Dataset]) -> Audit:
    """Class overlap, leakage, imbalance and the blind floor of datasets taken as stages in this order."""
    names = [dataset.name for dataset in datasets]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise UsageError(f"'{repeated}' is named twice; name each stage once.")
    roles = videos_by_role(use for dataset in datasets for use in splits_of(dataset))
    (findings, duplicates), (unseen, compared) = _leaks(roles), _compared(roles, datasets)
    findings += unseen
    blind, summaries = Blind(), {}
    for dataset in datasets:
        summaries[dataset.name] = summarise_dataset(dataset, blind)
        findings += [*_split_findings(dataset), *question_findings(dataset.name, summaries[dataset.name])]
    return Audit(
        stages=_stage_groups({name: summary.training.classes for name, summary in summaries.items()}),
        subject_stages=_stage_groups({name: summary.training.subjects for name, summary in summaries.items()}),
        datasets=summaries,
        pictures_compared=compared,
        duplicates=duplicates,
        findings=sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity)),
    )
