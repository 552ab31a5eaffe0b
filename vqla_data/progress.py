"""Progress bars and notes, always on stderr so that stdout holds only results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FLEETING = ContextVar("fleeting", default=False)


@contextmanager
def fleeting_bars() -> Iterator[None]:
    """In this block a finished bar leaves no line behind, for a job that reports its own steps."""
    token = _FLEETING.set(True)
    try:
        yield
    finally:
        _FLEETING.reset(token)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar by a count. Off a terminal, only the finished bar is printed."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    console, fleeting = Console(stderr=True), _FLEETING.get()
    with progress.Progress(
        *columns,
        console=console,
        refresh_per_second=4,
        redirect_stdout=False,
        transient=fleeting,
        disable=fleeting and not console.is_terminal,
    ) as bars:
        task = bars.add_task(description, total=total)
        yield lambda count: bars.advance(task, count)
