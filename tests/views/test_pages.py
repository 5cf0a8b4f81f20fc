"""Every page on every kind of data, without a browser."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import INPUTS, add, crowd, demo_frame, run_here, small
from visiting import press, said, visit

from noisyag_core import list_runs, load_dataset
from noisyag_core.analysis import text_map as maps
from noisyag_core.views.ui.navigation import PAGES
from noisyag_core.workspace.jobs import queue


@pytest.fixture(autouse=True)
def no_umap(monkeypatch):
    monkeypatch.setattr(maps, "start_umap", lambda *_, **__: None)


def many_classes():
    frame, truth = crowd(6000, np.linspace(0.5, 0.9, 300), 200, 0.5)
    words = pd.Series(truth).map("about topic{}".format) + " " + demo_frame(6000)["text"]
    return frame.assign(text=words[frame["item"]].to_numpy(), gold=truth[frame["item"]])


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(path.name for path in INPUTS.glob("*.*")))
def test_awkward_files_get_a_finding_or_a_reason(file):
    name = add(INPUTS / file).name
    for page in PAGES.keys() - {"data"}:
        app = visit(page, data=name)
        is_always_answered = page in ("overview", "annotators", "quality")
        assert said(app, "finding") or (said(app, "problem") and not is_always_answered), page


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    ["one label, no gold", "weather, no gold", pytest.param("200 classes", marks=pytest.mark.long)],
)
def test_incomplete_data_answers_on_every_page(kind, request):
    if kind == "weather, no gold":
        frame = pd.read_csv(request.getfixturevalue("data_folder") / "crowd/weather.csv")
    else:
        frame = many_classes() if kind == "200 classes" else demo_frame(600)
    dataset = add(frame.drop(columns="gold") if "no gold" in kind else frame)
    labels = "label" if kind.startswith("one") else "random"
    run_here(data=dataset.name, labels=labels, steps=10)
    lacking = {"judges"} | ({"lesson"} if "no gold" in kind else set())
    lacking |= {"dependence"} if kind == "one label, no gold" else set()
    for page in PAGES.keys() - {"data"}:
        app = visit(page, data=dataset.name, labels=labels)
        assert said(app, "problem" if page in lacking else "finding"), page
        assert page in lacking or not said(app, "problem"), page
        if "no gold" in kind:
            assert not re.search(r"\d% of the labels in .* are wrong", said(app, "")), page


def test_pages_that_need_texts_or_annotators_say_so():
    no_texts = add(crowd(200, [0.8, 0.9], 3, 1)[0]).name
    for page in ("annotators", "noise", "review"):
        assert said(visit(page, data=no_texts), "finding")
    for page in ("dependence", "train", "sent"):
        assert "needs texts" in said(visit(page, data=no_texts), "problem")
    only_gold = add(demo_frame(50).drop(columns="label")).name
    assert "needs single annotators" in said(visit("annotators", data=only_gold), "problem")


def test_dependence_without_any_truth_leads_to_review_and_offers_no_controls():
    app = visit("dependence", data=add(demo_frame(200).drop(columns="gold")).name)
    assert "Nothing shows yet which labels are wrong" in said(app, "problem")
    assert "Check some labels" in [link.proto.label for link in app.main.get("page_link")]
    assert not app.main.slider


@pytest.mark.slow
def test_a_hand_edited_url_falls_back_with_a_message():
    app = visit("overview", data="../../etc", labels="![x](y)")
    assert "no dataset named '../../etc'" in said(app, "problem")
    assert "no label set '![x](y)'" in said(app, "problem")
    assert "the majority vote (med)" in said(app, "finding")


def test_a_saved_label_set_is_offered_for_training():
    app = visit("noise", data=small(), kind="chosen")
    app.text_input("name other").set_value("kept noise")
    app.button("save other").click().run()
    assert "Saved 'label' as kept noise" in said(app, "success")
    assert "kept noise" in app.sidebar.selectbox[1].options
    assert "kept noise" in visit("train", data=small()).main.selectbox[0].options


@pytest.mark.slow
def test_finished_runs_fill_compare_and_sent():
    for labels in ("label", "ntm:label"):
        for seed in (0, 1):
            run_here(labels=labels, seed=seed, steps=20)
    run_here(method="sent", steps=30, options={"rounds": 1})
    compare = visit("compare", data=small())
    assert "2 paired seeds" in said(compare, "finding")
    assert compare.dataframe[0].value["Method"].str.contains("†").tolist() == [False, True]
    sent = visit("sent", data=load_dataset(small()).name)
    kept = int(sent.metric[0].value)
    assert f"kept {kept} of" in said(sent, "")
    assert int(sent.slider[0].set_value(3.0).run().metric[0].value) > kept


@pytest.mark.slow
def test_a_sweep_is_checked_only_once_its_form_is_open(monkeypatch):
    monkeypatch.setattr(queue, "wake", lambda: None)
    name = add(demo_frame(200)).name
    run_here(data=name, steps=2)
    app = visit("compare", data=name, labels="label", seeds="1")
    assert "Start the sweep" not in [button.label for button in app.button]
    app.session_state["sweep form"] = True
    assert "6 runs: 0 finished already" in said(app.run(), "")
    app.session_state["sweep form"] = True
    press(app, "Start the sweep")
    assert [run.status for run in list_runs(name)].count("queued") == 6
