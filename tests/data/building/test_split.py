import random

import pytest

from tests.data.building.sources import HOOK, errors, found, put, qa, voc, xml
from vqla_data import UsageError, VqlaError, build_dataset
from vqla_data.build.split import seeded_test_videos

pytestmark = pytest.mark.usefixtures("workspace")


def videos(folder, *numbers, frames=2):
    return voc(folder / "source", [f"v{n:02d}_{frame}" for n in numbers for frame in range(frames)], images=False)


def test_the_default_test_videos(tmp_path):
    split = build_dataset("m2cai", videos(tmp_path, 1, 7, 9, 10)).manifest.videos
    assert split == {"v01": "train", "v07": "test", "v09": "test", "v10": "train"}


def test_flags_leave_unlisted_videos_out(tmp_path):
    dataset = build_dataset("m2cai", videos(tmp_path, 1, 2, 3, 7), train=["V1"], val=["2"], test=["v03"])
    assert {(pair.video, pair.split) for pair in dataset.pairs()} == {("v01", "train"), ("v02", "val"), ("v03", "test")}


def test_wrong_flags(tmp_path):
    source = videos(tmp_path, 1, 2)
    assert errors("m2cai", source, train=["v01"], test=["1"], skip_invalid=True)[0].code == "video-in-two-splits"
    with pytest.raises(VqlaError, match="v05"):
        build_dataset("m2cai", source, train=["v05"])
    with pytest.raises(UsageError, match="Did you mean 'hook'"):
        build_dataset("m2cai", source, tools=["hok"])


@pytest.mark.parametrize(
    "text", ["<annotation", xml(("Hok", 1, 1, 9, 9)), xml(("Hook", "x", 1, 9, 9)), xml(HOOK, size=None)]
)
def test_errors_stop_a_build_only_in_its_own_videos(tmp_path, text):
    source = videos(tmp_path, 1, 2)
    put(source / "Annotations/v03_0.xml", text)
    assert build_dataset("m2cai", source, train=["v01"], test=["v02"]).manifest.skipped_records == 0
    for flags in ({}, {"train": ["v01"], "test": ["v03"]}, {"max_frames": 9}):
        assert [error.file for error in errors("m2cai", source, **flags)] == ["Annotations/v03_0.xml"]


@pytest.mark.parametrize(
    "names",
    [["v01_1", "v01_2"], ["0001", "0002", "0003"], ["a", "b"], [f"clip1_{n}_0" for n in range(30)]],
    ids=["one video", "numbers alone", "no numbers", "frames that look like videos"],
)
def test_frames_are_never_split_on_their_own(tmp_path, names):
    dataset = build_dataset("voc", voc(tmp_path / "source", names, images=False))
    assert [scene.split for scene in dataset.scenes()] == ["unassigned"] * len(names)
    assert {"split-unassigned", "video-unknown"} & {finding.code for finding in dataset.findings()}


def test_a_pattern_tells_the_video(tmp_path):
    source = voc(tmp_path / "source", ["1-anna", "2-anna", "1-bo"], images=False)
    dataset = build_dataset("voc", source, video_pattern=r"(?P<frame>\d+)-(?P<video>[a-z]+)")
    assert sorted(dataset.frames()) == [("anna", 1), ("anna", 2), ("bo", 1)]
    assert sorted(dataset.manifest.videos.values()) == ["test", "train"]


@pytest.mark.parametrize(("held_out", "leaks"), [("seq3", False), ("seq2", True)])
def test_a_flat_release_keeps_its_split_only_if_it_is_by_video(tmp_path, held_out, leaks):
    line = "Where is vessel_sealer located?|left-top|11,21,41,51"
    for name in ("train/vqla/seq2_frame001", "train/vqla/seq9_frame001", f"test/vqla/label/{held_out}_frame002"):
        put(tmp_path / "source" / f"{name}.txt", line)
    dataset = build_dataset("endovis17", tmp_path / "source")
    assert bool(found(dataset, "source-split-leaks")) == leaks
    assert {pair.video for pair in dataset.pairs("test")} == {"seq_9" if leaks else "seq_3"}


def test_max_frames_is_a_repeatable_sample_of_each_split(tmp_path):
    source = videos(tmp_path, 1, 2, 7, frames=6)
    first, second = (build_dataset("m2cai", source, name, max_frames=4) for name in "ab")
    assert (len(first.frames("train")), len(first.frames("test"))) == (4, 4)
    assert first.frames() == second.frames()


@pytest.mark.parametrize("seed", range(20))
def test_a_seeded_split_trains_on_every_class_where_it_can(seed):
    draw = random.Random(seed)
    classes = {f"v{n}": set(draw.sample("abcd", 2)) | ({f"only{n}"} if n < 3 else set()) for n in range(10)}
    classes["v0"] |= set("abcd")
    test = seeded_test_videos(classes)
    assert len(test) == 2 and test == seeded_test_videos(dict(reversed(classes.items())))
    assert set().union(*(classes[video] for video in classes.keys() - test)) == set().union(*classes.values())


def test_a_source_that_is_one_sequence_keeps_its_name(tmp_path):
    qa(tmp_path, video="seq_04")
    assert list(build_dataset("endovis18", tmp_path / "seq_04").frames()) == [("seq_4", 0)]
