"""What one more label would be worth to each item: its expected value of information."""

import numpy as np

from noisyag_core.stats.counts import row_shares

DOUBT = 0.25
"""The weight of doubt about an item's class, beside the majority's expected gain."""


def worth(counts: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """A score for each item, which is highest where one more label helps most.

    The majority's gain alone looks just one label ahead, and sees nothing in an item whose lead no
    single vote can close. Doubt ranks those, and serves a consensus that weighs the votes.

    Args:
        counts: Items by classes, the votes so far.
        chances: Items by classes, the chance that each is the true class.
    """
    confusion = row_shares(chances.T @ counts + 1 / counts.shape[1])
    return majority_gain(counts, chances, confusion) + DOUBT * (1 - chances.max(1))


def majority_gain(counts: np.ndarray, chances: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """How much likelier the majority is to be right after one more vote. Ties fall at random.

    Args:
        confusion: True classes by labels, how the next annotator is expected to answer.
    """
    behind = counts.max(1, keepdims=True) - counts
    leads = behind == 0
    leaders = leads.sum(1, keepdims=True)
    # For each class that the vote may name: the chance that it does so and is right, and the
    # chance that it does so while one of the present leaders is right.
    vote_right, leader_right = chances * confusion.diagonal(), (chances * leads) @ confusion
    after = np.select(
        [leads, behind == 1],
        [vote_right, (leader_right + vote_right) / (leaders + 1)],
        leader_right / leaders,
    )
    return after.sum(1) - (chances * leads).sum(1) / leaders[:, 0]
