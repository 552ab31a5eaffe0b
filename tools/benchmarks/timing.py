"""Timing a function or a command."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path


def median_seconds(work: Callable[[], object], runs: int = 1) -> float:
    def timed() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(timed() for _ in range(runs))


def run_command(folder: Path, line: str) -> None:
    program, *arguments = line.split()
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=folder, check=True, capture_output=True)
