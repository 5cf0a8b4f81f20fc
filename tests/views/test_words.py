"""What a view calls things, which run it leads with, and how its panels wrap."""

import re
from itertools import combinations

import plotly.graph_objects as go
import pytest
from helpers import add, demo_frame, run_here
from hypothesis import given
from hypothesis import strategies as st
from visiting import said, visit

from noisyag_core import load_dataset
from noisyag_core.labels import label_sets
from noisyag_core.views.charts.grid import Grid, wrapped
from noisyag_core.views.subject import Subject
from noisyag_core.wording import percent


@pytest.mark.parametrize(
    ("name", "title", "phrase"),
    [
        ("med", "Majority vote (med)", "the majority vote (med)"),
        (
            "ntm:med",
            "Synthetic twin (ntm:med)",
            "the synthetic twin of the majority vote (ntm:med)",
        ),
        ("gold", "Gold", "gold"),
        ("group_1", "group_1", "'group_1'"),
    ],
)
def test_a_label_set_is_named_in_words(name, title, phrase):
    assert (label_sets.title(name), label_sets.phrase(name)) == (title, phrase)


def test_a_download_says_what_it_holds():
    assert Subject("pilot", "uniform:0.45").file("labels") == "pilot-uniform-0.45-labels"
    assert Subject.of(load_dataset("demo"), "reviewed:ntm:med", "demo").flipped
    assert "simulated" in Subject("pilot", "saved", flipped=True).caption("Sci/Tech")
    assert Subject("pilot", "med").caption("Sci/Tech") == "pilot · Majority vote (med) · Sci/Tech"


@given(st.text(), st.text(min_size=300))
def test_no_name_of_a_download_is_a_path(data, name):
    stem = Subject(data).file(name)
    assert not re.search(r"[/\\\s]|\.\.|^\.", stem)
    assert len(stem.encode()) <= 180


@pytest.mark.slow
def test_a_headline_is_the_plain_run_s_whatever_came_later():
    data = add(demo_frame(800)).name
    plain = run_here(data=data)
    later = [run_here(data=data, lr=1e-9), run_here(data=data, method="guided", trusted=100)]
    shown, *others = (percent(run.summary()["test_accuracy"]) for run in (plain, *later))
    assert shown not in others
    for page in ("overview", "train"):
        app = visit(page, data=data, labels="label")
        text = " ".join(element.proto.body for element in app.get("html"))
        assert shown in text and not any(other in said(app, "finding") for other in others), page
        assert "no noise handling" in text.lower(), page


@given(st.integers(1, 8), st.integers(300, 1400))
def test_wrapped_panels_are_wide_enough_and_do_not_overlap(count, width):
    grid = Grid(count, across=count, height=200, gap=60, spacing=0.04)
    traces = [go.Scatter(**grid.axes(n)) for n in range(count)]
    whole = grid.figure(traces, [("title", {}, {})] * count, {"t": 30, "b": 30})
    figure = wrapped(whole, width).figure()
    axes = zip(figure.select_xaxes(), figure.select_yaxes(), strict=True)
    boxes = [(x.domain, y.domain) for x, y in axes]
    assert len(boxes) == count
    assert len({x for x, _ in boxes}) <= max(1, width // grid.narrowest)
    for one, other in combinations(boxes, 2):
        assert any(a[1] < b[0] or b[1] < a[0] for a, b in zip(one, other, strict=True))
