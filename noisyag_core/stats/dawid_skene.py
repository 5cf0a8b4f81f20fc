"""The annotators' consensus (Dawid and Skene, 1979).

Each annotator has a confusion matrix, fitted by EM on the items with two or more labels. Each
row is pulled towards the annotator's overall accuracy, so that a few labels give no certainty.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import logit, softmax

from noisyag_core.stats.counts import NONE, one_hot
from noisyag_core.stats.votes import Votes

_PRIOR = 2.0
"""How many labels' worth of weight the annotator's overall accuracy has in each row."""
_FEWEST_FOR_RULE = 10
_CELLS = 2_000_000
"""The most item-by-class cells that are held at once."""


@dataclass(frozen=True)
class DawidSkene:
    """The fitted model.

    Attributes:
        votes: For each item, a one at each (annotator, label) pair that it got.
        log_likelihood: For each such pair and each true class, the log chance of that label.
        silence: For each true class, the log probability that no labelling rule fires.
        pair: The pair of each annotation.
    """

    votes: sparse.csr_array
    log_likelihood: np.ndarray
    log_prior: np.ndarray
    silence: np.ndarray
    pair: np.ndarray

    def _scores(self, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        size = _CELLS // len(self.log_prior)
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            votes = self.votes[rows[part]]
            yield part, votes @ self.log_likelihood + self.log_prior + self.silence

    def labels(self) -> np.ndarray:
        """Each labelled item's likeliest class."""
        labelled = np.diff(self.votes.indptr) > 0
        best = [scores.argmax(1) for _, scores in self._scores(np.arange(len(labelled)))]
        return np.where(labelled, np.concatenate(best), NONE)

    def likelihood(self, rows: np.ndarray) -> np.ndarray:
        """P(votes | class), scaled to sum to one over the classes."""
        parts = [softmax(scores - self.log_prior, 1) for _, scores in self._scores(rows)]
        return np.concatenate(parts, dtype=np.float32)

    def without_own(self) -> np.ndarray:
        """For each annotation, the consensus of the item's other labels, or -1."""
        sizes = np.diff(self.votes.indptr)
        rows = np.repeat(np.arange(len(sizes)), sizes)
        shared = np.flatnonzero(sizes[rows] > 1)
        labels = np.full(len(rows), NONE)
        for part, scores in self._scores(rows[shared]):
            labels[shared[part]] = (scores - self.log_likelihood[self.pair[shared[part]]]).argmax(1)
        return labels


def fit(given: Votes) -> DawidSkene:
    rows, annotators, labels = given
    classes = given.n_classes
    pairs, pair = np.unique(annotators * classes + labels, return_inverse=True)
    owner, said = np.divmod(pairs, classes)
    votes = sparse.csr_array((np.ones(len(rows)), (rows, pair)), shape=(given.n_items, len(pairs)))
    owners, right = one_hot(owner, given.n_annotators), (np.arange(len(pairs)), said)
    rules = _rules(owner, np.bincount(pair))
    fewest = 2 if given.enough_overlap and not rules.any() else 1
    shared = np.flatnonzero(given.per_item >= fewest)
    stride = -(-len(shared) * classes // (5 * _CELLS))
    fitted = votes[shared[::stride]]
    alone = np.bincount(pair, given.per_item[rows] < fewest) / stride

    posterior = (fitted @ one_hot(said, classes)).toarray()
    posterior /= posterior.sum(1, keepdims=True)
    log_prior = np.zeros(classes)
    for _ in range(100):
        counts = fitted.T @ posterior
        totals = owners.T @ counts
        hits = owners.T @ counts[right]
        typical = (hits.sum() + 1) / (totals.sum() + 2)
        accuracy = ((hits + _PRIOR * typical) / (totals.sum(1) + _PRIOR))[owner]
        expected = np.repeat((1 - accuracy)[:, None] / max(1, classes - 1), classes, axis=1)
        expected[right] = accuracy
        log_likelihood = np.log((counts + _PRIOR * expected) / (totals[owner] + _PRIOR))
        # The items with one vote were seldom picked at random, so the prior counts them too.
        sizes = posterior.sum(0)
        everything = sizes + alone @ softmax(log_likelihood + log_prior, 1)
        log_prior = np.log((everything + 1) / (everything.sum() + classes))
        # A rule's silence is evidence too, which every item gets and a firing then takes back.
        fires = (counts[rules] + 0.5) / (sizes + 1)
        log_likelihood[rules], silence = logit(fires), np.log1p(-fires).sum(0)
        last, posterior = posterior, softmax(fitted @ log_likelihood + log_prior + silence, 1)
        if np.abs(posterior - last).sum(1).mean() < 1e-4:
            break
    return DawidSkene(votes, log_likelihood, log_prior, silence, pair)


def _rules(owner: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Marks the pairs whose annotator gives one class or abstains, as a labelling rule does."""
    return (np.bincount(owner)[owner] == 1) & (uses >= _FEWEST_FOR_RULE)
