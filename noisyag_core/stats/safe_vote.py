"""A way to combine votes that does no harm: the majority, unless two models overturn it alike.

The two go wrong in different ways, and so seldom together.

- Dawid-Skene learns each annotator's leanings. But it may redefine the classes, and call an item
  "yes" that nobody did, because those who like to say "yes" did not see it.
- A weighted vote cannot do that, since a vote counts for its own class alone. But it knows of no
  leanings, and so trusts whoever goes with the crowd.

The weighted vote also breaks the majority's ties. So the label is always one that the item got,
and a lone vote stands. Li, Rubinstein and Cohn (2019) showed how well a weighted vote holds up
across crowds. The weights here, and the rule that joins the two models, are ours.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from noisyag_core.stats import dawid_skene
from noisyag_core.stats.counts import NONE, one_hot
from noisyag_core.stats.seeds import stream
from noisyag_core.stats.votes import Votes

_PRIOR_ITEMS = 30
"""A rate of agreement counts as much as its prior once it rests on this many shared items."""
_TOLERANCE, _MOST_STEPS = 0.005, 50
_MOST_VOTES = 200
"""An item with more votes, such as a test that everyone takes, has too many pairs to count."""


@dataclass(frozen=True, eq=False)
class SafeVote:
    """The fitted rule.

    Attributes:
        weights: (votes,), what each vote counts for in the weighted vote.
        ordered: Whether the classes are a scale, on which the majority is the median.
    """

    votes: Votes
    dawid_skene: dawid_skene.DawidSkene
    weights: np.ndarray
    ordered: bool

    @cached_property
    def labels(self) -> np.ndarray:
        """Each item's label, or -1 if it has no vote."""
        return self.dawid_skene.in_parts(
            lambda rows: self._choose(self._ballots[rows]), np.arange(self.votes.n_items)
        )

    def without_own(self) -> np.ndarray:
        """Return, for each vote, the label that its item's other votes give, or -1."""
        rows = self.votes.rows
        return self.dawid_skene.in_parts(
            lambda own: self._choose(self._ballots[rows[own]] - one_hot(own, len(rows))),
            np.arange(len(rows)),
        )

    @cached_property
    def _ballots(self) -> sparse.csr_array:
        """(items, votes), with a one for each of an item's votes."""
        return one_hot(self.votes.rows, self.votes.n_items).T.tocsr()

    def _choose(self, ballots: sparse.csr_array) -> np.ndarray:
        """Return a label for each row of `ballots`, which marks the votes to count."""
        model, classes = self.dawid_skene, one_hot(self.votes.labels, self.votes.n_classes)
        counts = (ballots @ classes).toarray()
        weighted = ((ballots * self.weights) @ classes).toarray()
        total = counts.sum(1, keepdims=True)
        if self.ordered:  # Only a class with at most half of the votes on each side is a median.
            up_to = counts.cumsum(1)
            counts *= 2 * np.maximum(up_to - counts, total - up_to) <= total
        majority = (weighted * (counts == counts.max(1, keepdims=True))).argmax(1)
        answers = ballots @ one_hot(model.answer_of, len(model.log_likelihood))
        likeliest = model.log_joint(answers).argmax(1)
        cases = [total[:, 0] == 0, likeliest == weighted.argmax(1)]
        return np.select(cases, [NONE, likeliest], majority)


def fit(votes: Votes, ordered: bool = False, tie_break: np.ndarray | None = None) -> SafeVote:
    """Fit both models.

    Args:
        tie_break: (votes,), a number from 0 to 1 that decides between votes of equal weight.
    """
    if tie_break is None:
        tie_break = stream(0, "aggregate").random(len(votes.rows))
    weights = annotator_weights(votes)[votes.annotators] + 1e-9 * tie_break
    return SafeVote(votes, dawid_skene.fit(votes), weights, ordered)


def annotator_weights(votes: Votes) -> np.ndarray:
    """Return each annotator's weight in a vote, from how often they agree with their partners.

    Say that annotator a knows an item's class with probability s[a], and otherwise picks any of the
    K classes. Their vote then multiplies its class's odds by (1 + (K - 1) s[a]) / (1 - s[a]), and
    its weight is the log of that. Two such annotators agree beyond chance on a share s[a] s[b] of
    their items, so each partner b gives an estimate of s[a].

    We take the *median* of those, so that copies of one rule or one model cannot vouch for each
    other. Each is first pulled towards the annotator's mean, and that towards the crowd's. All
    start from the crowd's s, and move half way to their median until none moves by `_TOLERANCE`.
    Labelling rules take a single step. Two rules for one class agree whenever both fire, so more
    steps would only hand the vote to the class with the most rules.
    """
    rows, annotators, labels = votes.subset(votes.per_item[votes.rows] <= _MOST_VOTES)
    size, classes = votes.n_annotators, max(2, votes.n_classes)

    def in_common(cells: np.ndarray) -> sparse.csr_array:
        held = one_hot(annotators, size).T @ one_hot(cells, cells.max(initial=0) + 1)
        return sparse.csr_array(held @ held.T)

    met = in_common(rows).tocoo()
    who, partner, shared = (each[met.row != met.col] for each in (met.row, met.col, met.data))
    if not len(shared):
        return np.ones(size)
    agreed = in_common(rows * classes + labels)[who, partner]
    beyond_chance = (classes * agreed - shared) / (classes - 1)
    crowd = np.sqrt(max(beyond_chance.sum() / shared.sum(), 0.01))
    prior = _PRIOR_ITEMS * crowd**2

    def medians(skill: np.ndarray) -> np.ndarray:
        evidence, precision = skill[partner] * beyond_chance, skill[partner] ** 2 * shared
        mean = np.bincount(who, evidence, size) + prior * crowd
        mean /= np.bincount(who, precision, size) + prior
        by_partner = pd.Series((evidence + prior * mean[who]) / (precision + prior))
        found = by_partner.groupby(who).median().reindex(range(size), fill_value=crowd)
        return found.to_numpy().clip(0.01, 0.98)

    skill = medians(np.full(size, crowd))
    for _ in range(0 if votes.are_rules else _MOST_STEPS):
        skill += (step := (medians(skill) - skill) / 2)
        if np.abs(step).max() < _TOLERANCE:
            break
    return np.log((1 + (classes - 1) * skill) / (1 - skill))
