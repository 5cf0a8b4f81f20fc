"""How good a model's probabilities are on rows whose class is known."""

import numpy as np

BINS = 15


def _confusion(chances: np.ndarray, gold: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    classes = chances.shape[1]
    return np.bincount(gold * classes + chances.argmax(1), weights, classes**2).reshape(classes, -1)


def recalls(chances: np.ndarray, gold: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The share of each class's rows that are predicted as it, or NaN for a class with none."""
    counts = _confusion(chances, gold, weights)
    return counts.diagonal() / np.where(counts.any(1), counts.sum(1), np.nan)


def macro_f1(chances: np.ndarray, gold: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean F1 over the classes that are either true or predicted on some row."""
    counts = _confusion(chances, gold, weights)
    sizes = counts.sum(0) + counts.sum(1)
    return float((2 * counts.diagonal()[sizes > 0] / sizes[sizes > 0]).mean())


def calibration_error(
    chances: np.ndarray, gold: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The expected gap between confidence and accuracy, in `BINS` equal bins of confidence."""
    confidence = chances.max(1).astype(float)
    weights = np.ones(len(gold)) if weights is None else weights
    bins = np.digitize(confidence, np.arange(1, BINS) / BINS, right=True)
    gaps = np.bincount(bins, weights * (confidence - (chances.argmax(1) == gold)))
    return float(np.abs(gaps).sum() / weights.sum())
