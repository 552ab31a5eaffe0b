"""Timing a function or a command."""

import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


def median_seconds(work: Callable[[], object], runs: int = 1) -> float:
    def timed() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(timed() for _ in range(runs))


class Cost(NamedTuple):
    """What a process took, its children included, and what it printed."""

    seconds: float
    cpu_seconds: float
    peak_megabytes: int
    output: str

    def figures(self) -> dict[str, float]:
        return {"cpu_s": self.cpu_seconds, "peak_mb": self.peak_megabytes}


# A process starts with its parent's peak memory, so a small one stands between this process and the measured one.
_MEASURE = """
import resource, subprocess, sys
status, used = subprocess.call(sys.argv[1:]), resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\\n{used.ru_utime + used.ru_stime} {used.ru_maxrss >> (20 if sys.platform == 'darwin' else 10)}", end="")
sys.exit(status)
"""


def cost_of(command: Sequence[str | Path], folder: Path | None = None) -> Cost:
    """Run a program in a folder, from cached bytecode as an installed one runs. Needs a POSIX system."""
    ignored = ("PYTHONDONTWRITEBYTECODE", "VQLA_WORKSPACE")
    environment = {name: value for name, value in os.environ.items() if name not in ignored}
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURE, *command],
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    output, _, figures = done.stdout.rpartition("\n")
    cpu_seconds, peak = figures.split()
    return Cost(time.perf_counter() - started, float(cpu_seconds), int(peak), output)


def run_command(folder: Path, line: str) -> Cost:
    """Run a line such as `vqla-data list` in a folder."""
    program, *arguments = shlex.split(line)
    return cost_of([Path(sys.executable).with_name(program), *arguments], folder)
