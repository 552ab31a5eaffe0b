"""Sources as people really bring them."""

import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from tests.data.building.sources import HOOK, LOCATION, boxes, errors, found, picture, put, qa, said, voc, xml
from vqla_data import VqlaError, build_dataset, limits, open_dataset

pytestmark = pytest.mark.usefixtures("workspace")
BOX = (10, 20, 40, 50)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def test_labels_without_frames_build_with_one_warning(source):
    for frame in range(3):
        qa(source, frame=frame)
    dataset = build_dataset("endovis18", source)
    [warning] = found(dataset, "image-missing")
    assert "3 frames" in warning.message and str(source) in warning.message
    assert len(said(dataset)) == 6


def test_a_missing_frame_has_the_size_of_its_video(source):
    for frame in (0, 1):
        qa(source, video="case7", frame=frame)
    picture(source / "case7/left_frames/frame000.png")
    assert [(frame.width, frame.path is None) for frame in build_dataset("vqla", source).frames().values()] == [
        (200, False),
        (200, True),
    ]


def test_a_size_that_nothing_gives_is_not_guessed(source):
    qa(source, video="case7")
    assert [error.code for error in errors("vqla", source)] == ["size-unknown"]


@pytest.mark.parametrize("text", ["", "\n \r\n"])
def test_an_empty_vqla_file_is_a_counted_warning(source, text):
    qa(source), qa(source, text, frame=1)
    assert [f.file for f in found(build_dataset("endovis18", source), "frame-empty")] == [
        "seq_2/vqla/label/frame001_QA.txt"
    ]


@pytest.mark.parametrize("text", ["", xml()])
def test_an_empty_xml_is_a_counted_warning(source, text):
    put(voc(source, ["v01_1", "v01_2"]) / "Annotations/v01_2.xml", text)
    assert [f.file for f in found(build_dataset("voc", source), "frame-empty")] == ["Annotations/v01_2.xml"]


def test_label_files_that_yield_nothing_are_an_error(source):
    qa(source, "")
    assert [error.code for error in errors("endovis18", source)] == ["no-labels"]
    assert [error.code for error in errors("voc", source, skip_invalid=True)] == ["no-labels"]


def test_spellings_of_a_sequence_are_one_video(source):
    for frame, video in enumerate(["seq7", "seq_7", "Seq_07", "seq_16"]):
        qa(source, video=video, frame=frame)
    dataset = build_dataset("endovis18", source)
    assert dataset.manifest.videos == {"seq_7": "train", "seq_16": "test"}
    assert {finding.code for finding in dataset.findings()} == {"image-missing"}


def test_one_file_name_in_two_videos_is_two_frames(source):
    for video, size in (("seq_1", (200, 100)), ("seq_2", (300, 200))):
        qa(source, video=video, frame=66), picture(source / video / "left_frames/frame066.png", size)
    frames = build_dataset("endovis18", source).frames()
    assert {key: frame.width for key, frame in frames.items()} == {("seq_1", 66): 200, ("seq_2", 66): 300}


@pytest.mark.parametrize("folder", ["", "clip_a/"])
def test_zero_padding_does_not_matter(source, folder):
    put(source / f"{folder}frame_421.xml", xml(HOOK)), picture(source / f"{folder}frame_000421.png")
    assert [frame.path for frame in build_dataset("voc", source).frames().values()] == [f"{folder}frame_000421.png"]


def test_a_truncated_xml_is_named_and_the_previous_dataset_stays(source):
    before = said(build_dataset("voc", voc(source, ["v01_1", "v01_2", "v01_3"])))
    put(source / "Annotations/v01_2.xml", xml(HOOK)[:-30])
    assert [(e.code, e.file, e.line) for e in errors("voc", source)] == [("unreadable", "Annotations/v01_2.xml", 2)]
    assert said(open_dataset("voc")) == before
    skipping = build_dataset("voc", source, skip_invalid=True)
    assert (len(skipping.frames()), skipping.manifest.skipped_records) == (2, 1)


def test_strays_are_counted_as_skipped(source):
    put(source / "a_1.xml", xml(HOOK)), picture(source / "a_1.jpg"), picture(source / "a_1_flip.jpg")
    for name in ("README.md", "Thumbs.db", ".DS_Store", "._a_1.xml", "__MACOSX/a_1.xml"):
        put(source / name, b"\xff\x00")
    put(source / "project.xml", "<project/>")
    manifest = build_dataset("voc", source).manifest
    assert manifest.files_read == 2
    assert manifest.files_skipped == {
        "not a label file": 2,
        "hidden file": 3,
        "image without labels": 1,
        "XML that is not Pascal VOC": 1,
    }


@pytest.mark.parametrize(
    "text",
    [
        xml(HOOK, tag="objects"),
        xml(HOOK, size=None),
        xml(HOOK, size=(0, 0)),
        xml(HOOK, size=("200.0", " 100 ")),
        xml(HOOK, size=None, head="<filename>v01_2.jpg</filename><owner><name>0</name></owner>"),
        xml(("\n Hook ", "11.0", " 21", "4.1e1", 51)),
        "\ufeff<?xml version='1.0' encoding='UTF-8'?>\r\n<!-- note -->" + xml(HOOK),
    ],
)
def test_kinds_of_xml(source, text):
    put(source / "v01_1.xml", text), picture(source / "v01_1.jpg"), picture(source / "v01_2.jpg", (50, 50))
    dataset = build_dataset("voc", source)
    assert boxes(dataset) == [("Hook", BOX)]
    assert [(frame.path, frame.width) for frame in dataset.frames().values()] == [("v01_1.jpg", 200)]


def test_filename_counts_where_the_xml_has_no_image_of_its_own_name(source):
    (
        put(source / "label_a.xml", xml(HOOK, head=r"<filename>C:\shots\v03_7.jpg</filename>")),
        picture(source / "v03_7.jpg"),
    )
    assert list(build_dataset("voc", source).frames()) == [("v03", 7)]


def test_overlapping_lists_give_each_frame_once_and_a_leak_is_reported(source):
    voc(source, ["v01_1", "v01_2", "v02_1", "v02_2"])
    lists = {"train": "v01_1\nv02_1", "val": "v01_2\nv02_1", "trainval": "v01_1\nv01_2\nv02_1", "test": "v02_2"}
    for name, text in lists.items():
        put(source / f"ImageSets/Main/{name}.txt", text)
    dataset = build_dataset("voc", source)
    assert len(list(dataset.scenes())) == 4
    assert "v01, v02" in found(dataset, "source-split-leaks")[0].message
    assert sorted(dataset.manifest.videos.values()) == ["test", "train"]


def test_exif_orientation_is_applied(source):
    exif = Image.Exif()
    exif[274] = 6
    picture(source / "v01_1.jpg", (200, 100), exif=exif), put(source / "v01_1.xml", xml(HOOK, size=None))
    assert [(frame.width, frame.height) for frame in build_dataset("voc", source).frames().values()] == [(100, 200)]
    put(source / "v01_1.xml", xml(HOOK, size=(200, 100)))
    assert "when upright" in errors("voc", source)[0].message


@pytest.mark.parametrize(
    ("corners", "code"),
    [((300, 300, 320, 320), "box-outside"), ((1, 1, 4100, 5100), "box-outside"), ((41, 21, 11, 51), "box-inverted")],
)
def test_impossible_boxes_name_their_record(source, corners, code):
    voc(source, ["v01_1"], HOOK, ("Hook", *corners))
    assert [(e.code, e.file, e.line) for e in errors("voc", source)] == [(code, "Annotations/v01_1.xml", 3)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff{0}|{1}|{2}\r\n",
        "\n\n{0}|{1}|{2}\n \n",
        "  {0} | {1} | 11 , 21 , 41 , 51 ",
        "{0}|Tool-Manipulation|{2}\r",
        "{0}|tool manipulation|[{2}]|",
        "{0}|{1}|11;21;41;51;\n;;;",
        "{0}|{1}|11 21\t41 51\n||",
        "What\xa0is the state of bipolar_forceps?|{1}|{2},",
    ],
)
def test_an_untidy_vqla_file_reads_as_the_clean_one(source, text):
    fields = "What is the state of bipolar_forceps?", "Tool_Manipulation", "11,21,41,51"
    qa(source, text.format(*fields))
    assert said(build_dataset("endovis18", source)) == [("seq_2", 0, *fields[:2], BOX)]


def test_spellings_give_the_class_of_the_question_type(source):
    qa(source, "where is Suction located|Left Top|11,21,41,51\nWhat is the state of suction?|suction|11,21,41,51")
    pairs = [(pair.type, pair.subject, pair.answer) for pair in build_dataset("endovis18", source).pairs()]
    assert pairs == [
        ("location", "suction", "left-top"),
        ("action", "suction", "Suction"),
        ("tool", "suction", "suction"),
    ]


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("What is the state of stapler?|Graspng|11,21,41,51", "answer-unknown", "Did you mean 'Grasping'?"),
        ("Where is staplr located?|left-top|11,21,41,51", "answer-unknown", "Did you mean 'stapler'?"),
        ("Where is stapler located?|Idle|11,21,41,51", "answer-wrong-type", "is an action"),
        ("Where is stapler located?||11,21,41,51", "text-invalid", "empty"),
        ("Where is stapler located?|left-top 1,2,30,40", "unreadable", "is not question|answer"),
        ("Where is stapler located?|left-top|11,21,41", "unreadable", "four numbers"),
        ("Where is stapler located?|left-top|11,5,21,5,41,51", "unreadable", "four numbers"),
        ("Where is stapler located?|left-top|11,nan,41,51", "unreadable", "not a number"),
        ("Où?|là|11,21,41,51".encode("latin-1"), "not-utf8", "UTF-8"),
    ],
)
def test_a_bad_line_is_named(source, line, code, words):
    qa(source, f"{LOCATION}\n\n".encode() + (line if isinstance(line, bytes) else line.encode())), qa(source, frame=1)
    [error] = errors("endovis18", source)
    assert (error.code, error.file, error.line) == (code, "seq_2/vqla/label/frame000_QA.txt", 3)
    assert words in error.message


def test_free_questions_stay_text(source):
    qa(source, "=SUM(A1) <script>?|Yes|11,21,41,51\nIs it bleeding?|yes|11,21,41,51")
    dataset = build_dataset("vqla", source)
    assert [pair[2:4] for pair in said(dataset)] == [("=SUM(A1) <script>?", "Yes"), ("Is it bleeding?", "Yes")]
    assert "2 pairs" in found(dataset, "question-free")[0].message


@pytest.mark.parametrize("name", ["../secret.jpg", "{outside}", r"..\secret.jpg"])
def test_names_in_a_label_do_not_lead_outside_the_source(source, name):
    outside = picture(source.parent / "secret.jpg")
    put(source / "v01_1.xml", xml(HOOK, head=f"<filename>{name.format(outside=outside)}</filename>"))
    assert [frame.path for frame in build_dataset("voc", source).frames().values()] == [None]


def test_xml_entities_are_not_fetched(source):
    secret = put(source.parent / "secret.txt", "private")
    put(source / "v01_1.xml", f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]>' + xml(("Hook&e;", *HOOK[1:])))
    assert boxes(build_dataset("voc", source)) == [("Hook", BOX)]


def test_limits_are_refused_by_name(source, monkeypatch):
    put(source / "v01_1.xml", xml(HOOK, size=(20_000, 20_000)))
    put(source / "v01_2.xml", "<a>" * 300 + "</a>" * 300)
    put(source / "v01_3.xml", " " * 4000)
    put(source / "v01_4.xml", xml(HOOK, HOOK, HOOK))
    monkeypatch.setattr(limits, "LABELS_PER_FRAME", 2)
    monkeypatch.setattr(limits, "LABEL_FILE_BYTES", 3000)
    assert [error.code for error in errors("voc", source)] == [
        "unreadable",
        "unreadable",
        "file-too-large",
        "frame-crowded",
    ]
    put(source.joinpath(*["d"] * (limits.FOLDER_DEPTH + 1), "x"))
    with pytest.raises(VqlaError, match="folders deep"):
        build_dataset("voc", source)


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges on Windows")
def test_links_that_loop_or_lead_nowhere(source):
    voc(source, ["v01_1"])
    (source / "again").symlink_to(source)
    (source / "v01_2.xml").symlink_to(source / "gone")
    assert [(error.code, error.file) for error in errors("voc", source)] == [("unreadable", "v01_2.xml")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_names_that_are_not_utf8(source):
    voc(source, ["v01_1"])
    put(source / os.fsdecode(b"caf\xe9.md")), put(source / os.fsdecode(b"caf\xe9_1.xml"), xml(HOOK))
    assert [error.code for error in errors("voc", source)] == ["name-not-utf8"]
    assert build_dataset("voc", source, skip_invalid=True).manifest.files_skipped == {
        "not a label file": 1,
        "name is not UTF-8": 1,
    }
    with pytest.raises(VqlaError, match="not UTF-8"):
        build_dataset("voc", source.rename(source.with_name(os.fsdecode(b"\xe9"))))


def test_other_scripts_work_under_an_ascii_locale(tmp_path):
    source = voc(tmp_path / "données 手术", ["vidéo 1_5"], ("鉗子", 11, 21, 41, 51))
    program = [sys.executable, "-c", "from vqla_data.cli import main; main()"]
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([*program, "build", "voc", "--source", source], env=ascii_only, check=True, capture_output=True)
    dataset = open_dataset("voc")
    assert boxes(dataset) == [("鉗子", BOX)]
    assert dataset.image_path(dataset.frames()["vidéo 1", 5]) == source / "JPEGImages" / "vidéo 1_5.jpg"


def test_a_workspace_that_moved_finds_its_frames(workspace, source, tmp_path):
    voc(workspace.raw("voc"), ["v01_1"]), build_dataset("voc")
    build_dataset("voc", voc(source, ["v01_1"]), "outside")
    (tmp_path / "far").mkdir()
    moved = shutil.move(workspace.root, tmp_path / "far" / "away")
    for name, folder in (("voc", moved / "raw" / "voc"), ("outside", source)):
        dataset = open_dataset(name, moved)
        assert dataset.image_path(dataset.frames()["v01", 1]) == folder / "JPEGImages" / "v01_1.jpg"


def test_a_source_that_is_not_there_says_which_flag_to_give(source):
    with pytest.raises(VqlaError, match="--source"):
        build_dataset("m2cai", source)


def test_a_frame_without_a_number_does_not_take_anothers(source):
    dataset = build_dataset("voc", voc(source / "case1", ["cover", "frame_0"]).parent)
    assert sorted(dataset.frames()) == [("case1", 0), ("case1", 1)]
