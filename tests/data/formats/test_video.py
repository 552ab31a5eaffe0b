import numpy as np
import pytest

from tests.data.formats.files import errors, film, picture, put
from tests.data.video import films
from vqla_data import build_dataset, open_dataset
from vqla_data.build import edited_scenes
from vqla_data.formats.clips import Clip, frames_between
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
            ("op", 5),
            Edit(labels=labels, source_digest=edited_scenes.digest(edited_scenes.labels_of(scene)), size=(64, 48)),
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


def test_damage_is_named_and_the_frames_after_it_are_taken(tmp_path):
    films.spoil(films.film(tmp_path / "s/op.mp4", 100), 43)
    films.film(tmp_path / "s/whole.ts", 26, codec="mpeg2video")
    dataset = build_dataset("video", tmp_path / "s")
    for scene in dataset.scenes():
        assert (
            films.number_shown(load_image(dataset.image_path(scene.frame)))
            == scene.frame.frame
            == 25 * scene.frame.time
        )
    assert keys(dataset) == [("op", 0), ("op", 25), ("op", 50), ("op", 75), ("whole", 0), ("whole", 25)]
    assert [(f.code, f.file) for f in dataset.findings() if f.code.startswith("video-")] == [
        ("video-damaged", "op.mp4")
    ]


def test_a_redacted_video_of_the_same_size_drops_its_old_frames(tmp_path, workspace):
    def record(redacted):
        def paint(number):
            return np.full((240, 320, 3), 0 if number == redacted else 200, np.uint8)

        return films.film(tmp_path / "s/op.avi", 40, rate=1, codec="rawvideo", paint=paint).stat().st_size

    size = record(None)
    build_dataset("video", tmp_path / "s")
    assert record(1) == size > 4_000_000
    build_dataset("video", tmp_path / "s")
    [saved] = workspace.frames("video").glob("*/frame000001.jpg")
    assert load_image(saved).max() < 3


def test_the_frames_between_two_samples(tmp_path):
    dataset = build_dataset("video", films.film(tmp_path / "s/op.mp4", 60))
    _, first, second = (dataset.image_path(scene.frame) for scene in dataset.scenes())
    assert [films.number_shown(frame.pixels()) for frame in frames_between(first, second)] == list(range(26, 50))
