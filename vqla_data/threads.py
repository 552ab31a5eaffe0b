"""Threads that work ahead of a generator."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def unjoined_pool(workers: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """A pool for a generator to yield inside. On leaving, its threads finish their work unawaited.

    The garbage collector may close an abandoned generator in any thread, even in one that is just starting and holds
    the lock that joining a thread needs. Waiting for the pool there would never end.
    """
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False)
