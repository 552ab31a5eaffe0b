"""An annotation file as format version 1 wrote it: no tracks, and deleted boxes noted by name."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from tests.data.annotate.client import Client, codes, pairs_of
from vqla_data.store.annotations import VERSION_1, Proposal, open_annotations

UNLABELLED = hashlib.sha256(b"([], [], [], True, False)").hexdigest()[:16]
REJECTED = '{"name":"grasper","kind":"tool","box":[10.0,10.0,50.0,40.0],"confidence":0.75}'


def grasper(x, origin, action=None):
    return {"name": "grasper", "kind": "tool", "box": [x, 0, x + 20, 20], "origin": origin, "action": action}


@pytest.fixture
def path(footage, workspace):
    organs = [{"name": name, "kind": "organ", "box": [0, 0, 90, 90], "origin": "manual"} for name in ("liver", "fat")]
    question = {"type": "other", "question": "Bent?", "answer": "no", "box": [100, 0, 120, 20], "origin": "manual"}
    frames = [
        ([grasper(0, "manual", "Idle"), grasper(100, "manual", "Idle")], {"keyframe": True}),
        ([grasper(10, "interpolated", "Idle"), grasper(110, "interpolated", "Cutting")], {}),
        ([grasper(120, "interpolated", "Idle")], {"dismissed": ["interpolated grasper"]}),
        ([grasper(130, "manual"), grasper(30, "manual")], {"keyframe": True}),
        (organs, {"dismissed": [hashlib.sha256(f"{REJECTED}\n".encode()).hexdigest()[:16]]}),
    ]
    path = workspace.annotations("video")
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(";".join([*VERSION_1, "PRAGMA user_version = 1"]))
        for frame, (objects, fields) in enumerate(frames):
            labels = {"objects": objects, "questions": [question] * (frame == 0)}
            document = json.dumps({"labels": labels, "source_digest": UNLABELLED, "size": [200, 100], **fields})
            connection.execute(
                "INSERT INTO edits VALUES (NULL, 'case1', ?, ?, 'then', ?)", (frame, f"v{frame}", document)
            )
        connection.execute("INSERT INTO proposals VALUES (NULL, 'case1', 4, '', ?)", (f"[{REJECTED}]",))
        names = [("tool", "grasper"), ("organ", "liver"), ("organ", "fat"), ("action", "Idle"), ("action", "Cutting")]
        connection.executemany("INSERT INTO names VALUES (?, ?, FALSE)", names)
    return path


def test_reading_gives_the_same_pairs_and_leaves_the_file_alone(path, footage):
    before = path.read_bytes()
    assert [answer for _, answer, _ in pairs_of(footage, 1)][:2] == ["Idle", "Cutting"]
    assert [answer for _, answer, _ in pairs_of(footage, 4)] == ["liver", "fat"]
    assert not any(code.startswith("edit-") for code in codes(footage))
    assert path.read_bytes() == before


def test_editing_goes_on_where_it_stopped(path, footage):
    client = Client(footage)
    before = [client.objects(index, "box", "action") for index in range(4)]
    moved = [client.alter(0, 0, box=[3, 0, 23, 20]), client.alter(0, 1, box=[97, 0, 117, 20], action=None)]
    assert client.objects(1, "box", "action") == [([12, 0, 32, 20], "Idle"), ([108, 0, 128, 20], "Cutting")]
    assert client.objects(2, "box", "action") == [([119, 0, 139, 20], None)]
    assert pairs_of(footage, 0)[0] == ("Bent?", "no", [97, 0, 117, 20])
    for answer in reversed(moved):
        client.undo(answer)
    assert [client.objects(index, "box", "action") for index in range(4)] == before
    with open_annotations(path, write=True) as store:
        store.set_proposals(("case1", 4), [Proposal(name="grasper", box=(12, 10, 50, 42), confidence=0.8)])
    assert client.view(4)["proposals"] == []
