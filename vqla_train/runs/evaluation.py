"""Scoring a model on test sets, beside `blind`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from vqla_data.build.refresh import open_dataset
from vqla_data.errors import VqlaError, first_few
from vqla_data.progress import say
from vqla_data.schema import Record
from vqla_data.scoring.groups import ClassGroups
from vqla_data.scoring.metrics import Mark, Scores, average, mark, summarise
from vqla_data.store.workspace import Workspace, WorkspaceLike
from vqla_train.core.results import Breakdown
from vqla_train.core.stage import Samples
from vqla_train.runs.leaks import own_dataset, refuse_leaks
from vqla_train.runs.trained_model import TrainedModel, load_model
from vqla_train.scenarios.sequence import required_test

Marks = dict[str, list[Mark]]


class Evaluation(Record):
    final: Breakdown
    blind: Breakdown


def mark_tests(trained_model: TrainedModel, tests: Sequence[Samples]) -> tuple[Marks, Marks]:
    """The marks of the learner and of `blind`, by test set."""
    marks: tuple[Marks, Marks] = {}, {}
    for test, predicted in zip(tests, trained_model.predict_all(tests), strict=True):
        guesses = predicted, trained_model.history.blind.predict(test.pairs, test.frames)
        for by_test, predictions in zip(marks, guesses, strict=True):
            by_test[test.name] = mark(test.pairs, predictions, test.frames, test.dataset.manifest.metric)
    return marks


def _part(marks: list[Mark]) -> Scores:
    return summarise(marks) | {"pairs": len(marks)} if marks else {}


def break_down(marks: Marks, classes: ClassGroups, subjects: ClassGroups) -> Breakdown:
    pooled = [one for found in marks.values() for one in found]

    def grouped(groups: ClassGroups, by: str) -> dict[str, Scores]:
        group_of = cache(groups.group_of)
        labelled = [(group_of(label), one) for one in pooled if (label := getattr(one.pair, by))]
        return {name: _part([one for group, one in labelled if group == name]) for name in groups._fields}

    by_type = defaultdict(list)
    for one in pooled:
        by_type[one.pair.type].append(one)
    datasets = {name: summarise(found) for name, found in marks.items()}
    return Breakdown(
        average=average(list(datasets.values())),
        datasets=datasets,
        groups=grouped(classes, "answer"),
        subject_groups=grouped(subjects, "subject"),
        types={type: _part(found) for type, found in by_type.items()},
    )


def make_features(trained_model: TrainedModel, parts: Sequence[Samples]) -> None:
    """Extract the features that the learner lacks for these samples."""
    if (recipe := trained_model.learner.recipe) and not all(part.has_opened(recipe) for part in parts):
        from vqla_data.features.extract import extract_features

        datasets = {part.dataset.name: part.dataset for part in parts}
        splits = sorted({split for part in parts for split in part.stored_in})
        extract_features(
            list(datasets.values()), recipe, trained_model.learner.device, splits=splits, refuse_missing=True
        )


def earlier_tests(trained_model: TrainedModel, workspace: Workspace) -> list[Samples]:
    """The test sets of the model's own stages that this workspace has."""
    tests = []
    for name in dict.fromkeys(stage.dataset for stage in trained_model.history.stages):
        if not (present := own_dataset(trained_model.history, name, workspace)):
            continue
        try:
            test = replace(Samples.of(open_dataset(present, workspace), "test"), name=name)
            if test.pairs:
                make_features(trained_model, [test])
                tests.append(test)
        except VqlaError as error:
            say(f"'{name}' is not scored: {error}")
    return tests


def _own_tests(trained_model: TrainedModel, workspace: Workspace) -> list[Samples]:
    """With one of them missing, the average would look like the run's and be another."""
    tests = earlier_tests(trained_model, workspace)
    wanted = trained_model.tested_on or dict.fromkeys(stage.dataset for stage in trained_model.history.stages)
    found = {name: test for test in tests for name in wanted if test.name in (name, *workspace.names_now(name))}
    if missing := [name for name in wanted if name not in found]:
        raise VqlaError(
            f"The run's {first_few(missing)} cannot be scored in {workspace.root}, and an average without it would "
            "not be the run's; build what is missing, or name the datasets to score."
        )
    return list(found.values())


def evaluate(
    run: Path | str,
    names: Sequence[str] = (),
    workspace: WorkspaceLike = None,
    *,
    method: str | None = None,
    model: str | None = None,
) -> Evaluation:
    """Score a run on datasets' test splits, beside `blind`.

    Args:
        run, workspace, method, model: As for `load_model`.
        names: Default: the datasets that the run was last scored on, which must then all be here.
    """
    workspace = Workspace(workspace)
    trained_model = load_model(run, workspace, method=method, model=model)
    tests = [required_test(name, workspace) for name in names] or _own_tests(trained_model, workspace)
    refuse_leaks(trained_model.history, tests, workspace)
    make_features(trained_model, tests)
    final, blind = (break_down(marks, *trained_model.history.groups()) for marks in mark_tests(trained_model, tests))
    return Evaluation(final=final, blind=blind)
