"""The true shares of the classes, where a user knows them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import scipy
from scipy.special import logsumexp, softmax

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import listed, quoted

Stated = Literal["equal"] | Mapping[Any, float] | None
_MOST_CELLS = 500_000
_LEVEL = 0.05


def stated_shares(given: str | Mapping[Any, Any], classes: Sequence[Any]) -> Stated:
    """Read `equal`, `none`, a mapping or `A=0.7,B=30%`, and put it in the classes' own names."""
    if isinstance(given, str):
        if (word := given.strip().casefold()) in ("equal", "none"):
            return "equal" if word == "equal" else None
        given = _parsed(given)
    spelled = {str(name).strip().casefold(): name for name in classes}
    named = {
        name if name in classes else spelled.get(str(name).strip().casefold(), name): share
        for name, share in given.items()
    }
    if unknown := [name for name in named if name not in classes]:
        raise InputError(f"There is no class {listed(unknown)}. Use {listed(classes)}.")
    if missing := [name for name in classes if name not in named]:
        raise InputError(f"The class shares leave out {listed(missing)}. Give each class one.")
    shares = {name: _fraction(named[name]) for name in classes}
    if abs((total := sum(shares.values())) - 1) > 0.02:
        raise InputError(f"The class shares sum to {total:g}. Give shares that sum to 1.")
    return {name: share / total for name, share in shares.items()}


def _parsed(text: str) -> dict[str, str]:
    """Split `A=0.7,B=0.3` into names and shares. A name may hold a comma, and a share cannot."""
    name, *rest = text.split("=")
    shares = {}
    for part in rest:
        shares[name], _, name = part.partition(",")
    if not shares or name.strip():
        raise InputError(f"{quoted(text)} gives no class shares. Write equal, or A=0.7,B=0.3.")
    return shares


def _fraction(given: Any) -> float:
    text = str(given).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = np.nan
    if not 0 <= share <= 1:
        raise InputError(f"The class share {quoted(text)} is not from 0 to 1. Write 70% as 0.7.")
    return share


def as_array(stated: Stated, classes: Sequence[Any]) -> np.ndarray | None:
    """Return a share for each class, or `None` if none were stated for exactly these classes."""
    if isinstance(stated, str):
        return np.full(len(classes), 1 / len(classes))
    if stated is None or set(stated) != set(classes):
        return None
    return np.array([stated[name] for name in classes])


def underlabelled(shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Mark the classes that get less than half of their stated share of the labels, beyond chance.

    Were such a share true, most of the class's items would have been given another label.
    """
    counts = np.bincount(labels[labels != NONE], minlength=len(shares))
    return scipy.special.bdtr(counts, counts.sum(), shares / 2) < _LEVEL / len(shares)


def check_bearable(stated: Stated, classes: Sequence[Any], labels: np.ndarray) -> None:
    """Refuse shares by which a class is `underlabelled`. `labels` has every label given."""
    shares = as_array(stated, classes)
    if shares is not None and (is_short := underlabelled(shares, labels)).any():
        code = int(is_short.argmax())
        labelled = (labels[labels != NONE] == code).mean()
        raise InputError(messages.suspects.shares_refused(classes[code], shares[code], labelled))


def shifted_towards(shares: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Return a bias for each class's logit, under which the mean probabilities are the `shares`.

    The `logits` are shaped (items, classes). A sample's own shares differ from the true ones by
    chance. So the gap is shrunk by the part that chance explains, as James and Stein's estimator
    does.
    """
    items, logits = len(logits), logits[:: -(-logits.size // _MOST_CELLS)]
    now = softmax(logits, axis=1).mean(0)
    chi_square = items * ((now - shares) ** 2 / shares.clip(1 / items)).sum()
    if chi_square <= scipy.special.chdtri(len(shares) - 1, _LEVEL):
        return np.zeros(len(shares))
    return biases_for(shares + (now - shares) * (len(shares) - 1) / chi_square, logits)


def biases_for(
    shares: np.ndarray, logits: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the b for which the mean of softmax(logits + b) is exactly the `shares`.

    It minimises the convex function mean(logsumexp(logits + b)) - shares · b. The mean is over the
    rows of `logits`, by any `weights`. A class with a share of 0 gets no probability.
    """
    used, biases = shares > 0, np.full(len(shares), -1e9)
    logits, wanted = logits[:, used], shares[used]

    def dual(bias: np.ndarray) -> tuple[float, np.ndarray]:
        totals = logsumexp(logits + bias, axis=1)
        means = np.average(np.exp(logits + bias - totals[:, None]), 0, weights)
        return np.average(totals, 0, weights) - wanted @ bias, means - wanted

    biases[used] = scipy.optimize.minimize(dual, np.log(wanted), jac=True, method="L-BFGS-B").x
    return biases
