"""What the texts say about each item's class, without a look at its own label."""

import numpy as np

from noisyag_core.stats.confident_learning import out_of_fold
from noisyag_core.stats.seeds import sample, stream

NEIGHBOURS = 30
_TEMPERATURE = 0.2
_AMONG = 20_000
"""Neighbours are looked for among at most this many items."""


def centred(points: np.ndarray) -> np.ndarray:
    """Centre the vectors and scale each to unit length."""
    points = points - points.mean(0)
    return points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)


def from_texts(points: np.ndarray, labels: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """Class probabilities from an out-of-fold `model`, and from the `neighbours`' labels."""
    return {
        "model": out_of_fold(points, labels, classes, strength=1),
        "neighbours": _neighbours(centred(points), labels, classes),
    }


def _neighbours(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Unlike scikit-learn's classifier, it leaves each item out and searches a bounded sample."""
    among = sample(np.arange(len(points)), _AMONG, stream(0, "neighbours"))
    others, count = points[among].T, min(NEIGHBOURS, len(among))
    shares = np.full((len(points), classes), 1 / classes, np.float32)
    for start in range(0, len(points), 500):
        rows = np.arange(start, min(start + 500, len(points)))[:, None]
        alike = np.where(rows == among, -np.inf, points[rows[:, 0]] @ others)
        nearest = np.argpartition(alike, -count)[:, -count:]
        alike = np.take_along_axis(alike, nearest, 1)
        weights = np.exp((alike - alike.max(1, keepdims=True).clip(-1)) / _TEMPERATURE)
        np.add.at(shares, (rows, labels[among[nearest]]), weights)
    return shares / shares.sum(1, keepdims=True)
