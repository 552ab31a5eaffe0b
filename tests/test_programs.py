"""What both programs promise of every command."""

import re
import subprocess
import sys

import pytest

from vqla_data import __version__

COMMANDS = {
    "vqla-data": ["build", "validate", "audit", "card", "sample", "annotate", "export", "extract-features"],
    "vqla-train": ["demo", "methods", "sequence", "compare", "evaluate", "score", "ask", "propose"],
}


@pytest.mark.parametrize("program", COMMANDS)
def test_help_loads_nothing_heavy(program):
    package = program.replace("-", "_")
    code = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); from {package}.cli import main; main()"
    printed = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True).stdout
    assert set(COMMANDS[program]) <= set(printed.split())
    assert not {"torch", "cv2", "numpy", "pydantic", "PIL"} & set(printed.split())


@pytest.mark.parametrize(("program", "command"), [(p, c) for p, commands in COMMANDS.items() for c in commands])
def test_each_command_s_help_has_an_example(cli, program, command):
    assert re.search(rf"Examples?:\s+{program} {command}", cli(program, command, "--help").stdout)


@pytest.mark.parametrize("program", COMMANDS)
def test_version_completion_and_exit_status(cli, program):
    assert cli(program, "--version").stdout == f"vqla {__version__}\n"
    assert "--install-completion" in cli(program, "--help").stdout
    assert cli(program, "no-such-command").returncode == 2
    absent = cli(program, *(["validate", "absent"] if program == "vqla-data" else ["evaluate", "absent"]))
    assert (absent.returncode, absent.stderr.startswith("Error: "), absent.stdout) == (1, True, "")
