"""What the features say about each item's class, without a look at its own label.

`points` are unit vectors shaped (items, dimensions), and `targets` are the one-hot labels, shaped
(items, classes). A score has the shape of the targets.
"""

import numpy as np
from scipy import sparse

from noisyag_core.stats.inputs import at_unit_length
from noisyag_core.stats.seeds import sample, stream

_PENALTIES = np.geomspace(0.03, 300, 9)
_NEIGHBOURS = 48
_REACHES = (1, 2, 4, 8, 16, 32)
"""A neighbour's weight falls by a factor of e with this many places in the order of nearness."""
_EXACT = 20_000
"""With more items, each is compared only with those of its region."""
_REGION = 2_500
"""A region is a k-means cluster of about this many items."""


def centred(points: np.ndarray) -> np.ndarray:
    """Centre the vectors and scale each to unit length."""
    return at_unit_length(points - points.mean(0))


def leave_one_out_ridge(points: np.ndarray, targets: np.ndarray, tuning: np.ndarray) -> np.ndarray:
    """Return each item's prediction by a ridge regression on all the other items.

    The penalty is that of least error on the `tuning` rows.

    With leverage h, a row's prediction without that row is (fitted - h * target) / (1 - h).
    """
    if points.shape[1] > len(points):
        points = np.linalg.qr(points.T).R.T
    points, mean = points - points.mean(0), targets.mean(0)
    variances, axes = np.linalg.eigh((points.T @ points).astype(float))
    rotated = points @ axes.astype(np.float32)
    covariances = rotated.T @ (targets - mean)

    def predict(penalty: float, rows: np.ndarray | slice) -> np.ndarray:
        shrink, own = (1 / (variances.clip(0) + penalty)).astype(np.float32), rotated[rows]
        leverage = (own**2 @ shrink + 1 / len(points))[:, None]
        fitted = own @ (shrink[:, None] * covariances) + mean
        return (fitted - leverage * targets[rows]) / (1 - leverage).clip(1e-6)

    best = min(_PENALTIES, key=lambda each: ((predict(each, tuning) - targets[tuning]) ** 2).sum())
    return predict(best, slice(None))


def cosines_with_means(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return each point's cosine with the mean of each class's other points.

    Among many classes, this tells the near ones from the far.
    """
    totals, own = targets.T @ points, (points**2).sum(1, keepdims=True)
    dots = points @ totals.T
    squares = (totals**2).sum(1) + targets * (own - 2 * dots)
    return (dots - targets * own) / np.sqrt(squares.clip(1e-6))


def nearest(points: np.ndarray, count: int = _NEIGHBOURS) -> np.ndarray:
    """Return each point's `count` nearest other points by cosine, the nearest first.

    Its time is linear in the points. A row is padded with -1 where its region has too few.
    """
    found, regions = np.full((len(points), count), -1, np.int32), _regions(points)
    for members in (np.flatnonzero(regions == region) for region in np.unique(regions)):
        among = sample(members, _EXACT, stream(0, "neighbours"))
        others, size = points[among].T, min(count, len(among) - 1)
        for rows in np.array_split(members, -(-len(members) // 500)) if size else ():
            alike = points[rows] @ others
            own = np.searchsorted(among, rows).clip(max=len(among) - 1)
            alike[among[own] == rows, own[among[own] == rows]] = -np.inf
            best = np.argpartition(alike, -size)[:, -size:]
            order = np.argsort(-np.take_along_axis(alike, best, 1), kind="stable")
            found[rows, :size] = among[np.take_along_axis(best, order, 1)]
    return found


def _regions(points: np.ndarray) -> np.ndarray:
    """Return a region for each point, within which its neighbours are sought."""
    if len(points) <= _EXACT:
        return np.zeros(len(points), int)
    from sklearn.cluster import KMeans

    fitted = points[sample(np.arange(len(points)), _EXACT, stream(0, "regions"))]
    model = KMeans(len(points) // _REGION, init="random", n_init=1, max_iter=8, random_state=0)
    return model.fit(fitted).predict(points)


def neighbourhoods(
    neighbours: np.ndarray, targets: np.ndarray, tuning: np.ndarray
) -> sparse.csr_array:
    """Return a sparse (items, items) matrix, whose rows average over an item's neighbours.

    The reach is that of least error on the `tuning` rows.
    """

    def weights(reach: int, rows: np.ndarray | slice) -> sparse.csr_array:
        own, count = neighbours[rows], neighbours.shape[1]
        values = np.exp(-np.arange(count, dtype=np.float32) / reach) * (own >= 0)
        values /= values.sum(1, keepdims=True).clip(1e-9)
        parts = values.ravel(), own.clip(0).ravel(), np.arange(len(own) + 1) * count
        return sparse.csr_array(parts, shape=(len(own), len(targets)))

    def error(reach: int) -> float:
        return ((weights(reach, tuning) @ targets - targets[tuning]) ** 2).sum()

    return weights(min(_REACHES, key=error), slice(None))
