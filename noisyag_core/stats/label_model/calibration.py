"""The calibration on checks: it refits the weight of every term, and adds two terms.

    P(class k | item i)  =  softmax(Σ_t w[t] · term_t[i])[k]

The weights maximise the checks' likelihood, under a normal prior around their values before any
check. A checked item gets the probabilities that it would have if its own check were left out.
"""

from collections.abc import Mapping

import numpy as np
import scipy
from scipy.special import log_softmax, softmax

from noisyag_core.stats.label_model.settings import Settings

Terms = Mapping[str, np.ndarray]
Weights = Mapping[str, float]


def weighted_sum(terms: Terms, weights: Weights) -> np.ndarray:
    """Return the logits, shaped (items, classes)."""
    return np.asarray(sum(float(weights[name]) * terms[name] for name in terms), float)


def similar_checks(
    views: list[np.ndarray],
    labels: np.ndarray,
    checked: np.ndarray,
    truth: np.ndarray,
    before: np.ndarray,
    settings: Settings,
) -> dict[str, np.ndarray]:
    """Carry what the checks show to similar items, by kernel ridge regression.

    `class` is their class. `mistake` is how the model without checks errs on items with the
    same label. A checked item gets the value that it would have if it were left out.
    """

    def kernels(rows: slice | np.ndarray) -> dict[str, np.ndarray]:
        cosines = sum(each[rows] @ each[checked].T for each in views) / len(views)
        alike = np.exp((cosines - 1) / settings.kernel_width)
        same = labels[rows, None] == labels[checked]
        return {
            "class": settings.class_amplitude * alike,
            "mistake": alike + settings.same_label_amplitude * alike * same,
        }

    truth = np.eye(before.shape[1])[truth]
    targets = {"class": truth - truth.mean(0), "mistake": truth - before}
    penalty = settings.kernel_penalty * np.eye(len(checked))
    inverses = {name: np.linalg.inv(each + penalty) for name, each in kernels(checked).items()}
    duals = {name: (inverses[name] @ targets[name]).astype(np.float32) for name in targets}
    spread = {name: np.empty((len(labels), truth.shape[1]), np.float32) for name in targets}
    for start in range(0, len(labels), 5000):
        rows = slice(start, start + 5000)
        for name, kernel in kernels(rows).items():
            spread[name][rows] = kernel @ duals[name]
    for name, target in targets.items():
        spread[name][checked] = target - duals[name] / inverses[name].diagonal()[:, None]
    return spread


def calibrated(
    terms: Terms, prior: Weights, rows: np.ndarray, truth: np.ndarray, settings: Settings
) -> np.ndarray:
    """Return the logits under the weights that fit the checks, shaped (items, classes)."""
    shape = terms["label"].shape
    table = np.stack([np.broadcast_to(terms[name], shape)[rows] for name in prior], -1, dtype=float)
    start, chosen = np.array([*prior.values()]), (np.arange(len(rows)), truth)
    is_frequency = np.array([*prior]) == "frequency"
    sizes = np.abs(start).clip(settings.least_prior_size, settings.most_prior_size)
    sizes[is_frequency] = settings.frequency_prior_size
    precision = settings.prior_strength / sizes**2

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, moved = log_softmax(table @ weights, axis=1), weights - start
        slope = np.einsum("rc,rcw->w", np.exp(logs), table) - table[chosen].sum(0)
        return precision @ moved**2 / 2 - logs[chosen].sum(), slope + precision * moved

    # A surprising check may silence a term. It may not turn all that the term says around.
    bounds = [(None if each else 0, None) for each in is_frequency]
    weights = scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x
    # One Newton step takes each row out of the fit.
    probs = softmax(table @ weights, axis=1)
    deviations = table - np.einsum("rc,rcw->rw", probs, table)[:, None]
    hessians = np.einsum("rc,rcv,rcw->rvw", probs, deviations, deviations)
    others = hessians.sum(0) + np.diag(precision) - hessians
    without = weights - np.linalg.solve(others, deviations[chosen][..., None])[..., 0]
    logits = weighted_sum(terms, dict(zip(prior, weights.tolist(), strict=True)))
    logits[rows] = np.einsum("rcw,rw->rc", table, without)
    return logits


def belief_in(
    shift: np.ndarray, logits: np.ndarray, rows: np.ndarray, truth: np.ndarray, settings: Settings
) -> np.ndarray:
    """Return how much of a shift each item keeps, by how well it explains the other checks."""
    gains = np.zeros(len(logits))
    by_class = log_softmax(logits[rows] + shift, axis=1) - log_softmax(logits[rows], axis=1)
    gains[rows] = by_class[np.arange(len(rows)), truth]
    return np.exp((gains.sum() - gains + settings.shares_lead).clip(max=0))
