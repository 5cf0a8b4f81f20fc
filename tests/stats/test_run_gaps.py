"""The interval of a gap between runs, against scipy and against resampled test sets."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from noisyag_core.stats import run_gaps
from noisyag_core.training.sets import BINS, calibration_error


def test_without_luck_of_the_items_it_is_the_paired_t_interval():
    first, second = np.array([0.8, 0.86, 0.9]), np.array([0.7, 0.75, 0.82])
    found = run_gaps.gap_interval(first - second, np.arange(3), np.zeros(3))
    assert found == pytest.approx(tuple(stats.ttest_rel(first, second).confidence_interval()))


def test_seeds_that_repeat_one_result_add_no_evidence():
    gaps = np.random.default_rng(0).choice([-1.0, 0, 0, 0, 1], 400)
    influence = np.tile(run_gaps.accuracy_influence(gaps), 5)
    low, high = run_gaps.gap_interval(np.full(5, gaps.mean()), np.tile(range(400), 5), influence)
    assert (high - low) / 2 == pytest.approx(1.96 * stats.sem(gaps, ddof=0), rel=1e-3)


def test_influences_give_the_spread_of_a_score_over_test_sets():
    rng, scores, expected = np.random.default_rng(0), [], []
    for _ in range(200):
        gold = rng.choice(3, 1000, p=[0.7, 0.25, 0.05])
        predicted = np.where(rng.random(1000) < 0.6, gold, rng.integers(3, size=1000))
        confidence = rng.uniform(0.85, 1, 1000)
        pred_probs = np.eye(3)[predicted] * confidence[:, None]
        scores.append(
            (f1_score(gold, predicted, average="macro"), calibration_error(pred_probs, gold))
        )
        influences = (
            run_gaps.macro_f1_influence(gold, predicted),
            run_gaps.calibration_influence(gold == predicted, confidence, BINS),
        )
        expected.append(np.linalg.norm(influences, axis=1))
    assert np.mean(expected, axis=0) == pytest.approx(np.std(scores, axis=0), rel=0.15)
