"""Training curves, for TensorBoard where it is installed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any


@contextmanager
def loss_curve(folder: Path, stage: str) -> Iterator[Callable[[int, float], None]]:
    """Yield a function that records an epoch's loss."""
    writers: list[Any] = []

    def record(epoch: int, loss: float) -> None:
        if not writers and find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            writers.append(SummaryWriter(str(folder), flush_secs=10))
        for writer in writers:
            writer.add_scalar(f"loss/{stage}", loss, epoch + 1)

    try:
        yield record
    finally:
        for writer in writers:
            writer.close()
