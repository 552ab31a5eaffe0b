"""A real server process, a real Chromium, and the page as a user works it."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from tests.data.annotate.client import TOKEN, app_for
from vqla_data.annotate.serving import listen

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    """The Chromium on PATH, else Playwright's own."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        if not path and not os.path.exists(playwright.chromium.executable_path):
            pytest.skip("needs Chromium; run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-gpu"])
        yield browser
        browser.close()


@contextmanager
def server(workspace, name, *flags):
    """Run `vqla-data annotate`; the process has the page's `address`."""
    command = [sys.executable, "-c", "from vqla_data.cli import main; main()", "annotate", name, "--no-browser"]
    with subprocess.Popen(
        [*command, "--workspace", workspace.root, *flags], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            process.address = process.stdout.readline().strip()
            assert process.address.startswith("http://127.0.0.1:")
            yield process
        finally:
            process.kill()


@contextmanager
def served(dataset, **options):
    """The server in a thread, which starts sooner than a process. Gives the page's address."""
    with listen(0) as listener:
        running = uvicorn.Server(uvicorn.Config(app_for(dataset, **options)[0], log_level="warning", lifespan="off"))
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token={TOKEN}"
        finally:
            running.should_exit = running.force_exit = True
            thread.join()


class Tab:
    def __init__(self, browser, address, width=1366, height=768):
        self.page = browser.new_page(viewport={"width": width, "height": height})
        self.page.set_default_timeout(20_000)
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.goto(address)
        self.settle()

    def settle(self):
        """Wait until the frame is in view and all is saved."""
        self.page.wait_for_selector("body:has(#status.saved) #stage:not(.loading) #picture")
        assert not self.faults

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def go(self, number):
        self.page.fill("#number", str(number))
        self.press("Enter")

    def click(self, selector):
        self.page.click(selector)
        self.settle()

    def select(self, x, y):
        """Click a point of the frame."""
        self.page.mouse.click(*self.on_screen(x, y))

    def on_screen(self, x, y):
        """Where a point of the frame is, by the browser's own layout of the picture."""
        left, top, scale = self.page.locator("#picture").evaluate(
            "image => { const r = image.getBoundingClientRect(); return [r.x, r.y, r.width / image.naturalWidth] }"
        )
        return left + x * scale, top + y * scale

    def drag(self, x1, y1, x2, y2, release=True, button="left"):
        start, end = self.on_screen(x1, y1), self.on_screen(x2, y2)
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*end, steps=2)
        if release:
            self.page.mouse.up(button=button)

    def draw(self, box, *keys):
        self.page.keyboard.press("n")
        self.drag(*box)
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def add_name(self, kind, name):
        self.page.fill(f"#add-{kind}", name)
        self.page.keyboard.press("Enter")
        expect(self.page.locator(f"#{kind}s")).to_contain_text(name, timeout=20_000)
        self.page.focus("#stage")

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_text_contents()]
