"""A stage that several runs train alike is trained once."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic_core import to_json
from torch import nn

from vqla_data.progress import logger
from vqla_data.store.atomic import locked
from vqla_train.core.tensors import load_tensors, save_tensors
from vqla_train.engine.learner import StageContext


@contextmanager
def shared_weights(context: StageContext, model: nn.Module, alike: object | None) -> Iterator[bool]:
    """Load the weights that a run with the same `alike` left and yield True, or yield False and leave these."""
    if context.shared is None or alike is None:
        yield False
        return
    file = context.shared / f"{hashlib.sha256(to_json(alike)).hexdigest()[:16]}.safetensors"
    with locked(file):
        if file.exists():
            logger.debug("Taking this stage from a run that trained it alike.")
            weights, notes = load_tensors(file)
            model.load_state_dict(weights)
            context.losses, context.borrowed_seconds = notes["losses"], notes["seconds"]
            yield True
        else:
            started = time.perf_counter()
            yield False
            seconds = context.borrowed_seconds + time.perf_counter() - started
            save_tensors(file, model.state_dict(), {"losses": context.losses, "seconds": seconds})
