"""In a browser, a control shows the value that was used, and what cannot be used steps back."""

import re

import pytest
from helpers import add, demo_frame, long_except
from playwright.sync_api import expect
from serving import choose, open_page, settle

from noisyag_core import add_dataset, analyse_noise, load_dataset
from noisyag_core.analysis.text_map import _umap_path, map_of
from noisyag_core.views.ui.navigation import PAGES
from noisyag_core.workspace import storage

pytestmark = pytest.mark.browser

CONTROLS = """() => [...document.querySelectorAll(`.stMain :is(.stSlider, .stSelectbox,
    .stMultiSelect, .stNumberInput, .stTextInput, .stCheckbox, .stRadio, .stButtonGroup)`)]
    .map(control => [control.textContent, ...[...control.querySelectorAll('input, button')]
        .map(part => [part.value, part.checked, part.ariaChecked])].join(' '))"""


@pytest.fixture(scope="module", autouse=True)
def datasets(workspace):
    """Two datasets that differ in their classes, their annotators and their error rates."""
    frame = demo_frame(300).drop(columns="label")
    for name, rows, team in ("first", frame, 6), ("second", frame[frame["gold"] != "World"], 5):
        gold, place = rows["gold"], rows.reset_index().index
        votes = {
            f"{name}_{n}": gold.where((place + n) % (2 + team - n) > 0, gold.to_numpy()[::-1])
            for n in range(team)
        }
        dataset = add_dataset(rows.assign(**votes), name, labels=[*votes])
        places = {"places": map_of(dataset, "tfidf").places}
        storage.write_arrays(_umap_path(dataset, "tfidf"), places)  # So that no job starts.


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 1280, "height": 2400})  # Scrolling closes an open list.
    return page


@pytest.mark.parametrize("name", long_except(PAGES, "noise"))
def test_after_the_sidebar_changes_each_control_shows_what_a_new_tab_would(server, page, name):
    """A new tab has no old value to show, so its controls are the ones that the server used."""
    open_page(page, f"{server.url}/{name.replace('overview', '')}?data=first")
    fresh = page.context.new_page()
    for control, option, in_url in [
        ("Label set", "Worst-case vote (worst)", "labels=worst"),
        ("Dataset", "second", "data=second"),
    ]:
        choose(page, control, option)
        page.wait_for_url(re.compile(in_url))
        open_page(fresh, page.url)
        settle(page)
        for _ in range(100):  # The browser loads a kind of widget only when it is first needed.
            if (shown := page.evaluate(CONTROLS)) == fresh.evaluate(CONTROLS):
                break
            page.wait_for_timeout(200)
        assert shown == fresh.evaluate(CONTROLS)
        findings = [each.locator(".said.finding").all_text_contents() for each in (page, fresh)]
        assert findings[0] == findings[1]


def test_a_moved_slider_starts_afresh_on_other_labels_but_a_link_s_choice_stays(server, page):
    open_page(page, f"{server.url}/noise?data=first&rate=0.9")
    choose(page, "Label set", "Worst-case vote (worst)")
    start = analyse_noise("first", "worst").rate_to_start_from
    expect(page.get_by_role("slider", name="Noise rate")).to_have_value(f"{start:g}")
    assert "rate=" not in page.url

    page.get_by_role("link", name="Explore").click()
    expect(page.get_by_role("textbox", name="Search")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("h1")).to_have_text("Overview")
    choose(page, "Dataset", "second")
    page.get_by_role("link", name="Explore the mistakes").click()
    expect(page.locator(".stMultiSelect")).to_contain_text("Wrong")


def test_the_playground_names_its_colours_and_saves_the_noise_that_it_shows(server, page):
    open_page(page, f"{server.url}/noise?data=first&rate=0.35&strength=1")
    legend = page.locator(".st-key-chart-map-of-the-flips .legendtext")
    expect(legend).to_have_text([*load_dataset("first").classes])
    expect(page.get_by_role("slider", name=re.compile("borders"))).to_have_value("1")
    page.get_by_role("button", name="Save this noise").click()
    expect(page.locator(".said.success")).to_contain_text("as my-noise")
    shown = analyse_noise("first", "borderline:med,rate=0.35,strength=1")
    assert analyse_noise("first", "my-noise").table().equals(shown.table())


def test_a_chart_s_tools_wait_in_one_menu(server, page):
    open_page(page, f"{server.url}/explore?data=first")
    chart = page.locator(".js-plotly-plot").first
    chart.hover()
    expect(chart.locator(".modebar")).to_be_hidden()
    expect(chart.get_by_role("button")).to_have_count(0)
    expect(chart.get_by_label("Save or zoom")).to_be_in_viewport(ratio=1)
    chart.get_by_label("Save or zoom").click()
    chart.get_by_role("button", name="Zoom", exact=True).click()
    page.wait_for_function("chart => chart.layout.dragmode === 'zoom'", arg=chart.element_handle())
    expect(chart.get_by_role("button")).to_have_count(0)


def test_pages_that_need_texts_step_back_where_there_are_none(server, page):
    dataset = add(demo_frame(60).drop(columns="text"))
    open_page(page, f"{server.url}/?data={dataset.name}")
    unusable = page.locator(".st-key-unusable")
    expect(unusable).to_contain_text(re.compile("Explore.*Dependence.*Train"))
    expect(unusable).not_to_contain_text("Noise")
    expect(page.locator(".stMain")).not_to_contain_text("What does a model learn?")
    unusable.get_by_role("link", name="Train").click()
    expect(page.get_by_role("alert")).to_contain_text("This page needs texts")
