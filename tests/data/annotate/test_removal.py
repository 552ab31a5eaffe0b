"""Frames that are removed for good."""

import pytest
from PIL import Image

from tests.data.annotate.client import Client, pairs_of, tool
from tests.data.annotate.sources import HOOK, tool_at, write_video
from tests.data.features.helpers import tiny_resnet
from vqla_data import build_dataset, extract_features, open_dataset, recipe_for
from vqla_data.features.file import FeatureFile


def remove(client, index, other, status=200):
    request = {"index": index, "version": client.view(index)["version"], "other": other}
    return client.post("remove", request | {"revision": client.progress()["revision"]}, status)


def numbers(dataset, video="case1"):
    return [scene.frame.frame for scene in dataset.scenes() if scene.frame.video == video]


@pytest.mark.parametrize("lose_file", [False, True])
def test_pictures_and_features_go_and_no_rebuild_brings_them_back(workspace, tmp_path, lose_file):
    def pictures():
        return sorted(int(file.stem[5:]) for file in workspace.frames("video").glob("case1*/*.jpg"))

    for case in (1, 2):
        write_video(workspace.raw("video") / f"case{case}.avi", seed=case, frames=5, rate=2)
    build_dataset("video", fps=2)
    client = Client(build_dataset("video", fps=1)).add_names(tool=["hook"])
    for index in range(6):
        client.save(index, [tool("hook", tool_at(index % 5))])
    tiny_resnet(tmp_path / "backbone")
    extract_features([open_dataset("video")], recipe_for(tmp_path / "backbone"))
    layout = client.get("outline")["layout"]

    assert remove(client, 2, 1) == {"removed": 2}
    assert (numbers(open_dataset("video")), pictures()) == ([0, 6, 8], [0, 6, 7, 8, 9])
    rows = [row[:2] for file in workspace.features("video").rglob("*.h5") for row in FeatureFile(file).index]
    assert sorted(rows) == [("case1", 0), ("case1", 6), ("case1", 8), ("case2", 0)]
    assert client.http.get("/api/frames/1", headers={"X-VQLA-Layout": layout}).status_code == 410
    assert client.objects(1, "box") == [(tool_at(3),)]

    if lose_file:
        workspace.annotations("video").unlink()
    assert numbers(build_dataset("video", fps=2)) == pictures() == [0, 6, 7, 8, 9]
    assert "edit-frame-gone" not in {finding.code for finding in open_dataset("video").findings()}


def test_source_files_stay_and_the_last_frames_cannot_be_removed(m2cai, workspace):
    files, client = sorted(workspace.raw("m2cai").rglob("*")), Client(m2cai)
    client.save(5, [tool("hook", HOOK)])
    remove(client, 0, 3)
    remove(client, 0, 3, status=422)
    assert sorted(workspace.raw("m2cai").rglob("*")) == files
    assert numbers(build_dataset("m2cai"), "v01") == []
    assert len(pairs_of(m2cai, 1, "v07")) == 2


def test_a_picture_without_a_number_stays_removed(workspace):
    folder = workspace.raw("video") / "case1"
    folder.mkdir(parents=True)
    for shade, name in enumerate(("before", "face", "inside")):
        Image.new("RGB", (20, 20), (shade, 0, 0)).save(folder / f"{name}.png")
    remove(Client(build_dataset("video")), 1, 1)
    Image.new("RGB", (20, 20), (9, 9, 0)).save(folder / "added.png")
    paths = {scene.frame.path for scene in build_dataset("video").scenes()}
    assert paths == {"case1/added.png", "case1/before.png", "case1/inside.png"}
