"""Map a function over jobs, in this process or on a Ray cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any, TypeVar

from vqla_data.errors import VqlaError

J = TypeVar("J")
R = TypeVar("R")

RETRIES = 3
JOBS_IN_FLIGHT = 2048


def usable_cpus() -> int:
    """The cores that this process may run on, which under Slurm are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Cluster(ExitStack):
    """Where jobs run: here with no address, on a Ray cluster by its address, or on a new one with `local`.

    Use it in a `with` block. Ray is joined only when there is a job, and left at the end of the block.
    """

    def __init__(self, address: str | None = None) -> None:
        super().__init__()
        self.address = address

    def map(self, function: Callable[[J], R], jobs: Iterable[J], gpu: bool = False) -> Iterator[tuple[J, R]]:
        """Yield each job with its result, as they finish. On Ray a job gets one CPU core, and one GPU if `gpu`.

        A job whose worker dies is run again, so running it twice must be harmless. Paths in it must be absolute.
        An error that a job raises is raised here.
        """
        if self.address is None:
            yield from ((job, function(job)) for job in jobs)
        elif jobs := list(jobs):
            yield from _map_on_ray(self._join(), function, jobs, gpu)

    def _join(self) -> Any:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        try:
            import ray
        except ImportError as error:
            raise VqlaError('--ray needs Ray; in the project folder, run `pip install ".[ray]"`.') from error
        if not ray.is_initialized():
            local = {"include_dashboard": False} if self.address == "local" else {}
            try:
                ray.init(self.address, logging_level="ERROR", log_to_driver=False, **local)
            except (OSError, ValueError, RuntimeError) as error:
                raise VqlaError(
                    f"No Ray cluster answers at '{self.address}'; give the HOST:PORT that `ray start --head` printed, "
                    "or 'local'."
                ) from error
            self.callback(ray.shutdown)
        return ray


def _map_on_ray(ray: Any, function: Callable[[J], R], jobs: list[J], gpu: bool) -> Iterator[tuple[J, R]]:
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
    finally:
        for unfinished in running:
            ray.cancel(unfinished)


def _attempt(function: Callable[[J], R], job: J) -> tuple[R | None, Exception | None]:
    """Return the errors that commands print, because Ray would add the worker's traceback to their text."""
    try:
        return function(job), None
    except (VqlaError, OSError) as error:
        return None, error
