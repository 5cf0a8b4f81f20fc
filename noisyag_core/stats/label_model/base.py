"""The base model: what the labels and the features show, before any check.

With x an item's features, y its votes and K classes,

    P(class k | x, y)  ∝  softmax(w · scores(x))[k]  ·  ((1 - ρ) v[k] + ρ (1 - v[k]) / (K - 1))

The scores never saw the item's own label, and the last of them is each class's log frequency.
For a single label, v is one on that label. For several votes it is Dawid-Skene's likelihood d,
scaled to sum to one. Where d prefers another class to the safe vote's, v is (1 - λ) d, with λ more
on the safe vote's class.

The weights w maximise the likelihood of the labels. The slip rate ρ is the low end of its profile
likelihood interval, because weak scores explain the labels as well with many slips as with none.
Scores that hardly raise the likelihood are near chance, and are left out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # Its `optimize` loads on first use, which full gold never comes to.
from scipy.special import softmax

from noisyag_core.stats.counts import NONE
from noisyag_core.stats.label_model.settings import Settings
from noisyag_core.stats.safe_vote import SafeVote
from noisyag_core.stats.seeds import sample, stream

SLIP_RATES = (0.001, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5)
"""The values of ρ that are tried."""
_FITTED_CELLS = 200_000
"""The weights are fitted on a sample of about this many items times classes."""


@dataclass(frozen=True, eq=False)
class BaseModel:
    """The fitted base model. Each array of probabilities is shaped (items, classes).

    Attributes:
        labels: Each item's given label, or -1.
        text_probs: softmax(w · scores), or `None` if the features say nothing.
        vote_probs, dawid_skene: v and d, or `None` unless items have several votes.
        slip_rate: ρ. Mistakes that follow the text escape it, so it is no estimate of the error
            rate.
        near_chance: Whether there were features, and they proved useless.
        rare: The classes with too few labels to learn.
    """

    labels: np.ndarray
    classes: int
    text_probs: np.ndarray | None
    vote_probs: np.ndarray | None
    dawid_skene: np.ndarray | None
    slip_rate: float
    near_chance: bool
    rare: np.ndarray


def fit(
    labels: np.ndarray,
    classes: int,
    votes: SafeVote | None,
    scores: list[np.ndarray],
    settings: Settings,
) -> BaseModel:
    """Fit the base model. Each of the `scores` is shaped (items with a label, classes)."""
    rows, unit = np.flatnonzero(labels != NONE), np.eye(classes, dtype=np.float32)
    given = labels[rows]
    sizes = np.bincount(given, minlength=classes)
    fewest = min(settings.fewest_in_class, np.median(sizes[given]) / 3)
    rare = np.flatnonzero((sizes > 0) & (sizes < fewest))
    learnable = np.flatnonzero(~np.isin(given, rare))

    vote_probs = dawid_skene = None
    if votes:
        dawid_skene = votes.dawid_skene.likelihood(np.arange(len(labels)))
        vote_probs = dawid_skene.copy()
        disputed = rows[(dawid_skene.argmax(1) != votes.labels)[rows]]
        vote_probs[disputed] *= 1 - settings.safe_share
        vote_probs[disputed, votes.labels[disputed]] += settings.safe_share

    text_probs, rate = None, SLIP_RATES[0]
    if scores and np.ptp(given[learnable]) > 0:
        likelihood = unit[given] if vote_probs is None else vote_probs[rows]
        if found := _fit_weights(scores, likelihood, learnable, settings):
            text_probs, rate = completed(found[0], labels, rare), found[1]
    near_chance = bool(scores) and text_probs is None
    return BaseModel(labels, classes, text_probs, vote_probs, dawid_skene, rate, near_chance, rare)


def with_slips(likelihood: np.ndarray, rate: float) -> np.ndarray:
    """Return P(y | class), where the class that the votes point to is wrong at this rate."""
    return (1 - rate) * likelihood + rate * (1 - likelihood) / (likelihood.shape[1] - 1)


def completed(probs: np.ndarray, labels: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """Return probabilities for all the items, given those of the items with a label.

    An item with no label gets their mean. An item of a `rare` class cannot be predicted, and is
    made as sure of its label as the median item is.
    """
    whole, is_rare = np.tile(probs.mean(0), (len(labels), 1)), np.isin(labels, rare)
    whole[labels != NONE] = probs
    rows = np.flatnonzero((labels != NONE) & ~is_rare)
    median = rows[np.argsort(whole[rows, labels[rows]])[len(rows) // 2]]
    for code in rare:
        whole[labels == code] = np.roll(whole[median], code - labels[median])
    return whole


def _fit_weights(
    scores: list[np.ndarray], likelihood: np.ndarray, learnable: np.ndarray, settings: Settings
) -> tuple[np.ndarray, float] | None:
    """Return softmax(w · scores) for every row and ρ, or `None` if the scores are near chance.

    Only the `learnable` rows are fitted.
    """
    items, classes = likelihood.shape
    scores = [*scores, np.broadcast_to(np.log(likelihood.mean(0) + 1 / items), likelihood.shape)]
    rows = sample(learnable, max(2000, _FITTED_CELLS // classes), stream(0, "text"))
    table = np.stack([each[rows] for each in scores], -1, dtype=float)

    def loss(weights: np.ndarray, slipped: np.ndarray) -> tuple[float, np.ndarray]:
        probs = softmax(table @ weights, axis=1)
        joint = probs * slipped
        evidence = joint.sum(1, keepdims=True)
        return -np.log(evidence).sum(), np.tensordot(probs - joint / evidence, table)

    def best(rate: float, start: np.ndarray, most: float | None) -> Any:
        # A negative weight could read a row's own label from its absence in a leave-one-out score.
        bounds = [(0, most)] * (len(scores) - 1) + [(None, None)]
        slipped = with_slips(likelihood[rows], rate)
        return scipy.optimize.minimize(loss, start, (slipped,), jac=True, bounds=bounds, tol=1e-6)

    profile, weights = {}, np.ones(len(scores))
    by_frequency = best(SLIP_RATES[0], weights, most=0)
    for rate in (each for each in SLIP_RATES if each < 1 - 1 / classes):
        found = best(rate, weights, most=None)
        profile[rate], weights = found, found.x
        limit = min(each.fun for each in profile.values()) + settings.profile_drop
        if found.fun > limit:
            break
    rate = min(rate for rate, each in profile.items() if each.fun <= limit)
    if by_frequency.fun - profile[rate].fun < settings.least_gain:
        return None
    logits = sum(weight * each for weight, each in zip(profile[rate].x, scores, strict=True))
    return softmax(logits, axis=1).astype(np.float32), rate
