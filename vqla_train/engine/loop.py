"""The one gradient loop."""

import math
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from vqla_data.errors import VqlaError
from vqla_data.progress import progress_bar, say
from vqla_train.core.tensors import load_tensors, prefixed, save_tensors, under
from vqla_train.engine.config import TrainConfig
from vqla_train.engine.learner import StageContext
from vqla_train.engine.step import Stepper
from vqla_train.engine.table import SampleTable
from vqla_train.models.base import Model

EPOCH_FILE = "epoch.safetensors"
# A checkpoint of the `paper` model takes longer to write than a GPU takes for an epoch. So an epoch is saved
# unless, at this pace, saving would take over a tenth of the training time.
TRAINING_SECONDS_PER_GB = 20
ALWAYS_SAVED_GB = 0.25
BLOWN_UP = 10
"""A stage has diverged if it ends with its loss this many times its lowest."""


@contextmanager
def own_randomness(device: str) -> Iterator[None]:
    """Leave the caller's random numbers as they were."""
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if device == "cuda" else []):
        yield


def reseed(device: str, *parts: object) -> None:
    """Seed from where the run is, so that it goes on after a stop exactly as it would have."""
    seed = zlib.crc32(repr(parts).encode())
    torch.default_generator.manual_seed(seed)
    if device == "cuda":
        torch.cuda.manual_seed(seed)


@dataclass(frozen=True)
class Schedule:
    title: str
    seed: tuple[int, int]
    epochs: int
    learning_rate: float
    config: TrainConfig

    def rate(self, step: int, steps: int) -> float:
        warmup = int(self.config.warmup * steps)
        if step < warmup:
            done, of = step + 1, warmup
        else:
            done, of = (steps - step, steps - warmup) if self.config.decay else (1, 1)
        if self.config.cosine:
            return self.learning_rate * (1 - math.cos(math.pi * done / of)) / 2
        return self.learning_rate * done / of


@dataclass
class Progress:
    losses: list[float] = field(default_factory=list)
    seconds: float = 0.0
    first_loss: float | None = None
    best_score: float | None = None
    best_epoch: int = -1
    best: dict[str, Tensor] = field(default_factory=dict)

    def save(self, path: Path, model: nn.Module, stepper: Stepper) -> None:
        tensors = (
            prefixed("model", model.state_dict()) | prefixed("adam", stepper.state()) | prefixed("best", self.best)
        )
        save_tensors(path, tensors, {name: value for name, value in vars(self).items() if name != "best"})

    @classmethod
    def restore(cls, path: Path, model: nn.Module, stepper: Stepper) -> "Progress":
        tensors, notes = load_tensors(path)
        model.load_state_dict(under("model", tensors))
        stepper.restore(under("adam", tensors))
        return cls(**notes, best=under("best", tensors))


def _diverged(how: str) -> VqlaError:
    return VqlaError(f"The loss {how}; lower the learning rate or the method's loss weights with --set.")


def fit(
    model: Model,
    stepper: Stepper,
    table: SampleTable,
    schedule: Schedule,
    context: StageContext,
    validate: Callable[[], float] | None = None,
) -> None:
    """Train for the schedule's epochs. With `validate`, end on the epoch that it scores best; else on the last."""
    progress, file = Progress(), context.scratch and context.scratch / EPOCH_FILE
    if file and file.exists():
        progress = Progress.restore(file, model, stepper)
        context.borrowed_seconds += progress.seconds
        say(f"Resuming after epoch {len(progress.losses)} of {schedule.epochs}.")
    size = schedule.config.batch_size
    steps, saved_at = table.steps(size), progress.seconds
    gigabytes = 3 * sum(parameter.nbytes for parameter in model.parameters()) / 1e9

    with progress_bar(schedule.title, schedule.epochs * steps) as advance:
        advance(len(progress.losses) * steps)
        for epoch in range(len(progress.losses), schedule.epochs):
            started = time.perf_counter()
            reseed(table.device, *schedule.seed, "epoch", epoch)
            model.train()
            total = torch.zeros((), device=table.device)
            batches = table.epoch(size, stepper.capture, pixels=epoch >= schedule.epochs - model.pixel_epochs)
            for step, batch in enumerate(batches, epoch * steps):
                total += stepper(batch, schedule.rate(step, schedule.epochs * steps))
                if step == 0:
                    progress.first_loss = total.item()
                advance(1)
            loss = total.item() / steps
            if not math.isfinite(loss):
                raise _diverged(f"became NaN or infinite in epoch {epoch + 1} of {schedule.title}")
            progress.losses.append(loss)
            context.on_epoch(epoch, loss)
            if validate and (score := validate()) > (-math.inf if progress.best_score is None else progress.best_score):
                progress.best_score, progress.best_epoch = score, epoch
                progress.best = {name: value.clone() for name, value in model.state_dict().items()}
            progress.seconds += time.perf_counter() - started
            due = gigabytes < ALWAYS_SAVED_GB or progress.seconds - saved_at > TRAINING_SECONDS_PER_GB * gigabytes
            if file and due:
                progress.save(file, model, stepper)
                saved_at = progress.seconds
    if progress.best:
        model.load_state_dict(progress.best)
    kept = progress.losses[progress.best_epoch]
    lowest = min(progress.first_loss or math.inf, *progress.losses)
    # A loss near 0 may swing by any factor, so it must also have grown by as much as one wrong guess costs.
    if kept > max(BLOWN_UP * lowest, lowest + max(schedule.config.mu, schedule.config.box_scale)):
        raise _diverged(f"grew from {lowest:.3g} to {kept:.3g} in {schedule.title}")
    context.losses += progress.losses
