import os
import stat
import subprocess
import sys

import pytest

from vqla_data import VqlaError
from vqla_data.store.atomic import atomic_file, atomic_folder
from vqla_data.store.outputs import claim_folder, output


def write(path, text, workspace):
    with output(path, workspace) as partial:
        partial.write_text(text)


def test_only_an_unchanged_output_is_replaced(tmp_path):
    out, workspace = tmp_path / "page.html", tmp_path / "workspace"
    write(out, "first", workspace)
    write(out, "second", workspace)
    assert out.read_text() == "second"
    out.write_text("second, with the user's notes")
    with pytest.raises(VqlaError, match="was changed"):
        write(out, "third", workspace)
    assert out.read_text() == "second, with the user's notes"


def test_a_refusal_leaves_nothing_behind(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(VqlaError, match="left alone"):
        write(tmp_path / "labels.csv", "page", tmp_path / "workspace")
    with pytest.raises(VqlaError, match="did not write"):
        claim_folder(tmp_path, ".comparison")
    assert [(path.name, path.read_text()) for path in tmp_path.rglob("*")] == [("labels.csv", "mine")]


def test_a_claimed_folder_under_the_home_can_be_resumed(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (claim_folder("~/tables", ".comparison") / "report.html").touch()
    assert claim_folder("~/tables", ".comparison") == tmp_path / "tables"


def test_files_get_the_mode_of_the_umask(tmp_path):
    (tmp_path / "plain").touch()
    with atomic_file(tmp_path / "weights") as file, atomic_folder(tmp_path / "model") as folder:
        for private in (file, folder / "weights"):
            os.close(os.open(private, os.O_CREAT, 0o600))
    assert len({stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("plain", "weights", "model/weights")}) == 1


def test_removing_lock_files_lets_no_two_writers_in(tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("0")
    program = (
        "import sys, pathlib; from vqla_data.store.atomic import locked; file = pathlib.Path(sys.argv[1])\n"
        "for _ in range(150):\n with locked(file): file.write_text(str(int(file.read_text()) + 1))"
    )
    for writer in [subprocess.Popen([sys.executable, "-c", program, counter]) for _ in range(3)]:
        writer.wait()
    assert (counter.read_text(), os.listdir(tmp_path)) == ("450", ["counter"])
