"""What the features say about each item's class, without a look at its own label."""

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

from noisyag_core.stats.counts import count_pairs, row_shares
from noisyag_core.stats.seeds import sample, stream

_PENALTIES = np.geomspace(0.03, 300, 9)
_NEIGHBOURS = 48
_REACHES = (1, 2, 4, 8, 16, 32)
"""A neighbour's weight falls by a factor of e with this many places in the order of nearness."""
_OWN_PART = 0.25
"""Texts on one story share a class, so an item's cluster has this share beside its neighbours'."""
_TUNED_ON = 5_000
_EXACT = 20_000
"""With more items, each is compared only with those of its region."""
_REGION = 2_500
_CONCENTRATIONS = np.geomspace(1, 100, 33).tolist()
_ROUNDS, _SHARPER = 8, 2.5
"""Wrong labels blur the classes, so the true ones are this much sharper than the labels show."""


def centred(points: np.ndarray) -> np.ndarray:
    """Centre the vectors and scale each to unit length."""
    points = points - points.mean(0)
    return points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)


def text_scores(features: np.ndarray, labels: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """Scores by `ridge`, `neighbours`, `means` and `centres`, each shaped (items, classes).

    For each class, `centre_cosines` says how near its centre stayed to where its labels put it,
    `centre_kept` what share of its items stayed with it, and `centre_shares` what share of all
    items its cluster holds.
    """
    points, targets = centred(features), np.eye(classes, dtype=np.float32)[labels]
    tuning = sample(np.arange(len(labels)), _TUNED_ON, stream(0, "tuning"))
    around = _neighbourhoods(nearest(points), targets, tuning)
    clusters = _nearest_centres(points, labels, targets, tuning)
    return clusters | {
        "ridge": leave_one_out_ridge(points, targets, tuning),
        "neighbours": np.log(around @ targets + 0.02),
        "means": _cosines_with_means(points, targets),
        "centres": _OWN_PART * clusters["centres"]
        + (1 - _OWN_PART) * (around @ clusters["centres"]),
    }


def leave_one_out_ridge(points: np.ndarray, targets: np.ndarray, tuning: np.ndarray) -> np.ndarray:
    """Ridge regression, at the penalty of least leave-one-out error on the `tuning` rows.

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


def _cosines_with_means(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """With the mean of each class's other points. Among many classes, it tells near from far."""
    totals, own = targets.T @ points, (points**2).sum(1, keepdims=True)
    dots = points @ totals.T
    squares = (totals**2).sum(1) + targets * (own - 2 * dots)
    return (dots - targets * own) / np.sqrt(squares.clip(1e-6))


def nearest(points: np.ndarray, count: int = _NEIGHBOURS) -> np.ndarray:
    """The other points that are nearest to each by cosine, the nearest first.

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
    if len(points) <= _EXACT:
        return np.zeros(len(points), int)
    from sklearn.cluster import KMeans

    fitted = points[sample(np.arange(len(points)), _EXACT, stream(0, "regions"))]
    model = KMeans(len(points) // _REGION, init="random", n_init=1, max_iter=8, random_state=0)
    return model.fit(fitted).predict(points)


def _neighbourhoods(
    neighbours: np.ndarray, targets: np.ndarray, tuning: np.ndarray
) -> sparse.csr_array:
    """Weights that average over each item's neighbours, at the reach of least error on `tuning`."""

    def weights(reach: int, rows: np.ndarray | slice) -> sparse.csr_array:
        own, count = neighbours[rows], neighbours.shape[1]
        values = np.exp(-np.arange(count, dtype=np.float32) / reach) * (own >= 0)
        values /= values.sum(1, keepdims=True).clip(1e-9)
        parts = values.ravel(), own.clip(0).ravel(), np.arange(len(own) + 1) * count
        return sparse.csr_array(parts, shape=(len(own), len(targets)))

    def error(reach: int) -> float:
        return ((weights(reach, tuning) @ targets - targets[tuning]) ** 2).sum()

    return weights(min(_REACHES, key=error), slice(None))


def _nearest_centres(
    points: np.ndarray, labels: np.ndarray, targets: np.ndarray, tuning: np.ndarray
) -> dict[str, np.ndarray]:
    """Soft k-means from the labels, which is a mixture of von Mises-Fisher distributions."""

    def centres_of(shares: np.ndarray) -> np.ndarray:
        totals = shares.T @ points
        return totals / np.linalg.norm(totals, axis=1, keepdims=True).clip(1e-9)

    def log_sizes(shares: np.ndarray) -> np.ndarray:
        return np.log(shares.sum(0) + 1e-9)

    start = centres_of(targets)
    cosines, own = points[tuning] @ start.T, (np.arange(len(tuning)), labels[tuning])
    concentration = _SHARPER * min(
        _CONCENTRATIONS,
        key=lambda each: -log_softmax(each * cosines + log_sizes(targets), axis=1)[own].sum(),
    )
    equal = sized = targets
    for _ in range(_ROUNDS):
        equal = softmax(concentration * (points @ centres_of(equal).T), axis=1)
        sized = softmax(concentration * (points @ centres_of(sized).T) + log_sizes(sized), axis=1)
    return {
        "centres": equal,
        "centre_cosines": (start * centres_of(equal)).sum(1),
        "centre_kept": row_shares(count_pairs(labels, equal.argmax(1), len(start)))
        .diagonal()
        .copy(),
        "centre_shares": sized.mean(0),
    }
