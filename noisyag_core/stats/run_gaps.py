"""The gap between two models' test scores, with the luck of their seeds and of their test items.

Runs that share a test set can agree closely from seed to seed on a gap that other test items would
reverse. So the interval has a term for each kind of luck.
"""

import numpy as np

from noisyag_core.stats.counts import Z


def accuracy_influence(right: np.ndarray) -> np.ndarray:
    """Return each item's influence on the accuracy, from whether its prediction is right.

    Every influence here is shaped (items,), and is the item's term in the score's linear expansion.
    The sum of their squares estimates the score's variance over test sets of this size.
    """
    return (right - right.mean()) / len(right)


def macro_f1_influence(gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return each item's influence on the macro-F1, from two arrays of class codes.

    A class has F1 = 2 TP / size, where its size counts its gold items and its predictions.
    """
    classes, codes = np.unique([gold, predicted], return_inverse=True)
    right, sizes = gold == predicted, np.bincount(codes.ravel())
    f1 = 2 * np.bincount(codes[0], right, len(classes)) / sizes
    return ((right - f1[codes]) / sizes[codes]).sum(0) / len(classes)


def calibration_influence(right: np.ndarray, confidence: np.ndarray, bins: int) -> np.ndarray:
    """Return each item's influence on the calibration error in equal bins of confidence."""
    places, excess = (confidence * bins).astype(int), confidence - right
    return accuracy_influence(excess * np.sign(np.bincount(places, excess))[places])


def gap_interval(gaps: np.ndarray, items: np.ndarray, influence: np.ndarray) -> tuple[float, float]:
    """Return the 95% interval of the mean gap: mean ± sqrt(t² s² / n + z² v).

    Here s is the deviation of the n seeds' gaps, t is Student's quantile for n - 1 degrees of
    freedom, and v is the sum over the items of their squared mean influence.

    Args:
        gaps: The first model's score less the second's for each of two or more seeds, shaped (n,).
        items: The row numbers of the test items of all seeds, one seed's after another's.
        influence: For each of those, its influence on the first score less that on the second.
    """
    from scipy import stats

    of_seeds = stats.t.ppf(0.975, len(gaps) - 1) * gaps.std(ddof=1) / np.sqrt(len(gaps))
    of_items = Z * np.linalg.norm(np.bincount(items, influence)) / len(gaps)
    margin = np.hypot(of_seeds, of_items)
    return float(gaps.mean() - margin), float(gaps.mean() + margin)
