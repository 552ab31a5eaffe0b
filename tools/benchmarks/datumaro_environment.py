"""Datumaro's pinned versions need an environment of their own. Run as a program, this prints its interpreter."""

import os
import subprocess
import sys
import venv
from pathlib import Path

DATUMARO = "datumaro==1.13.12"
ENVIRONMENT = Path(__file__).parents[2] / ".venv" / "datumaro"


def datumaro_python() -> Path:
    """The environment's interpreter. The first call installs it."""
    python, ready = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python"), ENVIRONMENT / DATUMARO
    if not ready.exists():
        print(f"Installing {DATUMARO} into {ENVIRONMENT} ...", file=sys.stderr)
        venv.create(ENVIRONMENT, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", DATUMARO], check=True, stdout=sys.stderr)
        ready.touch()
    return python


if __name__ == "__main__":
    print(datumaro_python())
