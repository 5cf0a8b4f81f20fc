"""The centroid prior: a guess at the mistakes that follow the text.

The base model learns such mistakes with the text, and so finds none. This prior assumes that people
move a class's border, and not its centroid. Soft k-means starts from the labels, and gives

    P(class k | x)  =  softmax(κ · cos(x, centroid))[k]

It is used only where the centroids stay where the labels put them, while the classes' shares move.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

from noisyag_core.stats.counts import NONE, count_pairs, row_shares
from noisyag_core.stats.label_model.base import BaseModel, completed
from noisyag_core.stats.label_model.settings import Settings

_CONCENTRATIONS = np.geomspace(1, 100, 33).tolist()
"""The values of κ that are tried."""


class CentroidPrior(NamedTuple):
    """What the labels alone cannot confirm.

    Attributes:
        probs: Each item's class by the centroids, or by the user's own model. Shape (items,
            classes).
        shares: The clusters' shares, which the classes are then taken to have.
        may_train: Whether it is sure enough to soften training targets.
    """

    probs: np.ndarray
    shares: np.ndarray | None = None
    may_train: bool = False


def cluster(
    points: np.ndarray,
    targets: np.ndarray,
    tuning: np.ndarray,
    around: sparse.csr_array,
    settings: Settings,
) -> dict[str, np.ndarray]:
    """Run soft k-means from the labels, which fits a mixture of von Mises-Fisher distributions."""

    def centroids_of(members: np.ndarray) -> np.ndarray:
        totals = members.T @ points
        return totals / np.linalg.norm(totals, axis=1, keepdims=True).clip(1e-9)

    def log_sizes(members: np.ndarray) -> np.ndarray:
        return np.log(members.sum(0) + 1e-9)

    start, labels = centroids_of(targets), targets.argmax(1)
    cosines, own = points[tuning] @ start.T, (np.arange(len(tuning)), labels[tuning])
    concentration = settings.sharpening * min(
        _CONCENTRATIONS,
        key=lambda each: -log_softmax(each * cosines + log_sizes(targets), axis=1)[own].sum(),
    )
    equal = sized = targets
    for _ in range(settings.rounds):
        equal = softmax(concentration * (points @ centroids_of(equal).T), axis=1)
        sized = softmax(concentration * (points @ centroids_of(sized).T) + log_sizes(sized), axis=1)
    share = settings.own_cluster_share
    moves = row_shares(count_pairs(labels, equal.argmax(1), len(start)))
    return {
        "centres": share * equal + (1 - share) * (around @ equal),
        "centre_cosines": (start * centroids_of(equal)).sum(1),
        "centre_kept": moves.diagonal().copy(),
        "centre_shares": sized.mean(0),
    }


def fit(
    base: BaseModel,
    scores: Mapping[str, np.ndarray],
    pred_probs: np.ndarray | None,
    stated: np.ndarray | None,
    settings: Settings,
) -> CentroidPrior | None:
    """Return the prior, if every centroid stays in its place while the classes' shares move."""
    if base.text_probs is None or not scores:
        return None
    if pred_probs is not None:
        is_labelled = (base.labels != NONE)[:, None]
        mean = pred_probs[base.labels != NONE].mean(0)
        return CentroidPrior(np.where(is_labelled, pred_probs, mean))
    if base.slip_rate >= settings.most_slip_rate:
        return None
    given = base.labels[base.labels != NONE]
    present = np.setdiff1d(given, base.rare)
    shares = scores["centre_shares"].astype(float) if stated is None else stated
    moved = abs(shares - np.bincount(given, minlength=base.classes) / len(given)).sum() / 2
    cosine, kept = scores["centre_cosines"][present].min(), scores["centre_kept"][present].min()
    if moved < settings.least_moved or (stated is None and moved > settings.most_moved):
        return None
    if cosine < settings.cosine_to_rank or kept < settings.least_kept:
        return None
    probs = completed(scores["centres"], base.labels, base.rare)
    return CentroidPrior(probs, shares, bool(cosine >= settings.cosine_to_train))
