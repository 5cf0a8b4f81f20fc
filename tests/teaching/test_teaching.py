"""Replays, the lesson, `prepare` and the charts' downloads."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import (
    INPUTS,
    add,
    answer,
    crowd,
    demo_frame,
    run_here,
    small,
    work_off_the_queue,
    work_on,
)
from playwright.sync_api import expect
from scipy import stats
from serving import Server, browser_page, click_a_mark, open_page, settle
from visiting import press, said, visit

from noisyag_core import build_report, list_runs, load_dataset
from noisyag_core.runs.launch import draft
from noisyag_core.teaching import preparation, replay
from noisyag_core.teaching.models import configs
from noisyag_core.teaching.replay import LABEL, SET_OF, WRONG_TRAINING, replay_of
from noisyag_core.teaching.steps import STEPS, Material, verdict
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue


@pytest.mark.slow
def test_a_replay_s_counts_are_the_run_s_curves():
    run = run_here(steps=40)
    played = replay_of(run, load_dataset(small()))
    assert played.steps.tolist() == list(range(41))
    for point in run.curves():
        now = played.moves(point["step"]).sum(1)
        assert now.sum(1).tolist() == played.sizes
        for (group, state), number in SET_OF.items():
            assert now[group, state] / now[group].sum() == pytest.approx(point[f"set{number}"])

    memorised = [played.arrivals(step, WRONG_TRAINING, LABEL) for step in played.steps]
    assert len(memorised[0]) == 0 < sum(map(len, memorised))
    for step, texts in enumerate(memorised):
        assert (texts["predicted"] == texts["label"]).all()
        assert ((texts["label"] != texts["gold"]) & (texts["label"] != texts["before"])).all()
        assert f"just memorised {len(texts)} text" in played.finding(step)
    assert played.arrivals(99, WRONG_TRAINING, LABEL).empty
    assert replay.moves_table([played], 3)["items"].sum() == sum(played.sizes)


@pytest.mark.slow
def test_a_resumed_run_has_the_same_replay():
    runs = run_here(steps=12), work_on(run_here(steps=12, stop_at=5))
    whole, broken = (replay_of(run, load_dataset(small())) for run in runs)
    assert np.array_equal(whole.predicted, broken.predicted)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"method": "sent", "options": {"rounds": 1}},
        {
            "kind": "self-train",
            "method": "self-train",
            "labels": "gold",
            "labelled": 40,
            "options": {"rounds": 1},
        },
    ],
)
def test_runs_with_rounds_play_back(settings):
    run = run_here(steps=12, **settings)
    assert said(visit("replay", data=small(), runs=run.id, step="24"), "finding").count("step 24")


@pytest.mark.slow
def test_a_stopped_twin_does_not_hold_up_a_replay():
    run = run_here(steps=7)
    run_here(labels="ntm:label", steps=7, stop_at=2)
    app = visit("replay", data=small(), runs=run.id)
    assert "tfidf with no noise handling (steps=7) repeats" in said(app, "finding")
    assert app.button[-1].label == "Train its synthetic twin"


def test_the_lesson_s_checked_labels_are_not_a_review_s():
    dataset = add(demo_frame(900))
    answer(dataset, 0, 1)
    assert draft(configs(dataset, "label", "tfidf")[2]).plan.gold_used == "250 rows"


@pytest.mark.slow
def test_the_lesson_pools_the_prepared_seeds_and_explains_a_gap_within_the_noise():
    frame = demo_frame(300)
    dataset = add(frame[:200], test=frame[200:][["text", "gold"]])
    scores = {"harm": [], "twin": []}
    for seed in (0, 1):
        runs = [
            work_on(draft(c.replace(seed=seed)).create())
            for c in configs(dataset, "label", "tfidf")
        ]
        for name, run in zip(scores, runs, strict=False):
            scores[name].append(run.result()["test"])
    riddle = STEPS[5].riddle(Material(dataset, "label"))
    low, high = stats.ttest_rel(*scores.values()).confidence_interval()
    assert riddle.answer == pytest.approx(np.mean(scores["harm"]))
    start, end = map(float, re.search(r"(\S+) to (\S+), over 2 seeds", riddle.finding).groups())
    assert start <= 100 * low and 100 * high <= end  # The test items add to the seeds' spread.
    assert ("within the noise" in riddle.finding) == (start <= 0 <= end)


def test_each_student_checks_another_sample():
    dataset = load_dataset(small())
    first, second = (Material(dataset, "label", seed).spot_check for seed in (1, 2))
    assert first.texts != second.texts
    own = next(iter(first.estimates(np.repeat([1, 0], [3, 12])).values()))
    assert (own.low, own.high) == pytest.approx(
        stats.binomtest(3, 15).proportion_ci(method="wilson")
    )
    assert "lies outside it" in first.finding(np.ones(15, int))


def test_the_lesson_s_answers_come_from_the_data():
    frame = demo_frame(8).drop(columns="label").assign(gold=[*"aaaabbbb"])
    dataset = add(frame.assign(first=[*"abbbbbba"], second=[*"aaaabbbb"]))
    material = Material(dataset, "first")
    riddles = {step.name: step.riddle for step in STEPS}
    assert riddles["agreement"](material).answer == 4 / 8
    material = Material(dataset, "first", answers=(0,) * 8)
    assert riddles["labelling"](material).answer == riddles["rate"](material).answer == 4 / 8
    assert material.exercise.misses(np.zeros(8, int))["gold"].tolist() == [*"bbbb"]
    assert verdict(0.3, 0.5) == "Your guess of 30% was 20 points too low."
    assert sum(step.minutes for step in STEPS) == 45


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "answerable"), [("no texts", 1), ("no gold", 1), ("only gold", 3), ("many classes", 3)]
)
def test_each_step_answers_or_says_what_the_data_lacks(kind, answerable, monkeypatch):
    monkeypatch.setattr(queue, "wake", lambda: None)
    frame, truth = crowd(300, [0.7, 0.8, 0.9], 14, 1)
    texts = demo_frame(300)["text"][frame["item"]].to_numpy()
    frames = {
        "no texts": frame,
        "no gold": frame.assign(text=texts),
        "only gold": demo_frame(300).drop(columns="label"),
        "many classes": frame.assign(text=texts, gold=truth[frame["item"]]),
    }
    name, answered = add(frames[kind]).name, 0
    for number in range(1, len(STEPS) + 1):
        app = visit("lesson", data=name, part=str(number))
        for run in list_runs(name):
            if run.status == "queued":
                run.cancel()
                work_on(run)
        if not said(app.run(), "problem"):
            while "Text " in said(app, "finding"):
                (
                    app.main.selectbox[0].select_index(0)
                    if app.main.selectbox
                    else app.main.button[0].click()
                ).run()
            press(app, "Make my guess")
            assert not app.exception, app.exception[0].stack_trace
            assert "Your guess of 50%" in said(app, "success")
            answered += 1
    assert min(answered, 3) == answerable


@pytest.mark.long
def test_after_prepare_no_page_starts_a_job(cli, workspace, small_bert, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(workspace / "no models"))
    monkeypatch.setattr(preparation, "SEEDS", (0,))
    monkeypatch.setattr(preparation, "ON_SLIDER", (5,))
    frame = demo_frame(160)
    name = add(frame[:49], test=frame[49:][["text", "gold"]]).name  # Too few for UMAP.
    first = cli("prepare", name, "--model", f"frozen:{small_bert}")
    skipped = [part for part, done in first["parts"].items() if not done]
    assert skipped == ["Computing the minilm features"]
    assert len(first["runs"]) == 9
    assert Material(load_dataset(name), "label").models.given.config.model.startswith("frozen")
    jobs = storage.children(workspace / "jobs")
    assert cli("prepare", name, "--model", f"frozen:{small_bert}")["runs"] == first["runs"]
    for page in ("dependence", "train", "replay", "compare", "sent"):
        assert not re.search(
            "Press Start|No run has", said(visit(page, data=name, labels="label"), "finding")
        )
    assert "What does it score?" in said(
        visit("lesson", data=name, labels="label", part="9"), "finding"
    )
    assert storage.children(workspace / "jobs") == jobs
    monkeypatch.setattr(queue, "wake", work_off_the_queue)
    failed = cli("prepare", name, "--model", INPUTS, exits=1)
    assert "was skipped" in failed["notes"][-1]


@pytest.fixture(scope="module")
def server(workspace):
    with Server(workspace) as running:
        yield running


@pytest.mark.browser
@pytest.mark.long
def test_a_student_walks_the_lesson_on_the_demo(server):
    material = Material(load_dataset("demo"), "med")
    with browser_page() as page:
        page.set_viewport_size({"width": 1280, "height": 3000})  # Scrolling closes an open list.
        open_page(page, f"{server.url}/lesson")
        for step in STEPS:
            expect(page.locator("h3")).to_have_text(step.title)
            texts = step.task(material).texts if step.task else []
            for place in range(1, len(texts) + 1):
                expect(page.get_by_text(f"Text {place} of")).to_be_visible()
                settle(page)
                page.get_by_test_id("stBaseButton-primary").first.click()
            page.get_by_role("slider", name="Your guess").press("ArrowRight")
            settle(page)
            expect(page.locator(".js-plotly-plot, .said.success")).to_have_count(0)
            page.get_by_role("button", name="Make my guess").click()
            expect(page.locator(".said.success")).to_contain_text("Your guess of 51%")
            settle(page)
            page.get_by_role("button", name="Next step").click()
        expect(page.locator(".said.finding")).to_contain_text("Your biggest surprise")

        open_page(page, f"{server.url}/replay?step=0")
        expect(page.get_by_text("Synthetic twin (ntm:med) · tfidf · wn").first).to_be_visible()
        page.get_by_role("button", name="Play", exact=False).first.click()
        expect(page.locator(".said.finding")).to_contain_text(re.compile(r"At step \d{3}"))
        page.get_by_role("button", name="Pause").click()
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        expect(
            page.get_by_text(re.compile(r"^Just memorised, in the maj.*\d+ items"))
        ).to_be_visible()
        settle(page)
        click_a_mark(
            page.locator(".subplot.xy .scatterlayer .trace:last-child .point").nth(2),
            page.get_by_text("wrong label, and has just come to predict gold").first,
        )


@pytest.mark.browser
@pytest.mark.long
def test_every_chart_downloads_as_svg_and_png(server, tmp_path):
    (tmp_path / "report.html").write_text(build_report(load_dataset(small())))
    with browser_page() as page:
        for url in (f"{server.url}/annotators", (tmp_path / "report.html").as_uri()):
            page.goto(url)
            charts = page.locator(".js-plotly-plot")
            expect(charts.nth(4).get_by_role("button", name="SVG", exact=True)).to_be_attached()
            expect(page.locator(".saving")).to_have_count(charts.count())
            files = {}
            for kind in ("SVG", "PNG"):
                with page.expect_download() as download:
                    charts.first.get_by_role("button", name=kind, exact=True).click()
                assert download.value.suggested_filename.endswith(kind.lower())
                files[kind] = download.value.path().read_bytes()
            assert "Sci/Tech" in "".join(ElementTree.fromstring(files["SVG"]).itertext())
            assert files["PNG"].startswith(b"\x89PNG")


@pytest.mark.browser
def test_charts_that_were_drawn_before_the_script_arrived_can_be_downloaded(server):
    with browser_page() as page:
        held = []
        page.route("**/BidiComponent.*.js", lambda route: held.append(route))
        page.set_viewport_size({"width": 1600, "height": 900})  # Wide enough to cause no redraw.
        open_page(page, f"{server.url}/noise")
        charts = page.locator(".js-plotly-plot")
        expect(charts.locator(".gtitle, .annotation").last).to_be_attached()
        page.wait_for_timeout(1000)
        (script,) = held
        script.continue_()
        expect(page.locator(".saving")).to_have_count(charts.count())
