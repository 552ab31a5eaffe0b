"""The checks of `build` and `validate`, and their report."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.data.building.sources import HOOK, LOCATION, boxes, errors, found, picture, put, qa, said, voc, xml
from vqla_data import build_dataset
from vqla_data.build.boxes import check_box
from vqla_data.schema import Box, Frame

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.fixture
def source(tmp_path):
    return voc(tmp_path / "source", ["v01_1", "v01_2", "v07_1"])


def codes(result):
    return {(finding["code"], finding["severity"]) for finding in json.loads(result.stdout)["findings"]}


@pytest.mark.parametrize(
    ("objects", "code", "last"),
    [
        ([("Hook", -2, 21, 206, 51)], "box-clipped", (0, 20, 200, 50)),
        ([("Hook", 11, 21, 11.5, 51)], "box-tiny", (10, 20, 10.5, 50)),
        ([HOOK, HOOK], "box-duplicate", (10, 20, 40, 50)),
        ([HOOK, ("Hook", 101, 21, 141, 51)], "several-answers", (100, 20, 140, 50)),
        ([("Clipper", *HOOK[1:])], "test-class-unseen", (10, 20, 40, 50)),
    ],
)
def test_warnings_do_not_stop_a_build(source, objects, code, last):
    assert build_dataset("m2cai", source).findings() == []
    dataset = build_dataset("m2cai", voc(source, ["v07_1"], *objects))
    assert found(dataset, code) and boxes(dataset)[-1][1] == last


@pytest.mark.parametrize(("right", "flagged"), [(1270, False), (1272, False), (1280, True)])
def test_a_location_may_miss_its_box_only_by_rounding(tmp_path, right, flagged):
    qa(tmp_path / "source", f"Where is stapler located?|left-top|11,21,{right},51")
    dataset = build_dataset("endovis18", tmp_path / "source")
    assert bool(found(dataset, "location-contradicts-box")) == flagged
    assert said(dataset)[0][3] == "left-top"


def test_two_files_for_one_frame_are_an_error_unless_they_are_copies(tmp_path):
    source = tmp_path / "source"
    qa(source), put(source / "seq_2/vqla/frame000_QAL.txt", LOCATION)
    assert build_dataset("endovis18", source).manifest.files_skipped == {"copy of another label file": 1}
    qa(source, LOCATION.replace("41", "42"))
    assert [error.code for error in errors("endovis18", source)] == ["frame-repeated"]


def test_images_that_are_unreadable_resized_or_ambiguous(source):
    put(source / "JPEGImages/v01_1.jpg", "version https://git-lfs")
    picture(source / "JPEGImages/v01_2.jpg", (100, 50))
    picture(source / "JPEGImages/v07_1.png")
    assert [error.code for error in errors("m2cai", source)] == ["image-corrupt", "image-size", "image-ambiguous"]


def test_excluded_tools_silence_their_quadrant(source):
    voc(source, ["v01_1"], HOOK, ("Bipolar", 51, 21, 81, 41), ("Bipolar", 151, 61, 181, 91))
    dataset = build_dataset("m2cai", source, tools=["Bipolar"])
    asked = [(pair.type, pair.answer) for pair in dataset.pairs()]
    assert asked == [("location", "left-top"), ("location", "right-bottom"), ("tool", "bipolar_forceps")]
    assert dataset.manifest.labelled == ["bipolar_forceps"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.tuples(*[st.floats(-500, 500) | st.floats(allow_nan=False, allow_infinity=False)] * 4))
def test_a_checked_box_is_inside_and_checking_again_changes_nothing(corners):
    frame, flags = Frame(collection="c", video="v", frame=0, width=200, height=100), []
    box = check_box(Box(*corners), frame, lambda rule, _: flags.append(rule.severity))
    assert (box is None) == ("error" in flags)
    if box:
        assert 0 <= box.x1 < box.x2 <= 200 and 0 <= box.y1 < box.y2 <= 100
        assert check_box(box, frame, lambda *_: None) == box


def test_the_report_is_worst_first_and_lists_every_error(cli, source):
    voc(source, ["v01_1"], ("Hook", -5, 21, 41, 51), *[("Hok", *HOOK[1:])] * 5)
    result = cli("vqla-data", "build", "m2cai", "--source", source)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert result.stdout.index("error answer-unknown (5)") < result.stdout.index("warning box-clipped (1)")
    assert "Annotations/v01_1.xml:7: 'Hok' is not a known tool" in result.stdout
    assert json.loads(cli("vqla-data", "build", "m2cai", "--source", source, "--json").stdout)["built"] is False


@pytest.mark.parametrize(
    "call", [["vocc"], ["voc", "--video-pattern", "("], ["voc", "--max-frames", "0"], ["voc", "--name", "../x"]]
)
def test_a_wrong_call_exits_with_2(cli, source, call):
    assert cli("vqla-data", "build", *call, "--source", source).returncode == 2


def test_validate_passes_a_sound_dataset(cli, source):
    build_dataset("m2cai", source)
    result = cli("vqla-data", "validate", "m2cai", "--json")
    assert result.returncode == 0
    assert json.loads(result.stdout) == {
        "name": "m2cai",
        "valid": True,
        "images": 3,
        "errors": 0,
        "warnings": 0,
        "findings": [],
    }


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_validate_finds_a_truncated_image_whose_header_is_whole(cli, source, suffix):
    (source / "JPEGImages/v01_2.jpg").unlink()
    path = picture(source / f"JPEGImages/v01_2{suffix}")
    put(path, path.read_bytes()[:3000])
    assert build_dataset("m2cai", source).findings() == []
    result = cli("vqla-data", "validate", "m2cai")
    assert result.returncode == 1 and "image-corrupt" in result.stdout and path.name in result.stdout


def test_validate_finds_what_changed_since_the_build(cli, source):
    build_dataset("m2cai", source)
    (source / "JPEGImages/v01_1.jpg").unlink()
    picture(source / "JPEGImages/v01_2.jpg", (100, 50)), put(source / "Annotations/v07_1.xml", xml())
    result = cli("vqla-data", "validate", "m2cai", "--json")
    assert codes(result) == {("image-missing", "error"), ("image-size", "error"), ("source-changed", "warning")}


def test_validate_says_which_path_to_give_for_a_moved_source(cli, source):
    build_dataset("m2cai", source)
    shutil.move(source, source.with_name("elsewhere"))
    result = cli("vqla-data", "validate", "m2cai")
    assert result.returncode == 1 and "all 3 images" in result.stdout and "--source" in result.stdout


def test_validate_only_warns_of_records_that_were_left_out(cli, source):
    put(source / "Annotations/v01_2.xml", "<")
    build_dataset("m2cai", source, skip_invalid=True)
    result = cli("vqla-data", "validate", "m2cai", "--json")
    assert (result.returncode, codes(result)) == (0, {("unreadable", "warning")})
