"""Progress bars and notes, always on stderr so that stdout holds only results.

Notes go to the logger `vqla`. `logging.getLogger("vqla").setLevel(logging.WARNING)` turns them and the bars off.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FLEETING = ContextVar("fleeting", default=False)


class _Stderr(logging.Handler):
    """Writes to whatever `sys.stderr` is at the time, which a progress bar replaces while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


logger = logging.getLogger("vqla")
if not logger.handlers:
    logger.addHandler(_Stderr())
    logger.setLevel(logger.level or logging.INFO)
    logger.propagate = False


@contextmanager
def fleeting_bars() -> Iterator[None]:
    """In this block a finished bar leaves no line behind, for a job that reports its own steps."""
    token = _FLEETING.set(True)
    try:
        yield
    finally:
        _FLEETING.reset(token)


def say(message: str) -> None:
    """Log a note for the user."""
    logger.info(message)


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
        disable=(fleeting and not console.is_terminal) or not logger.isEnabledFor(logging.INFO),
    ) as bars:
        task = bars.add_task(description, total=total)
        yield lambda count: bars.advance(task, count)
