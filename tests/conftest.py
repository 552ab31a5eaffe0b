import os
import subprocess
import sys
from pathlib import Path

import pytest

from vqla_data.runtime.allocator import collect_garbage_rarely

REAL_DATA = Path(os.environ.get("VQLA_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
# These start first, so that parallel workers end on short files, and so together.
LONGEST_FILES = ("test_demo.py", "test_contract.py", "test_faults.py", "test_compare.py", "test_cluster.py")


def pytest_configure():
    collect_garbage_rarely()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA GPU")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets, which is not part of the project."""
    if not REAL_DATA.is_dir():
        pytest.skip("the real datasets are absent; set VQLA_TEST_DATA to their folder")
    return REAL_DATA


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace, which is also the default one."""
    from vqla_data import Workspace

    monkeypatch.setenv("VQLA_WORKSPACE", str(tmp_path / "workspace"))
    return Workspace()


@pytest.fixture
def cli(workspace, monkeypatch, capsys):
    """Run `cli("vqla-data", "build", ...)` in this process; the result has returncode, stdout and stderr."""

    def run(program, *arguments):
        main = __import__(f"{program.replace('-', '_')}.cli", fromlist=["main"]).main
        monkeypatch.setattr(sys, "argv", [program, *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(sys.argv, stop.value.code or 0, *capsys.readouterr())

    return run
