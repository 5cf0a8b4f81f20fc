"""A dashboard process, and a browser to drive it."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import pytest
from helpers import until
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser")  # The lightest first.


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder, command=(sys.executable, "-m", "noisyag_core.views.cli"), flags=()):
        self.port, self.folder, self.command, self.flags = free_port(), folder, command, flags
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        arguments = [*self.command, "app", "--port", str(self.port), "--no-browser", *self.flags]
        self.process = subprocess.Popen(arguments, cwd=self.folder)
        until(self._answers)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.__exit__()
        self.__enter__()

    def _answers(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def browser():
    """A browser that reaches only this machine. Its pages share a cache, as a user's tabs do."""
    chromium = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not chromium:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=45_000)
    with sync_playwright() as playwright, TemporaryDirectory() as profile:
        context = playwright.chromium.launch_persistent_context(
            profile,
            executable_path=chromium,
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
            viewport={"width": 1280, "height": 900},
            reduced_motion="reduce",
        )
        context.set_default_timeout(45_000)
        yield context
        context.close()


@contextmanager
def new_page(context):
    """A page that fails the test if it, or a tab beside it, asks for anything from outside."""
    asked = []

    def note(request):
        asked.append(request.url)

    context.on("request", note)
    yield context.new_page()
    context.remove_listener("request", note)
    for page in context.pages[1:]:  # The first is the blank one that keeps the browser open.
        page.close()
    outside = [url for url in asked if re.match(r"https?://(?!127\.0\.0\.1:)", url)]
    assert outside == [], outside


@contextmanager
def browser_page():
    with browser() as context, new_page(context) as page:
        yield page


def open_page(page, url):
    page.goto(url)
    page.locator(".said, .stException, .stFileUploader").locator("visible=true").first.wait_for()
    settle(page)


def click_a_mark(mark, answer):
    """A click is lost if the chart is redrawn under it, so click again as a user would."""

    def answered():
        mark.click(force=True)
        with suppress(BrowserTimeout):
            answer.wait_for(timeout=15_000)
        settle(mark.page)  # A second click would undo a first that is still being answered.
        return answer.is_visible()

    until(answered)


def settle(page):
    page.locator('[data-test-script-state="notRunning"]').wait_for()
    assert page.get_by_test_id("stException").all_inner_texts() == []


def pick(box, option):
    """A scroll closes an open list, so let the scroll to the box end before opening it."""
    settle(box.page)
    box.scroll_into_view_if_needed()
    box.evaluate("new Promise((end) => requestAnimationFrame(() => requestAnimationFrame(end)))")
    box.click()
    box.page.get_by_role("option", name=option, exact=True).click()


def choose(page, label, option):
    pick(page.get_by_role("combobox", name=label, exact=True), option)
    expect(page.get_by_role("combobox", name=label, exact=True)).to_have_value(option)
    settle(page)
