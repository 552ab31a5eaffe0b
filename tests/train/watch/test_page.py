"""The live page, in Chromium."""

import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect

from tests.data.annotate.harness import chromium
from vqla_data.annotate.serving import listen
from vqla_train import load_model
from vqla_train.workflows.watch.footage import open_footage
from vqla_train.workflows.watch.observer import Observer
from vqla_train.workflows.watch.server import make_app
from vqla_train.workflows.watch.session import Session

expect.set_options(timeout=60_000)


@contextmanager
def served(session):
    with session, listen(0) as listener:
        server = uvicorn.Server(
            uvicorn.Config(make_app(session, "secret"), log_level="warning", lifespan="off", ws="none")
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def test_the_page_shows_results_as_they_come_and_answers_about_the_paused_frame(painted_run, operation):
    run, method = painted_run
    observer, go_on = Observer(load_model(run, method=method)), threading.Event()
    moments = observer.moments

    def held_at_8_seconds(footage):
        for moment in moments(footage):
            assert moment.time < 8 or go_on.wait(300)
            yield moment

    observer.moments, faults = held_at_8_seconds, []
    with served(Session(observer, open_footage(operation))) as address, chromium() as browser:
        try:
            assert httpx.post(f"{address}/api/view", json={"time": 0}, trust_env=False).status_code == 403
            page = browser.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.goto(f"{address}/?token=secret")
            expect(page.locator("#progress")).to_contain_text("Analysed up to 0:08")
            expect(page.locator("#timeline .name")).to_have_text(["opening", "<b>hook"])
            expect(page.locator(".box")).to_have_text("<b>hook: cut")

            lane = page.locator(".axis").bounding_box()
            page.mouse.click(lane["x"] + 0.805 * lane["width"], lane["y"] + 5)
            expect(page.locator("#seen")).to_have_text("Not analysed yet.")
        finally:
            go_on.set()
        expect(page.locator("#seen")).to_contain_text("Phase: closing")
        expect(page.locator(".box")).to_have_text("grasper")
        picture, box = (page.locator(selector).bounding_box() for selector in ("#picture", ".box"))
        zoom = picture["width"] / 160
        drawn = box["x"] - picture["x"], box["y"] - picture["y"], box["width"], box["height"]
        assert [value / zoom for value in drawn] == pytest.approx([20, 20, 30, 40], abs=1.5)

        page.fill("#question", "where is the grasper?")
        page.keyboard.press("Enter")
        expect(page.locator("#answers strong")).to_have_text("left-top")
        expect(page.locator(".box.answer")).to_have_text("left-top")

        page.select_option("#speed", "16")
        page.click("#play")
        expect(page.locator("#clock")).to_have_text("0:20 / 0:20")
        expect(page.locator("#play")).to_have_text("Play")
        expect(page.locator(".box.answer")).to_have_count(0)
    assert not faults
