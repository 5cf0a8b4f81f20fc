"""The URL holds every choice: change each control of a page, open the URL afresh, and compare."""

import pytest
from helpers import add, cancel_every_job, demo_frame, long_except, run_here, until
from playwright.sync_api import expect
from serving import Server, browser_page, open_page, settle

from noisyag_core.labels import checks
from noisyag_core.views.ui.navigation import PAGES

pytestmark = pytest.mark.browser

WITH_CONTROLS = [name for name in PAGES if name not in ("data", "overview")]
KINDS = ("Selectbox", "MultiSelect", "Slider", "Checkbox", "Radio", "ButtonGroup", "NumberInput")
CONTROLS = f".stMain :is({', '.join(f'.st{kind}' for kind in KINDS)}):visible"
READ = """all => all.map(control => [
    control.querySelector('[data-testid=stWidgetLabel]').textContent,
    [...control.querySelectorAll('input, button, [data-tag]')].map(
        p => [p.value, p.checked, p.ariaChecked, p.ariaPressed, p.ariaLabel].join()
    ),
])"""
LEFT_ALONE = {"Features", "View", "Your guess"}
"""The first would load an encoder, the second leaves the page, and the third is an answer."""


@pytest.fixture(scope="module")
def data():
    frame = demo_frame(900)
    votes = {
        f"person {n}": frame["label"].where(frame.index % 5 != n, frame["gold"]) for n in range(5)
    }
    table = frame.drop(columns="label").assign(**votes, batch=frame.index // 300)
    models = ["person 3", "person 4"]
    dataset = add(table[:800], test=frame[800:][["text", "gold"]], labels=[*votes], models=models)
    checks.record(dataset, [0], None, "card")
    for settings in ({}, {"labels": "ntm:med"}, {"method": "btls"}):
        run_here(**{"data": dataset.name, "labels": "med", "steps": 12} | settings)
    run_here(data=dataset.name, labels="med", steps=12, method="sent", options={"rounds": 2})
    return dataset.name


@pytest.fixture(scope="module")
def page(workspace, data):
    with Server(workspace) as server, browser_page() as opened:
        opened.set_viewport_size({"width": 1280, "height": 4000})  # Scrolling closes an open list.
        yield opened, server.url


def change(page, control):
    kind = next(kind for kind in KINDS if f"st{kind}" in control.get_attribute("class").split())
    field = control.locator("input").first
    if kind == "Selectbox":
        field.click()
        options = page.get_by_role("option")
        expect(options.first).to_be_visible()
        options.nth(
            min(options.count(), 1 + (options.first.inner_text() == field.input_value())) - 1
        ).click()
    elif kind == "MultiSelect" and not control.get_by_role("button", name="Remove").count():
        field.click()
        page.get_by_role("option", name="Wrong", exact=True).click()
        page.keyboard.press("Escape")
    elif kind == "MultiSelect":
        control.get_by_role("button", name="Remove").last.click()
    elif kind == "Slider":
        control.get_by_role("slider").press("ArrowRight")
    elif kind == "NumberInput":
        field.fill("2" if field.input_value() else field.get_attribute("min"))
        field.press("Enter")
    else:
        control.locator("label, button:not([aria-label^=Help])").last.click()


def unfold(page):
    for summary in page.locator("summary", has_text="sweep").all():
        summary.click()
    page.wait_for_timeout(300)
    settle(page)
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)  # A widget's code loads late.


def read(page):
    return page.locator(CONTROLS).evaluate_all(READ)


@pytest.mark.parametrize("name", long_except(WITH_CONTROLS, "noise", "dependence"))
def test_a_link_reopens_every_control(page, data, name):
    page, url = page
    open_page(page, f"{url}/{name}?data={data}")
    unfold(page)
    before, done = read(page), set(LEFT_ALONE)
    while left := [(n, label) for n, (label, _) in enumerate(read(page)) if label not in done]:
        done.add(left[0][1])
        change(page, page.locator(CONTROLS).nth(left[0][0]))
        page.wait_for_timeout(400)  # A slider waits for more moves before it reports.
        settle(page)
    chosen, said = read(page), page.locator(".said").all_inner_texts()
    open_page(page, page.url)
    unfold(page)
    assert chosen != before
    until(lambda: read(page) == chosen, 60)
    assert name == "review" or page.locator(".said").all_inner_texts() == said  # Review learns.
    cancel_every_job()
