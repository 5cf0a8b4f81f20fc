"""The annotators' consensus (Dawid and Skene, 1979).

Each annotator has a confusion matrix, fitted by EM on the items with two or more labels. Each
row is pulled towards the annotator's overall accuracy, so that a few labels give no certainty.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from noisyag_core.stats.counts import NONE, one_hot
from noisyag_core.stats.votes import Votes

_PRIOR = 2.0
"""How many labels' worth of weight the annotator's overall accuracy has in each row."""
_CELLS = 2_000_000
"""The most item-by-class cells that are held at once."""


@dataclass(frozen=True)
class DawidSkene:
    """The fitted model.

    Attributes:
        votes: For each item, a one at each (annotator, label) pair that it got.
        log_likelihood: For each such pair and each true class, the log chance of that label.
        pair: The pair of each annotation.
    """

    votes: sparse.csr_array
    log_likelihood: np.ndarray
    log_prior: np.ndarray
    pair: np.ndarray

    def _scores(self, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        size = _CELLS // len(self.log_prior)
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            yield part, self.votes[rows[part]] @ self.log_likelihood + self.log_prior

    def labels(self) -> np.ndarray:
        """Each labelled item's likeliest class."""
        labelled = np.diff(self.votes.indptr) > 0
        best = [scores.argmax(1) for _, scores in self._scores(np.arange(len(labelled)))]
        return np.where(labelled, np.concatenate(best), NONE)

    def posterior(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([softmax(scores, 1) for _, scores in self._scores(rows)])

    def expected_counts(self, labels: np.ndarray) -> np.ndarray:
        """How many items of each true class are expected to carry each of these labels."""
        rows = np.flatnonzero((labels != NONE) & (np.diff(self.votes.indptr) > 0))
        counts = np.zeros((len(self.log_prior),) * 2)
        for part, scores in self._scores(rows):
            counts += one_hot(labels[rows[part]], len(counts)).T @ softmax(scores, 1)
        return counts.T

    def without_own(self) -> tuple[np.ndarray, np.ndarray]:
        """For each annotation, the consensus of the item's other labels and its probability."""
        sizes = np.diff(self.votes.indptr)
        rows = np.repeat(np.arange(len(sizes)), sizes)
        shared = np.flatnonzero(sizes[rows] > 1)
        labels, confidence = np.full(len(rows), NONE), np.zeros(len(rows))
        for part, scores in self._scores(rows[shared]):
            others = softmax(scores - self.log_likelihood[self.pair[shared[part]]], 1)
            labels[shared[part]], confidence[shared[part]] = others.argmax(1), others.max(1)
        return labels, confidence


def fit(given: Votes) -> DawidSkene:
    rows, annotators, labels = given
    classes = given.n_classes
    pairs, pair = np.unique(annotators * classes + labels, return_inverse=True)
    owner, said = np.divmod(pairs, classes)
    votes = sparse.csr_array((np.ones(len(rows)), (rows, pair)), shape=(given.n_items, len(pairs)))
    shared = np.flatnonzero(given.per_item >= (2 if given.overlap else 1))
    fitted = votes[shared[:: -(-len(shared) * classes // (5 * _CELLS))]]
    owners = one_hot(owner, given.n_annotators)
    right = (np.arange(len(pairs)), said)

    posterior = (fitted @ one_hot(said, classes)).toarray()
    posterior /= posterior.sum(1, keepdims=True)
    for _ in range(100):
        counts = fitted.T @ posterior
        totals = owners.T @ counts
        hits = owners.T @ counts[right]
        typical = (hits.sum() + 1) / (totals.sum() + 2)
        accuracy = ((hits + _PRIOR * typical) / (totals.sum(1) + _PRIOR))[owner]
        expected = np.repeat((1 - accuracy)[:, None] / max(1, classes - 1), classes, axis=1)
        expected[right] = accuracy
        log_likelihood = np.log((counts + _PRIOR * expected) / (totals[owner] + _PRIOR))
        log_prior = np.log((posterior.sum(0) + 1) / (len(posterior) + classes))
        last, posterior = posterior, softmax(fitted @ log_likelihood + log_prior, 1)
        if np.abs(posterior - last).sum(1).mean() < 1e-4:
            break
    return DawidSkene(votes, log_likelihood, log_prior, pair)
