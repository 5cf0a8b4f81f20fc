"""The estimator on arrays: against hand calculations and statsmodels, and by simulation."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from noisyag_core import stats
from noisyag_core.stats import selection
from noisyag_core.stats.counts import count_pairs
from noisyag_core.stats.inference import (
    Design,
    Sample,
    checks_needed,
    draw_weight,
    margin,
    moments,
    paired_gain,
)
from noisyag_core.stats.measurement import Measurement


def world(rate, items=1500, seed=0):
    """Three classes, labels with this error rate, and a model that misses half of the errors."""
    rng = np.random.default_rng(seed)
    true, wrong = rng.integers(3, size=items), rng.random(items) < rate
    labels = (true + wrong) % 3
    believed = np.where(rng.random(items) < 0.5, true, labels)
    sure = rng.uniform(0.5, 0.99, (items, 1))
    return true, labels, sure * np.eye(3)[believed] + (1 - sure) / 3


def checked(true, labels, pred_probs, goal, count, seed, frame=None):
    frame = np.ones(len(true), bool) if frame is None else frame
    picks = selection.choose(
        selection.sampling_weights(pred_probs, frame),
        1 - pred_probs[np.arange(len(true)), labels],
        frame,
        [(frame, count)],
        selection.goals_in_order(goal, count, 0),
        np.random.default_rng(seed),
    )
    rows = np.array([pick.row for pick in picks])
    prob, left = np.array([(pick.prob, pick.left or np.nan) for pick in picks]).T
    known = np.where(np.isin(np.arange(len(true)), rows), true, -1)
    design = Design(rows, prob, draw_weight(left, frame.sum()), np.zeros_like(rows), frame[None])
    return Sample(known, pred_probs, design)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rate", "goal", "count"), [(0.2, "measure", 50), (0.2, "mixed", 100), (0.02, "measure", 100)]
)
def test_the_estimate_is_unbiased_and_its_intervals_cover(rate, goal, count):
    true, labels, pred_probs = world(rate)
    rows, found = np.arange(len(true)), []
    for seed in range(150):
        sample = checked(true, labels, pred_probs, goal, count, seed)
        found.append([vars(sample.agreement(rows, each)).values() for each in (labels, 0 * labels)])
    found, truth = (
        np.array([[[*each] for each in pair] for pair in found]),
        [(labels == true).mean(), (true == 0).mean()],
    )
    assert found[..., 0].mean(0) == pytest.approx(truth, abs=0.01)
    covered = ((found[..., 1] <= truth) & (truth <= found[..., 2])).mean(0)
    assert (covered >= 0.92).all()
    assert (found[:, 0, 2] - found[:, 0, 1]).mean() < 0.3


@pytest.mark.slow
def test_the_intervals_cover_when_the_model_is_refitted_to_the_checks():
    rng, true = np.random.default_rng(0), np.arange(600) % 3
    features = 2 * np.eye(3, 6)[true] + rng.normal(size=(600, 6))
    labels = np.where(features[:, 3] > 0.8, (true + 1) % 3, true)
    model = stats.consensus(labels, features=features).model
    covered = []
    for seed in range(200):
        sample = checked(true, labels, model.out_of_sample, "measure", 60, seed)
        refitted = replace(sample, pred_probs=model.with_checks(sample.known).out_of_sample)
        found = refitted.agreement(np.arange(600), labels)
        covered.append(found.low <= (labels == true).mean() <= found.high)
    assert np.mean(covered) >= 0.92


def test_a_uniform_sample_gives_the_difference_estimator():
    true, labels, pred_probs = world(0.2, 200)
    rows, drawn = np.arange(200), np.arange(0, 200, 5)
    known = np.where(np.isin(rows, drawn), true, -1)
    sample = Sample(known, pred_probs, Design.uniform(drawn, np.ones(200, bool)))
    guess = pred_probs[rows, labels]
    by_hand = guess.mean() + ((labels == true) - guess)[drawn].mean()
    assert sample.agreement(rows, labels).value == pytest.approx(by_hand)
    assert vars(sample.mean(rows, np.eye(3)[labels])) == pytest.approx(
        vars(sample.agreement(rows, labels))
    )


def test_without_a_model_the_interval_is_wilson_s():
    known = np.r_[np.zeros(30, int), np.ones(10, int), np.full(10**6, -1)]
    found = Sample(known).agreement(np.arange(len(known)), np.zeros(len(known), int))
    assert (found.low, found.high) == pytest.approx(
        proportion_confint(30, 40, method="wilson"), abs=1e-4
    )


def test_no_error_in_thirty_checks_leaves_room_for_some():
    true = np.zeros(5000, int)
    sample = checked(true, true, np.tile([0.999, 0.001], (5000, 1)), "measure", 30, 0)
    assert 0.85 < sample.agreement(np.arange(5000), true).low < 0.92


def test_skips_and_items_out_of_reach_are_counted_both_ways():
    true, labels, pred_probs = world(0.2)
    rows, right = np.arange(len(true)), (labels == true).mean()
    sample = checked(true, labels, pred_probs, "measure", 200, 0)
    hard_ones_skipped = Sample(
        np.where(labels == true, sample.known, -1), pred_probs, sample.design
    )
    found = hard_ones_skipped.agreement(rows, labels)
    assert found.low < right < found.high

    half = checked(true, labels, pred_probs, "measure", 200, 0, rows < 750)
    assert len(Measurement.of(half, labels, 3).unmeasured) == 750
    assert (
        half.agreement(rows, labels).half_width
        > 0.25
        > 0.07
        > half.agreement(rows[:750], labels[:750]).half_width
    )


def test_sending_back_only_the_errors_keeps_the_interval_s_coverage():
    true, labels, pred_probs = world(0.2)
    rows, right, covered = np.arange(len(true)), (labels == true).mean(), []
    for seed in range(100):
        sample = checked(true, labels, pred_probs, "measure", 100, seed)
        errors = replace(sample, known=np.where(labels == true, -1, sample.known))
        covered.append(errors.agreement(rows, labels).high >= right)
    assert np.mean(covered) >= 0.94


@given(st.sampled_from(selection.GOALS), st.integers(1, 60), st.integers(0, 99))
def test_an_interval_holds_its_value_and_closes_when_all_is_checked(goal, count, seed):
    true, labels, pred_probs = world(0.3, 40, seed)
    rows, sample = np.arange(40), checked(true, labels, pred_probs, goal, count, seed)
    found = sample.agreement(rows, labels)
    assert 0 <= found.low <= found.value <= found.high <= 1 + 1e-12
    assert sample.expected(rows, sample.known).sum(1) == pytest.approx(1)
    assert (sample.known >= 0).sum() == min(count, 40)
    if count >= 40:
        assert [*vars(found).values()] == pytest.approx([(labels == true).mean()] * 3)


def test_the_assigned_classes_add_up_to_the_estimate():
    true, labels, pred_probs = world(0.2)
    rows, sample = np.arange(len(true)), checked(true, labels, pred_probs, "mixed", 200, 0)
    assigned = Measurement.of(sample, labels, 3).assigned()
    assert (assigned == true)[sample.known >= 0].all()
    assert count_pairs(assigned, labels, 3).trace() == pytest.approx(
        1500 * sample.agreement(rows, labels).value, abs=3
    )


def test_the_variance_of_a_simple_random_sample_is_the_textbook_s():
    residuals, items, draws = np.random.default_rng(0).normal(size=40), 1000, 40
    design = np.full(draws, items / draws - 1), np.full(draws, 1 / draws)
    textbook = items**2 * (1 - draws / items) * residuals.var(ddof=1) / draws
    assert moments(residuals, *design, np.zeros(draws))[0] == pytest.approx(textbook)
    assert moments(residuals, *design, np.full(draws, 99))[0] == pytest.approx(1.25 * textbook)


@given(st.floats(1, 1e6), st.floats(-3, 3), st.floats(0, 100))
def test_the_margin_solves_its_equation(variance, skew, unseen):
    found = margin(variance, skew * variance**1.5, unseen)
    at_the_end = max(0, variance + found * skew * variance**0.5)
    solved = 1.959964 * (at_the_end**2 + (found * unseen) ** 2) ** 0.25
    assert found == pytest.approx(solved, rel=1e-3)


def test_the_textbook_sample_size():
    assert (checks_needed(0.5, 10**9), checks_needed(0.5, 1000)) == (385, 278)


def test_a_paired_gain_by_hand():
    before, after = (
        np.r_[np.ones(5), np.zeros(15), np.ones(80)] > 0,
        np.r_[np.zeros(5), np.ones(95)] > 0,
    )
    reach = 1.959964 * np.sqrt((21 - 10**2 / 102) / 102**2)
    assert [*vars(paired_gain(before, after)).values()] == pytest.approx(
        [0.1, 10 / 102 - reach, 10 / 102 + reach]
    )
