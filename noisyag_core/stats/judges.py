"""The alternative annotator test: can a model replace one of the people?

Calderon, Reichart and Dror, 2025, "The Alternative Annotator Test for LLM-as-a-Judge".
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats

from noisyag_core.stats.counts import NONE
from noisyag_core.stats.votes import Votes

FEWEST_ITEMS = 30
"""A person who shares fewer items with the model and another person is not tested."""
FALSE_DISCOVERIES = 0.05


@dataclass(frozen=True)
class Contests:
    """One model against each person who has enough items, with the other people as the jury.

    Attributes:
        people: The annotators who were tested. The next three arrays have an entry for each.
        items: The items on which the two met.
        model_wins, person_wins: The share of those on which each side was at least as close to
            the jury. A tie counts for both.
        shared: For every annotator, tested or not, the items on which they met the model.
    """

    people: np.ndarray
    items: np.ndarray
    model_wins: np.ndarray
    person_wins: np.ndarray
    shared: np.ndarray

    @property
    def advantage(self) -> float | None:
        """The model's share of wins, averaged over the people."""
        return float(self.model_wins.mean()) if len(self.people) else None

    def p_values(self, epsilon: float) -> np.ndarray:
        """One-sided t-tests that a person's lead is below `epsilon`, by Benjamini-Yekutieli."""
        lead = self.person_wins - self.model_wins
        decided = 2 - self.person_wins - self.model_wins  # The mean of the lead's square.
        error = np.sqrt((decided - lead**2).clip(1e-24) / (self.items - 1))
        p = stats.t.cdf((lead - epsilon) / error, self.items - 1)
        return stats.false_discovery_control(p, method="by")

    def replaced(self, epsilon: float) -> np.ndarray:
        return self.p_values(epsilon) <= FALSE_DISCOVERIES

    def winning_rate(self, epsilon: float) -> float | None:
        """The share of the people whom the model can replace."""
        return float(self.replaced(epsilon).mean()) if len(self.people) else None

    def passed(self, epsilon: float) -> bool | None:
        rate = self.winning_rate(epsilon)
        return None if rate is None else rate >= 0.5


def hold_contests(people: Votes, model: np.ndarray, ordered: bool) -> Contests:
    """Leave out each person in turn, and score them and the model against the rest.

    Args:
        people: The people's votes.
        model: The model's label for each item, or `NONE`.
        ordered: Score by the squared steps from the jury's labels, not by how many are equal.
    """
    met = (people.per_item[people.rows] > 1) & (model[people.rows] != NONE)
    rows, who, own = (column[met] for column in people)
    shape = (people.n_items, people.n_classes)
    counts = sparse.csr_array((np.ones(len(rows), np.int64), (rows, own)), shape)

    def closeness(labels: np.ndarray) -> np.ndarray:
        """In whole numbers, so that a tie is exact. Terms that both sides share are left out."""
        if not ordered:
            return counts[rows, labels] - (labels == own)
        jury_total = (counts @ np.arange(people.n_classes))[rows] - own
        return 2 * labels * jury_total - (people.per_item[rows] - 1) * labels**2

    lead = closeness(own) - closeness(model[rows]) if met.any() else np.zeros(0)
    shared = np.bincount(who, minlength=people.n_annotators)
    tested = np.flatnonzero(shared >= FEWEST_ITEMS)
    model_wins, person_wins = (
        np.bincount(who, won, len(shared))[tested] / shared[tested]
        for won in (lead <= 0, lead >= 0)
    )
    return Contests(tested, shared[tested], model_wins, person_wins, shared)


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
