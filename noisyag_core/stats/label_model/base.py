"""The base model: what the labels and the features show, before any check.

With x an item's features and y its votes,

    P(class k | x, y)  ∝  softmax(w · scores(x))[k]  ·  P(y | class k)

The scores never saw the item's own label. A single label is right with probability 1 - ρ, and is
otherwise any other class. Several votes have their own likelihood, mixed with the same ρ. The
weights w and the slip rate ρ maximise the likelihood of the given labels.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy  # Its `optimize` loads on first use, which full gold never comes to.
from scipy.special import softmax

from noisyag_core.stats.counts import NONE, count_pairs, wilson
from noisyag_core.stats.dawid_skene import DawidSkene
from noisyag_core.stats.label_model.settings import Settings
from noisyag_core.stats.seeds import sample, stream

SLIP_RATES = (0.001, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5)
"""The values of ρ that are tried."""
_FITTED_CELLS = 200_000
"""The weights are fitted on a sample of about this many items times classes."""


@dataclass(frozen=True, eq=False)
class BaseModel:
    """The fitted base model.

    Attributes:
        labels: Each item's given label, or -1. Shape (items,).
        text_probs: softmax(w · scores), or `None` if the features say nothing. Shape (items,
            classes).
        vote_probs: P(y | class) scaled to sum to one, where items have several votes. Same shape.
        slip_rate: The lowest ρ that the labels allow. Mistakes that follow the text escape it, so
            it is no estimate of the error rate.
        near_chance: Whether there were features, and they proved useless.
        rare: The classes with too few labels to learn.
    """

    labels: np.ndarray
    classes: int
    text_probs: np.ndarray | None
    vote_probs: np.ndarray | None
    slip_rate: float
    near_chance: bool
    rare: np.ndarray


def fit(
    labels: np.ndarray,
    classes: int,
    votes: DawidSkene | None,
    scores: Mapping[str, np.ndarray],
    pred_probs: np.ndarray | None,
    settings: Settings,
) -> BaseModel:
    """Fit the base model to the items that have a label, for which `scores` have a row."""
    rows = np.flatnonzero(labels != NONE)
    given = labels[rows]
    rare = _rare_classes(np.bincount(given, minlength=classes), settings)
    learnable = ~np.isin(given, rare)
    by_votes = None if votes is None else votes.likelihood(rows)
    terms = [scores[name] for name in settings.scores if name in scores]
    if pred_probs is not None:
        terms.append(np.log(pred_probs[rows] + settings.own_model_floor))

    by_text, rate = None, SLIP_RATES[0]
    if terms and len(np.unique(given[learnable])) > 1:
        likelihood = np.eye(classes, dtype=np.float32)[given] if by_votes is None else by_votes
        probs, fitted_rate = _fit_weights(terms, likelihood, learnable, settings)
        kappa = _kappa_bound(probs[learnable].argmax(1), given[learnable], classes)
        if kappa >= settings.least_kappa:
            by_text, rate = completed(probs, labels, rare), fitted_rate
    return BaseModel(
        labels=labels,
        classes=classes,
        text_probs=by_text,
        vote_probs=None if by_votes is None else _for_every_item(by_votes, labels),
        slip_rate=rate,
        near_chance=bool(terms) and by_text is None,
        rare=rare,
    )


def with_slips(likelihood: np.ndarray, rate: float) -> np.ndarray:
    """Return P(y | class) where the class that the votes point to is wrong at this rate."""
    return (1 - rate) * likelihood + rate * (1 - likelihood) / (likelihood.shape[1] - 1)


def completed(probs: np.ndarray, labels: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """Extend the labelled items' probabilities to all items, and mend those of `rare` classes.

    An item of a class that is too small to learn is as sure of its label as the median item.
    """
    given = labels[labels != NONE]
    is_rare = np.isin(given, rare)
    rows = np.flatnonzero(~is_rare)
    median = rows[np.argsort(probs[rows, given[rows]])[len(rows) // 2]]
    probs = probs.copy()
    for row in np.flatnonzero(is_rare):
        probs[row] = np.roll(probs[median], given[row] - given[median])
    return _for_every_item(probs, labels)


def _for_every_item(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each item without a label the mean of the labelled items' probabilities."""
    whole = np.tile(probs.mean(0), (len(labels), 1))
    whole[labels != NONE] = probs
    return whole


def _rare_classes(sizes: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the classes that are small both in themselves and beside a typical item's class."""
    typical = np.median(np.repeat(sizes, sizes))
    fewest = np.clip(
        typical / settings.rare_below_typical, settings.always_rare, settings.fewest_in_class
    )
    return np.flatnonzero((sizes > 0) & (sizes < fewest))


def _kappa_bound(predicted: np.ndarray, labels: np.ndarray, classes: int) -> float:
    """Return the lower 95% bound of Cohen's κ between the predictions and the labels."""
    counts = count_pairs(predicted, labels, classes)
    chance = counts.sum(0) @ counts.sum(1) / len(labels) ** 2
    return float((wilson(counts.trace(), counts.sum())[0] - chance) / (1 - chance))


def _fit_weights(
    terms: list[np.ndarray], likelihood: np.ndarray, learnable: np.ndarray, settings: Settings
) -> tuple[np.ndarray, float]:
    """Return softmax(w · scores), and the low end of ρ's profile likelihood interval.

    Weak scores explain the labels as well with many slips as with none, and so get none.
    """
    classes = likelihood.shape[1]
    frequency = np.log(likelihood.mean(0) + 1 / len(likelihood))
    terms = [*terms, np.broadcast_to(frequency, likelihood.shape)]
    rows = sample(np.flatnonzero(learnable), max(2000, _FITTED_CELLS // classes), stream(0, "text"))
    table = np.stack([term[rows] for term in terms], -1, dtype=float)
    penalty = settings.weight_penalty

    def loss(weights: np.ndarray, noisy: np.ndarray) -> tuple[float, np.ndarray]:
        probs = softmax(table @ weights, axis=1)
        joint = probs * noisy
        evidence = joint.sum(1, keepdims=True)
        slope = (probs - joint / evidence).ravel() @ table.reshape(-1, len(weights))
        return penalty * weights @ weights - np.log(evidence).sum(), slope + 2 * penalty * weights

    # A negative weight could read a row's own label from its absence in a leave-one-out score.
    bounds = [(0, None)] * (len(terms) - 1) + [(None, None)]
    profile, weights = {}, np.ones(len(terms))
    for rate in (each for each in SLIP_RATES if each < 1 - 1 / classes):
        noisy = with_slips(likelihood[rows], rate)
        found = scipy.optimize.minimize(loss, weights, (noisy,), jac=True, bounds=bounds, tol=1e-6)
        profile[rate], weights = found, found.x
        limit = min(each.fun for each in profile.values()) + settings.profile_drop
        if found.fun > limit:
            break
    rate = next(rate for rate, each in profile.items() if each.fun <= limit)
    logits = sum(w * term for w, term in zip(profile[rate].x.tolist(), terms, strict=True))
    return softmax(np.asarray(logits, float), axis=1).astype(np.float32), rate
