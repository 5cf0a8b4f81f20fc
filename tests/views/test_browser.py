import re

import pandas as pd
import pytest
from datasets import Dataset
from helpers import INPUTS, add, cancel_every_job, demo_frame, long_except, until
from playwright.sync_api import expect
from serving import Server, choose, click_a_mark, open_page, settle

from noisyag_core import list_runs, load_dataset
from noisyag_core.analysis.text_map import _umap_path, map_of
from noisyag_core.labels.checks import read_checks
from noisyag_core.views.ui.navigation import PAGES
from noisyag_core.workspace import storage

pytestmark = pytest.mark.browser

POINTS = "() => document.querySelector('.js-plotly-plot')?.data?.[1]?.x.length ?? 0"


def finding(page):
    return page.locator(".said.finding").first


@pytest.mark.parametrize("name", long_except(PAGES, "review"))
def test_a_cold_deep_link(server, page, name):
    server.restart()
    open_page(page, f"{server.url}/{name.replace('overview', '')}?data=demo&labels=uniform:0.3")
    expect(page.locator("h1")).to_have_text(PAGES[name].title)
    expect(
        page.locator(".stFileUploader").first if name == "data" else finding(page)
    ).to_be_visible()
    expect(page.get_by_role("combobox", name="Label set", exact=True)).to_have_value(
        "Uniform noise (uniform:0.3)"
    )
    page.close()
    cancel_every_job()  # The map's job would take a core from the tests that follow.


def test_a_slider_a_click_and_a_link(server, page):
    open_page(page, f"{server.url}/noise?labels=worst&rate=0.3&kind=chosen")
    page.get_by_role("slider", name="Noise rate").press("ArrowRight")
    expect(page.get_by_text("uniform:0.31", exact=True)).to_be_visible()
    page.reload()
    expect(page.get_by_text("uniform:0.31", exact=True)).to_be_visible()
    settle(page)
    click_a_mark(
        page.locator(".st-key-chart-given-noise .point").nth(2),
        page.get_by_text(
            re.compile(r"^World, labelled Business in the best-case vote \(best\): \d+ items")
        ),
    )
    page.get_by_role("link", name="Overview").first.click()
    expect(finding(page)).to_contain_text("labels in the worst-case vote (worst) are wrong")


@pytest.mark.long
def test_a_run_and_its_twin_outlive_a_reload_and_the_server(server, page):
    open_page(page, f"{server.url}/train?model=tfidf")
    page.get_by_role("button", name="Settings").click()
    page.get_by_role("spinbutton", name="Epochs").fill("1000")
    page.get_by_role("spinbutton", name="Epochs").press("Enter")
    page.get_by_role("button", name="Settings").click()
    page.get_by_role("button", name="Start").click()
    before = until(lambda: page.evaluate(POINTS))
    twin, run = list_runs("demo")
    assert (run.config.labels, twin.config.labels, run.config.epochs) == ("med", "ntm:med", 1000)

    server.restart()
    page.reload()
    after = until(lambda: page.evaluate(POINTS))
    until(lambda: page.evaluate(POINTS) > after >= before)
    expect(finding(page)).to_contain_text("has no score until it is done")
    page.get_by_role("button", name="Cancel").last.click()
    until(lambda: twin.status == "cancelled")
    run.cancel()
    expect(page.get_by_role("button", name="Resume")).to_have_count(2)


def test_an_upload_asks_which_column_is_the_text(server, page, tmp_path):
    frame = demo_frame(60).rename(columns={"text": "story"})
    frame.assign(headline=frame["story"].str[:30]).to_csv(
        tmp_path / "My labels.csv", index=False, sep=";"
    )
    page.set_viewport_size({"width": 1280, "height": 1800})  # Scrolling closes an open list.
    open_page(page, f"{server.url}/data")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "My labels.csv")
    expect(page.get_by_role("button", name="Add the dataset")).to_be_disabled()
    page.get_by_role("button", name="Choose").first.click()
    page.get_by_role("button", name="Add the dataset").click()
    expect(page.locator("h1")).to_have_text("Overview")
    dataset = load_dataset("My-labels")
    assert all(map(str.__contains__, dataset.items["text"], frame["story"]))
    assert dataset.annotators == ("label",)


def test_markup_stays_text_in_pages(server, page):
    rows = pd.concat([pd.read_csv(INPUTS / "markup.csv")] * 11)  # Enough for a ranking.
    dataset = add(rows.assign(id=range(len(rows))))
    for path in ("", "annotators", "noise", "review"):
        page.goto(f"{server.url}/{path}?data={dataset.name}")
        for name in dataset.classes:
            expect(page.get_by_text(name[:12]).first).to_be_attached()
        assert page.locator("body img").count() == 0


def test_a_lasso_takes_the_items_that_are_no_dots(server, page):
    dataset = add(demo_frame(1600))
    found = map_of(dataset, "tfidf")
    storage.write_arrays(_umap_path(dataset, "tfidf"), {"places": found.places})  # No job starts.
    open_page(page, f"{server.url}/explore?data={dataset.name}")
    chart = page.locator(".js-plotly-plot").first
    expect(chart.locator(".scatterlayer .point")).to_have_count(300)
    box = chart.locator("image").bounding_box()
    page.mouse.move(left := box["x"] + 2, top := box["y"] + 2)
    page.mouse.down()
    right, bottom = box["x"] + box["width"] / 2, box["y"] + box["height"] - 2
    for corner in ((right, top), (right, bottom), (left, bottom)):
        page.mouse.move(*corner)
    page.mouse.up()
    expect(finding(page)).to_contain_text("of 1,600 items")
    x = found.places[:, 0]
    picked = int(finding(page).inner_text().split()[0].replace(",", ""))
    assert ((x > 0.01) & (x < 0.49)).sum() - 10 <= picked <= (x < 0.51).sum()

    settle(page)
    click_a_mark(chart.locator(".scatterlayer .point").last, page.locator(".said.passage"))


def test_review_reload_and_retrain(server, page):
    frame = demo_frame(500)
    dataset = add(frame[:400], test=frame[400:][["text", "gold"]])

    def press(key, decisions):
        shown = page.locator(".said.passage").inner_text()
        page.keyboard.press(key)
        expect(page.locator(".said.passage")).not_to_have_text(shown)
        settle(page)
        assert len(read_checks(dataset).log) == decisions

    open_page(page, f"{server.url}/review?data={dataset.name}&goal=Fix")
    expect(finding(page)).to_contain_text("labels in 'label' are wrong")
    expect(page.get_by_role("button", name="Take the suggestion")).to_be_visible()
    for key, decisions in [("k", 1), ("t", 2), ("s", 3), ("k", 4), ("u", 3)]:
        press(key, decisions)
    open_page(page, page.url)
    expect(page.get_by_text("checked 2 labels and changed 1")).to_be_visible()

    page.get_by_role("button", name="Download the corrected labels").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    page.keyboard.press("Escape")
    table = pd.read_csv(download.value.path())
    assert (
        len(table.query("checked == 1")),
        len(table.query("checked == 1 and label != original")),
    ) == (2, 1)
    page.set_viewport_size({"width": 1280, "height": 2400})  # Scrolling closes an open list.
    choose(page, "Model", "tfidf")
    page.get_by_role("button", name="Train on them beside the original").click()
    expect(page.get_by_text(re.compile("on 100 test items.*95% interval"))).to_be_visible()
    assert {run.wait().status for run in list_runs(dataset.name)} == {"done"}


def test_the_data_page_downloads_the_pilot_and_reads_a_hugging_face_dataset(
    mirror, page, tmp_path, monkeypatch
):
    """Both import `datasets`, which a module of ours beside the served script would hide."""
    monkeypatch.setenv("NOISYAG_MIRROR", mirror[0])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    Dataset.from_pandas(demo_frame(40)).save_to_disk(tmp_path / "stories")
    with Server(tmp_path) as server:
        open_page(page, f"{server.url}/data")
        page.get_by_role("textbox", name="Or a Hugging Face dataset").fill(
            str(tmp_path / "stories")
        )
        page.keyboard.press("Enter")
        expect(finding(page)).to_contain_text("40 items")
        page.locator(".st-key-noisyag-pilot button").click()
        expect(page.locator("h1")).to_have_text("Overview")
        settle(page)
    assert len(load_dataset("noisyag-pilot")) == 4000
