import random

import pytest

from tests.data.building.sources import HOOK, errors, found, put, qa, voc, xml
from vqla_data import UsageError, VqlaError, build_dataset
from vqla_data.build.split import LABELLED, VideoSummary, choose_split, seeded_test_videos
from vqla_data.schema import BuildOptions, Frame, Manifest, Scene, SceneObject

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


def choose(files, earlier=None, proposed=(), **flags):
    """The split of video files with one labelled frame each, which are named as the `video` reader names them."""
    summaries, findings = {}, []
    for file in files:
        name = file.removesuffix(".mp4").replace("/", "_")
        hook = SceneObject(name="hook", origin="model" if file in proposed else "manual")
        summaries[name] = VideoSummary({0: LABELLED, 1: LABELLED}, 2, {"hook"})
        frame = Frame(collection="c", video=name, frame=0, width=1, height=1)
        summaries[name].note(Scene(frame=frame, objects=[hook], file=file), True)
    manifest = Manifest.model_construct(options=BuildOptions(**flags))
    return choose_split(summaries, manifest, (), earlier or {}, findings.append), findings


@pytest.mark.parametrize(
    "parts",
    [
        ("patient{}/part1", "patient{}/part2"),
        ("case{}", "case{}_flip"),
        ("Patient {}/morning", "Patient {}/VID002"),
        ("Doe{}x/part1", "Doe{}x/part2"),
    ],
)
def test_the_videos_of_one_operation_stay_together(parts):
    for count in range(2, 12):
        split, _ = choose([f"{part.format(n)}.mp4" for n in range(count) for part in parts])
        sides = [{split[part.format(n).replace("/", "_")] for part in parts} for n in range(count)]
        assert sides.count({"test"}) == max(1, round(count / 5)) == count - sides.count({"train"})


@pytest.mark.parametrize("files", [["Doe/a.mp4", "Doe/b.mp4", "Roe/a.mp4"], ["case1_part1.mp4", "case1_part2.mp4"]])
def test_a_doubtful_or_single_operation_is_not_split(files):
    split, (finding,) = choose(files)
    assert (set(split.values()), finding.code) == ({"unassigned"}, "split-unassigned")
    assert "--train and --test" in finding.remedy


@pytest.mark.parametrize("files", [["all/a.mp4", "all/b.mp4"], ["Lyon/case1.mp4", "Lyon/case2.mp4", "Bern/case1.mp4"]])
def test_a_plain_folder_of_videos_raises_no_doubt(files):
    assert set(choose(files)[0].values()) == {"train", "test"}


@pytest.mark.parametrize("counts", [(2, 40), range(2, 41)])
def test_the_test_set_grows_with_the_labels_and_no_video_moves(counts):
    split = {}
    for count in counts:
        before, split = split, choose([f"v{n}.mp4" for n in range(count)], split)[0]
        assert before.items() <= split.items()
    assert list(split.values()).count("test") == 8


def test_accepted_proposals_alone_make_no_test_video():
    files = [f"v{n}.mp4" for n in range(5)]
    for n, drawn in enumerate(files):
        assert choose(files, proposed=set(files) - {drawn})[0][f"v{n}"] == "test"
    assert set(choose(files, proposed=files)[0].values()) == {"unassigned"}


def test_frames_without_pairs_are_neither_a_test_video_nor_sampled(tmp_path):
    source = videos(tmp_path, 1, 2)
    for name in [f"v{video:02}_{frame}" for video in (1, 2, 3) for frame in range(5, 25)]:
        put(source / f"Annotations/{name}.xml", xml())
    dataset = build_dataset("voc", source, max_frames=2)
    assert [len({pair.key for pair in dataset.pairs(split)}) for split in ("train", "test")] == [2, 2]


def test_a_sources_own_split_does_not_divide_an_operation(tmp_path):
    for name in ("train/case1_a_0", "test/case1_b_0", "train/case2_a_0"):
        put(tmp_path / "source" / f"{name.replace('_0', '_frame0')}.xml", xml(HOOK))
    dataset = build_dataset("voc", tmp_path / "source")
    assert found(dataset, "source-split-leaks")
    assert dataset.manifest.videos["case1_a"] == dataset.manifest.videos["case1_b"]
