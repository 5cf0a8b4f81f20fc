import numpy as np
import pandas as pd
import pytest
from helpers import add, demo_frame, review, run_here, small, without_gold
from hypothesis import given
from hypothesis import strategies as st

from noisyag_core import load_dataset
from noisyag_core.runs.history import history_of
from noisyag_core.runs.launch import draft
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.schedule import schedule_for


def plan_of(dataset, **settings):
    return draft(TrainConfig(data=dataset.name, **{"labels": "label", **settings})).plan


@pytest.mark.slow
def test_the_demo_tells_the_paper_s_story():
    human, twin = (history_of(run_here(data="demo", labels=name)) for name in ("med", "ntm:med"))
    assert human.scores["test"] < twin.scores["test"] - 0.1
    assert human.scores["set6"] > 0.5 > 0.1 > twin.scores["set6"]
    assert "sides with the mistakes" in human.finding
    assert "sides with gold" in twin.finding
    assert twin.memorises_from > twin.run.result()["kept_step"]


@pytest.mark.long
def test_human_noise_costs_more_than_its_twin(real):
    name = real("noisyag/med_10k.csv", test="noisyag/test.csv").name
    human, twin = (run_here(data=name, labels=s).summary() for s in ("med", "ntm:med"))
    assert 0.75 < human["test_accuracy"] < twin["test_accuracy"]
    assert human["sets"]["set6"] > 2 * twin["sets"]["set6"]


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


@pytest.mark.slow
def test_self_training_is_scored_on_a_review_s_test_rows_and_never_sees_them():
    dataset, truth = without_gold(400)
    review(dataset, truth, 60, goal="measure")
    plan = plan_of(dataset, kind="self-train", method="sent", labelled=200)
    assert len(plan.test) >= 20
    assert np.array_equal(plan.test, plan_of(dataset).test)
    seen = np.concatenate([plan.train, plan.pool, plan.dev_select, plan.dev_eval])
    assert not np.isin(plan.test, seen).any()


def test_the_preset_ramps_co_teaching_up_in_ten_steps():
    def ramp(**settings):
        return plan_of(load_dataset(small()), method="ct", **settings).options["ramp"]

    assert ramp(preset="benchmark") * 20_000 == ramp(preset="benchmark", steps=50) * 50 == 10
    assert ramp() == ramp(preset="benchmark", options={"ramp": 0.3}) == 0.3


def test_without_gold_the_sets_are_estimates():
    summary = run_here(data=add(demo_frame(400).drop(columns="gold")).name).summary()
    assert (summary["test_accuracy"], summary["sets"]) == (None, None)
    assert summary["estimated"]["reference"] == "confident learning"
    assert summary["accuracies"]["noisy_validation"] > 0.6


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
        return draft(TrainConfig(data="demo", **{"labels": "med", **settings})).fingerprint

    assert (
        identity()
        == identity(batch_size=32, label_seed=0, keep_weights=False)
        == "994d187d77c9c4f70c52"
    )
    assert identity(method="btls") == identity(method="BTLS", options={"t2": 2})
    changes = [{}, {"seed": 1}, {"label_seed": 1}, {"lr": 0.1}, {"labels": "best"}, {"fast": False}]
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
