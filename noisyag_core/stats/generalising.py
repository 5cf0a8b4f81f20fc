"""Intervals for new items, from items whose true class is known."""

from dataclasses import dataclass

import numpy as np

from noisyag_core.stats.counts import NONE, Z, wilson
from noisyag_core.stats.inference import Interval


@dataclass(frozen=True, eq=False)
class KnownItems:
    """Takes the items with a `known` class as a random sample of endlessly many like them.

    It answers as a `Sample` does. That describes one dataset, so its intervals close once every
    item is known, and it cannot then say whether a gap would hold on other items.
    """

    known: np.ndarray

    def agreement(self, rows: np.ndarray, labels: np.ndarray) -> Interval | None:
        """The share of these labels, one for each of the rows, that are their item's true class."""
        hits = (self.known[rows] == labels)[self.known[rows] != NONE]
        if not len(hits):
            return None
        return Interval(float(hits.mean()), *map(float, wilson(hits.sum(), np.array(len(hits)))))

    def mean(self, rows: np.ndarray, scores: np.ndarray) -> Interval | None:
        """The mean score of the rows, where `scores[i, k]` is row i's score if its class is k.

        As Agresti and Caffo do for a difference of shares, it adds imagined items at both
        extremes, so that a few items with equal scores give no interval of zero width.
        """
        if not len(kept := np.flatnonzero(self.known[rows] != NONE)):
            return None
        observed, extremes = scores[kept, self.known[rows[kept]]], (scores.min(), scores.max())
        padded = np.r_[observed, extremes].astype(float)
        margin = Z * padded.std() / np.sqrt(len(observed))
        value = float(observed.mean())
        return Interval(value, *np.clip([value - margin, value + margin], *extremes).tolist())
