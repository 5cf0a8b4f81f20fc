"""Each item's chance of belonging to each class, from the evidence and from any checks.

A class's score is a weighted sum of terms. The weights are shared by all classes, so a few
checks can fit them however many classes there are. With none, the weights are `PRIOR`.
"""

import numpy as np
import scipy  # Its `optimize` loads on first use, which full gold never comes to.
from scipy.special import log_softmax, softmax

from noisyag_core.stats.counts import NONE, row_shares
from noisyag_core.stats.evidence import Evidence
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.stats.synthesis import uniform

PRIOR = {
    "model": 1.0,
    "neighbours": 0.7,
    "votes": 0.7,
    "common": -0.75,
    "label": 2.0,
    "centres": 0.0,
}
TEMPER = 0.45
"""The sources repeat each other's mistakes, so the prior weights are too sure by this factor."""
LEARNED = {"class": 2.0, "mistake": 2.0}
PULL = 2.0
"""How many rows' worth of evidence it takes to move a weight from its prior."""
RIDGE = 1.5
WIDTH = 0.5
CENTRES, CENTRES_HALVED = 1.3, 50
"""The centres' weight where classes are plainly topics, and the checks that halve that prior."""
_TYPICAL_ERROR = 0.2
"""With no other evidence, a label counts as one vote that is wrong this often."""
_MOST_CHECKS = 2_000


def posterior(evidence: Evidence, known: np.ndarray) -> np.ndarray:
    """Shaped (items, classes). A checked item's row is certain. `known` is -1 for the others."""
    return with_known(left_out(evidence, known), known)


def with_known(chances: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.where(known[:, None] == NONE, chances, known[:, None] == np.arange(chances.shape[1]))


def tempered(chances: np.ndarray) -> np.ndarray:
    """Chances that no check has shaped, made as unsure as they should be."""
    return row_shares(chances**TEMPER)


def as_probabilities(chances: np.ndarray, evidence: Evidence, known: np.ndarray) -> np.ndarray:
    """Left-out chances that can be taken at their word.

    Until a check has shaped them they are tempered, and lean on the centres if classes are topics.
    """
    return chances if (known != NONE).any() else tempered(_with_centres(chances, evidence))


def left_out(evidence: Evidence, known: np.ndarray) -> np.ndarray:
    """Shaped (items, classes). A checked item gets the chances that it would have unchecked."""
    return _chances(evidence, known, PRIOR)


def refined(evidence: Evidence, known: np.ndarray) -> np.ndarray:
    """`left_out` for ranking and training: the centres count until the checks can weigh them."""
    fading = 0.5 ** ((known != NONE).sum() / CENTRES_HALVED)
    if fading == 1:
        return _with_centres(left_out(evidence, known), evidence)
    return _chances(evidence, known, PRIOR | {"centres": fading * evidence.topicality * CENTRES})


def _with_centres(chances: np.ndarray, evidence: Evidence) -> np.ndarray:
    centres = evidence.sources.get("centres", 1) + 0.01
    return row_shares(chances * centres ** (evidence.topicality * CENTRES))


def _chances(evidence: Evidence, known: np.ndarray, prior: dict[str, float]) -> np.ndarray:
    """Checks move the weights from this `prior`."""
    labels, classes = evidence.labels, evidence.classes
    one_hot = np.eye(classes, dtype=np.float32)
    sources = evidence.sources or {"votes": uniform(classes, _TYPICAL_ERROR)[labels]}
    terms = {name: np.log(shares + 1e-3) for name, shares in sources.items()}
    if "model" in terms:
        terms["common"] = np.log(np.bincount(labels, minlength=classes) + len(labels) / classes / 2)
    terms["label"] = one_hot[labels]
    chances = _combine(terms, {name: PRIOR[name] for name in terms})
    if (known == NONE).all():
        return chances
    fitted = sample(np.flatnonzero(known != NONE), _MOST_CHECKS, stream(0, "fitted"))
    start = {name: TEMPER * prior[name] for name in terms} | LEARNED
    terms |= _spread(evidence.points, labels, fitted, one_hot[known[fitted]], tempered(chances))
    weights, own = _fit(terms, start, fitted, known[fitted])
    chances = _combine(terms, weights)
    chances[fitted] = own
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
    """Carry what the checks show to similar texts, by kernel ridge regression.

    `class` is their class. `mistake` is how the estimate without checks errs on texts with the same
    label. A checked item gets the value that it would have if it were left out.
    """

    def kernels(rows: slice | np.ndarray) -> dict[str, np.ndarray]:
        alike = np.exp((points[rows] @ points[fitted].T - 1) / WIDTH)
        same = labels[rows, None] == labels[fitted]
        return {"class": 4 * alike, "mistake": alike * (1 + same)}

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
) -> tuple[dict[str, float], np.ndarray]:
    """The weights, and each row's chances under the weights that the other rows would give."""
    shape = terms["label"].shape
    table = np.stack([np.broadcast_to(terms[name], shape)[rows] for name in prior], -1, dtype=float)
    start, chosen = np.array([*prior.values()]), (np.arange(len(rows)), truth)
    pull = PULL / np.abs(start).clip(0.5) ** 2

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, moved = log_softmax(table @ weights, axis=1), weights - start
        slope = np.einsum("rc,rcw->w", np.exp(logs), table) - table[chosen].sum(0)
        return pull @ moved**2 / 2 - logs[chosen].sum(), slope + pull * moved

    weights = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x
    # One Newton step takes each row out of the fit.
    chances = softmax(table @ weights, axis=1)
    spread = table - np.einsum("rc,rcw->rw", chances, table)[:, None]
    curvature = np.einsum("rc,rcv,rcw->rvw", chances, spread, spread)
    others = curvature.sum(0) + np.diag(pull) - curvature
    without = weights - np.linalg.solve(others, spread[chosen][..., None])[..., 0]
    own = softmax(np.einsum("rcw,rw->rc", table, without), axis=1)
    return dict(zip(prior, weights.tolist(), strict=True)), own


def suspicion(chances: np.ndarray, labels: np.ndarray, ordered: bool = False) -> np.ndarray:
    """The chance that each label is wrong. On a scale, the share of it that a label is off by."""
    if not ordered:
        return 1 - chances[np.arange(len(labels)), labels]
    steps = np.arange(chances.shape[1])
    return (chances * abs(steps - labels[:, None])).sum(1) / steps[-1]
