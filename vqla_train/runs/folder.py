"""A run's folder: whose it is, its checkpoints, and its finished files."""

import hashlib
import itertools
import shutil
from pathlib import Path
from typing import Any

from pydantic import Field

from vqla_data.errors import VqlaError, first_few
from vqla_data.progress import say
from vqla_data.schema import FORMAT_VERSION, Record
from vqla_data.store.atomic import atomic_file, atomic_folder, write_text
from vqla_data.store.records import read_document, write_lines
from vqla_train.core.results import RESULTS, Results, StageResult, predictions_file
from vqla_train.engine.learner import SAMPLES
from vqla_train.runs.evaluation import Marks
from vqla_train.runs.settings import flatten
from vqla_train.runs.stored_config import StoredConfig
from vqla_train.runs.trained_model import MODEL, TrainedModel

CONFIG, STATE = "config.json", "progress.json"
OUTPUTS = (RESULTS, MODEL, "report.html", "examples.html", "predictions", "checkpoints", "tensorboard")
"""What a run writes, in the order in which it can be removed without leaving a run that looks finished."""


class RunIdentity(Record):
    """All that decides a run's results."""

    format_version: int = FORMAT_VERSION
    config: StoredConfig
    stages: list[str]
    data: dict[str, str] = Field(description="A digest of each dataset's pairs and features.")
    start: str | None = Field(None, description="A digest of the model that `--from` named.")
    features: str | None = Field(None, description="The recipe's name, however the backbone was given.")
    plan: str | None = Field(None, description="A digest of the pairs that each stage learns and is tested on.")
    code: str | None = Field(None, description="A digest of the method's and the model's code; null in version 1.")

    def essentials(self) -> dict[str, object]:
        """Where and with how much memory a run trains is not part of it, so it can be resumed elsewhere."""
        incidental: dict[str, Any] = {"device": True, "backbone": True, "train": {"feature_gb", "cuda_graphs"}}
        found = flatten(self.model_dump(exclude={"format_version": True, "config": incidental}))
        return found | {"config.method": self.config.name, "config.model.architecture": self.config.model_name}

    def differences(self, stored: "RunIdentity") -> list[str]:
        """The keys in which a stored run differs. One of format version 1 has no digests to compare."""
        ours, theirs = self.essentials(), stored.essentials()
        keys = sorted(key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key))
        return [key for key in keys if stored.code or key.startswith(("config.", "stages", "code"))]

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

    def claim(self, identity: RunIdentity, force: bool = False) -> None:
        """Make this the folder of that run. Another run's results are deleted only with `force`."""
        if (self.path / CONFIG).exists():
            stored = read_document(self.path / CONFIG, RunIdentity, "give another folder with --out")
            changed = identity.differences(stored)
            if not changed and not force:
                return
            if force or not (self.finished() or self.last_checkpoint()):
                for path in (self.path / name for name in OUTPUTS):
                    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            elif changed == ["code"]:
                self._set_aside()
            else:
                raise VqlaError(
                    f"{self.path} holds a run that differs in "
                    f"{first_few(key.removeprefix('config.') for key in changed)}, "
                    "and is left as it is; give another folder with --out, or replace it with --force."
                )
        elif self.path.exists() and any(not file.name.startswith(".") for file in self.path.iterdir()):
            raise VqlaError(f"{self.path} is not empty and holds no run; give a new folder with --out.")
        write_text(self.path / CONFIG, identity.model_dump_json(indent=2))

    def _set_aside(self) -> None:
        places = (self.path / "superseded" / str(number) for number in itertools.count(1))
        kept = next(place for place in places if not (place / CONFIG).exists())
        say(f"The code has changed since this run, so it is trained again. The old one is kept in {kept}.")
        kept.mkdir(parents=True, exist_ok=True)
        for name in OUTPUTS:
            if (self.path / name).exists():
                (self.path / name).rename(kept / name)
        shutil.copyfile(self.path / CONFIG, kept / CONFIG)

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
