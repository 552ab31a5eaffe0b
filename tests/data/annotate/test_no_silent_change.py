"""In Chromium: ways of working that once changed a label without saying so."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.data.annotate.client import Client, pairs_of, tool
from tests.data.annotate.harness import Tab, served
from tests.data.annotate.sources import GRASPER, HOOK, write_footage
from vqla_data import build_dataset, open_dataset
from vqla_data.store.annotations import Proposal, open_annotations

LEFT, RIGHT = [10, 10, 40, 40], [120, 50, 150, 80]


@pytest.fixture
def client(workspace):
    write_footage(workspace.raw("video"), videos=["case1"], numbers=range(7))
    return Client(build_dataset("video")).add_names(
        tool=["grasper", "hook"], organ=["liver"], action=["Idle", "Cutting"]
    )


@pytest.fixture
def open_tab(browser, client):
    """Opens the page, once the test has stored what it starts from."""
    with served(open_dataset("video")) as address:
        yield lambda index=0: Tab(browser, f"{address}#{index}")


@pytest.fixture
def two_graspers(client):
    for index in (0, 6):
        client.save(index, [tool("grasper", LEFT, "Idle"), tool("grasper", RIGHT, "Idle")], keyframe=True)


def exported(field, track):
    """One object's field in each frame of the stored dataset; "-" where it is absent."""
    objects = [{item.track: item for item in scene.objects} for scene in open_dataset("video").scenes()]
    return [getattr(frame[track], field) if track in frame else "-" for frame in objects]


def test_an_action_stays_on_its_range_and_its_tool_whatever_boxes_move(two_graspers, open_tab):
    tab = open_tab(2)
    tab.select(135, 65)  # the second grasper, which stays selected as the frames turn
    tab.press("m", "f", "w", "f", "b")
    expected = ["Idle", "Idle", "Cutting", "Cutting", None, "Idle", "Idle"]
    assert (exported("action", "1"), exported("action", "2")) == (["Idle"] * 7, expected)

    tab.press("d", "Shift+ArrowLeft")  # within the range
    expect(tab.page.locator("#toast")).to_have_text("grasper #2 moved on frames 1 to 5.")
    tab.press("k", "f", "f")
    tab.select(25, 25)
    tab.press("Shift+ArrowDown", "f")  # the other grasper
    tab.select(135, 65)
    tab.press("Delete", "1")  # the end keyframe's box is drawn anew
    tab.draw([124, 50, 154, 80], "q")
    assert (exported("action", "1"), exported("action", "2")) == (["Idle"] * 7, expected)


def test_deleting_or_adding_a_box_leaves_the_others_following_their_keyframes(two_graspers, open_tab):
    tab = open_tab(2)
    tab.select(25, 25)
    tab.press("Delete", "f", "2")
    tab.draw([60, 10, 90, 40])
    tab.go(0)
    tab.select(135, 65)
    tab.press("Shift+ArrowLeft")
    tab.select(25, 25)
    tab.press("Shift+ArrowRight")
    assert [box if box == "-" else box.x1 for box in exported("box", "1")] == [20, 18, "-", 15, 13, 12, 10]
    assert [box.x1 for box in exported("box", "2")] == [110, 112, 113, 115, 117, 118, 120]


def test_two_tools_that_pan_together_are_not_swapped(client, open_tab):
    client.save(
        0, [tool("grasper", [10, 10, 30, 40], "Idle"), tool("grasper", [70, 10, 90, 40], "Cutting")], keyframe=True
    )
    tab = open_tab(6)
    tab.press("1", "k")
    tab.draw([64, 10, 84, 40])  # nearer to where the other one was
    tab.draw([124, 10, 144, 40])
    assert client.objects(3, "box", "action").count(([37, 10, 57, 40], "Idle")) == 1
    assert sorted(client.objects(6, "track", "box")) == [("1", [64, 10, 84, 40]), ("2", [124, 10, 144, 40])]


def test_a_name_for_the_next_box_renames_nothing(client, workspace, open_tab):
    for index in (0, 1):
        client.save(index, [tool("grasper", LEFT)])
    with open_annotations(workspace.annotations("video"), write=True) as store:
        store.set_proposals(("case1", 2), [Proposal(name="grasper", box=GRASPER, confidence=0.9)])
    tab, revision = open_tab(), client.progress()["revision"]
    tab.press("Tab")
    tab.click("#tools >> text=hook")
    tab.press("Tab", "f", "2", "f", "2")  # on a selection that the page carried along, and beside a proposal
    assert client.progress()["revision"] == revision
    tab.draw(HOOK)
    tab.click("#tools >> text=grasper")
    assert client.objects(2, "name") == [("hook",)]
    tab.press("Tab", "1")
    expect(tab.page.locator("#toast")).to_have_text("hook #2 was renamed to grasper on this frame.")


def test_azerty_keys_mean_what_they_type(client, open_tab):
    def press(key, code, shift=False, alt=False):
        event = {"key": key, "code": code, "shiftKey": shift, "altKey": alt, "bubbles": True}
        tab.page.locator("#stage").dispatch_event("keydown", event)
        tab.settle()
        return client.objects(0, "name")[0][0]

    client.add_names(tool=["third", "fourth", "fifth", "sixth"]).save(0, [tool("grasper", LEFT)])
    tab = open_tab()
    tab.press("Tab", "+")
    zoomed = tab.page.locator("#picture").bounding_box()["width"]
    assert [press("-", "Digit6"), press("é", "Digit2"), press("1", "Digit1", shift=True)] == ["grasper"] * 3
    assert tab.page.locator("#picture").bounding_box()["width"] < zoomed
    assert [press("2", "Digit2", shift=True), press("&", "Digit1", alt=True)] == ["hook", "liver"]


def test_a_question_has_the_box_that_the_page_shows_and_the_export_is_the_list(client, workspace, open_tab):
    def ask(question):
        tab.page.fill("#question", question)
        tab.page.fill("#answer", "no")
        tab.press("Enter")

    with open_annotations(workspace.annotations("video"), write=True) as store:
        store.set_proposals(("case1", 0), [Proposal(name="hook", box=HOOK, confidence=0.9)])
    tab = open_tab()
    ask("Is there smoke?")
    tab.drag(*LEFT)
    tab.add_name("tool", "kidney")
    tab.settle()
    assert tab.texts("#about") == ["Its box: kidney #1"]
    ask("Is it bent?")
    tab.press("Shift+ArrowRight")
    pairs = pairs_of(open_dataset("video"), 0)
    assert [box for _, _, box in pairs[:2]] == [[0, 0, 200, 100], [20, 10, 50, 40]]
    assert tab.texts("#pairs .text") == [f"{question} {answer}" for question, answer, _ in pairs]
    assert pairs[2][0] == "Where is kidney located?"


def test_proposals_are_decided_one_at_a_time_and_only_by_the_user(client, workspace, open_tab):
    def propose(shift):
        guesses = [Proposal(name="hook", box=[side + shift for side in box], confidence=0.9) for box in (GRASPER, HOOK)]
        with open_annotations(workspace.annotations("video"), write=True) as store:
            store.set_proposals(("case1", 0), guesses)

    propose(0)
    tab = open_tab()
    tab.page.dblclick("#objects [title=Reject] >> nth=0")
    tab.press("Control+Enter")
    expect(tab.page.locator("#toast")).to_contain_text("Accept or reject")
    client.save(0, reviewed=True, status=422)
    tab.press("k", "f", "k")
    assert (tab.texts("#done"), client.progress()["letters"][:2]) == (["0% done"], "pu")
    assert list(open_dataset("video").frames()) == []
    propose(3)
    assert [proposal["box"] for proposal in client.view(0)["proposals"]] == [[side + 3 for side in HOOK]]


def test_a_box_without_a_name_holds_the_frame(client, open_tab):
    tab = open_tab()
    tab.drag(*LEFT)
    tab.page.keyboard.press("f")
    expect(tab.page.locator("#toast")).to_contain_text("has a box without a name")
    tab.press("2")
    assert client.objects(0, "name", "box") == [("hook", LEFT)]


def test_a_mask_that_may_hold_two_tools_is_asked_about_only_once_it_is_called_one(browser, workspace):
    folder, mask = workspace.raw("endovis17") / "instrument_dataset_1", Image.new("L", (320, 256))
    for box in ((0, 100, 80, 140), (240, 100, 320, 140)):
        mask.paste(32, box)
    for image, path in ((Image.new("RGB", mask.size), "images/frame000.jpg"), (mask, "instruments_masks/frame000.png")):
        (folder / path).parent.mkdir(parents=True)
        image.save(folder / path)
    with served(dataset := build_dataset("endovis17")) as address:
        tab = Tab(browser, address)
        tab.press("Control+Enter")
        assert pairs_of(dataset, 0) == []
        tab.press("Control+z")
        tab.click("#notices >> text=It is one")
        assert len(pairs_of(dataset, 0)) == 2
