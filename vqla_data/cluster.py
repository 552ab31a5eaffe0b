"""Map a function over jobs, in this process or on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import TypeVar

from vqla_data.runtime.ray_jobs import join, map_on_ray

J = TypeVar("J")
R = TypeVar("R")


class Cluster(ExitStack):
    """Where jobs run: here with no address, on a Ray cluster by its address, or on a new one with `local`.

    Use it in a `with` block. Ray is joined only when there is a job, and left at the end of the block, which stops
    unfinished jobs.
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
            yield from map_on_ray(join(self.address, self), function, jobs, gpu)
