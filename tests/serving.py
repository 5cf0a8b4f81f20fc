"""A dashboard process, and a browser to drive it."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from helpers import until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder, command=(sys.executable, "-m", "noisyag_core.cli"), flags=()):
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
def browser_page():
    """A page that may load nothing from outside this machine, and fails the test if it tries."""
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        context, outside = browser.new_context(viewport={"width": 1280, "height": 900}), []
        elsewhere = re.compile(r"^https?://(?!127\.0\.0\.1:)")
        context.route(elsewhere, lambda route: (outside.append(route.request.url), route.abort()))
        context.set_default_timeout(90_000)
        yield context.new_page()
        browser.close()
    assert outside == [], outside


def open_page(page, url):
    page.goto(url)
    page.locator(".said").first.wait_for()
    settle(page)


def settle(page):
    page.locator('[data-test-script-state="notRunning"]').wait_for()
    assert page.get_by_test_id("stException").all_inner_texts() == []
