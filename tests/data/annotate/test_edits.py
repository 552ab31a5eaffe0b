"""Edits reach the dataset, survive a rebuild, and are reported when they no longer fit."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.data.annotate.client import Client, codes, pairs_of, tool
from tests.data.annotate.sources import GRASPER, HOOK, write_footage, write_frame
from vqla_data import VqlaError, build_dataset, open_dataset

CLIPPER = tool("clipper", [110, 5, 150, 45], "Clipping")
CLIPPER_PAIRS = [
    ("What is the state of clipper?", "Clipping", CLIPPER["box"]),
    ("Where is clipper located?", "right-top", CLIPPER["box"]),
    ("What is the tool in the right-top?", "clipper", CLIPPER["box"]),
]


def stored(dataset):
    return {name: (dataset.folder / name).read_bytes() for name in ("scenes.jsonl", "qa.jsonl")}


def test_an_edit_reaches_export_without_the_source(m2cai, workspace, cli, tmp_path):
    Client(m2cai).save(1, [CLIPPER])
    shutil.rmtree(workspace.raw("m2cai"))
    assert cli("vqla-data", "export", "m2cai", "--format", "jsonl", "--out", tmp_path / "qa.jsonl").returncode == 0
    lines = map(json.loads, (tmp_path / "qa.jsonl").read_text(encoding="utf-8").splitlines())
    edited = [(p["question"], p["answer"], p["box"]) for p in lines if (p["video"], p["frame"]) == ("v01", 1)]
    assert edited == CLIPPER_PAIRS
    assert open_dataset("m2cai").manifest.origins == {"imported": 14, "manual": 1}


def test_a_rebuild_stores_what_a_refresh_does(m2cai):
    client = Client(m2cai)
    client.save(1, [CLIPPER])
    open_dataset("m2cai")
    client.save(5, [])
    refreshed = open_dataset("m2cai")
    files, found = stored(refreshed), refreshed.findings()
    rebuilt = build_dataset("m2cai")
    assert (stored(rebuilt), rebuilt.findings(), rebuilt.manifest) == (files, found, refreshed.manifest)
    assert not any(code.startswith("edit-") for code in codes(m2cai))


def test_reverting_gives_the_source_back_after_the_edit_was_stored(m2cai):
    original = stored(m2cai)
    Client(m2cai).save(1, [CLIPPER])
    assert stored(open_dataset("m2cai")) != original
    Client(m2cai).do("revert", 1)
    assert stored(open_dataset("m2cai")) == original


@pytest.mark.parametrize("choice", ["confirm", "revert"])
def test_changed_source_labels_are_reported_until_someone_chooses(m2cai, workspace, choice):
    Client(m2cai).save(1, [CLIPPER])
    write_frame(workspace.raw("m2cai"), "v01_000001", [("Irrigator", HOOK)])
    build_dataset("m2cai")
    client = Client(m2cai)
    client.set_action(1, 0, 0, "Clipping")
    client.save(6, [CLIPPER])
    assert "edit-source-changed" in codes(m2cai)
    assert pairs_of(m2cai, 1) == CLIPPER_PAIRS
    assert client.progress()["queue"][0]["index"] == 1

    client.on_range("confirm", 0, 3) if choice == "confirm" else client.do("revert", 1)
    assert "edit-source-changed" not in codes(m2cai)
    assert pairs_of(m2cai, 1)[-1][1] == ("clipper" if choice == "confirm" else "irrigator")


@pytest.mark.parametrize("other", [{"shade": 200}, {"size": (190, 95)}])
def test_an_edit_of_another_picture_is_held_back(m2cai, workspace, other):
    Client(m2cai).save(1, [CLIPPER])
    write_frame(workspace.raw("m2cai"), "v01_000001", [("Grasper", GRASPER), ("Hook", HOOK)], **other)
    build_dataset("m2cai")
    assert "edit-picture-changed" in codes(m2cai)
    assert "clipper" not in {answer for _, answer, _ in pairs_of(m2cai, 1)}

    Client(m2cai).on_range("confirm", 1, 1)
    assert "edit-picture-changed" not in codes(m2cai)
    assert pairs_of(m2cai, 1) == CLIPPER_PAIRS


def test_an_edit_whose_frame_is_gone_is_reported_and_comes_back(m2cai, workspace):
    Client(m2cai).save(1, [CLIPPER])
    label = workspace.raw("m2cai") / "Annotations" / "v01_000001.xml"
    text = label.read_bytes()
    label.unlink()
    build_dataset("m2cai")
    Client(m2cai).save(0, [CLIPPER])
    assert "edit-frame-gone" in codes(m2cai)
    label.write_bytes(text)
    build_dataset("m2cai")
    assert "edit-frame-gone" not in codes(m2cai)
    assert pairs_of(m2cai, 1) == CLIPPER_PAIRS


def test_an_edit_of_a_video_that_is_left_out_is_reported(m2cai):
    Client(m2cai).save(5, [CLIPPER])
    assert "edit-left-out" in codes(build_dataset("m2cai", train=["v01"]))


def test_a_frame_that_was_only_reviewed_follows_its_source(m2cai, workspace):
    Client(m2cai).save(1, reviewed=True)
    write_frame(workspace.raw("m2cai"), "v01_000001", [("Irrigator", HOOK)])
    build_dataset("m2cai")
    assert pairs_of(m2cai, 1)[-1][1] == "irrigator"
    assert Client(m2cai).objects(1, "name") == [("irrigator",)]


def test_excluded_tools_stay_unasked_and_survive_a_change_of_tools(m2cai):
    client = Client(build_dataset("m2cai", tools=["grasper"]))
    client.save(0, [*client.view(0)["labels"]["objects"], tool("clipper", [20, 20, 60, 45])])
    assert pairs_of(m2cai, 0) == [("Where is grasper located?", "left-top", GRASPER)]
    assert client.progress()["queue"][0]["reason"] == "no action for grasper"
    build_dataset("m2cai")
    assert {"grasper", "hook", "clipper"} < {answer for _, answer, _ in pairs_of(m2cai, 0)}
    assert "edit-source-changed" not in codes(m2cai)


def test_footage_gets_a_split_with_its_second_video_and_keeps_its_test_video(workspace):
    write_footage(workspace.raw("video"), videos=[f"case{number}" for number in range(4)], numbers=[0])
    client = Client(build_dataset("video")).add_names(tool=["hook"])
    splits = []
    for index in range(4):
        client.save(index, [tool("hook", HOOK)])
        splits.append(list(open_dataset("video").manifest.videos.values()))
    assert splits[0] == ["unassigned"] * 4
    assert sorted(splits[1]) == ["test", "train", "unassigned", "unassigned"]
    assert splits[3] == [*splits[1][:2], "train", "train"]
    assert list(build_dataset("video").manifest.videos.values()) == splits[3]


def test_a_name_that_is_no_longer_used_leaves_the_vocabulary(footage):
    client = Client(footage).add_names(tool=["hok", "hook"])
    client.save(0, [tool("hok", HOOK)])
    assert open_dataset("video").manifest.vocabulary.tools == ["hok"]
    client = Client(footage)
    client.post("names", {"kind": "tool", "name": "hok", "remove": True}, status=422)
    client.save(0, [tool("hook", HOOK)])
    progress = client.post("names", {"kind": "tool", "name": "hok", "remove": True})["progress"]
    assert [choice["name"] for choice in progress["palette"]["tool"]["names"]] == ["hook"]
    assert open_dataset("video").manifest.vocabulary.tools == ["hook"]


def test_a_newer_or_damaged_file_is_refused_and_left_alone(m2cai, workspace):
    Client(m2cai).save(1, [CLIPPER])
    path = workspace.annotations("m2cai")
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(VqlaError, match="format version 99"):
        open_dataset("m2cai")
    path.write_bytes(damaged := path.read_bytes()[:5000])
    for attempt in (open_dataset, build_dataset):
        with pytest.raises(VqlaError, match="damaged"):
            attempt("m2cai")
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("loss", ["deleted", "no bytes", "no rows"])
@pytest.mark.parametrize("command", ["validate", "build", "annotate"])
def test_a_lost_annotation_file_never_erases_the_labels_in_the_dataset(footage, workspace, cli, loss, command):
    Client(footage).add_names(tool=["kidney"]).save(1, [tool("kidney", HOOK)])
    expected, path = pairs_of(footage, 1), workspace.annotations("video")
    if loss == "no rows":
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("DELETE FROM edits")
    else:
        path.unlink() if loss == "deleted" else path.write_bytes(b"")
    if command == "annotate":
        Client(footage).save(2, [tool("kidney", GRASPER)])
    else:
        assert cli("vqla-data", command, "video").returncode == 0
    assert pairs_of(build_dataset("video"), 1) == expected != []
    assert Client(footage).objects(1, "name", "kind") == [("kidney", "tool")]
    assert list(path.parent.glob("*@*")) == []


def test_an_older_backup_counts_and_the_newer_labels_are_saved_beside_it(m2cai, workspace):
    path = workspace.annotations("m2cai")
    Client(m2cai).save(1, [CLIPPER])
    backup = path.read_bytes()
    Client(m2cai).save(2, [CLIPPER])
    open_dataset("m2cai")
    path.write_bytes(backup)
    assert (pairs_of(m2cai, 1), pairs_of(m2cai, 2)[-1][1]) == (CLIPPER_PAIRS, "hook")
    (saved,) = path.parent.glob("m2cai@*.sqlite")
    path.write_bytes(saved.read_bytes())
    assert pairs_of(m2cai, 2) == CLIPPER_PAIRS


def test_a_file_that_is_emptied_under_an_open_page_takes_no_edit(m2cai, workspace):
    client = Client(m2cai)
    client.save(1, [CLIPPER])
    open_dataset("m2cai")
    workspace.annotations("m2cai").write_bytes(b"")
    client.post("edits", {"do": "save", "index": 0, "version": "", "labels": {}}, status=503)
    assert pairs_of(m2cai, 1) == CLIPPER_PAIRS


def test_a_process_that_dies_in_a_long_change_leaves_none_of_it(m2cai, workspace):
    Client(m2cai).save(1, [CLIPPER])
    path = workspace.annotations("m2cai")
    size = path.stat().st_size
    script = """
import os, pathlib, sys
from vqla_data.store.annotations import open_annotations
with open_annotations(pathlib.Path(sys.argv[1]), write=True) as store:
    edit = store.edits()["v01", 1]
    edit.labels.objects, edit.dismissed = [], ["x" * 100_000]
    for frame in range(60):
        store.add_edit(("v01", frame), edit)
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.stat().st_size > size  # half of it had reached the file
    assert pairs_of(m2cai, 1) == CLIPPER_PAIRS
    assert "edit-frame-gone" not in codes(m2cai)


def test_a_full_disk_is_named_and_the_edit_can_be_sent_again(m2cai, monkeypatch):
    client, connect = Client(m2cai), sqlite3.connect
    client.save(1, [CLIPPER])

    def without_room(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the file's present size
        return connection

    many = [tool("hook", [x, 0, x + 9, 50]) for x in range(190)]
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", without_room)
        assert "disk" in client.save(1, many, status=503)["detail"]
    assert pairs_of(m2cai, 1) == CLIPPER_PAIRS
    assert len(client.save(1, many)["view"]["labels"]["objects"]) == 190
