"""The model of Dawid and Skene (1979): a confusion matrix for each annotator, fitted by EM.

With π the classes' shares, and θ[a, y | k] the probability that annotator a gives label y to an
item of class k,

    P(class k, an item's votes) = π[k] · Π θ[a, y | k],  over the item's votes (a, y).

EM starts from each item's shares of votes, and repeats two steps until the items' class
probabilities move by less than `TOLERANCE` on average.

    M step   n[a, y | k] = Σ P(k | item), over the items to which a gave y
             θ[a, y | k] = (n[a, y | k] + 2 m[a, y | k]) / (Σ_y n[a, y | k] + 2)
             π[k] ∝ 1 + Σ P(k | item)
    E step   P(k | item) ∝ P(class k, the item's votes)

Four things are ours.

1. The prior m, which keeps a few labels from giving certainty. It has a's overall accuracy on its
   diagonal, and the rest evenly spread. That accuracy has two labels of the whole crowd's added.
2. Where 30 items have two votes, θ is fitted on such items alone, since a lone vote only confirms
   itself. Lone votes still count towards π, because they were seldom picked at random.
3. An annotator with ten or more votes, all for one class, is a *rule*, which fires or abstains.
   Its θ is the probability of firing, (n + ½) / (Σ P(k | item) + 1), and its silence is evidence
   too, with probability 1 - θ. Where there are rules, θ is fitted on the lone votes as well.
4. Past ten million items times classes, θ is fitted on evenly spaced items.

The classes that EM finds are those that best explain the votes, and need not be the named ones.
`safe_vote` guards against that.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import logit, softmax

from noisyag_core.stats.counts import NONE, one_hot
from noisyag_core.stats.votes import Votes

TOLERANCE = 1e-4
_MOST_STEPS = 1000
"""This only bounds the time on votes that say nothing, where the likelihood is flat."""
_PRIOR_LABELS = 2.0
_FEWEST_FOR_RULE = 10
_CELLS_AT_ONCE = 2_000_000
_MOST_FITTED_CELLS = 10_000_000


@dataclass(frozen=True)
class DawidSkene:
    """The fitted model. An *answer* is one annotator with one label that they have given.

    Attributes:
        answers: (items, answers), with a one for each vote.
        answer_of: (votes,), the answer of each vote.
        log_likelihood: (answers, classes), log θ. For a rule it is log θ / (1 - θ), since a firing
            takes the place of the silence that every item is charged with.
        log_prior: (classes,), log π.
        log_silence: (classes,), the log probability that no rule fires.
    """

    answers: sparse.csr_array
    answer_of: np.ndarray
    log_likelihood: np.ndarray
    log_prior: np.ndarray
    log_silence: np.ndarray

    def log_joint(self, answers: sparse.csr_array) -> np.ndarray:
        """Return log P(class, votes), shaped (rows, classes), for rows like those of `answers`."""
        return answers @ self.log_likelihood + self.log_prior + self.log_silence

    def labels(self) -> np.ndarray:
        """Return each item's likeliest class, or -1 if it has no vote."""
        has_votes = np.diff(self.answers.indptr) > 0
        likeliest = self.in_parts(
            lambda rows: self.log_joint(self.answers[rows]).argmax(1), np.arange(len(has_votes))
        )
        return np.where(has_votes, likeliest, NONE)

    def likelihood(self, rows: np.ndarray) -> np.ndarray:
        """Return P(votes | class) for these items, (rows, classes), with each row summing to 1."""

        def of(part: np.ndarray) -> np.ndarray:
            log_likelihood = self.log_joint(self.answers[part]) - self.log_prior
            return softmax(log_likelihood, 1).astype(np.float32)

        return self.in_parts(of, rows)

    def in_parts(self, compute: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Return `compute(rows)`, in parts whose arrays of rows by classes stay small."""
        parts = np.array_split(rows, len(rows) * len(self.log_prior) // _CELLS_AT_ONCE + 1)
        return np.concatenate([compute(part) for part in parts])


def fit(votes: Votes) -> DawidSkene:
    """Fit the model by EM, as the module's docstring sets out."""
    rows, annotators, labels = votes
    classes = votes.n_classes
    codes, answer_of, uses = np.unique(
        annotators * classes + labels, return_inverse=True, return_counts=True
    )
    annotator, label = np.divmod(codes, classes)
    answers = sparse.csr_array((np.ones(len(rows)), (rows, answer_of)), (votes.n_items, len(codes)))
    is_rule = (np.bincount(annotator)[annotator] == 1) & (uses >= _FEWEST_FOR_RULE)

    fewest_votes = 2 if votes.enough_overlap and not is_rule.any() else 1
    items = np.flatnonzero(votes.per_item >= fewest_votes)
    stride = len(items) * classes // _MOST_FITTED_CELLS + 1
    fitted = answers[items[::stride]]
    lone_votes = np.bincount(answer_of, votes.per_item[rows] < fewest_votes) / stride

    def m_step(posterior: np.ndarray, log_prior: np.ndarray) -> DawidSkene:
        counts, sizes = fitted.T @ posterior, posterior.sum(0)
        log_likelihood = np.log(_confusions(counts, annotator, label))
        shares = 1 + sizes + lone_votes @ softmax(log_likelihood + log_prior, 1)
        fires = (counts[is_rule] + 0.5) / (sizes + 1)
        log_likelihood[is_rule] = logit(fires)
        log_prior, log_silence = np.log(shares / shares.sum()), np.log1p(-fires).sum(0)
        return DawidSkene(answers, answer_of, log_likelihood, log_prior, log_silence)

    posterior = (fitted @ one_hot(label, classes)).toarray()
    posterior /= posterior.sum(1, keepdims=True)
    log_prior = np.zeros(classes)
    for _ in range(_MOST_STEPS):
        model = m_step(posterior, log_prior)
        last, log_prior = posterior, model.log_prior
        posterior = softmax(model.log_joint(fitted), 1)  # The E step.
        if np.abs(posterior - last).sum(1).mean() < TOLERANCE:
            break
    return model


def _confusions(counts: np.ndarray, annotator: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Return θ from the expected counts n. Both are shaped (answers, classes).

    Args:
        annotator, label: Those of each answer.
    """
    by_annotator, diagonal = (
        one_hot(annotator, annotator.max() + 1).T,
        (np.arange(len(label)), label),
    )
    totals, right = by_annotator @ counts, by_annotator @ counts[diagonal]
    crowd_accuracy = (right.sum() + 1) / (totals.sum() + 2)
    accuracy = (right + _PRIOR_LABELS * crowd_accuracy) / (totals.sum(1) + _PRIOR_LABELS)
    classes = counts.shape[1]
    prior = np.repeat((1 - accuracy[annotator, None]) / max(1, classes - 1), classes, axis=1)
    prior[diagonal] = accuracy[annotator]
    return (counts + _PRIOR_LABELS * prior) / (totals[annotator] + _PRIOR_LABELS)
