"""The Review page in a browser: what it says was saved, and what it lets a reviewer take back."""

import pandas as pd
import pytest
from helpers import add, demo_frame, without_gold
from playwright.sync_api import expect
from serving import open_page, pick, settle

import noisyag_core as noisyag
from noisyag_core.labels import checks
from noisyag_core.labels.ledger import read_ledger

pytestmark = pytest.mark.browser


def item_on(page):
    return page.locator(".st-key-card .said.note").first.inner_text().split()[1].rstrip(".")


def press(page, name):
    settle(page)
    page.get_by_role("button", name=name).first.click()


def test_each_unnamed_reviewer_has_their_own_cards_and_their_own_undo(server, context, page):
    dataset, _ = without_gold(60)
    url = f"{server.url}/review?data={dataset.name}&goal=Measure"
    open_page(page, url)
    mine, cookies = item_on(page), context.cookies()
    press(page, "World")
    expect(page.get_by_text(f"Saved: item {mine}, World")).to_be_visible()
    held = item_on(page)

    context.clear_cookies()
    open_page(other := context.new_page(), url)
    theirs = item_on(other)
    assert theirs != held
    press(other, "Sports")
    expect(other.get_by_text(f"Saved: item {theirs}, Sports")).to_be_visible()

    context.add_cookies(cookies)
    open_page(page, url)
    press(page, "Undo")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    assert [each.answer.item for each in read_ledger(dataset).log] == [theirs]


def test_an_import_s_outcome_goes_with_its_sheet_and_conflicts_are_counted(server, page, tmp_path):
    dataset, _ = without_gold(60)
    for name in ("first", "second"):
        sheet = noisyag.next_checks(dataset, "label", 5, goal="measure").assign(checked="World")
        sheet.to_csv(tmp_path / f"{name}.csv", index=False)
    for reviewer, answer in (("ann", "World"), ("bob", "Sports")):
        checks.record(dataset, [0, 1], [answer], "import", reviewer)
    open_page(page, f"{server.url}/review?data={dataset.name}")
    expect(page.get_by_text("Conflicts (2)")).to_be_visible()
    page.locator("input[type=file]").set_input_files(tmp_path / "first.csv")
    press(page, "Add these checks")
    expect(page.get_by_text("Added 5 checks")).to_be_visible()
    page.locator("input[type=file]").set_input_files(tmp_path / "second.csv")
    expect(page.get_by_text("Added 5 checks")).to_be_hidden()

    page.get_by_role("tab", name="Conflicts (2)").click()
    pick(
        page.get_by_role("combobox", name="The classes that fit").locator("visible=true"), "Sports"
    )
    page.keyboard.press("Escape")
    press(page, "Make it final")
    expect(page.get_by_role("tab", name="Conflicts (1)")).to_have_attribute("aria-selected", "true")
    expect(page.get_by_text("is now 'Sports'")).to_be_visible()


def test_a_text_too_long_for_excel_is_named_beside_the_other_formats(server, page):
    frame = demo_frame(12).drop(columns="gold")
    dataset = add(frame.assign(text=frame["text"].mask(frame.index == 3, "Endless " * 5000)))
    checks.record(dataset, [0], ["World"], "import")
    noisyag.next_checks(dataset, "label", 11, goal="measure")
    open_page(page, f"{server.url}/review?data={dataset.name}")
    reason = page.get_by_text("Excel holds 32,767 characters in a cell, and the text 'Endless")
    expect(reason).to_have_count(1)
    press(page, "Download the corrected labels")
    expect(reason).to_have_count(2)
    expect(page.get_by_role("button", name="Excel")).to_be_disabled()
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON Lines").click()
    assert len(pd.read_json(download.value.path(), lines=True)["text"][3]) > 39_000
