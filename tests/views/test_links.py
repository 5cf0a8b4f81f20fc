"""The URL holds every choice: change each control of a page, open the URL afresh, and compare."""

import pytest
from helpers import add, answer, demo_frame, run_here
from visiting import visit

from noisyag_core.analysis import text_map
from noisyag_core.views.ui.navigation import PAGES

KINDS = ("selectbox", "multiselect", "slider", "select_slider", "toggle", "checkbox", "radio")
KINDS += ("button_group", "number_input")
NO_CHOICE_OF_VIEW = {"Features", "View", "Your guess", "Or another class"}
"""Features would load an encoder, and View leaves the page. The others are answers."""


@pytest.fixture(scope="module")
def data():
    frame = demo_frame(900)
    votes = {
        f"person {n}": frame["label"].where(frame.index % 5 != n, frame["gold"]) for n in range(5)
    }
    table = frame.drop(columns="label").assign(**votes, batch=frame.index // 300)
    models = ["person 3", "person 4"]
    dataset = add(table[:800], test=frame[800:][["text", "gold"]], labels=[*votes], models=models)
    answer(dataset, 0, None)
    for settings in ({}, {"labels": "ntm:med"}, {"method": "btls"}):
        run_here(**{"data": dataset.name, "labels": "med", "steps": 12} | settings)
    run_here(data=dataset.name, labels="med", steps=12, method="sent", options={"rounds": 2})
    return dataset.name


def controls(app):
    found = [(kind, each) for kind in KINDS for each in getattr(app.main, kind, app.main.get(kind))]
    return {(kind, c.label): c for kind, c in found if c.label not in NO_CHOICE_OF_VIEW}


def change(kind, control):
    if kind in ("toggle", "checkbox"):
        return control.set_value(not control.value)
    if kind in ("slider", "number_input"):
        return control.set_value((control.value or control.min) + control.step)
    if kind == "multiselect":
        return control.set_value(control.value[1:] or control.value)
    if kind == "selectbox":
        return control.select_index(((control.index or 0) + 1) % len(control.options))
    spelled = str(control.format_func(control.value))
    other = control.options[(control.options.index(spelled) + 1) % len(control.options)]
    return control.set_value(type(control.value)(other))


def shown(app):
    said = [each.proto.body for each in app.main.get("html")]
    return {name: each.value for name, each in controls(app).items()}, said


@pytest.mark.slow
@pytest.mark.parametrize("page", [name for name in PAGES if name not in ("data", "overview")])
def test_a_link_reopens_every_control(data, page, monkeypatch):
    monkeypatch.setattr(text_map, "start_umap", lambda *_, **__: None)
    app, changed = visit(page, data=data), set()
    before = shown(app)
    while left := [name for name in controls(app) if name not in changed]:
        changed.add(left[0])
        change(left[0][0], controls(app)[left[0]]).run()
        assert not app.exception, app.exception[0].stack_trace
    again = shown(visit(page, **app.query_params))
    assert again[0] == shown(app)[0] != before[0]
    assert page == "review" or again[1] == shown(app)[1]  # Review learns in the background.
