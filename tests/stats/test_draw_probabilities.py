"""Each draw has the probability that is recorded for it, whatever was picked before it."""

import numpy as np
import pytest

from noisyag_core.stats import selection

ALL, FIRST_FOUR = np.ones(10, bool), np.arange(10) < 4


@pytest.mark.parametrize(
    ("frames", "priority", "goals"),
    [
        ([(FIRST_FOUR, 2), (ALL, 1)], np.zeros(10), ["measure"] * 3),
        ([(ALL, 1)], FIRST_FOUR * 1.0, ["fix", "fix", "measure"]),
    ],
    ids=["after draws from a part", "after ties were broken in a part"],
)
def test_a_last_draw_meets_the_part_as_often_as_its_weight_says(frames, priority, goals):
    rng, weights = np.random.default_rng(0), np.where(FIRST_FOUR, 2.0, 1.0)
    last = [selection.choose(weights, priority, ALL, frames, goals, rng)[-1] for _ in range(3000)]
    # Two of the part are left, with a weight of 4 in all, beside six others.
    assert {pick.prob for pick in last} == {0.2, 0.1}
    assert np.mean([FIRST_FOUR[pick.row] for pick in last]) == pytest.approx(0.4, abs=0.03)
