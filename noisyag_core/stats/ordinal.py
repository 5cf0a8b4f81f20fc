"""Whether the labels suggest that the classes are steps on a scale."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from noisyag_core.stats.counts import share
from noisyag_core.stats.votes import Votes

_MARGIN = 0.15
"""On a scale, the share of disagreements on neighbours is at least this far above chance."""
_LEVEL = 0.01
"""The level of the binomial test of that share against chance."""
_FEWEST = 3
"""Fewer disagreements than this say nothing about a pair of classes."""


@dataclass(frozen=True)
class Neighbours:
    """Disagreements that fall on neighbouring classes, as they do on a scale.

    Attributes:
        share: The share of disagreements that are one step apart.
        chance: That share, if the order of the classes meant nothing.
    """

    share: float
    chance: float


def on_neighbours(votes: Votes) -> Neighbours | None:
    """Return the evidence that the classes, in their order, are a scale, or `None` if it is weak.

    It must hold along the whole scale. Topics that are numbered 0 to 3 often have one pair that
    is much confused, and that pair may be neighbours by accident.
    """
    size = votes.per_item[votes.rows]
    rows, labels, size = votes.rows[size > 1], votes.labels[size > 1], size[size > 1]
    if len(np.unique(labels)) < 3:
        return None

    def by_item(weights: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((weights, (rows, labels)), (votes.n_items, votes.n_classes))

    # The pairs of one item weigh 1 together, so that the test below counts items.
    pairs = by_item(2 / (size * (size - 1))).T @ by_item(np.ones(len(rows)))
    near, disagreeing = pairs.diagonal(1), sparse.triu(pairs, 1).sum()
    shares = np.bincount(labels, 1 / size, votes.n_classes) / (1 / size).sum()
    by_chance = 2 * shares[:-1] * shares[1:] / (1 - shares @ shares)
    hits, chance = near.sum(), by_chance.sum()
    if not hits or chance > 1 - 1e-9:
        return None

    misses = max(0.0, disagreeing - hits)
    far = misses / (1 - chance)
    testable = by_chance * disagreeing >= _FEWEST
    everywhere = (share(near, by_chance)[testable] > far).all() and (near >= _FEWEST).sum() > 1
    binomial_tail = special.betainc(hits, misses + 1, chance)
    if everywhere and hits / disagreeing >= chance + _MARGIN and binomial_tail < _LEVEL:
        return Neighbours(float(hits / disagreeing), float(chance))
    return None
