"""Confidence sequences: bounds that hold at every look, however often one looks.

This is testing by betting (Waudby-Smith and Ramdas, 2020 and 2024), on draws without replacement
and with unequal probabilities. Draw t gives x[t], the drawn item's score over its probability,
scaled to be at most 1. Its conditional mean m[t] is in proportion to the total of the items that
were still free. For any centre c[t] that is fixed before the draw, and any bet b from 0 to 1,

    wealth = product over t of (1 + b (c[t] - x[t])) exp(b (m[t] - c[t]))

is a nonnegative supermartingale, as 1 + u <= exp(u). So is its mean over a grid of bets. By Ville's
inequality it ever reaches 1 / alpha with a probability of at most alpha, which bounds the sum of
the m[t]. No model's prediction enters, since those are refitted after the draws.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Design

ALPHA = 0.025
"""The chance that a bound is ever too low, as for the upper end of a 95% interval."""
_BETS = 0.95 * 0.6 ** np.arange(10)
_PRIOR = (1 / np.arange(1, 11) ** 1.5) / (1 / np.arange(1, 11) ** 1.5).sum()


def most_errors(
    design: Design,
    least_prob: np.ndarray,
    may_be_wrong: np.ndarray,
    is_open: np.ndarray,
    alpha: float = ALPHA,
) -> float:
    """Return a bound on the number of errors, which is ever too low with a probability of alpha.

    An item's `exposure` is its weight in the sum of the m[t]: the stakes of the draws it met. The
    open items of one frame share an exposure, and the bound is then exact. Where frames differ,
    each item is scaled down to one `level`, and any shortfall from it is counted at its worst.

    Args:
        least_prob: For each entry of the design, the lowest probability that any item had.
        may_be_wrong: Marks the items that are wrong, unchecked or skipped.
        is_open: Marks the unchecked items that were never chosen.

    Example:
        >>> design, rest = Design.uniform(np.arange(100), np.ones(1000, bool)), np.arange(1000) > 99
        >>> round(most_errors(design, design.selection_prob, rest, rest))
        42
    """
    has_row = design.rows != NONE
    rows = design.rows[has_row]
    stakes = np.zeros((len(design.frames), len(design.rows)))
    stakes[design.frame, np.arange(len(design.rows))] = np.where(design.drawn, least_prob, 0)
    exposure = stakes.sum(1) @ design.frames
    if not exposure[is_open].any():
        return float(may_be_wrong.sum())
    level = _level(exposure[is_open], alpha)
    scale = level / np.maximum(exposure, level)
    exposure = np.where(is_open, exposure, 0)
    exposure[rows] = (stakes.cumsum(1)[:, has_row] * design.frames[:, rows]).sum(0)

    scores = np.append(scale * may_be_wrong, 0)[design.rows]
    terms = (scores * least_prob / design.selection_prob)[design.drawn]
    covered = _most_of_the_means(terms, alpha) / level
    uncovered = (1 - scale * exposure / level) @ may_be_wrong
    return float(np.clip(covered + uncovered, (may_be_wrong & ~is_open).sum(), may_be_wrong.sum()))


def _level(exposure: np.ndarray, alpha: float) -> float:
    """Return the exposure that promises the closest bound. It depends on no answer."""
    levels, counts = np.unique(exposure[exposure > 0], return_counts=True)
    shortfall = (1 - levels / levels[:, None]).clip(0) @ counts
    return float(levels[np.argmin(-2 * np.log(alpha) / levels + shortfall)])


def _most_of_the_means(terms: np.ndarray, alpha: float) -> float:
    """Return the sum of the m[t] at which the wealth reaches 1 / alpha."""
    centres = (terms.cumsum() - terms) / np.arange(len(terms)).clip(1)
    gains = np.log1p(_BETS[:, None] * (centres - terms)).sum(1) - _BETS * centres.sum()
    needed = -np.log(alpha) - gains
    least, most = (needed / _BETS).min(), ((needed - np.log(_PRIOR)) / _BETS).min()
    return brentq(lambda total: logsumexp(_BETS * total - needed, b=_PRIOR), least - 1, most + 1)
