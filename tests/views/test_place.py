"""What a user chose stays chosen, in a browser: through a slider, a link, a reload and Back."""

import re
from functools import partial
from xml.etree import ElementTree

import pandas as pd
import pytest
from helpers import add, demo_frame
from playwright.sync_api import expect
from serving import choose, click_a_mark, open_page, settle

from noisyag_core import analyse_dependence, analyse_noise
from noisyag_core.labels.checks import read_checks

pytestmark = pytest.mark.browser


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 1280, "height": 2400})  # Scrolling closes an open list.
    return page


def marks(page, chart):
    return page.locator(f".st-key-chart-{chart} .scatterlayer .point")


def test_noise_saves_and_downloads_what_was_clicked(server, page):
    open_page(page, f"{server.url}/noise?rate=0.44&kind=chosen")
    cell = page.get_by_text(re.compile(r"^World, labelled Sports in simulated uniform noise"))
    click_a_mark(marks(page, "synthetic-noise").nth(3 * 16 + 1), cell)
    page.get_by_role("slider", name="Noise rate").press("ArrowRight")
    expect(cell).to_contain_text("uniform:0.45")
    faded = "all => all.filter(t => +getComputedStyle(t).fillOpacity < 1).length"
    figures = page.locator(".st-key-chart-synthetic-noise .heatmap-label text")
    assert (figures.count(), figures.evaluate_all(faded)) == (64, 0)

    page.get_by_role("textbox", name="Name").last.fill("2024")
    page.get_by_role("button", name="Save Uniform noise (uniform:0.45)").dblclick()
    expect(page.locator(".said.success")).to_contain_text("(uniform:0.45) as 2024")
    settle(page)
    expect(page.get_by_role("alert")).to_have_count(0)
    assert (
        analyse_noise("demo", "2024").table().equals(analyse_noise("demo", "uniform:0.45").table())
    )

    page.get_by_role("button", name="Download Uniform noise (uniform:0.45)").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    page.keyboard.press("Escape")
    assert download.value.suggested_filename == "demo-simulated-uniform-0.45-seed-0.csv"
    table = pd.read_csv(download.value.path())
    assert (table["gold"] != table["label"]).mean() == pytest.approx(0.45, abs=0.02)

    choose(page, "Label set", "2024")
    expect(page.get_by_text("labels in '2024' are wrong")).to_be_visible()
    page.get_by_role("button", name="Remove a saved label set").click()
    choose(page, "Saved label set", "2024")
    page.get_by_role("button", name="Remove the label set").click()
    expect(page.get_by_text("labels in the majority vote (med) are wrong")).to_be_visible()


def test_an_edited_matrix_outlives_a_slider_and_a_link(server, page):
    open_page(page, f"{server.url}/noise?kind=edited")
    editor, first = page.locator(".stDataFrame").first, "table [data-testid=glide-cell-1-0]"
    expect(editor.locator(first)).to_be_attached()
    before = editor.locator(first).text_content()
    editor.dblclick(position={"x": 170, "y": 52})
    page.locator("#portal input").fill("7")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("matrix=0_0_7"))
    page.get_by_role("slider", name="Seed").press("ArrowRight")
    page.wait_for_url(re.compile("seed=1"))
    settle(page)
    open_page(page, page.url)
    expect(editor.locator(first)).to_have_text("7")
    page.get_by_role("button", name="Undo my edits").click()
    expect(editor.locator(first)).to_have_text(re.compile(f"^{before[0]}"))
    assert "matrix" not in page.url


def test_save_takes_a_cell_that_is_still_being_typed_and_an_old_value_counts(server, page):
    def type_in_the_first_row(value):
        page.locator(".stDataFrame").first.dblclick(position={"x": 270, "y": 52})
        before = page.locator("#portal input").input_value()
        page.locator("#portal input").fill(value)
        return before

    open_page(page, f"{server.url}/noise?kind=edited")
    page.get_by_role("textbox", name="Name").last.fill("typed")
    page.keyboard.press("Enter")
    settle(page)
    old = type_in_the_first_row("900")
    page.get_by_role("button", name=re.compile("^Save")).last.click()
    expect(page.locator(".said.success")).to_contain_text("as typed")
    assert analyse_noise("demo", "typed").rate > analyse_noise("demo", "med").rate + 0.1
    settle(page)
    type_in_the_first_row(old)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Undo my edits")).to_be_disabled()


def test_a_twin_s_cell_a_chart_s_file_and_a_pattern_s_review(server, page):
    frame = demo_frame(900)
    dataset = add(frame)
    result = analyse_dependence(dataset, "label")
    open_page(page, f"{server.url}/dependence?data={dataset.name}")
    listed = page.get_by_text(
        re.compile(r"labelled .* in the synthetic twin of 'label'.*items?\.$")
    )
    click_a_mark(marks(page, "clusters").nth(20 + 4), listed)
    open_page(page, page.url)
    expect(listed).to_contain_text(f": {result.twin_tables[0, 1, 0]:.0f} item")

    page.locator(".st-key-chart-clusters").get_by_label("Save or zoom").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as SVG").click()
    assert download.value.suggested_filename == f"{dataset.name}-label-clusters.svg"
    words = " ".join(ElementTree.parse(download.value.path()).getroot().itertext())
    assert all(part in words for part in (dataset.name, "'Sports'", "Simulated", "ntm:label"))

    rows = result.words.patterns[0].wrong
    page.get_by_role("link", name=f"Review these {len(rows)} items").first.click()
    card = page.locator(".said.passage")
    expect(card).to_have_text(frame["text"][rows[0]])
    page.get_by_role("combobox", name="Dataset").click()
    page.get_by_role("option", name=dataset.name, exact=True).click()
    expect(page.get_by_role("combobox", name="Dataset")).not_to_be_focused()
    page.keyboard.press("k")
    expect(card).to_have_text(frame["text"][rows[1]])
    assert [check.how for check in read_checks(dataset).log] == ["targeted"]


def test_a_student_s_answers_outlive_the_server_and_are_their_own(server, page):
    open_page(page, f"{server.url}/lesson")
    page.get_by_role("button", name="Sports").click()
    expect(page.get_by_text("Text 2 of")).to_be_visible()
    page.get_by_role("button", name="Next step").click()
    page.get_by_role("button", name="Make my guess").click()
    expect(page.locator(".said.success")).to_contain_text("Your guess of 50%")
    page.go_back()
    expect(page.get_by_text("Text 2 of")).to_be_visible()
    page.get_by_role("button", name="Next step").click()
    expect(page.locator(".said.success")).to_be_visible()

    server.restart()
    open_page(page, f"{server.url}/lesson")
    expect(page.locator(".said.success")).to_contain_text("Your guess of 50%")
    page.context.clear_cookies()
    page.reload()
    expect(page.get_by_role("button", name="Make my guess")).to_be_visible()


ACROSS = """n => Math.max(...[...document.querySelectorAll('.js-plotly-plot')].map(
    chart => chart.layout?.meta.grid?.across ?? 0)) === n"""
OVERLAPS = """() => [...document.querySelectorAll('.js-plotly-plot')].flatMap(chart => {
    const boxes = [...chart.querySelectorAll('.annotation-text, .legendtext, .heatmap-label text')]
        .map(text => [text.textContent, text.getBoundingClientRect()]);
    return boxes.flatMap(([a, p], n) => boxes.slice(n + 1).filter(([, q]) =>
        p.left < q.right && q.left < p.right && p.top < q.bottom && q.top < p.bottom
    ).map(([b]) => `${a} | ${b}`));
})"""


@pytest.mark.parametrize(("width", "across"), [(390, 1), (960, 2)])
def test_panels_wrap_and_nothing_overprints(server, page, width, across):
    page.set_viewport_size({"width": width, "height": 900})
    for name in ("noise", "annotators", "train"):
        open_page(page, f"{server.url}/{name}")
        page.wait_for_function(ACROSS, arg=across)
        settle(page)
        assert page.evaluate(OVERLAPS) == []
        assert page.get_by_test_id("stMain").evaluate("m => m.scrollWidth - m.clientWidth") == 0
    if width < 500:
        open_page(page, f"{server.url}/noise?kind=chosen")
        expect(page.locator("ul.texts li").first).to_contain_text(re.compile("gold .* label "))


def test_back_returns_to_the_view_that_was_left(server, page):
    entries = partial(page.evaluate, "history.length")
    start = entries()
    open_page(page, f"{server.url}/noise?data=demo&labels=med")
    assert entries() == start + 1
    listed = page.locator(".said.listed").filter(has_text="World, labelled Business")
    click_a_mark(marks(page, "given-noise").nth(2), listed)
    page.get_by_role("slider", name="Seed").press("ArrowRight")
    page.wait_for_url(re.compile("seed=1"))
    settle(page)
    left = page.url
    assert entries() == start + 1

    page.get_by_role("link", name="Annotators").first.click()
    expect(page.locator("h1")).to_have_text("Annotators")
    choose(page, "Label set", "Worst-case vote (worst)")
    assert entries() == start + 3
    page.go_back()
    expect(page.get_by_role("combobox", name="Label set")).to_have_value(re.compile("med"))
    page.go_back()
    expect(listed).to_be_visible()
    expect(page.get_by_role("slider", name="Seed")).to_have_value("1")
    settle(page)
    assert (page.url, entries()) == (left, start + 3)


def test_on_a_phone_a_swipe_scrolls_and_a_tap_shows_a_cell_s_texts(server, page):
    page.set_viewport_size({"width": 390, "height": 700})
    phone = page.context.new_cdp_session(page)
    phone.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def touch(mark, *moves):
        mark.evaluate("mark => mark.scrollIntoView({block: 'center'})")
        box, before = mark.bounding_box(), scrolled()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind, by in [("touchStart", 0), *(("touchMove", by) for by in moves)]:
            points = [{"x": x, "y": y - by}]
            phone.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        phone.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return scrolled() - before

    scrolled = partial(page.get_by_test_id("stMain").evaluate, "main => main.scrollTop")
    open_page(page, f"{server.url}/noise")
    page.wait_for_function(ACROSS, arg=1)
    settle(page)
    cell = marks(page, "given-noise").nth(2)
    touch(cell)
    listed = page.locator(".said.listed").filter(has_text="World, labelled Business")
    expect(listed).to_be_in_viewport()
    settle(page)
    assert touch(cell, *range(20, 201, 20)) > 100

    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_role("link", name="Annotators").first.click()
    expect(page.locator("h1")).to_have_text("Annotators")
    expect(page.get_by_role("link", name="Overview")).not_to_be_in_viewport()
