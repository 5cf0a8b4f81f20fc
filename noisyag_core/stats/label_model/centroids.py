"""The centroid prior: an assumption about the mistakes that follow the text.

The base model learns such mistakes along with the text, and so finds none. This prior assumes that
people move a class's border, and not its centroid. So k-means starts from the labels, and repeats

    centroid[k] ∝ Σ x, over the items in cluster k
    cluster(x)  = the k whose centroid has the highest cosine with x

until hardly any item moves. The prior is then

    P(class k | x) ∝ ε + the share of x's neighbours that are in cluster k

and the classes are taken to have the clusters' shares. It is used only where it shows its sign:
every centroid stays near where the labels put it, while the shares move. The labels cannot confirm
it. So it orders a review and softens training targets, but changes no label until checks back it.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from noisyag_core.stats.counts import NONE, one_hot, share
from noisyag_core.stats.inputs import at_unit_length
from noisyag_core.stats.label_model.base import BaseModel, completed
from noisyag_core.stats.label_model.settings import Settings

_TOLERANCE, _MOST_STEPS = 0.001, 20
"""k-means stops once a step moves less than this share of the items, or after this many steps."""


class CentroidPrior(NamedTuple):
    """Each item's `probs`, shaped (items, classes), and the `shares` that the classes then have."""

    probs: np.ndarray
    shares: np.ndarray | None = None


def cluster(
    points: np.ndarray, labels: np.ndarray, classes: int, neighbourhoods: sparse.csr_array
) -> dict[str, np.ndarray]:
    """Run k-means from the labels, on unit vectors shaped (items, dimensions).

    Returns:
        `cluster_probs`, the clusters' shares among each item's neighbours; `cluster_shares`, those
        among all items; `cluster_cosines`, of each centroid with where it started; and
        `cluster_kept`, the share of each class's items that are still in its cluster.
    """

    def centroids_of(clusters: np.ndarray) -> np.ndarray:
        return at_unit_length(one_hot(clusters, classes).astype(np.float32).T @ points)

    clusters = labels
    for _ in range(_MOST_STEPS):
        last, clusters = clusters, (points @ centroids_of(clusters).T).argmax(1)
        if (clusters != last).mean() < _TOLERANCE:
            break
    members = np.eye(classes, dtype=np.float32)[clusters]
    return {
        "cluster_probs": neighbourhoods @ members,
        "cluster_shares": members.mean(0, dtype=float),
        "cluster_cosines": (centroids_of(labels) * centroids_of(clusters)).sum(1),
        "cluster_kept": share(np.bincount(labels, clusters == labels), np.bincount(labels)),
    }


def fit(
    base: BaseModel, found: Mapping[str, np.ndarray], stated: np.ndarray | None, settings: Settings
) -> CentroidPrior | None:
    """Return the prior from what `cluster` has `found`, or `None` if it does not show its sign.

    Class shares that the user has `stated` take the place of the clusters' shares.
    """
    shares = found["cluster_shares"] if stated is None else stated
    moved, learnable = _moved(shares, base), np.setdiff1d(base.labels, [NONE, *base.rare])
    if (
        found["cluster_cosines"][learnable].min() >= settings.least_cosine
        and found["cluster_kept"][learnable].min() >= settings.least_kept
        and moved >= settings.least_moved
        and (moved <= settings.most_moved or stated is not None)
    ):
        return CentroidPrior(completed(found["cluster_probs"], base.labels, base.rare), shares)
    return None


def vouch_for(
    stated: np.ndarray, base: BaseModel, found: Mapping[str, np.ndarray], settings: Settings
) -> bool:
    """Return whether the prior holds, with clusters nearer to these shares than to the labels."""
    clusters = found["cluster_shares"]
    is_nearer = abs(clusters - stated).sum() / 2 < _moved(clusters, base)
    return is_nearer and fit(base, found, stated, settings) is not None


def _moved(shares: np.ndarray, base: BaseModel) -> float:
    """Return the least share of the labels that must change to give the classes these shares."""
    given = base.labels[base.labels != NONE]
    return abs(shares - np.bincount(given, minlength=base.classes) / len(given)).sum() / 2
