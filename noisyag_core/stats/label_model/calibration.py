"""The calibration on checks: it refits the weight of every term, and adds two terms of its own.

A term is an array of log scores, shaped (items, classes). With w₀ the weights before any check,

    P(class k | item i) = softmax(Σ_t w[t] · term_t[i])[k]
    w maximises  Σ log P(checked class | item)  -  (h / 2) Σ_t ((w[t] - w₀[t]) / max(1, w₀[t]))²

With n checks, h = s (1 + (m / n)²). So the weights hardly move until there are about m checks, and
one reviewer's slip cannot discredit every label.

The two new terms are kernel ridge regressions on the checks, with a penalty of one. With
c = exp(cosine - 1) between two items,

    `class`    has the kernel a · c, and fits the checked classes less their mean
    `mistake`  has the kernel c, doubled for the same label, and fits the model's residuals

A checked item gets the probabilities that it would have if its own check were left out.
"""

from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import log_softmax, softmax

from noisyag_core.stats.label_model.settings import Settings

_ROWS_AT_ONCE = 5_000


class Term(NamedTuple):
    """Log `scores` shaped (items, classes), their `weight` w₀, and the `least` that it may become.

    A surprising check may silence a term. It may not turn all that the term says around.
    """

    scores: np.ndarray
    weight: float
    least: float | None = 0


class Checked(NamedTuple):
    """The `rows` of the checked items, and their true `classes`."""

    rows: np.ndarray
    classes: np.ndarray


def weighted_sum(terms: list[Term]) -> np.ndarray:
    """Return the logits, shaped (items, classes)."""
    return np.asarray(sum(term.weight * term.scores for term in terms), float)


def similar_checks(
    views: list[np.ndarray],
    labels: np.ndarray,
    checked: Checked,
    before: np.ndarray,
    settings: Settings,
) -> list[Term]:
    """Return the terms `class` and `mistake`, which carry a check over to similar items.

    Args:
        views: Tables of unit vectors with a row for each item. Their cosines are averaged.
        before: The checked items' probabilities before any check, shaped (checks, classes).
    """

    def kernels(rows: np.ndarray) -> np.ndarray:
        cosines = sum(view[rows] @ view[checked.rows].T for view in views) / len(views)
        alike, same = np.exp(cosines - 1), labels[rows, None] == labels[checked.rows]
        return np.stack([settings.class_amplitude * alike, alike + alike * same])

    truth = np.eye(before.shape[1])[checked.classes]
    targets = np.stack([truth - truth.mean(0), truth - before])
    inverses = np.linalg.inv(kernels(checked.rows) + np.eye(len(truth)))
    duals = (inverses @ targets).astype(np.float32)
    parts = np.array_split(np.arange(len(labels)), len(labels) // _ROWS_AT_ONCE + 1)
    fitted = np.concatenate([kernels(rows) @ duals for rows in parts], axis=1)
    fitted[:, checked.rows] = targets - duals / inverses.diagonal(axis1=1, axis2=2)[..., None]
    # With few checks, a full weight would let one reviewer's slip change the labels near it.
    return [Term(fitted[0], 1.0), Term(fitted[1], min(settings.mistake_weight, len(truth) ** 0.5))]


def calibrated(terms: list[Term], checked: Checked, settings: Settings) -> np.ndarray:
    """Return the logits under the weights that fit the checks, shaped (items, classes)."""
    table = np.stack([term.scores[checked.rows] for term in terms], -1, dtype=float)
    start, true = np.array([term.weight for term in terms]), (range(len(table)), checked.classes)
    strength = settings.prior_strength * (1 + (settings.few_checks / len(table)) ** 2)
    precision = strength / start.clip(1) ** 2

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, moved = log_softmax(table @ weights, axis=1), weights - start
        slope = np.tensordot(np.exp(logs), table) - table[true].sum(0)
        return precision @ moved**2 / 2 - logs[true].sum(), slope + precision * moved

    bounds = [(term.least, None) for term in terms]
    weights = scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x
    logits = weighted_sum([Term(t.scores, w) for t, w in zip(terms, weights.tolist(), strict=True)])

    # One Newton step takes each check out of the fit. The axes are row, class and weight.
    probs = softmax(table @ weights, axis=1)
    deviations = table - np.einsum("rc,rcw->rw", probs, table)[:, None]
    hessians = np.einsum("rc,rcv,rcw->rvw", probs, deviations, deviations)
    others = hessians.sum(0) + np.diag(precision) - hessians
    without = weights - np.linalg.solve(others, deviations[true][..., None])[..., 0]
    logits[checked.rows] = np.einsum("rcw,rw->rc", table, without)
    return logits


def believed(shift: np.ndarray, logits: np.ndarray, checked: Checked) -> np.ndarray:
    """Return the logits with a bias added to each class, as far as the checks bear it out.

    For each item, the `shift` is scaled by the other checks' likelihood ratio for it, up to one.
    """
    own, gains = logits[checked.rows], np.zeros(len(logits))
    by_class = log_softmax(own + shift, axis=1) - log_softmax(own, axis=1)
    gains[checked.rows] = by_class[range(len(own)), checked.classes]
    return logits + np.exp((gains.sum() - gains).clip(max=0))[:, None] * shift
