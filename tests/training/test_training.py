from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import add, answer, demo_frame, review, run_here, small, without_gold, work_on
from hypothesis import given
from hypothesis import strategies as st
from visiting import said, visit

from noisyag_core import load_dataset, messages, train
from noisyag_core.runs.launch import draft
from noisyag_core.training.config import TrainConfig, schedule_for
from noisyag_core.training.sets import Known, SetScores

DIES = """
import os, pathlib, time
from noisyag_core import Method

class Dies(Method):
    def loss(self, batch):
        mark = pathlib.Path({mark!r})
        if not mark.exists() and batch.progress == 0:
            time.sleep(0.2)  # The first checkpoint is then due at the first point.
        if not mark.exists() and batch.progress > 0.2:
            mark.touch()
            os._exit(9)
        return super().loss(batch)
"""


def plan_of(dataset, **settings):
    return draft(TrainConfig(data=dataset.name, **{"labels": "label", **settings})).plan


@pytest.mark.slow
def test_the_demo_tells_the_paper_s_story():
    human, twin = (run_here(data="demo", labels=name) for name in ("med", "ntm:med"))
    assert human.scores["test"] < twin.scores["test"] - 0.03
    assert human.scores["set6"] > 0.5 > 0.1 > twin.scores["set6"]
    assert "sides with the mistakes" in human.finding and "sides with gold" in twin.finding
    assert twin.memorises_from > twin.result()["kept_step"]

    def wrong_labels(run):
        return run.dynamics().query("label != gold")

    assert wrong_labels(twin)["confidence"].mean() < wrong_labels(human)["confidence"].mean()
    assert len(twin.dynamics()) > len(wrong_labels(twin)) > 0


@pytest.mark.slow
def test_human_noise_costs_more_than_its_twin(real):
    name = real("noisyag/med_10k.csv", test="noisyag/test.csv").name
    settings = {"data": name, "steps": 60, "batch_size": 256, "eval_every": 60}
    human, twin = (run_here(labels=s, **settings).summary() for s in ("med", "ntm:med"))
    assert 0.75 < human["test_accuracy"] < twin["test_accuracy"]
    assert human["sets"]["set6"] > 2 * twin["sets"]["set6"]


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_end(tmp_path):
    """The method kills its own process once, a few steps after the first checkpoint."""
    (tmp_path / "dies.py").write_text(DIES.format(mark=str(tmp_path / "died")))
    settings = {"method": f"{tmp_path}/dies.py:Dies", "steps": 60, "eval_every": 5}
    run = train(small(), "label", **settings)
    assert run.status == "interrupted"
    assert 0 < run.checkpoint_step < run.curves()[-1]["step"]
    assert f"checkpoint at step {run.checkpoint_step:,}" in run.summary()["notes"][-1]
    whole = run_here(**settings)
    assert work_on(run).curves() == whole.curves()
    assert run.predictions().equals(whole.predictions())
    assert run.dynamics().equals(whole.dynamics())


def test_the_sets_are_what_the_predictions_say():
    run = run_here(steps=40)
    summary, rows = run.summary(), run.predictions()
    for split, first in (("train", 1), ("validation", 4)):
        part = rows[rows["split"] == split]
        gold, label = (part["predicted"] == part[name] for name in ("gold", "label"))
        wrong = part["gold"] != part["label"]
        expected = [gold[~wrong].mean(), gold[wrong].mean(), label[wrong].mean()]
        assert [summary["sets"][f"set{first + n}"] for n in range(3)] == pytest.approx(expected)
        assert summary["accuracies"][f"clean_{split}"] == pytest.approx(gold.mean())
        assert summary["accuracies"][f"noisy_{split}"] == pytest.approx(label.mean())
    best = max(point["selection"] or 0 for point in run.curves())
    assert summary["accuracies"]["noisy_validation"] == pytest.approx(best)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["wn", "cm", "btls", "self", "rocl"])
def test_gold_does_not_reach_a_method_that_uses_none(method):
    frame = demo_frame(700)
    scrambled = frame.assign(gold=frame["gold"].sample(frac=1, random_state=0).to_numpy())
    one, other = (
        run_here(data=add(each).name, method=method, steps=40).predictions().drop(columns="gold")
        for each in (frame, scrambled)
    )
    assert one.equals(other)


def test_only_trusted_rows_are_counted():
    dataset = load_dataset(small())
    plan = plan_of(dataset, method="ls", trusted=50)
    trusted = np.flatnonzero(plan.known >= 0)
    assert (len(trusted), plan.gold_used, plan.selected_on) == (50, "50 rows", "trusted")
    assert plan.options["noise_rate"] == pytest.approx((plan.labels != plan.known)[trusted].mean())
    assert plan_of(dataset, method="ls", options={"noise_rate": 0.1}).gold_used == "none"
    assert plan_of(dataset, trusted=50).gold_used == "none"


@pytest.mark.slow
@given(st.integers(0, 999))
def test_splits_keep_equal_texts_together(seed):
    frame = demo_frame(500)
    dataset = add(pd.concat([frame, frame[:200]]).drop(columns="item"))
    plan, texts = plan_of(dataset, seed=seed, method="ls", trusted=30), dataset.items["text"]
    train, validation, test = (
        set(texts[rows]) for rows in (plan.train, plan.validation, plan.test)
    )
    assert len(train | validation | test) == len(train) + len(validation) + len(test)
    assert 139 <= len(plan.test) <= 140
    assert 55 <= len(plan.validation) <= 56
    assert np.isin(np.flatnonzero(plan.known >= 0), plan.train).all()


@pytest.mark.slow
@given(st.integers(0, 999))
def test_self_training_keeps_equal_texts_together(seed):
    frame = demo_frame(500)
    dataset = add(pd.concat([frame, frame[:300]]).drop(columns="item"))
    plan = plan_of(dataset, seed=seed, kind="self-train", method="sent", labelled=50)
    parts = [plan.train, plan.dev_select, plan.dev_eval, plan.pool, plan.test]
    texts = [set(dataset.items["text"][rows]) for rows in parts]
    assert len(set.union(*texts)) == sum(map(len, texts))
    assert [len(rows) for rows in parts[:3]] == [50, 32, 32]


def test_the_preset_ramps_co_teaching_up_in_ten_steps():
    def ramp(**settings):
        return plan_of(load_dataset(small()), method="ct", **settings).options["ramp"]

    assert ramp(preset="benchmark") * 20_000 == ramp(preset="benchmark", steps=50) * 50 == 10
    assert ramp() == ramp(preset="benchmark", options={"ramp": 0.3}) == 0.3


def notes(run):
    return run.summary()["notes"]


@pytest.mark.slow
def test_the_sets_come_from_random_checks_or_not_at_all():
    dataset, truth = without_gold(900)
    run = run_here(data=dataset.name, steps=60)
    summary = run.summary()
    assert (summary["test_accuracy"], summary["sets"], summary["sides_with"]) == (None,) * 3
    assert summary["accuracies"]["noisy_validation"] > 0.6
    assert messages.runs.no_sets() in notes(run)
    assert not run.points[["set1", "set2", "set6"]].notna().any(axis=None)
    assert "Set" not in said(visit("train", data=dataset.name), "finding")
    assert len(visit("replay", data=dataset.name).get("plotly_chart")) == 1

    rows = run.predictions().assign(gold=lambda rows: rows["item"].map(truth))
    corrected = rows.query("predicted == gold != label")["item"][:10]
    for row in np.flatnonzero(dataset.items["item"].isin(corrected)):
        answer(dataset, row, dataset.classes.index(truth[dataset.items["item"][row]]))
    assert run.summary()["sets"] is None  # These would say that it corrects every wrong label.

    review(dataset, truth, 400, goal="measure")
    wrong = rows.query("split == 'train' and gold != label")
    found = run.summary()["set_intervals"]["set2"]
    assert found["low"] < (wrong["predicted"] == wrong["gold"]).mean() < found["high"]
    assert 20 < found["items"] < len(wrong)
    assert run.summary()["sets"]["set5"] is None and messages.runs.few_checks() in notes(run)
    reviewed = run_here(data=dataset.name, labels="reviewed:label", steps=2)
    assert reviewed.summary()["sets"] is None


def test_a_picked_check_stands_for_itself_and_a_draw_for_the_rest():
    plan = plan_of(load_dataset(small()))
    plan = replace(plan, train=np.arange(110), validation=plan.train[:0], labels=np.ones(110, int))
    true = np.r_[np.zeros(60, int), np.full(50, -1)]
    weights, predicted = np.r_[np.zeros(10), np.full(50, 7), np.zeros(50)], np.arange(110) >= 10
    shares = SetScores(plan, Known(true, weights), predicted.astype(int)).shares
    assert (shares["set2"].value, shares["set2"].items) == (pytest.approx(10 / 110), 60)


def test_a_test_file_that_is_not_gold_gives_agreement(monkeypatch):
    frame = demo_frame(200)
    dataset = add(frame[:150], test=frame[150:][["text", "gold"]])
    monkeypatch.setitem(vars(load_dataset(dataset.name)), "held_out_is_gold", False)
    run = run_here(data=dataset.name, steps=4)
    assert not run.summary()["test_is_gold"] and messages.runs.test_is_not_gold() in notes(run)
    for page in (visit(name, data=dataset.name) for name in ("train", "compare")):
        headers = [name for table in page.dataframe for name in table.value.columns]
        charts = [chart.proto.spec for chart in page.get("plotly_chart")]
        words = " ".join([said(page, ""), *headers, *charts]).lower()
        assert "agreement" in words and "accuracy" not in words


def test_steps_are_exact_and_seeds_matter():
    one, same, other = (run_here(steps=17, seed=seed) for seed in (1, 1, 2))
    assert one.summary()["step"] == one.curves()[-1]["step"] == 17
    assert one.curves() == same.curves() != other.curves()


def test_the_benchmark_preset():
    config = TrainConfig(data="demo", labels="med", model="minilm", preset="benchmark")
    found = schedule_for(config, 45_000)
    assert (found.steps, found.lr, found.select_every, found.batch_size) == (20_000, 2e-5, 100, 32)
    assert found.patience
    assert schedule_for(config.replace(epochs=2), 45_000).patience is None


def test_the_identity_of_a_run():
    def identity(**settings):
        return draft(TrainConfig(data=small(), **{"labels": "label", **settings})).fingerprint

    assert (
        identity()
        == identity(batch_size=32, label_seed=0, keep_weights=False)
        == "85870e14377c4c4aa5df"
    )
    assert identity(method="btls") == identity(method="BTLS", options={"t2": 2})
    changes = [{}, {"seed": 1}, {"label_seed": 1}, {"lr": 0.1}, {"labels": "gold"}, {"fast": False}]
    assert len({identity(**change) for change in changes}) == len(changes)


def test_a_loss_that_is_not_finite_fails_the_run():
    assert "not finite" in run_here(model="mlp", lr=1e30, expect="failed").job.state().error


@pytest.mark.slow
def test_a_fit_stops_after_its_patience_unless_its_length_is_given():
    run = run_here(eval_every=1)
    scores = [point["selection"] for point in run.curves()[1:]]
    schedule = schedule_for(run.config, (run.predictions()["split"] == "train").sum())
    assert len(scores) == scores.index(max(scores)) + 1 + schedule.patience < schedule.steps
    assert run_here(eval_every=1, steps=len(scores) + 9).summary()["step"] == len(scores) + 9
