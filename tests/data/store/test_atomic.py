import shutil
import threading

import pytest

from tools.benchmarks.train_data import generate_dataset
from vqla_data import UsageError, VqlaError, build_dataset, open_dataset
from vqla_data.store.atomic import atomic_file, atomic_folder, locked


@pytest.fixture
def dataset(workspace):
    return generate_dataset(workspace, "one", ["hook", "grasper"], {"train": 3, "test": 2}, channels=2)


def test_a_failed_write_leaves_the_old_file_and_folder(tmp_path):
    (tmp_path / "folder").mkdir()
    for file in ("file", "folder/file"):
        (tmp_path / file).write_bytes(b"old")
    with (
        pytest.raises(OSError, match="full"),
        atomic_file(tmp_path / "file") as a,
        atomic_folder(tmp_path / "folder") as b,
    ):
        a.write_bytes(b"new")
        (b / "file").write_bytes(b"new")
        raise OSError("full")
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [b"old", b"old"]


def test_a_dataset_opens_after_a_kill_between_the_two_renames(dataset):
    shutil.copytree(dataset.folder, dataset.folder.with_name(".one.partial"))
    dataset.folder.rename(dataset.folder.with_name(".one.previous"))
    assert dataset.workspace.dataset_names() == ["one"]
    assert len(list(open_dataset("one").pairs())) == 35


def test_a_second_writer_waits(dataset, capsys):
    second = threading.Thread(
        target=build_dataset, args=("voc", dataset.manifest.source, "one"), kwargs={"max_frames": 1}
    )
    with locked(dataset.folder):
        second.start()
        said = ""
        while "Waiting" not in said and second.is_alive():
            second.join(0.05)
            said += capsys.readouterr().err
        assert len(open_dataset("one").frames()) == 5
    second.join()
    assert len(open_dataset("one").frames()) == 2


def test_a_reader_never_mixes_two_builds(dataset):
    build_dataset("voc", dataset.manifest.source, "one", max_frames=1)
    with pytest.raises(VqlaError, match="rebuilt"):
        dataset.pairs()


def test_a_newer_format_is_refused_with_the_remedy(dataset):
    (dataset.folder / "manifest.json").write_text('{"format_version": 99, "new": 1}', encoding="utf-8")
    with pytest.raises(VqlaError, match="upgrade"):
        open_dataset("one")


@pytest.mark.parametrize("name", ["..", "../x", "a/b", "a\\b", "", ".hidden", "c:x"])
def test_a_name_cannot_leave_the_workspace(workspace, name):
    with pytest.raises(UsageError):
        workspace.dataset(name)
