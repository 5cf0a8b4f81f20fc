"""Each item's chance of belonging to each class, from the evidence and from any trusted rows.

A class's score is a weighted sum of terms. The weights are shared by all classes, so a few
trusted rows can fit them however many classes there are. With none, the weights are `PRIOR`.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from noisyag_core.stats.counts import NONE
from noisyag_core.stats.evidence import centred
from noisyag_core.stats.seeds import sample, stream

PRIOR = {"model": 1.0, "neighbours": 0.7, "votes": 0.7, "common": -0.75, "label": 2.0}
LEARNED = {"class": 2.0, "mistake": 2.0}
PULL = 2.0
"""How many rows' worth of evidence it takes to move a weight from its prior."""
RIDGE = 1.5
WIDTH = 0.5
_MOST_TRUSTED = 2_000


def posterior(
    evidence: dict[str, np.ndarray], points: np.ndarray, labels: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Shaped (items, classes). A trusted item's row is certain.

    Args:
        evidence: Class probabilities of each item, by source.
        known: The class of each trusted item, and -1 for every other.
    """
    classes = next(iter(evidence.values())).shape[1]
    one_hot = np.eye(classes, dtype=np.float32)
    terms = {name: np.log(shares + 1e-3) for name, shares in evidence.items()}
    if "model" in terms:
        terms["common"] = np.log(np.bincount(labels, minlength=classes) + len(labels) / classes / 2)
    terms["label"] = one_hot[labels]
    weights = {name: PRIOR[name] for name in terms}
    chances = _combine(terms, weights)

    trusted = np.flatnonzero(known != NONE)
    if len(trusted):
        fitted = sample(trusted, _MOST_TRUSTED, stream(0, "fitted"))
        terms |= _spread(centred(points), labels, fitted, one_hot[known[fitted]], chances)
        chances = _combine(terms, _fit(terms, weights | LEARNED, fitted, known[fitted]))
        chances[trusted] = one_hot[known[trusted]]
    return chances


def _combine(terms: dict[str, np.ndarray], weights: dict[str, float]) -> np.ndarray:
    return softmax(np.asarray(sum(weights[name] * terms[name] for name in terms), float), axis=1)


def _spread(
    points: np.ndarray,
    labels: np.ndarray,
    fitted: np.ndarray,
    truth: np.ndarray,
    chances: np.ndarray,
) -> dict[str, np.ndarray]:
    """Carry what the trusted rows show to similar texts, by kernel ridge regression.

    `class` is their class. `mistake` is how the untrusted estimate errs on texts with the same
    label. A trusted row gets the value that it would have if it were left out.
    """

    def kernels(rows: slice | np.ndarray) -> dict[str, np.ndarray]:
        alike = np.exp((points[rows] @ points[fitted].T - 1) / WIDTH)
        return {"class": 4 * alike, "mistake": alike * (1 + (labels[rows, None] == labels[fitted]))}

    targets = {"class": truth - truth.mean(0), "mistake": truth - chances[fitted]}
    inverses = {
        k: np.linalg.inv(v + RIDGE * np.eye(len(fitted))) for k, v in kernels(fitted).items()
    }
    duals = {name: (inverses[name] @ targets[name]).astype(np.float32) for name in targets}
    spread = {name: np.empty(chances.shape, np.float32) for name in targets}
    for start in range(0, len(points), 5000):
        rows = slice(start, start + 5000)
        for name, kernel in kernels(rows).items():
            spread[name][rows] = kernel @ duals[name]
    for name in targets:
        spread[name][fitted] = targets[name] - duals[name] / inverses[name].diagonal()[:, None]
    return spread


def _fit(
    terms: dict[str, np.ndarray], prior: dict[str, float], rows: np.ndarray, truth: np.ndarray
) -> dict[str, float]:
    shape = terms["label"].shape
    table = np.stack(
        [np.broadcast_to(terms[name], shape)[rows] for name in prior], axis=-1, dtype=float
    )
    start, chosen = np.array([*prior.values()]), (np.arange(len(rows)), truth)
    pull = PULL / start**2

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, moved = log_softmax(table @ weights, axis=1), weights - start
        slope = np.einsum("rc,rcw->w", np.exp(logs), table) - table[chosen].sum(0)
        return pull @ moved**2 / 2 - logs[chosen].sum(), slope + pull * moved

    return dict(
        zip(prior, minimize(loss, start, jac=True, method="L-BFGS-B").x.tolist(), strict=True)
    )
