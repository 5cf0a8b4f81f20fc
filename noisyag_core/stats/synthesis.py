"""Synthetic noise. An item's draws depend on the seed alone, so a higher rate only adds flips."""

import numpy as np

from noisyag_core.stats.counts import NONE, row_shares


def uniform(classes: int, rate: float) -> np.ndarray:
    """Return the transition matrix in which a wrong label is any other class alike."""
    return np.where(np.eye(classes, dtype=bool), 1 - rate, rate / (classes - 1))


def single_flip(classes: int, rate: float) -> np.ndarray:
    """Return the transition matrix in which class i is only ever mistaken for class i + 1."""
    return (1 - rate) * np.eye(classes) + rate * np.roll(np.eye(classes), 1, axis=1)


MATRICES = {"uniform": uniform, "single-flip": single_flip}
"""The kinds of noise whose matrix follows from a rate."""


def flip_by_matrix(true: np.ndarray, matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw each label from the row of its class. A class whose row is NaN keeps its labels."""
    flip, target = rng.random((2, len(true)))
    away = np.nan_to_num(matrix) * (1 - np.eye(len(matrix)))
    rows = np.flatnonzero((true != NONE) & (flip < away.sum(1)[true]))
    # Row i's cumulative shares are shifted to run from i to i + 1, so that one search serves all.
    ladder = np.nan_to_num(row_shares(away)).cumsum(1).clip(max=1) + np.arange(len(away))[:, None]
    labels = true.copy()
    labels[rows] = np.searchsorted(ladder.ravel(), true[rows] + target[rows], "right") % len(away)
    return labels


def flip_by_instance(
    true: np.ndarray,
    vectors: np.ndarray,
    classes: int,
    rate: float,
    deviation: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return labels with the instance-dependent noise of Xia et al. (2020).

    Each item's flip rate is drawn from a normal distribution around `rate`, cut to [0, 1]. Its unit
    vector, scaled to a mean square of one, times a random matrix for its class gives the scores
    whose softmax picks the new class.
    """
    from scipy.special import ndtr, ndtri, softmax

    flip, target, quantile = rng.random((3, len(true)))
    rates = np.full(len(true), rate)
    if deviation and rate:
        low, high = ndtr(-rate / deviation), ndtr((1 - rate) / deviation)
        rates += deviation * ndtri(low + quantile * (high - low))
    labels = true.copy()
    size = vectors.shape[1]
    for code in range(classes):
        weights = rng.standard_normal((size, classes), np.float32) * size**0.5
        rows = np.flatnonzero((true == code) & (flip < rates))
        others = np.delete(np.arange(classes), code)
        ladder = softmax(vectors[rows] @ weights[:, others], axis=1).cumsum(1)
        labels[rows] = others[(ladder[:, :-1] <= target[rows, None]).sum(1)]
    return labels
