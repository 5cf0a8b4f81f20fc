"""Replays, the lesson's steps, and `prepare`."""

import re
from dataclasses import replace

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

from noisyag_core import list_runs, load_dataset
from noisyag_core.runs.launch import draft
from noisyag_core.teaching import models, preparation, replay
from noisyag_core.teaching.models import configs
from noisyag_core.teaching.replay import LABEL, SET_OF, WRONG_TRAINING, replay_of
from noisyag_core.teaching.steps import STEPS, Material, doubts, how_close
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
    assert draft(configs(dataset, "label", "tfidf")["guided"][0]).plan.gold_used == "250 rows"


@pytest.fixture(scope="module")
def trained():
    """A small dataset with a test file, and the lesson's runs on it, in two seeds."""
    frame = demo_frame(700)
    dataset = add(frame[:500], test=frame[500:][["text", "gold"]])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(models, "SEEDS", (0, 1))
        for each in configs(dataset, "label", "tfidf").values():
            for config in each:
                work_on(draft(config).create())
        material = Material(dataset, "label")
        assert not material.unfinished
    return material


@pytest.mark.slow
def test_a_gap_is_claimed_only_if_its_interval_over_seeds_and_items_excludes_zero(trained):
    given, twin = ([r.result()["test"] for r in trained.runs[role]] for role in ("given", "twin"))
    riddle = STEPS[5].riddle(trained)
    low, high = stats.ttest_rel(given, twin).confidence_interval()
    assert riddle.answer == pytest.approx(np.mean(given))
    start, end = map(float, re.search(r"interval (\S+) to (\S+)\)", riddle.finding).groups())
    assert start <= 100 * low and 100 * high <= end  # The test items add to the seeds' spread.
    assert ("cannot tell" in riddle.learned) == (start <= 0 <= end) == (6 in doubts(trained))


@pytest.mark.slow
def test_the_noisy_test_set_holds_no_text_that_its_models_trained_on_and_says_so(trained):
    table, riddle, (first, second) = (
        trained.held_out,
        STEPS[7].riddle(trained),
        trained.runs["given"],
    )
    assert (
        table.index.tolist() == np.union1d(first.plan.validation, second.plan.validation).tolist()
    )
    for row, predicted in table["given"].items():
        run = first if row in first.plan.validation else second
        assert predicted == run.predicted_classes(trained.dataset)[row]
    assert riddle.answer == (table["given"] == table["label"]).mean()
    assert f"{len(table)} other texts" in riddle.question
    assert "other texts than in step 6" in riddle.finding


@pytest.mark.slow
@pytest.mark.parametrize("step", [STEPS[n] for n in (0, 1, 5, 6, 7)], ids=lambda step: step.name)
def test_a_step_links_to_a_page_that_has_something_to_show(trained, step):
    riddle = step.riddle(trained)
    runs = {"runs": [run.id for run in riddle.runs]} if riddle.runs else {}
    app = visit(riddle.page, data=trained.dataset.name, labels="label", **runs)
    assert not said(app, "problem")
    assert app.get("plotly_chart")


def answered(material, name, options):
    """The material of a student who pressed these options in a task."""
    task = getattr(material, name)
    made = [
        task.answer(row, task.options[n]) for row, n in zip(task.waiting, options, strict=False)
    ]
    return replace(material, answers=[*material.answers, *made])


def test_each_student_checks_another_sample():
    first, second = (Material(load_dataset(small()), "label", seed) for seed in (1, 2))
    assert first.spot_check.waiting != second.spot_check.waiting
    task = answered(first, "spot_check", [1] * 3 + [0] * 12).spot_check
    own = next(iter(task.estimates().values()))
    assert (own.low, own.high) == pytest.approx(
        stats.binomtest(3, 15).proportion_ci(method="wilson")
    )
    assert "lies outside it" in task.finding(0.9)


def test_an_answer_stays_with_its_text_and_the_label_that_was_judged():
    frame = demo_frame(60).assign(id=range(60))
    frame["other"] = frame["label"].where(frame.index % 2 == 0, np.roll(frame["label"], 1))
    before = answered(Material(add(frame), "label"), "exercise", [0, 1, 2])
    before = answered(before, "spot_check", [1] * 15)
    first, *kept = before.exercise.answered
    frame.loc[first, "text"] = "Another story"
    after = replace(before, dataset=add(frame[::-1]), labels="other")
    texts = [after.exercise.text(row) for row in after.exercise.answered]
    assert texts == [before.exercise.text(row) for row in kept]
    assert (after.exercise.chosen.tolist(), len(after.exercise.waiting)) == ([1, 2], 8)
    same = frame.loc[[*before.spot_check.answered]].query("label == other and id != @first")
    assert 0 < len(same) == len(after.spot_check.answered) < 15


def test_the_lesson_s_answers_come_from_the_data():
    frame = demo_frame(8).drop(columns="label").assign(gold=[*"aaaabbbb"])
    material = Material(add(frame.assign(first=[*"abbbbbba"], second=[*"aaaabbbb"])), "first")
    material = answered(material, "exercise", [0] * 8)
    assert [step.riddle(material).answer for step in STEPS[:3]] == [4 / 8] * 3
    assert material.exercise.misses()["gold"].tolist() == [*"bbbb"]
    assert how_close(0.3, 0.5) == "Your guess of 30% was 20 points too low."
    assert sum(step.minutes for step in STEPS) == 45


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "answerable"), [("no texts", 1), ("no gold", 1), ("only gold", 3), ("many classes", 3)]
)
def test_each_step_answers_or_says_what_the_data_lacks(kind, answerable, monkeypatch):
    monkeypatch.setattr(queue, "wake", lambda: None)
    monkeypatch.setattr(models, "SEEDS", (0,))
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
    monkeypatch.setattr(models, "SEEDS", (0,))
    monkeypatch.setattr(preparation, "ON_SLIDER", (5,))
    frame = demo_frame(160)
    name = add(frame[:49], test=frame[49:][["text", "gold"]]).name  # Too few for UMAP.
    first = cli("prepare", name, "--model", f"frozen:{small_bert}")
    skipped = [part for part, done in first["parts"].items() if not done]
    assert skipped == ["Computing the minilm features"]
    assert len(first["runs"]) == 9
    assert Material(load_dataset(name), "label").runs["given"][0].config.model[:6] == "frozen"
    assert first["steps"][0]["unclear"] is None
    assert "cannot tell" in first["steps"][5]["unclear"]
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
            for place in range(1, step.task(material).size + 1 if step.task else 0):
                expect(page.get_by_text(f"Text {place} of")).to_be_visible()
                settle(page)
                page.get_by_test_id("stBaseButton-primary").first.click()
            page.get_by_role("slider", name="Your guess").wait_for(timeout=300_000)
            page.get_by_role("slider", name="Your guess").press("ArrowRight")
            settle(page)
            expect(page.locator(".js-plotly-plot, .said.success")).to_have_count(0)
            page.get_by_role("button", name="Make my guess").click()
            expect(page.locator(".said.success")).to_contain_text("Your guess of 51%")
            settle(page)
            page.get_by_role("button", name="Next step").click()
        expect(page.locator(".said.finding")).to_contain_text("Your biggest surprise")
        expect(page.locator(".said.passage")).to_have_count(len(STEPS))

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
