"""Counting labels, and turning counts into shares. A label is a class's position, or `NONE`."""

from statistics import NormalDist

import numpy as np
from scipy import sparse

NONE = -1
"""The code of a missing label."""
Z = 1.959964
"""A 95% normal interval reaches this many standard errors to each side."""
LEVEL = 0.05
"""The most that the chance of a false verdict may be, over all the comparisons behind it."""


def widening(comparisons: int) -> float:
    """Return the factor by which a 95% margin grows, to hold for so many one-sided comparisons.

    This is Bonferroni's correction. An interval has two sides, so two comparisons change nothing.
    """
    return NormalDist().inv_cdf(1 - LEVEL / max(2, comparisons)) / Z


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Return part / whole, with NaN where the whole is 0."""
    return part / np.where(whole > 0, whole, np.nan)


def wilson(hits: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the low and high ends of a proportion's 95% Wilson interval."""
    centre = (hits + Z**2 / 2) / (trials + Z**2)
    margin = Z * np.sqrt(share(hits * (trials - hits), trials) + Z**2 / 4) / (trials + Z**2)
    return (centre - margin).clip(0, 1), (centre + margin).clip(0, 1)


def one_hot(codes: np.ndarray, size: int) -> sparse.csr_array:
    """Return a sparse (codes, size) matrix, with a one in each row at its code."""
    positions = np.arange(len(codes) + 1)
    return sparse.csr_array((np.ones(len(codes)), codes, positions), shape=(len(codes), size))


def count_pairs(true: np.ndarray, given: np.ndarray, classes: int) -> np.ndarray:
    """Count the items by true class and given label, (classes, classes), where they have both."""
    both = (true != NONE) & (given != NONE)
    return np.bincount(true[both] * classes + given[both], minlength=classes**2).reshape(
        classes, -1
    )


def row_shares(counts: np.ndarray) -> np.ndarray:
    """Return each row of counts divided by its sum. A row with no item is NaN."""
    return share(counts, counts.sum(-1, keepdims=True))


def complete_matrix(counts: np.ndarray) -> np.ndarray:
    """Return the counts' transition matrix, in which a class with no item keeps its labels."""
    return row_shares(np.where(counts.any(1, keepdims=True), counts, np.eye(len(counts))))


def noise_rate(counts: np.ndarray) -> float | None:
    """Return the share of the counts that lies off the diagonal, or `None` if there are none."""
    return float(1 - counts.trace() / counts.sum()) if counts.sum() > 0 else None


def named(classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the class that each code stands for, with `None` for a missing one."""
    if (codes != NONE).all():
        return classes[codes]
    return np.array([*classes.astype(object), None], object)[codes]
