import json
import shutil

import av
import pytest

from tests.data.audit.sources import picture
from vqla_data import (
    VqlaError,
    build_dataset,
    housekeeping,
    list_workspace,
    open_dataset,
    remove_dataset,
    rename_dataset,
)
from vqla_data.build import edited_scenes
from vqla_data.schema import Box, SceneObject
from vqla_data.store.annotations import Edit, Labels, open_annotations
from vqla_train import evaluate, run_sequence


def annotate(dataset, scene):
    edit = Edit(
        labels=Labels(objects=[SceneObject(name="hook", box=Box(1, 1, 30, 30), origin="manual")]),
        source_digest=edited_scenes.digest(edited_scenes.labels_of(scene)),
        size=(scene.frame.width, scene.frame.height),
    )
    with open_annotations(dataset.workspace.annotations(dataset.name), write=True) as annotations:
        annotations.add_edit(scene.frame.key, edit)


@pytest.fixture
def footage(workspace, tmp_path):
    """The dataset `theatre`, of two annotated video files."""
    (tmp_path / "videos").mkdir()
    for seed in (1, 2):
        with av.open(tmp_path / f"videos/case{seed}.mp4", "w") as file:
            stream = file.add_stream("mpeg4", 25, width=320, height=200)
            file.mux([*stream.encode(av.VideoFrame.from_image(picture(seed))), *stream.encode()])
    dataset = build_dataset("video", tmp_path / "videos", "theatre")
    for scene in list(dataset.scenes()):
        annotate(dataset, scene)
    return open_dataset("theatre")


def pictures_are_there(dataset):
    return all(dataset.image_path(scene.frame) for scene in dataset.scenes())


@pytest.mark.parametrize("interrupted", [False, True])
def test_all_follows_a_rename(footage, workspace, tmp_path, monkeypatch, interrupted):
    monkeypatch.setattr("vqla_train.report.run.write_run_report", lambda *_: None)
    pairs, run = list(footage.pairs()), run_sequence(["theatre"], method="blind")
    scores = evaluate(run)
    build_dataset("video", footage.image_root, "stills")
    if interrupted:
        with monkeypatch.context() as patch, pytest.raises(TypeError):
            patch.setattr(housekeeping, "_save_manifest", None)
            rename_dataset("theatre", "between")
    rename_dataset("theatre", "between")
    renamed = rename_dataset("between", "ward")
    assert not [path for path in workspace.root.glob("*/*") if path.stem in ("theatre", "between")]
    assert pictures_are_there(renamed) and pictures_are_there(open_dataset("stills"))
    assert list(open_dataset("ward").pairs()) == pairs
    assert list(build_dataset("video", tmp_path / "videos", "ward").pairs()) == pairs
    assert evaluate(run) == scores


def test_a_rename_replaces_nothing(footage, tmp_path):
    build_dataset("video", tmp_path / "videos", "other")
    with pytest.raises(VqlaError, match="already"):
        rename_dataset("other", "theatre")
    remove_dataset("theatre")
    with pytest.raises(VqlaError, match="still kept"):
        rename_dataset("other", "theatre")


def test_annotations_are_deleted_only_when_asked(footage, workspace, tmp_path, cli):
    pairs = list(footage.pairs())
    workspace.annotations("theatre").write_bytes(b"")  # so that the dataset holds the only copy
    assert "Kept" in cli("vqla-data", "remove", "theatre").stdout
    found = list_workspace()
    assert (found.datasets, [entry.name for entry in found.kept]) == ([], ["theatre"])
    assert list(build_dataset("video", tmp_path / "videos", "theatre").pairs()) == pairs
    assert cli("vqla-data", "remove", "theatre", "--annotations").returncode == 0
    assert not [path for path in workspace.root.rglob("*") if path.is_file()]


def test_frames_that_are_a_source_stay(footage, workspace):
    stills = build_dataset("video", footage.image_root, "stills")
    remove_dataset("theatre", annotations=True)
    assert pictures_are_there(stills)
    picture(1).save(shutil.copytree(stills.folder, workspace.frames("own") / "case1") / "1.png")
    build_dataset("video", workspace.frames("own"), "own")
    assert remove_dataset("own") == [workspace.frames("own")]


def test_a_stored_workspace_is_listed_renamed_and_removed(workspace, cli, request):
    def listed():
        return json.loads(cli("vqla-data", "list", "--json").stdout)

    assert listed()["datasets"] == [] and not workspace.root.exists()
    shutil.unpack_archive(request.config.rootpath / "tests/stored/version-1.zip", workspace.root)
    found = listed()
    assert [entry["name"] for entry in found["runs"]] == ["analytic", "blind", "cs-vqla", "er"]
    assert found["features"][0]["bytes"] == 4 * 28582
    assert found["datasets"][1]["bytes"] == sum(file.stat().st_size for file in workspace.dataset("second").iterdir())
    assert "first, second" in cli("vqla-data", "list").stdout
    scores = evaluate(workspace.run("blind"))
    assert cli("vqla-data", "rename", "first", "third").returncode == 0
    assert evaluate(workspace.run("blind")) == scores
    for name in ("second", "runs/er"):
        assert cli("vqla-data", "remove", name).returncode == 0
    found = listed()
    assert (found["features"][0]["datasets"], len(found["runs"])) == (["third"], 3)
    assert [cli("vqla-data", "remove", name).returncode for name in ("runs/..", "features/..", "..")] == [1, 1, 2]
