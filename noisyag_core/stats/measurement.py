"""Any figure of some labels against the true classes, from the draws that measure those labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from noisyag_core.stats.counts import NONE, count_pairs, one_hot
from noisyag_core.stats.inference import Interval, Outcomes, Sample, Superpopulation, Total


class Part(NamedTuple):
    """Weighted labels, and the sample that estimates their total score.

    Each array has an entry for each label. An item may have several.

    Attributes:
        known: The item's class, or -1 if it is unchecked.
        true: The same, but the label itself where an answer accepts it as one of several classes.
    """

    sample: Sample
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    known: np.ndarray
    true: np.ndarray

    @property
    def pred_probs(self) -> np.ndarray:
        assert self.sample.pred_probs is not None
        return self.sample.pred_probs

    def hits(self, labels: np.ndarray, true: np.ndarray) -> Outcomes:
        """Return the outcomes when each of the `labels` scores 1 for being the `true` class."""
        return self._by_item(true, self.pred_probs[self.rows, labels], true == labels, 0, 1)

    def scores(self, table: np.ndarray) -> Outcomes:
        """Return the outcomes when a label j of an item of class k scores `table[j, k]`."""
        own = table[self.labels]
        predicted = (self.pred_probs[self.rows] * own).sum(1)
        observed = table[self.labels, self.true]
        return self._by_item(self.true, predicted, observed, own.min(1), own.max(1))

    def _by_item(
        self,
        true: np.ndarray,
        predicted: np.ndarray,
        observed: np.ndarray,
        least: np.ndarray | int,
        most: np.ndarray | int,
    ) -> Outcomes:
        rows, item = np.unique(self.rows, return_inverse=True)
        ends = np.sort([self.weights * least, self.weights * most], axis=0)
        observed = np.where(true == NONE, np.nan, observed)
        weighted = self.weights * predicted, self.weights * observed, *ends
        return Outcomes(rows, *(np.bincount(item, each, len(rows)) for each in weighted))


@dataclass(frozen=True, eq=False)
class Measurement:
    """Some labels, one for each of the `rows`, and what is known of their items' true classes.

    Attributes:
        sample: Gives every figure, unless there are `parts`.
        whole: The labels as one part, which no draw measures. It bounds every figure.
        parts: They add up to the `whole`, and their samples are independent.
        draws: The positions, in the table of draws, of those that fell on these labels.
    """

    sample: Sample | Superpopulation
    rows: np.ndarray
    labels: np.ndarray
    classes: int
    whole: Part | None = None
    parts: Sequence[Part] = ()
    draws: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @classmethod
    def of(
        cls, sample: Sample | Superpopulation, labels: np.ndarray, classes: int
    ) -> "Measurement":
        """Measure one label for each item, or -1, by a sample that shaped none of them."""
        rows = np.flatnonzero(labels != NONE)
        if isinstance(sample, Superpopulation) or sample.pred_probs is None:
            return cls(sample, rows, labels[rows], classes)
        known = sample.known[rows]
        whole = Part(sample, rows, labels[rows], np.ones(len(rows)), known, known)
        return cls(sample, rows, labels[rows], classes, whole, [whole])

    def agreement(self) -> Interval | None:
        """Return the share of the labels that are right."""
        if not self.whole:
            return self.sample.agreement(self.rows, self.labels)
        return self._mean(lambda part: part.hits(part.labels, part.true))

    def share(self, code: int) -> Interval | None:
        """Return the share of the items whose true class is `code`."""
        if not self.whole:
            return self.sample.agreement(self.rows, np.full(len(self.rows), code))
        return self._mean(lambda part: part.hits(np.full(len(part.rows), code), part.known))

    def mean(self, table: np.ndarray) -> Interval | None:
        """Return the mean score, where a label j of an item of class k scores `table[j, k]`."""
        if not self.whole:
            return self.sample.mean(self.rows, table[self.labels])
        return self._mean(lambda part: part.scores(table.astype(float)))

    def _mean(self, outcomes_of: Callable[[Part], Outcomes]) -> Interval | None:
        if not (self.whole and len(self.rows)):
            return None
        total = sum((part.sample.total(outcomes_of(part)) for part in self.parts), Total())
        return total.mean(len(self.rows), outcomes_of(self.whole).possible)

    @cached_property
    def counts(self) -> np.ndarray:
        """True classes by labels. Without a model, they are those of the checked items alone."""
        if not self.whole:
            return count_pairs(self.sample.known[self.rows], self.labels, self.classes)
        counts = np.zeros((self.classes, self.classes))
        for part in self.parts:
            expected = part.weights[:, None] * part.sample.expected(part.rows, part.true)
            counts += expected.T @ one_hot(part.labels, self.classes)
        return counts

    def transition(self, true: int, given: int, share: float) -> Interval | None:
        """Return the interval around the `share` of one true class's items that have one label."""
        table = np.zeros((self.classes, self.classes))
        table[:, true] = (np.arange(self.classes) == given) - share
        if (size := self.counts[true].sum()) < 1 or not (found := self.mean(table)):
            return None
        limits = share + (np.array([found.low, found.high]) - found.value) * len(self.rows) / size
        return Interval(share, *limits.clip(0, 1).tolist())

    def assigned(self) -> np.ndarray:
        """Return a true class for each label, so that they have about the estimated `counts`.

        The likeliest items take each class. So a count in a table and the list behind it agree.
        """
        if not (whole := self.whole):
            return self.sample.known[self.rows]
        labels, is_open = whole.labels, whole.true == NONE
        wrong = self.counts - count_pairs(whole.true, labels, self.classes)
        np.fill_diagonal(wrong, 0)
        quotas = (wrong.clip(0) * max(0, wrong.sum()) / max(1e-9, wrong.clip(0).sum())).round()
        true = np.where(is_open, labels, whole.true)
        for code in np.flatnonzero(quotas.any(1)):
            free = np.flatnonzero(is_open & (true == labels) & (quotas[code, labels] > 0))
            free = free[np.lexsort((-whole.pred_probs[whole.rows[free], code], labels[free]))]
            place = np.arange(len(free)) - np.searchsorted(labels[free], labels[free])
            true[free[place < quotas[code, labels[free]]]] = code
        return true

    @cached_property
    def unmeasured(self) -> np.ndarray:
        """The unchecked items on whose label, present or past, no draw has any say."""
        rows = [np.empty(0, int)]
        for part in self.parts:
            assert part.sample.design
            is_open = (part.true == NONE) & (part.sample.design.density[part.rows] == 0)
            rows.append(part.rows[is_open & (abs(part.weights) > 0.5)])
        return np.unique(np.concatenate(rows))
