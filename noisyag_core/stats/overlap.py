"""Whether annotators err on the same items.

Each function gives, for every item, a share of its pairs of votes. Where that depends on the true
class, it has a column for each class, so that checks on a sample of items can estimate its mean.
An item with fewer than two votes has zeros.
"""

import numpy as np

from noisyag_core.stats.votes import Votes


def both_wrong(votes: Votes) -> np.ndarray:
    """The pairs in which both votes are wrong. Shaped (items, classes)."""
    wrong = votes.per_item[:, None] - _counts(votes)
    return wrong * (wrong - 1) / _pairs(votes)[:, None]


def wrong_alike(votes: Votes) -> np.ndarray:
    """The pairs in which both votes are for the same wrong class. Shaped (items, classes)."""
    counts = _counts(votes)
    alike = counts * (counts - 1)
    return (alike.sum(1, keepdims=True) - alike) / _pairs(votes)[:, None]


def wrong(votes: Votes) -> np.ndarray:
    """The share of the votes, not of their pairs, that is wrong. Shaped (items, classes)."""
    sizes = votes.per_item[:, None]
    return (sizes - _counts(votes)) / sizes.clip(1)


def if_independent(votes: Votes, error_rates: np.ndarray) -> np.ndarray:
    """The pairs in which both would be wrong, if each annotator erred alone. Shaped (items,)."""
    rates = error_rates[votes.annotators]
    total, squares = (np.bincount(votes.rows, each, votes.n_items) for each in (rates, rates**2))
    return (total**2 - squares) / _pairs(votes)


def _counts(votes: Votes) -> np.ndarray:
    cells, shape = votes.rows * votes.n_classes + votes.labels, (votes.n_items, votes.n_classes)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def _pairs(votes: Votes) -> np.ndarray:
    return (votes.per_item * (votes.per_item - 1)).clip(1)
