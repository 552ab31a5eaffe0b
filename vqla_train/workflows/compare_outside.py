"""`compare --predictions`: another program's predictions, scored as a run's are."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vqla_data.errors import VqlaError, first_few, nearest
from vqla_data.progress import say
from vqla_data.scoring.external import mark_entries
from vqla_data.scoring.groups import ClassGroups
from vqla_data.scoring.metrics import Mark
from vqla_data.scoring.predictions import Entry, read_entries
from vqla_data.source.aliases import real_ids
from vqla_train.core.results import StageResult
from vqla_train.core.stage import PlannedStage, Samples
from vqla_train.report.trial import Marks, Trial, pair_scores
from vqla_train.runs.evaluation import break_down

NUMBERED = re.compile(r"(?<![a-z])(seed|stage|fold)[-_= ]?(\d+)", re.IGNORECASE)
NOT_PREDICTIONS = {"blind", "superseded", "checkpoints", "model"}  # folders of a run


class Scope(NamedTuple):
    """What some predictions are for. Where they do not say, a field is None; the stage is then the last."""

    seed: int | None
    stage: str
    fold: int | None
    dataset: str | None


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    for pattern in ("*.jsonl", "*.json"):
        found = (file for file in path.rglob(pattern) if not file.name.startswith("."))
        if files := sorted(file for file in found if not NOT_PREDICTIONS & set(file.relative_to(path).parts)):
            return files
    raise VqlaError(f"{path} holds no .jsonl or .json file of predictions.")


def _named_by(file: Path, datasets: Mapping[str, str]) -> dict[str, Any]:
    """What the parts of a relative path say, as those of `seed-0/stage-2/NAME.jsonl` do."""
    named: dict[str, Any] = {}
    for part in (*file.parent.parts, file.stem):
        if part != file.stem or part.casefold() not in datasets:
            named |= {kind.lower(): int(number) for kind, number in NUMBERED.findall(part)}
            part = NUMBERED.sub("", part).strip("-_. ")
        if part.casefold() in datasets:
            named["dataset"] = part
    return named


class OutsidePredictions:
    """One row's predictions. They are read and marked at once, so that a fault shows before anything is trained.

    Args:
        label: The row's name.
        paths: Files, or folders of files.
        plans: Each fold's plan.
        boxes: The convention of the boxes, if they are not in pixels.
    """

    def __init__(
        self, label: str, paths: Sequence[Path], plans: Mapping[int | None, Sequence[PlannedStage]], boxes: str | None
    ) -> None:
        self.label, self._boxes = label, boxes
        scored = {fold: {s.name: s.tests for s in plan if s.tests} for fold, plan in plans.items()}
        self._stages = max((list(stages) for stages in scored.values()), key=len)
        tests = [test for own in scored.values() for test in own[self._stages[-1]]]
        self._datasets = {name.casefold(): name for test in tests for name in (test.name, test.dataset.name)}
        self._entries: dict[Scope, dict[str, Entry]] = defaultdict(dict)
        self._real_ids: dict[str, str] = {}  # an export may have given the videos aliases
        for dataset in {test.dataset.name: test.dataset for test in tests}.values():
            self._real_ids |= real_ids(dataset.pairs(), dataset.workspace)
        root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
        for file in (file for path in paths for file in _files(path)):
            self._read(file, _named_by(file.relative_to(root), self._datasets))
        seeds, stages, folds, _ = map(set, zip(*self._entries, strict=True))
        if None in seeds and len(seeds) > 1:
            raise VqlaError(f"Some predictions of '{label}' name their seed and some do not; name it for all.")
        if len(plans) > 1 and folds - {None, *plans}:
            raise VqlaError(f"'{label}' has predictions for a fold that is not among {first_few(plans, 20)}.")
        # Forgetting over some of the stages could not be compared with the other rows'.
        wanted = self._stages if stages != {self._stages[-1]} else stages
        self._marks: dict[tuple[int | None, int | None], dict[str, Marks]] = {
            (seed, fold): {
                stage: {test.name: self._mark(test, Scope(seed, stage, fold, test.name)) for test in own}
                for stage, own in scored[fold].items()
                if stage in wanted
            }
            for seed in sorted(seeds, key=lambda seed: seed or 0)
            for fold in plans
        }
        self._refuse_shared_ids(tests)
        tested = {pair.id for test in tests for pair in test.pairs}
        if others := {id for entries in self._entries.values() for id in entries} - tested:
            say(f"{label}: {len(others):,} ids are of no test pair, and are left out.")

    def _read(self, file: Path, named: Mapping[str, Any]) -> None:
        for entry in read_entries(file):
            said = {key: named.get(key) if (own := getattr(entry, key)) is None else own for key in Scope._fields}
            stage, dataset = self._stage(said["stage"], file), said["dataset"]
            scope = Scope(
                said["seed"], stage, said["fold"], dataset and self._datasets.get(dataset.casefold(), dataset)
            )
            other = self._entries[scope].setdefault(self._real_ids.get(entry.id, entry.id), entry)
            if (other.answer, other.box, other.text) != (entry.answer, entry.box, entry.text):
                raise VqlaError(
                    f"'{self.label}' has two different predictions for '{entry.id}', the second in {file}. Tell them "
                    "apart by `dataset`, `stage` or `seed` in each line, or by folders: seed-0/stage-1/DATASET.jsonl."
                )

    def _stage(self, said: str | int | None, file: Path) -> str:
        """By its name, or by its number from 1."""
        known = {str(number): name for number, name in enumerate(self._stages, 1)} | {s: s for s in self._stages}
        if said is not None and str(said) not in known:
            raise VqlaError(f"{file} is for a stage '{said}'; stages count from 1. {nearest(str(said), known)}")
        return self._stages[-1] if said is None else known[str(said)]

    def _mark(self, test: Samples, scope: Scope) -> list[Mark]:
        entries: dict[str, Entry] = {}
        for fold in (None, scope.fold):
            for dataset in (None, test.dataset.name, test.name):
                entries |= self._entries.get(scope._replace(fold=fold, dataset=dataset), {})
        place = "".join(f", {key} {value}" for key in ("seed", "fold") if (value := getattr(scope, key)) is not None)
        source = f"'{self.label}' after stage {scope.stage}{place}"
        if missing := [pair.id for pair in test.pairs if pair.id not in entries]:
            hint = " Under --folds every video is tested; folds.json says in which fold." if scope.fold else ""
            if unknown := {own.dataset for own in self._entries} - {None, *self._datasets.values()}:
                hint += f" Some lines name a `dataset` that is not compared: {first_few(unknown)}."
            raise VqlaError(
                f"{source} is missing {len(missing):,} of the {len(test.pairs):,} test pairs of '{test.name}': "
                f"{first_few(missing, 3)}. Predict them all, after the last stage or after every stage.{hint}"
            )
        own = {pair.id: entries[pair.id] for pair in test.pairs}
        marks, notes = mark_entries(test.dataset, test.pairs, test.frames, own, self._boxes, source)
        for note in notes if scope.stage == self._stages[-1] else ():
            say(f"{self.label}{place}, on {test.name}: {note}.")
        return marks

    def _refuse_shared_ids(self, tests: Sequence[Samples]) -> None:
        """Two datasets may have one id for different pictures, if their videos are named alike."""
        unplaced = {id for scope, entries in self._entries.items() if scope.dataset is None for id in entries}
        frames: dict[str, str] = {}
        for test in tests:
            for pair in (pair for pair in test.pairs if pair.id in unplaced):
                if frames.setdefault(pair.id, collection := test.frames[pair.key].collection) != collection:
                    raise VqlaError(
                        f"'{pair.id}' is the id of a pair in '{test.name}' and of another in an earlier dataset. Give "
                        f"each line of '{self.label}' its `dataset`, or give a folder with a DATASET.jsonl for each."
                    )

    def trials(self, floors: Sequence[Trial], headline: str) -> list[Trial]:
        """`floors` are the trials of `blind`, which know each stage's classes."""
        floor = {(trial.fold, stage.name): stage for trial in floors for stage in trial.stages}

        def result(blind: StageResult, marks: Marks) -> StageResult:
            scores = break_down(marks, ClassGroups(**blind.classes), ClassGroups(**blind.subjects))
            return blind.model_copy(update=dict(scores))

        return [
            Trial(
                seed,
                fold,
                [result(floor[fold, stage], marks) for stage, marks in stages.items()],
                pair_scores(stages[self._stages[-1]], headline),
            )
            for (seed, fold), stages in self._marks.items()
        ]
