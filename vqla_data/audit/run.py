"""`vqla-data audit`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from vqla_data.audit.duplicates import find_duplicates
from vqla_data.audit.leakage import validation_leaks, video_leaks
from vqla_data.audit.questions import question_findings, summarise_dataset
from vqla_data.audit.records import Audit, StageGroups
from vqla_data.errors import UsageError
from vqla_data.schema import Finding, Severity
from vqla_data.scoring.blind import Blind
from vqla_data.scoring.groups import class_groups
from vqla_data.store.dataset import Dataset

# What a build found that bears on the split.
_FROM_BUILD = {"source-split-leaks", "video-unknown", "split-unassigned", "test-class-unseen"}


def _stage_groups(labels: Mapping[str, Mapping[str, int]]) -> list[StageGroups]:
    stages = list(labels.values())
    return [StageGroups(name=name, **class_groups(stages[:count])._asdict()) for count, name in enumerate(labels, 1)]


def _split_findings(dataset: Dataset) -> Iterator[Finding]:
    for finding in dataset.findings():
        if finding.code in _FROM_BUILD:
            yield finding.model_copy(update={"message": f"{dataset.name}: {finding.message}"})


def audit(datasets: Sequence[Dataset]) -> Audit:
    """Class overlap, leakage, imbalance and the blind floor of datasets taken as stages in this order."""
    names = [dataset.name for dataset in datasets]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise UsageError(f"'{repeated}' is named twice; name each stage once.")
    findings = video_leaks(datasets) + validation_leaks(datasets)
    duplicates, compared = find_duplicates(datasets, findings.append)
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
