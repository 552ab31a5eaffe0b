"""In Chromium: tracking, the dialogs, and the page by keyboard alone at 200% zoom."""

from playwright.sync_api import expect

from tests.data.annotate.client import Client
from tests.data.annotate.harness import Tab, served
from tests.data.annotate.sources import tool_at, write_video
from vqla_data import build_dataset, open_dataset


def test_track_correct_accept_rename_and_remove(browser, workspace):
    write_video(workspace.raw("video") / "case1.avi", seed=1, leaves=5)
    client = Client(dataset := build_dataset("video")).add_names(tool=["hook"], phase=["Closure"])
    with served(dataset) as address:
        tab = Tab(browser, address)
        page, ended = tab.page, "hook #1: unsure on frame 5."
        tab.draw(tool_at(0), "1", ".")
        expect(page.locator("#toast")).to_have_text(ended)
        tab.press("f", ";", "f")
        with page.expect_request("**/tracking"):
            tab.press("ArrowDown")
        expect(page.locator("#toast")).to_have_text(ended)
        tab.press(";")
        origins = [origin for index in range(7) for (origin,) in client.objects(index, "origin")]
        assert origins == ["manual", "model", "manual", "model", "model"]

        tab.click("text=Rename a class")
        page.fill("#new-name", "probe")
        page.keyboard.press("Enter")
        expect(page.locator("#objects")).to_contain_text("probe #1")
        tab.press("m", "f", "f")
        tab.click("#phases >> text=Closure")
        tab.press("m", "f", "f")
        page.click("text=Remove frames")
        expect(page.locator("#removed-frames")).to_have_text("Remove the 3 frames 4 to 6 of case1 for good?")
        page.click("button.danger")
        expect(page.locator("#toast")).to_have_text("Removed 3 frames for good.")
    scenes = list(open_dataset("video").scenes())
    assert [(s.objects[0].name, s.tags) for s in scenes] == [("probe", {})] * 2 + [("probe", {"phase": "Closure"})] * 2


def test_by_keyboard_alone_at_200_percent(browser, footage):
    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return expect(page.locator(":focus")).to_be_in_viewport()
        raise AssertionError(f"Tab never reaches {selector}")

    client = Client(footage).add_names(target=["liver"])
    with served(footage) as address:
        tab = Tab(browser, address, width=683, height=384)
        page = tab.page
        assert page.evaluate("document.documentElement.scrollWidth") <= 683
        for selector in ("#picture", "#timeline", "#status", "[data-command=help]"):
            expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
        assert page.locator("#picture").bounding_box()["width"] > 400
        for key in ("n", "Enter", "Shift+ArrowLeft", "Control+Shift+ArrowDown"):
            page.keyboard.press(key)
        tab_to("#add-tool")
        page.keyboard.type("hook")
        tab.press("Enter")
        tab_to("#targets button")
        tab.press("Enter")
        assert client.objects(0, "name", "box", "target") == [("hook", [70, 40, 110, 70], "liver")]
        tab_to("#videos li:last-child button")
        tab.press("Enter")
        assert tab.texts("#video") == ["case2"]
