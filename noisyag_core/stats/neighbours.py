"""The labels of each item's nearest neighbours."""

import numpy as np

from noisyag_core.stats.seeds import sample, stream

NEIGHBOURS = 30
_TEMPERATURE = 0.2
_EXACT = 20_000
"""With more items, each is compared only with those of its region."""
_REGION = 2_500


def neighbours_vote(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Class shares among the nearest points of unit length, the nearer weighing more.

    Unlike scikit-learn's classifier, it leaves each item out, and its time is linear in the items.
    """
    shares = np.full((len(points), classes), 1 / classes, np.float32)
    regions = _regions(points)
    for members in (np.flatnonzero(regions == region) for region in np.unique(regions)):
        among = sample(members, _EXACT, stream(0, "neighbours"))
        others, count = points[among].T, min(NEIGHBOURS, len(among))
        for rows in np.array_split(members[:, None], -(-len(members) // 500)):
            alike = np.where(rows == among, -np.inf, points[rows[:, 0]] @ others)
            nearest = np.argpartition(alike, -count)[:, -count:]
            alike = np.take_along_axis(alike, nearest, 1)
            weights = np.exp((alike - alike.max(1, keepdims=True).clip(-1)) / _TEMPERATURE)
            np.add.at(shares, (rows, labels[among[nearest]]), weights)
    return shares / shares.sum(1, keepdims=True)


def _regions(points: np.ndarray) -> np.ndarray:
    if len(points) <= _EXACT:
        return np.zeros(len(points), int)
    from sklearn.cluster import KMeans

    fitted = points[sample(np.arange(len(points)), _EXACT, stream(0, "regions"))]
    model = KMeans(len(points) // _REGION, init="random", n_init=1, max_iter=8, random_state=0)
    return model.fit(fitted).predict(points)
