"""A run's folder: whose it is, its checkpoints, and its finished files."""

import hashlib
import shutil
from pathlib import Path

from pydantic import Field

from vqla_data.errors import VqlaError, first_few
from vqla_data.schema import FORMAT_VERSION, Record
from vqla_data.store.atomic import atomic_file, atomic_folder, write_text
from vqla_data.store.records import read_document, write_lines
from vqla_train.core.results import RESULTS, Results, StageResult, predictions_file
from vqla_train.engine.learner import SAMPLES
from vqla_train.runs.evaluation import Marks
from vqla_train.runs.settings import StoredConfig, flatten
from vqla_train.runs.trained_model import MODEL, TrainedModel

CONFIG, STATE = "config.json", "progress.json"


class RunIdentity(Record):
    """All that decides a run's results."""

    format_version: int = FORMAT_VERSION
    config: StoredConfig
    stages: list[str]
    data: dict[str, str] = Field(description="A digest of each dataset's pairs and features.")
    start: str | None = Field(None, description="A digest of the model that `--from` named.")

    def essentials(self) -> dict[str, object]:
        """Where and with how much memory a run trains is not part of it, so it can go on elsewhere."""
        return flatten(self.model_dump(exclude={"config": {"device": True, "train": {"feature_gb", "cuda_graphs"}}}))

    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.essentials().items())).encode()).hexdigest()[:8]


class RunState(Record):
    """How far a run has come."""

    format_version: int = FORMAT_VERSION
    steps: int = 0
    results: list[StageResult] = []
    seconds: float = Field(0.0, description="With `losses`: of the stages since the last scored one.")
    losses: list[float] = []


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path / "checkpoints" / "unfinished"

    def claim(self, identity: RunIdentity) -> None:
        """Make this the folder of that run, unless it holds anything else."""
        if (self.path / CONFIG).exists():
            stored = read_document(self.path / CONFIG, RunIdentity, "give another folder with --out").essentials()
            wanted = identity.essentials()
            changed = sorted(key for key in stored.keys() | wanted.keys() if stored.get(key) != wanted.get(key))
            if changed and (self.finished() or self.last_checkpoint()):
                raise VqlaError(
                    f"{self.path} holds a run that differs in "
                    f"{first_few(key.removeprefix('config.') for key in changed)}, "
                    "and is left as it is; give another folder with --out."
                )
            if changed:
                shutil.rmtree(self.scratch, ignore_errors=True)
            else:
                return
        elif self.path.exists() and any(not file.name.startswith(".") for file in self.path.iterdir()):
            raise VqlaError(f"{self.path} is not empty and holds no run; give a new folder with --out.")
        write_text(self.path / CONFIG, identity.model_dump_json(indent=2))

    def finished(self) -> bool:
        return (self.path / RESULTS).exists()

    def checkpoint(self, steps: int) -> Path:
        return self.path / "checkpoints" / f"stage-{steps}"

    def last_checkpoint(self) -> Path | None:
        found = (self.path / "checkpoints").glob("stage-*")
        return max(found, key=lambda folder: (len(folder.name), folder.name), default=None)

    def state(self) -> RunState:
        last = self.last_checkpoint()
        return read_document(last / STATE, RunState, f"delete {last} and run again") if last else RunState()

    def save_checkpoint(self, trained: TrainedModel, state: RunState) -> None:
        with atomic_folder(self.checkpoint(state.steps)) as folder:
            trained.save(folder)
            (folder / STATE).write_text(state.model_dump_json(), encoding="utf-8")
        shutil.rmtree(self.scratch, ignore_errors=True)

    def save_predictions(self, marks: Marks, stage: int | None, blind: bool) -> None:
        for test, found in marks.items():
            with atomic_file(predictions_file(self.path, test, stage, blind)) as partial:
                write_lines(partial, (one.prediction for one in found))

    def stored_bytes(self, steps: int) -> int:
        files = (file for file in self.checkpoint(steps).iterdir() if file.is_file() and file.name != STATE)
        return sum(file.stat().st_size for file in files)

    def finish(self, steps: int, results: Results) -> None:
        with atomic_folder(self.path / MODEL) as folder:
            left_out = shutil.ignore_patterns(SAMPLES, STATE)
            shutil.copytree(self.checkpoint(steps), folder, ignore=left_out, dirs_exist_ok=True)
        write_text(self.path / RESULTS, results.model_dump_json(indent=2))
