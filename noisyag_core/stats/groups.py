"""Differences between groups in the true shares of the classes."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any, NamedTuple

from scipy.special import ndtri

from noisyag_core.stats.inference import Interval

Shares = Mapping[Any, Mapping[Any, Interval | None]]
"""For each group, the true share of each class."""
MOST_PAIRED = 12
"""With more groups than this, each is set against the largest group only."""


class Difference(NamedTuple):
    """How much higher the share of the class `name` is in one group than in another."""

    higher: Any
    lower: Any
    name: Any
    gap: Interval


def against(shares: Shares, group: Any, largest: Any) -> dict[Any, dict[Any, Interval | None]]:
    """Return one group's class shares less those of other groups, each with its own interval."""
    others = [*shares] if len(shares) <= MOST_PAIRED else [largest]
    return {
        other: {
            name: own.minus(theirs) if own and (theirs := shares[other][name]) else None
            for name, own in shares[group].items()
        }
        for other in others
        if other != group
    }


def clearest_difference(shares: Shares) -> Difference | None:
    """Return the difference whose lower bound is highest, or None if no two groups are measured.

    The clearest of m differences looks large by chance alone. So each margin is widened by
    z(1 - 0.025 / m) / z(0.975), and the interval then holds for all m at once (Bonferroni). Two
    classes give one difference for a pair of groups, since their shares sum to one.
    """
    classes, pairs = [*next(iter(shares.values()), ())], len(shares) * (len(shares) - 1) // 2
    tests = max(pairs * (len(classes) if len(classes) > 2 else 1), 1)
    widening = float(ndtri(1 - 0.025 / tests) / ndtri(0.975))
    found = []
    for name in classes:
        measured = {
            group: _widened(share, widening) for group in shares if (share := shares[group][name])
        }
        # The pair is sought among the groups with the highest lower bounds and lowest upper ones.
        highest = sorted(measured, key=lambda group: -measured[group].low)[:3]
        lowest = sorted(measured, key=lambda group: measured[group].high)[:3]
        for one, other in permutations(dict.fromkeys(highest + lowest), 2):
            gap = measured[one].minus(measured[other])
            bounded = Interval(gap.value, max(gap.low, -1.0), min(gap.high, 1.0))
            found.append(Difference(one, other, name, bounded))
    return max(found, key=lambda each: each.gap.low, default=None)


def _widened(share: Interval, factor: float) -> Interval:
    below, above = share.value - share.low, share.high - share.value
    return Interval(share.value, share.value - factor * below, share.value + factor * above)
