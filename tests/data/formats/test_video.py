import pytest

from tests.data.formats.files import errors, film, picture, put
from vqla_data import build_dataset, open_dataset
from vqla_data.build import edits
from vqla_data.formats.clips import Clip
from vqla_data.images import load_image
from vqla_data.schema import Box, SceneObject
from vqla_data.store.annotations import Edit, Labels, open_annotations

pytestmark = pytest.mark.usefixtures("workspace")


def keys(dataset):
    return [scene.frame.key for scene in dataset.scenes()]


def test_frames_keep_the_videos_numbers_and_are_taken_once(tmp_path, monkeypatch):
    source = film(tmp_path / "s/op.avi").rename(tmp_path / "s/opé 1.avi").parent
    dataset = build_dataset("video", source, fps=2)
    assert keys(dataset) == [("opé 1", n) for n in range(0, 30, 5)]
    for scene in dataset.scenes():
        assert not scene.labelled
        assert load_image(dataset.image_path(scene.frame)).mean() == pytest.approx(8 * scene.frame.frame, abs=3)
    monkeypatch.delattr(Clip, "_decode")
    assert len(keys(build_dataset("video", source, fps=1))) == 3


def test_annotated_frames_survive_another_rate_and_a_failed_build(tmp_path, workspace):
    source = film(tmp_path / "s/op.avi").parent
    scene = list(build_dataset("video", source, fps=2).scenes())[1]
    labels = Labels(objects=[SceneObject(name="hook", box=Box(1, 2, 30, 40))])
    with open_annotations(workspace.annotations("video"), write=True) as store:
        store.add_edit(
            ("op", 5), Edit(labels=labels, source_digest=edits.digest(edits.labels_of(scene)), size=(64, 48))
        )
    assert list(build_dataset("video", source, fps=1).frames()) == [("op", 5)]
    film(source / "op.avi", shade=1)
    put(source / "z.mp4", "broken")
    errors("video", source)
    dataset = open_dataset("video")
    assert load_image(dataset.image_path(dataset.frames()["op", 5])).mean() == pytest.approx(40, abs=3)


def test_parts_of_one_video_are_numbered_on(tmp_path):
    film(tmp_path / "s/case1/part10.avi", 10)
    film(tmp_path / "s/case1/part2.avi", 15)
    dataset = build_dataset("video", tmp_path / "s", video_pattern=r"(case\d+)/")
    assert keys(dataset) == [("case1", 0), ("case1", 10), ("case1", 15)]


def test_folders_of_frames(tmp_path):
    for video in ("seq_1", "seq_2"):
        picture(tmp_path / "s" / video / "frame066.png")
    assert keys(build_dataset("video", tmp_path / "s")) == [("seq_1", 66), ("seq_2", 66)]
