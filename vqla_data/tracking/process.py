"""The tracker in a process of its own, so that loading and running it never holds up the annotation server."""

import os
import pickle
import subprocess
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from vqla_data.errors import VqlaError
from vqla_data.runtime.cpus import usable_cpus
from vqla_data.schema import Box
from vqla_data.tracking.interface import Sighting


class TrackerProcess:
    """A `Tracker` for one thread. The process starts with the first call, and stays until `close`."""

    def __init__(self, model: str) -> None:
        self.model = model
        self._process: subprocess.Popen[bytes] | None = None

    def _call(self, *call: Any) -> Any:
        if self._process is None:
            command = [sys.executable, "-P", "-m", "vqla_data.tracking.worker", self.model]
            threads = {"OMP_NUM_THREADS": str(max(1, usable_cpus() - 1))}  # one core stays free for the page
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=threads | os.environ, start_new_session=True
            )
        calls, answers = self._process.stdin, self._process.stdout
        assert calls and answers
        try:
            pickle.dump(call, calls)
            calls.flush()
            answer = pickle.load(answers)
        except (EOFError, OSError, ValueError) as error:
            self.close()
            raise VqlaError("The tracker stopped; the server's terminal may say why.") from error
        if isinstance(answer, str):
            raise VqlaError(answer)
        return answer

    def start(self, key: Hashable, picture: np.ndarray, box: Box) -> None:
        self._call("start", key, picture, box)

    def step(self, key: Hashable, picture: np.ndarray) -> Sighting | None:
        return self._call("step", key, picture)

    def end(self, key: Hashable) -> None:
        if self._process:
            self._call("end", key)

    def close(self) -> None:
        """End the process. Any thread may call this."""
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()
