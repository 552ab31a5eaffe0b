"""The page, in Chromium, against a real server."""

import io
import signal
import sys

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.data.annotate.client import pairs_of
from tests.data.annotate.harness import Tab, served, server
from tests.data.annotate.sources import GRASPER, HOOK
from vqla_data import Dataset, build_dataset, open_dataset
from vqla_data.store.annotations import Proposal, open_annotations

expect.set_options(timeout=20_000)


def objects_of(name, *fields):
    """Of each frame that has an edit, as the dataset stores them."""
    edited = (scene for scene in open_dataset(name).scenes() if scene.replaced)
    rows = {scene.frame.frame: [item.model_dump(mode="json") for item in scene.objects] for scene in edited}
    return {frame: [tuple(item[field] for field in fields) for item in items] for frame, items in rows.items()}


def white_patch(tab):
    """The extent on the screen of the picture's one white rectangle."""
    stage = tab.page.locator("#stage").bounding_box()
    rows, columns = np.nonzero(np.asarray(Image.open(io.BytesIO(tab.page.screenshot(clip=stage)))).min(axis=2) > 128)
    xs, ys = (stage["x"] + columns).tolist(), (stage["y"] + rows).tolist()
    return min(xs), min(ys), max(xs) + 1, max(ys) + 1


def test_boxes_are_exact_under_zoom_on_a_cropped_endovis17_frame(browser, workspace):
    folder = workspace.raw("endovis17") / "instrument_dataset_1"
    picture, mask = Image.new("RGB", (1920, 1080), (70, 20, 20)), Image.new("L", (1920, 1080))
    picture.paste("white", (320 + 811, 28 + 603, 320 + 834, 28 + 620))
    picture.paste("white", (0, 0, 320, 1080))  # outside the crop
    mask.paste(10, (400, 100, 600, 300))
    for image, place in ((picture, "left_frames"), (mask, "ground_truth/Vessel_Sealer_labels")):
        (folder / place).mkdir(parents=True)
        image.save(folder / place / "frame000.png", compress_level=1)
    build_dataset("endovis17")

    with served(open_dataset("endovis17")) as address:
        tab = Tab(browser, address)
        mouse, (x, y, *_) = tab.page.mouse, white_patch(tab)
        mouse.move(x, y)
        for _ in range(7):
            mouse.wheel(0, -200)
        expect(tab.page.locator("#sheet")).to_have_class("pixels")
        tab.drag(820, 610, 807, 603, button="right")
        x1, y1, x2, y2 = white_patch(tab)
        assert x2 - x1 > 23 * 4
        mouse.move(x2, y2)
        mouse.down()
        mouse.move(x1, y1)
        mouse.up()
        tab.page.keyboard.press("Shift+Digit1")
        tab.settle()
        assert objects_of("endovis17", "box") == {0: [([80, 72, 280, 272],), ([811, 603, 834, 620],)]}

        tab.drag(834, 620, 837, 618)  # a corner
        tab.drag(820, 610, 815, 612)  # the whole box
        tab.press("ArrowLeft", "Shift+ArrowDown")
        assert objects_of("endovis17", "box", "origin")[0][1] == ([805, 615, 831, 630], "manual")
        tab.press("z")
        tab.draw((1200, 900, 1300, 1030), "1")
        assert objects_of("endovis17", "box")[0][2][0][2:] == [1280, 1024]


def test_nothing_is_saved_while_an_image_is_loading(browser, workspace, m2cai):
    with served(m2cai) as address:
        tab, held = Tab(browser, address), []
        page = tab.page
        page.route("**/frames/7/picture", lambda route: held.append(route))
        tab.press("1", "Tab")
        tab.drag(70, 50, 100, 80, release=False)
        with page.expect_request("**/frames/7/picture"):
            page.keyboard.press("f")  # in mid-drag
            page.mouse.up()
            page.keyboard.press("v")
        tab.drag(70, 50, 100, 80)
        for key in ("1", "q", "Delete", "Control+Enter", "k", "ArrowLeft", "Control+b", "Control+z"):
            page.keyboard.press(key)
        expect(page.locator("#veil")).to_have_text("Loading…")
        assert page.locator(".box").count() == 0
        held.pop().continue_()
        tab.settle()
        assert open_dataset("m2cai").manifest.annotation_revision == ""

        tab.draw((70, 50, 100, 80))
        assert pairs_of(m2cai, 3, "v07")[2] == ("Where is grasper located?", "left-bottom", [70, 50, 100, 80])


def test_a_kill_loses_nothing_and_the_open_tab_saves_after_a_restart(browser, workspace, m2cai):
    with server(workspace, "m2cai") as running:
        tab, first_address = Tab(browser, running.address), running.address
        tab.draw((70, 50, 100, 80), "3", "y")
        tab.drag(85, 65, 95, 55, release=False)
        running.kill()
        running.wait()
        tab.page.mouse.up()
        expect(tab.page.locator("#status")).to_have_text("Not saved")
        expect(tab.page.locator("#notices")).to_contain_text("1 edit not saved")
    assert objects_of("m2cai", "name", "box", "action")[0][2] == ("hook", [70, 50, 100, 80], "Cutting")

    with server(workspace, "m2cai") as running:
        assert running.address == first_address
        tab.settle()
        assert objects_of("m2cai", "box")[0][2] == ([80, 40, 110, 70],)
        tab.page.reload()
        tab.settle()
        assert "What is the state of hook? Cutting" in tab.texts("#pairs .text")
        tab.press("Tab", "Delete")
        tab.page.goto(f"{running.address}x")
        assert tab.page.inner_text("body").startswith("This address is incomplete or out of date.")
        if sys.platform != "win32":
            running.send_signal(signal.SIGINT)
            assert running.wait(60) == 0
            assert Dataset("m2cai", workspace).manifest.origins == {"imported": 15, "manual": 1}


def test_two_tabs_cannot_overwrite_each_other(browser, workspace, m2cai):
    with served(m2cai) as address:
        first, second = Tab(browser, address), Tab(browser, address)
        second.page.route("**/progress?*", lambda route: None)  # it has not looked yet
        first.press("Tab", "q")
        second.press("Tab", "Delete")
        expect(second.page.locator("#toast")).to_contain_text("Not saved. Frame 0 was changed in another tab")
        assert second.texts("#objects .text")[0] == "grasper #1 Idle"
        second.press("Tab", "Tab", "w")
        expect(first.page.locator("#objects")).to_contain_text("hook #2 Grasping")
    assert objects_of("m2cai", "name", "action") == {0: [("grasper", "Idle"), ("hook", "Grasping")]}


def test_keys_for_ranges_copying_proposals_and_undo(browser, workspace, footage):
    markup = "<img src=x onerror=alert(1)>"
    with open_annotations(workspace.annotations("video"), write=True) as store:
        guesses = [Proposal(name=markup, box=box, confidence=sure) for box, sure in ((GRASPER, 0.9), (HOOK, 0.6))]
        store.set_proposals(("case1", 5), guesses)
    with served(footage) as address:
        tab = Tab(browser, address)
        tab.drag(*GRASPER)
        tab.add_name("tool", markup)  # names the box that was waiting
        tab.add_name("action", "Idle")
        tab.press("Control+b", "Control+b", "Control+b", "m", "d", "d", "q")
        assert objects_of("video", "action") == {0: [(None,)], 1: [("Idle",)], 2: [("Idle",)], 3: [("Idle",)]}
        assert tab.texts("#pairs .text")[0] == f"What is the state of {markup}? Idle"
        assert tab.page.locator("img[src=x]").count() == 0

        tab.press("Control+z", "Control+z")
        assert objects_of("video", "action") == {0: [(None,)], 1: [(None,)], 2: [(None,)]}
        tab.press("Control+Shift+z", "Control+Shift+z")
        tab.page.click("#pairs button >> nth=2")
        tab.page.fill("#question", "Is there smoke?")
        tab.page.fill("#answer", "no")
        tab.press("Enter")
        assert [answer for _, answer, _ in pairs_of(footage, 1)] == ["no", "Idle", "left-top"]

        tab.page.click("#queue .proposal button")
        tab.settle()
        assert tab.page.locator(".box.proposal").count() == 2
        tab.press("x", "Enter", "d", "Enter")
        assert 4 not in objects_of("video")
        tab.press("Control+Enter")
        stored = objects_of("video", "box", "origin")
        assert (stored[4], stored[5]) == ([], [(HOOK, "model")])
        tab.page.keyboard.press("Shift+?")
        expect(tab.page.locator("#help")).to_contain_text("Next frame")
