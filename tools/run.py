"""Set up `.venv`, then run the demo, the tests or the benchmarks. It needs only Python 3.11 or newer.

python tools/run.py demo
python tools/run.py test [PYTEST ARGUMENTS]
python tools/run.py bench [--json] [BENCHMARK...]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
# The extra that each command installs, and what it runs.
COMMANDS = {
    "demo": ("", ["vqla-train", "demo"]),
    "test": ("[test]", ["python", "-m", "pytest"]),
    "bench": ("[test]", ["python", "-m", "tools.benchmarks"]),
}


def install(extra: str) -> None:
    """Unless this version of pyproject.toml is already installed, from this folder."""
    digest = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()[:16]
    if any((ENVIRONMENT / f"installed-{digest}{done}").exists() for done in (extra, "[test]")):
        return
    print(f"Installing into {ENVIRONMENT}; the first time, this takes a few minutes.", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--editable", f".{extra}"]
    if subprocess.run(pip, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("The installation failed; see pip's message above.")
    (ENVIRONMENT / f"installed-{digest}{extra}").touch()


def main(command: str = "", *arguments: str) -> int:
    if command not in COMMANDS:
        print(__doc__, file=sys.stderr)
        return 0 if command in ("-h", "--help") else 2
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("This needs Python 3.11 or newer.")
    extra, (program, *fixed) = COMMANDS[command]
    install(extra)
    return subprocess.run(
        [str(PROGRAMS / program), *fixed, *arguments], cwd=None if command == "demo" else ROOT
    ).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
