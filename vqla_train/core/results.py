"""What a run reports: `results.json` and its predictions. Nothing here imports torch."""

from pathlib import Path

from pydantic import Field

from vqla_data.errors import VqlaError
from vqla_data.schema import FORMAT_VERSION, Prediction, Record
from vqla_data.scoring.metrics import Scores
from vqla_data.store.outputs import user_path
from vqla_data.store.records import read_document, read_lines
from vqla_data.store.workspace import Workspace, WorkspaceLike

RESULTS = "results.json"


class Summary(Record):
    average: Scores = Field(description="The unweighted mean over datasets.")
    datasets: dict[str, Scores]


class Breakdown(Summary):
    """Also the test pairs of all datasets, pooled. Each part has its count under `pairs`; empty parts are {}."""

    groups: dict[str, Scores] = Field(description="old_only, overlapping and new, by the class of the pair's answer.")
    subject_groups: dict[str, Scores] = Field(description="The same, by the tool or organ that the pair is about.")
    types: dict[str, Scores]


class StageResult(Breakdown):
    """The scores after one stage, on the test sets met so far."""

    name: str
    blind: Breakdown
    classes: dict[str, list[str]] = Field(description="The answers in each of `groups`.")
    subjects: dict[str, list[str]] = Field(description="The subjects in each of `subject_groups`.")
    seconds: float = Field(description="Spent learning since the last scored stage.")
    losses: list[float] = Field([], description="The mean training loss of each epoch.")


class Results(Record):
    format_version: int = FORMAT_VERSION
    method: str
    preset: str | None
    model: str | None = None
    backbone: str | None = Field(None, description="Null for a learner that reads no features.")
    samples_stored: int | None = Field(None, description="The training pairs that it still needs after the last stage.")
    seed: int
    device: str
    keeps_samples: bool
    told_stage: bool
    headline: str = Field(description="The key of the main answer score.")
    sources: dict[str, str] = Field(description="The dataset that each test set is, or is a part of.")
    seconds: float
    bytes_stored: int = Field(description="Of the state carried past the last stage, samples included.")
    final: Summary
    blind: Summary
    stages: list[StageResult]


def load_results(run: Path | str, workspace: WorkspaceLike = None) -> Results:
    """The scores of a finished run, which is given by its folder or by its name in the workspace."""
    named = Workspace(workspace).root / "runs" / run
    run = named if named.is_dir() and not user_path(run).is_dir() else user_path(run)
    if not (run / RESULTS).exists():
        raise VqlaError(f"{run} holds no finished run; repeat the command that started it.")
    return read_document(run / RESULTS, Results, "delete it and repeat the command that made the run")


def predictions_file(run: Path, test: str, stage: int | None = None, blind: bool = False) -> Path:
    """Where the predictions for a test set are: the final ones, or those after `Results.stages[stage]`."""
    folder = run / "predictions" if stage is None else run / "predictions" / f"stage-{stage + 1}"
    return (folder / "blind" if blind else folder) / f"{test}.jsonl"


def load_predictions(run: Path, test: str, stage: int | None = None, blind: bool = False) -> list[Prediction]:
    return list(read_lines(predictions_file(run, test, stage, blind), Prediction))
