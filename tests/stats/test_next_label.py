import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisyag_core.stats.selection import majority_gain, value_of_another_label


@given(st.lists(st.integers(0, 3), min_size=2, max_size=5), st.integers(0, 100))
def test_the_gain_is_that_of_trying_every_class_and_answer(counts, seed):
    rng, counts = np.random.default_rng(seed), np.array(counts)
    chances, *confusion = rng.dirichlet(np.ones(len(counts)), len(counts) + 1)

    def right(votes, true):
        return (votes[true] == votes.max()) / (votes == votes.max()).sum()

    expected = sum(
        chances[true] * confusion[true][said] * (right(counts + vote, true) - right(counts, true))
        for true in range(len(counts))
        for said, vote in enumerate(np.eye(len(counts)))
    )
    gain = majority_gain(counts[None], chances[None], np.array(confusion))
    assert gain[0] == pytest.approx(expected)


def test_a_tie_comes_before_a_split_and_a_split_before_unanimity():
    counts = np.array([[2, 2], [3, 1], [4, 0], [0, 4]])
    scores = value_of_another_label(counts, 4.0**counts / (4.0**counts).sum(1, keepdims=True))
    assert scores[0] > scores[1] > scores[2]
