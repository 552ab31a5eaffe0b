"""The two 1-based formats, written and read again."""

import random
from xml.etree import ElementTree

import pytest

from tests.data.building.sources import picture, put, said, voc, xml
from vqla_data import VqlaError, build_dataset
from vqla_data.export import export_dataset

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.mark.parametrize("format", ["voc", "vqla"])
@pytest.mark.parametrize("images", [True, False])
def test_a_round_trip_keeps_pairs_fractions_sizes_and_splits(tmp_path, format, images):
    draw = random.Random(0)

    def corners():
        return [round(draw.uniform(*span), 3) for span in ((1, 90), (1, 40), (100, 201), (50, 101))]

    for video in ("seq_1", "hérnia", "case3"):
        for frame in (66, 1200):
            put(
                tmp_path / f"in/{video}/frame{frame}.xml",
                xml(("Fett", *corners()), ("a &lt;&amp;> b", *corners(), "Idle")),
            )
            if images:
                picture(tmp_path / f"in/{video}/frame{frame}.jpg")
    vocabulary = put(tmp_path / "names.toml", 'organs = ["Fett"]')
    first = build_dataset(
        "voc", tmp_path / "in", "first", train=["seq_1", "hérnia"], val=["case3"], vocabulary=vocabulary
    )
    export_dataset(first, format, tmp_path / "out")
    second = build_dataset(format, tmp_path / "out", "second")
    assert len(said(first)) == 24 and sorted(said(second)) == sorted(said(first))
    assert second.manifest.videos == first.manifest.videos
    assert {(frame.width, frame.height, bool(frame.path)) for frame in second.frames().values()} == {(200, 100, images)}


def test_the_files_are_those_that_other_programs_read(tmp_path):
    dataset = build_dataset("m2cai", voc(tmp_path / "in", ["v01_25"]))
    export_dataset(dataset, "vqla", tmp_path / "vqla"), export_dataset(dataset, "voc", tmp_path / "voc")
    assert (tmp_path / "vqla/v01/vqla/label/frame025_QA.txt").read_text(encoding="utf-8").splitlines() == [
        "Where is hook located?|left-top|11,21,41,51",
        "What is the tool in the left-top?|hook|11,21,41,51",
    ]
    assert (tmp_path / "vqla/v01/left_frames/frame025.png").is_file()
    root = ElementTree.parse(tmp_path / "voc/Annotations/v01_frame000025.xml").getroot()
    assert [corner.text for corner in root.find("object/bndbox")] == ["11", "21", "41", "51"]
    assert (tmp_path / "voc/JPEGImages" / root.findtext("filename")).is_file()


def test_a_bar_in_a_question_is_refused_by_name(tmp_path):
    dataset = build_dataset("voc", voc(tmp_path / "in", ["v01_25"], ("a|b", 11, 21, 41, 51)))
    with pytest.raises(VqlaError, match=r"Where is a\|b located"):
        export_dataset(dataset, "vqla", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_question_that_was_not_asked_does_not_come_back(tmp_path):
    source = voc(tmp_path / "in", ["v01_25"], ("Hook", 11, 21, 41, 51), ("Grasper", 1, 1, 31, 31))
    dataset = build_dataset("m2cai", source, tools=["hook"])
    export_dataset(dataset, "vqla", tmp_path / "out")
    assert len(said(dataset)) == 1 and said(build_dataset("vqla", tmp_path / "out")) == said(dataset)
