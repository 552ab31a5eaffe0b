"""Joining a Ray cluster, and running jobs on it."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlsplit

from vqla_data.errors import VqlaError
from vqla_data.runtime.allocator import reuse_freed_memory

J = TypeVar("J")
R = TypeVar("R")

RETRIES = 3
JOBS_IN_FLIGHT = 2048


def join(address: str, stack: ExitStack) -> Any:
    """The `ray` module, connected to a cluster until `stack` is closed."""
    try:
        import ray
    except ImportError as error:
        raise VqlaError('--ray needs Ray; in the project folder, run `pip install ".[ray]"`.') from error
    if ray.is_initialized():
        return ray
    try:
        if address not in ("local", "auto"):
            # Ray would retry a wrong address for minutes.
            place = urlsplit(f"//{address}")
            socket.create_connection((place.hostname, place.port or 0), timeout=10).close()
        with private_head() if address == "local" else nullcontext():
            ray.init(address, logging_level="ERROR", log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise VqlaError(
            f"No Ray cluster can be used at '{address}' ({reason}); give the HOST:PORT that `ray start --head` "
            "printed, or 'local'."
        ) from error
    stack.callback(ray.shutdown)
    return ray


@contextmanager
def private_head() -> Iterator[None]:
    """A Ray cluster started in this block uses the loopback address, and contacts nothing outside the machine."""
    from unittest import mock

    with (
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0"),
        # Ray has no setting to leave out its dashboard process, which asks cloud metadata services where it runs
        # even with the dashboard and usage reporting off.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def map_on_ray(ray: Any, function: Callable[[J], R], jobs: list[J], gpu: bool) -> Iterator[tuple[J, R]]:
    """Yield each job with its result, as they finish."""
    if gpu and not ray.cluster_resources().get("GPU"):
        raise VqlaError("The Ray cluster has no GPU; add a node that has one, or run on its CPUs.")
    # max_calls=0 keeps a GPU worker, and the model that it has loaded, for the next job.
    task = ray.remote(num_cpus=1, num_gpus=int(gpu), max_retries=RETRIES, max_calls=0)(_attempt)
    started = ((task.remote(function, job), job) for job in jobs)
    running = dict(islice(started, JOBS_IN_FLIGHT))
    try:
        while running:
            (finished,), _ = ray.wait(list(running))
            result, error = ray.get(finished)
            if error:
                raise error
            running.update(islice(started, 1))
            yield running.pop(finished), result
    except ray.exceptions.RayTaskError:
        raise
    except ray.exceptions.RayError as error:
        raise VqlaError(
            f"Ray lost a job ({type(error).__name__}); check the nodes and their free memory, then run this again: "
            "finished work is kept."
        ) from error


def _attempt(function: Callable[[J], R], job: J) -> tuple[R | None, Exception | None]:
    """Return the errors that commands print, because Ray would add the worker's traceback to their text."""
    reuse_freed_memory()  # the worker's process is ours
    try:
        return function(job), None
    except (VqlaError, OSError) as error:
        return None, error
