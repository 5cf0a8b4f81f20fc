"""Each class's items, in k-means clusters."""

import numpy as np

from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import sample, stream

PER_CLUSTER = 4
"""A class needs this many items for each cluster."""
_FITTED_ON = 5_000


def within_classes(vectors: np.ndarray, true: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each item's cluster within its true class, numbered from the largest, or -1."""
    from sklearn.cluster import KMeans

    clusters, rng = np.full(len(true), NONE, np.int16), stream(seed, "clusters")
    for code in range(true.max() + 1):
        rows = np.flatnonzero(true == code)
        fitted = vectors[sample(rows, _FITTED_ON, rng)]
        if len(rows) >= PER_CLUSTER * count and len(np.unique(fitted[:, 0])) >= count:
            found = KMeans(count, n_init=3, random_state=seed).fit(fitted).predict(vectors[rows])
            by_size = np.argsort(-np.bincount(found, minlength=count), kind="stable")
            clusters[rows] = np.argsort(by_size)[found]
    return clusters


def label_tables(
    true: np.ndarray, clusters: np.ndarray, labels: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Counts of items, shaped (classes, clusters, labels)."""
    kept = (clusters != NONE) & (labels != NONE)
    cells = np.ravel_multi_index((true[kept], clusters[kept], labels[kept]), shape)
    return np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)
