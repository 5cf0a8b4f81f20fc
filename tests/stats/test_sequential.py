"""Confidence sequences, against a hand calculation and a reviewer who looks after every draw."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from noisyag_core.stats import selection
from noisyag_core.stats.inference import Design, draw_weight
from noisyag_core.stats.sequential import most_errors


def looks(scores, weights, frames, rng, draws=120):
    """The bounds after every tenth draw."""
    everything = np.ones(len(scores), bool)
    due = [(frame, draws // len(frames)) for frame in frames]
    picks = selection.choose(weights, weights, everything, due, ["measure"] * draws, rng)
    rows, _, frame, left, prob, least = map(np.array, zip(*picks, strict=True))
    for n in range(10, draws + 1, 10):
        design = Design(rows[:n], prob[:n], draw_weight(left[:n], 1), frame[:n], np.array(frames))
        is_open = ~np.isin(np.arange(len(scores)), rows[:n])
        yield most_errors(design, least[:n], is_open | (scores > 0), is_open)


def test_with_no_error_it_is_a_little_above_the_exact_bound_for_one_look():
    design, unchecked = Design.uniform(np.arange(100), np.ones(1000, bool)), np.arange(1000) >= 100
    high = most_errors(design, design.selection_prob, unchecked, unchecked)
    exact = max(errors for errors in range(900) if hypergeom.pmf(0, 1000, errors, 100) > 0.025)
    assert exact < high < 1.4 * exact


@pytest.mark.parametrize("case", ["errors that the model hides", "two frames"])
def test_the_truth_seldom_leaves_it_at_any_look(case):
    rng, place = np.random.default_rng(0), np.arange(600)
    scores = 1.0 * (place % 5 == 0)
    weights, frames = np.where(scores, 0.4, 1.0), [place >= 0]
    if case == "two frames":
        scores, weights, frames = 1.0 * (place > 450), np.ones(600), [place < 300, place >= 300]
    bounds = np.array([[*looks(scores, weights, frames, rng)] for _ in range(60)])
    assert (bounds < scores.sum()).any(1).sum() <= 2
    assert bounds[:, -1].mean() < scores.sum() + 0.25 * 600
