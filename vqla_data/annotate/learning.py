"""The Learn button: `vqla-train prelabel` in the background. It stores its proposals, and the page finds them there."""

import subprocess
import sys
import threading
from typing import Any

from vqla_data.store.dataset import Dataset

# As a program, because this package never imports the trainer.
PROGRAM = (sys.executable, "-P", "-c", "from vqla_train.cli import main; main()")


class Learning:
    """At most one run of the program."""

    def __init__(self, dataset: Dataset, backbone: str | None = None) -> None:
        self._command = [*PROGRAM, "prelabel", dataset.name, f"--workspace={dataset.workspace.root}", "--background"]
        self._command += [f"--backbone={backbone}"] if backbone else []
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self._line = ""

    def status(self) -> dict[str, Any]:
        """Whether it runs, and the last thing that it said."""
        return {"running": self._process is not None, "lines": [self._line] if self._line else []}

    def start(self) -> None:
        with self._lock:
            if self._process is None:
                self._line = "Starting to learn…"
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    errors="replace",
                )
                threading.Thread(target=self._listen, args=(self._process,), daemon=True).start()

    def _listen(self, process: subprocess.Popen[str]) -> None:
        with process:
            for line in process.stdout or ():
                if line.strip() and self._process is process:
                    self._line = line.strip()
        with self._lock:
            if self._process is process:
                self._process = None

    def cancel(self) -> None:
        """Stop it. The proposals so far stay."""
        with self._lock:
            if process := self._process:
                self._process, self._line = None, "Learning was cancelled."
                process.terminate()
                process.wait()
