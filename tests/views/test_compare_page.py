"""Compare: its grid as runs finish, its filter and its form. Also the colours of label sets."""

import json
from unittest.mock import patch

import pytest
from helpers import add, cancel_every_job, demo_frame, manual_s_method, run_here, work_on
from visiting import press, said, visit

from noisyag_core import list_runs, load_dataset
from noisyag_core.runs import compare
from noisyag_core.runs.cells import finished_cells, paper_labels
from noisyag_core.runs.grid import read_grid
from noisyag_core.runs.sweep import prepare
from noisyag_core.views.charts import style, training
from noisyag_core.views.charts.label_colours import label_colour, label_lines
from noisyag_core.views.charts.results_grid import mark_of, results_grid
from noisyag_core.views.comparison import table_of
from noisyag_core.views.ui import downloads, sweep_form
from noisyag_core.workspace.jobs import queue


@pytest.fixture
def name(monkeypatch):
    """A dataset, in a workspace whose queued runs wait until a test does them."""
    monkeypatch.setattr(queue, "wake", lambda: None)
    frame = demo_frame(400)
    yield add(frame[:300], test=frame[300:][["text", "gold"]]).name
    cancel_every_job()


def charts(page):
    return [json.loads(chart.proto.spec)["data"] for chart in page.get("plotly_chart")]


def printed(page):
    return charts(page)[0][0]["text"]


@pytest.mark.slow
def test_the_grid_fills_cell_by_cell_and_a_cell_opens_its_curves(name):
    grid = {"data": name, "method": ["wn", "btls"], "labels": ["gold", "label"], "steps": 3}
    runs = prepare(grid).start()
    assert printed(visit("compare", data=name)) == [["…", "…"], ["…", "…"]]
    run = work_on(runs[1])
    (cell,) = finished_cells(load_dataset(name))
    page = visit("compare", data=name, **{"at-results": "_".join(map(str, mark_of(cell)))})
    assert printed(page) == [["…", f"{100 * run.headline_score:.1f}"], ["…", "…"]]
    assert cell.title in said(page, "listed")
    assert [point["set3"] for point in run.curves()] in [trace["y"] for trace in charts(page)[1]]
    assert "no score until it is done" in runs[0].finding


@pytest.mark.slow
def test_a_tuned_cell_shows_no_score_before_every_value_was_tried(name):
    runs = prepare({"data": name, "labels": "label", "steps": 3, "tune": {"lr": [1, 2]}}).start()
    work_on(runs[0])
    assert printed(visit("compare", data=name)) == [["…"]]
    work_on(runs[1])
    assert float(printed(visit("compare", data=name))[0][0])


@pytest.mark.slow
def test_the_exports_follow_the_filter(name):
    for method, labels in (("wn", "gold"), ("btls", "label"), ("soft", "gold")):
        run_here(data=name, method=method, labels=labels, steps=1)
    with patch.object(downloads, "download") as download:
        visit("compare", data=name, **{"only-methods": ["wn", "soft"]})
    for call in download.call_args_list:
        text = str(call.args[1]())
        assert "No noise handling" in text and "Bi-tempered" not in text
        assert "is plain training" in text
    assert download.call_count == 3


@pytest.mark.slow
def test_the_form_runs_an_own_method_with_options_and_saves_itself(name, tmp_path):
    (file := tmp_path / "my_loss.py").write_text(manual_s_method())
    run_here(method=f"{file}:GCE", steps=1)
    file.unlink()
    page = visit("compare", data=name, seeds="1")
    page.multiselect(key="methods").set_value(["btls", "my_loss.py:GCE"]).run()
    page.number_input(key="my_loss.py:GCE-q").set_value(0.4)
    with patch.object(sweep_form, "download") as download:
        page.number_input(key="btls-t1").set_value(0.2).run()
    (saved := tmp_path / "sweep.toml").write_text(download.call_args.args[1]())
    press(page, "Start the sweep")
    runs = list_runs(name)
    chosen = {(run.config.method, *run.config.options.items()) for run in runs}
    assert chosen == {("btls", ("t1", 0.2)), ("my_loss.py:GCE", ("q", 0.4))}
    assert {slot.run for slot in prepare(read_grid(saved), allow_code=True).slots} == {*runs}
    assert work_on(runs[0]).status == "done"


def test_a_wide_grid_folds_on_a_narrow_screen():
    table = table_of(load_dataset("demo"), [], with_paper=True)
    for width, blocks in ((940, 1), (320, 5)):
        drawn = results_grid(table, "Accuracy", width)
        columns = [len(chart.data[0]["z"][0]) for chart in drawn]
        assert (len(drawn), sum(columns)) == (blocks, 16)


def test_a_label_set_has_a_colour_of_its_own_that_no_class_has():
    colours = {label_colour(labels).upper() for labels in paper_labels()}
    assert len(colours) == 16 and not colours & {*style.PALETTE}
    alone, (twin, first, second) = label_lines(["med"]), label_lines(["ntm:med", "med", "med"])
    assert alone == [first] and first["color"] == second["color"] != twin["color"]
    assert first["dash"] != second["dash"]


def test_an_empty_chart_of_shares_ends_at_100_percent():
    assert training.bands([], "test").layout["yaxis"]["range"] == [0, 1]
    empty = training.against_rate(compare.against_noise_rate([]), "Accuracy")
    assert empty.layout["yaxis"]["range"] == [0, 1]
