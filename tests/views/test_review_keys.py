"""Key presses on a busy machine, where Streamlit may fire a button's callback twice."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from helpers import without_gold
from playwright.sync_api import expect
from serving import Server, browser_page, open_page

from noisyag_core.labels.ledger import Batch, Undo, read_ledger

pytestmark = pytest.mark.browser


@contextmanager
def busy_cores():
    count = min(os.cpu_count(), 4)
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for each in spinners:
            each.kill()
            each.wait()


@pytest.mark.parametrize("answers", [8, pytest.param(60, marks=pytest.mark.long)])
def test_each_key_press_is_one_record(workspace, answers):
    dataset, _ = without_gold(300)
    keys = ["1", "2", "n", "u", "3", "s", "4", "u"] * (answers // 6)
    with Server(workspace) as server, browser_page() as page:
        open_page(page, f"{server.url}/review?data={dataset.name}&reviewer=ann")
        text, expected = page.locator(".st-key-card .said.note").first, []
        with busy_cores():
            for key in keys:
                shown = text.inner_text()
                if key == "u":
                    expect(page.get_by_text(f"Saved: item {expected.pop()},")).to_be_visible()
                else:
                    expected.append(shown.split()[1].rstrip("."))
                page.wait_for_timeout(300)  # The keys are bound a moment after the text shows.
                page.keyboard.press(key)
                expect(text).not_to_contain_text(shown.partition(".")[0] + ".")
    record = read_ledger(dataset)
    kinds = [type(each) for each in record.events if each.id.startswith(("card", "undo-card"))]
    assert kinds == [Undo if key == "u" else Batch for key in keys]
    assert [(c.answer.item, c.batch.reviewer) for c in record.log] == [(i, "ann") for i in expected]
