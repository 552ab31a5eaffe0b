import pytest
from PIL import Image

from tests.data.annotate.client import Client, codes, pairs_of, tool
from tests.data.annotate.sources import GRASPER, HOOK, write_footage, write_frame
from vqla_data import build_dataset, open_dataset
from vqla_data.store.annotations import Proposal, open_annotations

LEFT, RIGHT = [0, 0, 20, 20], [170, 70, 190, 90]


@pytest.fixture
def client(footage):
    return Client(footage).add_names(tool=["grasper", "hook"], organ=["liver"], action=["Idle", "Cutting"])


def test_interpolation_goes_by_frame_number_and_keeps_two_of_a_name_apart(workspace):
    write_footage(workspace.raw("video"), numbers=[0, 10, 40, 50])
    client = Client(build_dataset("video")).add_names(tool=["grasper", "hook"], action=["Idle"])
    client.save(0, [tool("grasper", LEFT, "Idle"), tool("grasper", RIGHT), tool("hook", HOOK)], keyframe=True)
    client.save(3, [tool("grasper", [120, 70, 140, 90]), tool("grasper", [50, 5, 80, 25])], keyframe=True)
    assert client.objects(1, "box", "action", "origin") == [
        ([10, 1, 32, 21], "Idle", "interpolated"),
        ([160, 70, 180, 90], None, "interpolated"),
    ]
    assert client.objects(2, "box") == [([40, 4, 68, 24],), ([130, 70, 150, 90],)]
    client.save(5, [tool("grasper", LEFT)], keyframe=True)
    assert client.objects(4) == []  # the keyframe before it is of another video
    assert open_dataset("video").manifest.origins == {"manual": 6, "interpolated": 4}


def test_interpolated_boxes_follow_their_keyframes_but_not_over_what_people_did(client):
    client.save(0, [tool("hook", LEFT, "Idle")], keyframe=True)
    client.save(1, [tool("grasper", GRASPER)])
    client.save(5, [tool("hook", [50, 0, 70, 20])], keyframe=True)
    client.set_action(2, 2, 0, "Cutting")
    client.save(3, [])
    answer = client.add_names(action=["Retraction"]).alter(0, 0, box=[0, 50, 20, 70], action="Retraction")
    assert answer["said"] == ["hook #1 moved on frames 0, 2, 4.", "hook #1: Retraction on frames 0, 4."]
    assert [client.objects(index, "name", "box", "action") for index in range(1, 5)] == [
        [("grasper", GRASPER, None)],
        [("hook", [20, 30, 40, 50], "Cutting")],
        [],
        [("hook", [40, 10, 60, 30], "Retraction")],
    ]
    client.save(5, keyframe=False)
    assert [client.view(index)["labels"]["labelled"] for index in range(6)] == [True, True, False, False, False, True]


def test_an_organ_is_interpolated_and_copied_over_imported_tools(m2cai):
    client = Client(m2cai)
    given = [tool("grasper", GRASPER, "Grasping"), tool("clipper", RIGHT), tool("liver", LEFT, kind="organ")]
    for index in (0, 2):
        client.save(index, given, keyframe=True)
    client.do("copy", 3, source=2)
    assert client.objects(1, "name", "origin") == [
        ("grasper", "imported"),
        ("hook", "imported"),
        ("liver", "interpolated"),
    ]
    assert client.objects(3, "name", "action") == [("grasper", "Grasping"), ("hook", None), ("liver", None)]
    client.do("copy", 4, source=3, status=422)


def test_a_range_action_follows_one_of_two_graspers(client):
    for index, boxes in enumerate([[LEFT, RIGHT], [RIGHT, LEFT], [RIGHT], [LEFT, RIGHT], [LEFT]]):
        client.save(index, [tool("grasper", box) for box in boxes])
    client.set_action(3, 0, 0, "cutting")
    actions = [[action for (action,) in client.objects(index, "action")] for index in range(5)]
    assert actions == [["Cutting", None], [None, "Cutting"], [None], ["Cutting", None], [None]]
    client.set_action(3, 7, 0, "Idle", status=422)


def test_a_second_server_cannot_overwrite_unseen_edits(client, footage):
    other = Client(footage)
    mine = client.save(0, [tool("hook", HOOK)])
    seen = client.save(1, [tool("hook", HOOK)])
    theirs = other.save(1, [tool("hook", HOOK, "Idle")])
    client.save(1, [], version=seen["view"]["version"], status=409)
    client.undo(seen, status=409)
    client.set_action(0, 1, 0, "Cutting", revision=seen["progress"]["revision"], status=409)
    assert [client.view(0), client.view(1)] == [mine["view"], theirs["view"]]


@pytest.mark.parametrize(
    "item",
    [tool("spoon", HOOK), tool("hook", HOOK, "Juggling"), tool("hook", [9, 9, 5, 5]), tool("hook", [300, 0, 310, 9])],
)
def test_what_a_build_would_reject_is_not_saved(client, item):
    client.save(0, [item], status=422)
    assert client.view(0)["version"] == ""


def test_names(client, m2cai):
    assert client.post("names", {"kind": "tool", "name": " Bipolar  Forceps"})["name"] == "bipolar_forceps"
    assert client.post("names", {"kind": "action", "name": "hook"})["name"] == "hook"
    for name in ("HOOK", "liver", "top left", " _ ", "a|b", "x" * 81):
        client.post("names", {"kind": "tool", "name": name}, status=422)
    assert "--vocabulary" in Client(m2cai).post("names", {"kind": "tool", "name": "spoon"}, status=422)["detail"]


def test_a_strike_stays_with_its_pair_when_another_box_goes(client, footage):
    pairs = client.save(0, [tool("grasper", LEFT), tool("grasper", RIGHT)])["view"]["pairs"]
    client.save(0, labels={"struck": [next(pair["id"] for pair in pairs if pair["answer"] == "right-bottom")]})
    assert [answer for _, answer, _ in pairs_of(footage, 0)] == ["left-top", "grasper", "grasper"]
    client.save(0, client.view(0)["labels"]["objects"][1:])
    assert pairs_of(footage, 0) == [("What is the tool in the right-bottom?", "grasper", RIGHT)]


def test_free_questions_may_not_contradict_the_templates(client, footage):
    client.save(0, labels={"questions": [{"question": "where is the hook located", "answer": "up"}]}, status=422)
    client.save(
        0, labels={"questions": [{"question": "Where is the bleeding located?", "answer": "hilum", "box": HOOK}]}
    )
    assert pairs_of(footage, 0) == [("Where is the bleeding located?", "hilum", HOOK)]


def test_imported_pairs_stay_as_written_until_a_box_changes(workspace):
    labels = workspace.raw("endovis18") / "seq_2" / "vqla" / "label"
    labels.mkdir(parents=True)
    lines = [
        "What organ is being operated?|kidney|101,101,901,901",
        "What is the state of suction?|Idle|1,1,500,500",
        "Where is suction located?|left-top|1,1,201,201",
        "What is the state of stapler?|Staple|1,1,51,51",
        "Is there smoke?|no|1,1,11,11",
    ]
    (labels / "frame000_QA.txt").write_text("\n".join(lines), encoding="utf-8")
    dataset = build_dataset("endovis18")
    written, client = pairs_of(dataset, 0), Client(dataset)
    client.save(0, labels={"struck": [client.view(0)["pairs"][0]["id"]]})
    assert pairs_of(dataset, 0) == written[1:]

    kidney, suction = client.view(0)["labels"]["objects"]
    moved = client.save(0, [kidney, suction | {"box": [1000, 800, 1200, 1000]}])
    assert pairs_of(dataset, 0) == [
        *written[3:5],
        ("What is the state of suction?", "Idle", [100, 100, 1200, 1000]),
        ("Where is suction located?", "right-bottom", [1000, 800, 1200, 1000]),
        ("What is the tool in the right-bottom?", "suction", [1000, 800, 1200, 1000]),
    ]
    assert "edit-source-changed" not in codes(build_dataset("endovis18"))
    client.undo(moved)
    assert pairs_of(dataset, 0) == written[1:]


def test_the_queue_is_worst_first_and_proposals_are_in_no_dataset(client, footage, workspace):
    with open_annotations(workspace.annotations("video"), write=True) as store:
        for frame, confidence in ((0, 0.9), (1, 0.6)):
            store.set_proposals(("case1", frame), [Proposal(name="hook", box=HOOK, confidence=confidence)])
    client.save(2, [tool("hook", HOOK)])
    client.save(3, [tool("hook", HOOK, "Idle")] * 2)
    progress = client.progress()
    assert [entry["index"] for entry in progress["queue"]] == [3, 2, 1, 0]
    assert progress["letters"][:6] == "pparuu"

    client.save(3, reviewed=True)
    client.save(1, dismiss=[client.view(1)["proposals"][0]["id"]])
    assert [entry["index"] for entry in Client(footage).progress()["queue"]] == [2, 0]
    assert list(open_dataset("video").frames()) == [("case1", 2), ("case1", 3)]


def test_a_finding_of_the_source_goes_when_its_frame_is_corrected(m2cai, workspace):
    write_frame(workspace.raw("m2cai"), "v07_000002", [("Hook", [150, 50, 230, 90])])
    client = Client(build_dataset("m2cai"))
    assert client.progress()["queue"][0]["index"] == 6
    client.save(0, [tool("hook", HOOK)])
    assert "box-clipped" in codes(m2cai)
    assert client.save(6, [tool("hook", HOOK)])["view"]["findings"] == []
    assert "box-clipped" not in codes(m2cai)


def test_a_track_can_be_changed_by_hand(client):
    client.save(0, [tool("grasper", LEFT), tool("grasper", RIGHT)], keyframe=True)
    client.save(2, [tool("grasper", LEFT), tool("grasper", RIGHT)], keyframe=True)
    client.do("link", 2, track="1", to="2")  # they crossed
    assert client.objects(1, "box") == [([85, 35, 105, 55],)] * 2
    client.do("link", 2, track="1", to=None)
    assert client.objects(1, "track") == [("2",)]
    client.do("link", 2, track="2", to="9", status=422)


def test_targets_anatomy_phases_and_unjudged_actions_reach_the_dataset(footage):
    client = Client(build_dataset("video", questions=["all"]))
    client.add_names(
        tool=["hook"], organ=["liver", "gallbladder"], action=["Idle"], target=["liver"], phase=["Closure"]
    )
    client.save(0, [tool("hook", HOOK), tool("liver", LEFT, kind="organ"), tool("gallbladder", RIGHT, kind="organ")])
    assert client.progress()["letters"][0] == "a"
    client.alter(0, 0, target="liver", unjudged=True)
    client.alter(0, 2, operated=True)
    client.save(1, reviewed=True)
    assert client.on_range("phase", 0, 2, phase="closure")["said"] == ["phase Closure on frames 0 to 2."]
    assert (client.progress()["letters"][:4], client.progress()["phases"]) == ("eeuu", [["Closure", 3], [None, 9]])
    phase = ("What is the surgical phase?", "Closure", None)
    assert {
        ("What is hook working on?", "liver"),
        ("Where is liver located?", "left-top"),
        ("What organ is being operated?", "gallbladder"),
    } < {pair[:2] for pair in pairs_of(footage, 0)}
    assert ("How many tools are visible?", "0", None) in pairs_of(footage, 1)
    assert pairs_of(footage, 2) == [phase]  # a phase alone does not say that no tool is in view
    client.on_range("phase", 2, 2, phase=None)
    assert list(open_dataset("video").frames()) == [("case1", 0), ("case1", 1)]


def test_a_class_is_renamed_in_labels_strikes_and_proposals_and_undo_takes_it_back(client, footage, workspace):
    with open_annotations(workspace.annotations("video"), write=True) as store:
        store.set_proposals(("case1", 3), [Proposal(name="grasper", box=HOOK, confidence=0.9)])
    pairs = client.save(0, [tool("grasper", LEFT, "Idle")])["view"]["pairs"]
    client.save(0, labels={"struck": [pairs[1]["id"]]})
    client.save(7, [tool("grasper", LEFT)])
    before = pairs_of(footage, 0)
    renamed = client.do("rename", 0, kind="tool", name="grasper", to="forceps")
    assert renamed["said"] == ["'grasper' is now 'forceps', on 2 frames."]
    assert pairs_of(footage, 0) == [tuple(str(x).replace("grasper", "forceps") for x in p[:2]) + p[2:] for p in before]
    assert [choice["name"] for choice in client.progress()["palette"]["tool"]["names"]] == ["forceps", "hook"]
    assert client.view(3)["proposals"][0]["name"] == "forceps"
    assert build_dataset("video").manifest.vocabulary.tools == ["forceps"]
    client.undo(renamed)
    assert pairs_of(footage, 0) == before
    client.do("rename", 0, kind="tool", name="grasper", to="HOOK")  # a merge
    client.do("rename", 0, kind="tool", name="hook", to="Hook")  # another spelling
    assert pairs_of(footage, 0)[-1][1] == "Hook"
    client.do("rename", 0, kind="tool", name="Hook", to="liver", status=422)


def test_imported_pairs_take_a_new_name_and_reverting_brings_the_old_one_back(workspace):
    (workspace.raw("vqla") / "vqla").mkdir(parents=True)
    (workspace.raw("vqla") / "left_frames").mkdir()
    Image.new("RGB", (200, 100)).save(workspace.raw("vqla") / "left_frames" / "seq1_frame000.png")
    lines = "What is the state of hook?|Idle|1,1,90,90\nWhere is hook located?|left-top|1,1,21,21"
    (workspace.raw("vqla") / "vqla" / "seq1_frame000_QA.txt").write_text(lines, encoding="utf-8")
    dataset = build_dataset("vqla")
    written, client = pairs_of(dataset, 0), Client(dataset)
    client.do("rename", 0, kind="tool", name="hook", to="probe")
    assert repr(pairs_of(dataset, 0)) == repr(written).replace("hook", "probe")
    client.do("revert", 0)
    assert pairs_of(dataset, 0) == written
    client.alter(0, 0, box=LEFT)


def test_labels_without_a_box_or_a_kind(workspace):
    write_footage(workspace.raw("csv"), videos=["case1"], numbers=range(2))
    rows = ["image,label,x1,y1,x2,y2", "case1/frame000.png,thing,0,0,20,20", "case1/frame001.png,thing,0,0,20,20"]
    (workspace.raw("csv") / "labels.csv").write_text("\n".join(rows), encoding="utf-8")
    client = Client(dataset := build_dataset("table", workspace.raw("csv"))).add_names(tool=["hook"], action=["Idle"])
    thing = client.view(0)["labels"]["objects"][0]
    assert "to the tools first" in client.save(0, [thing | {"action": "Idle"}], status=422)["detail"]
    client.add_names(tool=["thing"]).alter(0, 0, action="Idle")
    client.save(1, [*client.view(1)["labels"]["objects"], tool("hook", None, "Idle")], keyframe=True)
    for index in (0, 1):
        shown = [(pair["question"], pair["answer"], pair["box"]) for pair in client.view(index)["pairs"]]
        assert pairs_of(dataset, index) == shown
    assert ("What is the state of hook?", "Idle", None) in shown
