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

_BETS = 0.95 * 0.6 ** np.arange(10)
_PRIOR = (1 / np.arange(1, 11) ** 1.5) / (1 / np.arange(1, 11) ** 1.5).sum()


def confidence_sequence(
    design: Design,
    least_prob: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    span: tuple[float, float] = (0, 1),
    alpha: float = 0.05,
) -> tuple[float, float]:
    """Bounds on the items' total score. Each is ever wrong with a probability of at most alpha / 2.

    Args:
        least_prob: For each turn, the lowest selection probability that any item had.
        low, high: The least and the most that each item may score. They are equal once it is
            checked, so a skipped draw counts both ways.
        span: The same for any item before its check, within -1 to 1. An error spans (0, 1). The
            lead of one model over another spans (-1, 1), and is 0 on the items where they agree.

    Example:
        >>> design = Design.uniform(np.arange(100), np.ones(1000, bool))
        >>> low, high = np.zeros(1000), 1.0 * (np.arange(1000) >= 100)
        >>> round(confidence_sequence(design, design.selection_prob, low, high)[1])
        42
    """
    low, high = low.astype(float), high.astype(float)
    lower = -_upper_bound(design, least_prob, -high, -low, -span[0], alpha / 2)
    return lower, _upper_bound(design, least_prob, low, high, span[1], alpha / 2)


def _upper_bound(
    design: Design,
    least_prob: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    top: float,
    alpha: float,
) -> float:
    """An item's `exposure` is its weight in the sum of the m[t]: the stakes of the draws it met.

    The open items of one frame share an exposure, and the bound is then exact. Where frames differ,
    each item is scaled down to one `level`, and any shortfall from it is counted at its worst.
    """
    has_row = design.rows != NONE
    rows, is_open = design.rows[has_row], low < high
    is_open[rows] = False
    stakes = np.zeros((len(design.frames), len(design.rows)))
    stakes[design.frame, np.arange(len(design.rows))] = np.where(design.drawn, least_prob, 0)
    exposure = stakes.sum(1) @ design.frames
    if not exposure[is_open].any():
        return float(high.sum())
    level = _level(exposure[is_open], alpha)
    scale = level / np.maximum(exposure, level)
    exposure = np.where(is_open, exposure, 0)
    exposure[rows] = (stakes.cumsum(1)[:, has_row] * design.frames[:, rows]).sum(0)

    scores = np.append(scale * high, 0)[design.rows]
    terms = (scores * least_prob / design.selection_prob)[design.drawn]
    covered = _most_of_the_means(terms, top, alpha) / level
    uncovered = (1 - scale * exposure / level) @ high
    return float(np.clip(covered + uncovered, np.where(is_open, low, high).sum(), high.sum()))


def _level(exposure: np.ndarray, alpha: float) -> float:
    """The exposure that promises the closest bound. It depends on no answer."""
    levels, counts = np.unique(exposure[exposure > 0], return_counts=True)
    shortfall = (1 - levels / levels[:, None]).clip(0) @ counts
    return float(levels[np.argmin(-2 * np.log(alpha) / levels + shortfall)])


def _most_of_the_means(terms: np.ndarray, top: float, alpha: float) -> float:
    """The sum of the m[t] at which the wealth reaches 1 / alpha."""
    before = (terms.cumsum() - terms) / np.arange(len(terms)).clip(1)
    centres = before.clip(top - 1, top)
    gains = np.log1p(_BETS[:, None] * (centres - terms)).sum(1) - _BETS * centres.sum()
    needed = -np.log(alpha) - gains
    least, most = (needed / _BETS).min(), ((needed - np.log(_PRIOR)) / _BETS).min()
    return brentq(lambda total: logsumexp(_BETS * total - needed, b=_PRIOR), least - 1, most + 1)
