"""Estimates with intervals, from a few checked items and a model's guesses for the rest.

This is active prediction-powered inference (Angelopoulos et al., 2023; Zrnic and Candès, 2024). For
any total over the items, each random draw gives one unbiased term:

    the model's total, exact on the items known so far + the drawn item's residual / its chance

The model only lowers the variance. It cannot bias the mean of the terms, however wrong it is.
"""

from dataclasses import astuple, dataclass, field, replace
from functools import cached_property

import numpy as np

from noisyag_core.stats.counts import NONE, Z, one_hot, wilson

_LUCK = 1.25
_BY_TURN = ("rows", "selection_prob", "weight", "frame")


@dataclass(frozen=True)
class Interval:
    """A value with its 95% interval. Both ends are `None` where its basis gives no interval."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def half_width(self) -> float | None:
        return None if self.low is None or self.high is None else (self.high - self.low) / 2

    def complement(self) -> "Interval":
        """The share that this one leaves."""
        if self.low is None or self.high is None:
            return Interval(1 - self.value)
        return Interval(1 - self.value, 1 - self.high, 1 - self.low)


@dataclass(frozen=True, eq=False)
class Design:
    """How the checked items were chosen. Each array has an entry for each turn, in order.

    Attributes:
        rows: The item, or -1 if it has since left the data.
        selection_prob: That with which the turn drew it, or NaN if it was picked for a reason.
        weight: A draw's weight in the mean of the terms, which is fixed before the draw.
        frame: Which of the `frames` it was drawn from.
        frames: Masks of the items that a draw could have reached.
    """

    rows: np.ndarray
    selection_prob: np.ndarray
    weight: np.ndarray
    frame: np.ndarray
    frames: np.ndarray

    @classmethod
    def uniform(cls, rows: np.ndarray, frame: np.ndarray) -> "Design":
        """A simple random sample of the items that `frame` marks."""
        left = frame.sum() - np.arange(len(rows))
        return cls(rows, 1 / left, draw_weight(left, frame.sum()), np.zeros_like(rows), frame[None])

    def then(self, later: "Design") -> "Design":
        parts = (
            later.rows,
            later.selection_prob,
            later.weight,
            later.frame + len(self.frames),
            later.frames,
        )
        own = (self.rows, self.selection_prob, self.weight, self.frame, self.frames)
        return Design(*map(np.concatenate, zip(own, parts, strict=True)))

    @cached_property
    def drawn(self) -> np.ndarray:
        return np.isfinite(self.selection_prob)

    @cached_property
    def density(self) -> np.ndarray:
        """For each item, how many draws it would get if each spread evenly over its frame."""
        draws = np.bincount(self.frame[self.drawn], minlength=len(self.frames))
        return (draws / self.frames.sum(1).clip(1)) @ self.frames

    @cached_property
    def strata(self) -> np.ndarray:
        """Numbers the groups of items that lie in the same frames."""
        strata = np.zeros(self.frames.shape[1], np.int64)
        for frame in self.frames:
            strata = np.unique(2 * strata + frame, return_inverse=True)[1]
        return strata


def draw_weight(left: np.ndarray, size: np.ndarray | int) -> np.ndarray:
    """The weight of a draw from `left` of a frame's `size` items (Farquhar et al., 2021).

    It makes uniform draws without replacement count equally.
    """
    return size / (left * np.maximum(left - 1, 1e-3))


@dataclass(frozen=True, eq=False)
class _Stratum:
    """The draws that could have reached one group of items, each with its `share` of their mean.

    `weights` are how many unchecked items each draw's residual stands for.
    """

    members: np.ndarray
    rows: np.ndarray
    share: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Sample:
    """All that is known of the true classes.

    Attributes:
        known: Each checked item's class, and -1 for every other.
        chances: Each item's class chances, by a model that did not see that item's own check.
            Without them, the checked items are taken to be a simple random sample.
        design: How the checks were chosen. Without it, the chances are taken at their word, and
            there is no interval.
    """

    known: np.ndarray
    chances: np.ndarray | None = field(default=None, repr=False)
    design: Design | None = None

    def agreement(
        self, rows: np.ndarray, labels: np.ndarray, blind: np.ndarray | None = None
    ) -> Interval | None:
        """The share of these labels, one for each of the rows, that are their item's true class.

        Args:
            blind: Where labels were shaped by the checks, each as it would be without its own.
        """
        known = self.known[rows]
        if self.chances is None:
            return _proportion((known == labels)[known != NONE], len(rows))
        if blind is None:
            return self._mean(rows, self.chances[rows, labels], known == labels, 0, 1)
        blind = np.where(known == NONE, labels, blind)
        gain, kept = (known == labels).sum() - (known == blind).sum(), blind != NONE
        before = self.agreement(rows[kept], blind[kept]) or Interval(0, 0, 0)
        after = (
            None if e is None else float(e * kept.sum() + gain) / len(rows) for e in astuple(before)
        )
        return Interval(*after)  # type: ignore[arg-type]

    def transition(
        self, rows: np.ndarray, labels: np.ndarray, true: int, given: int, share: float
    ) -> Interval | None:
        """The interval around the `share` of one true class's items that have one label."""
        assert self.chances is not None
        size = self.expected[rows, true].sum()
        if not self.design or size < 1:
            return Interval(share)
        scores = (labels == given) - share
        predicted, observed = self.chances[rows, true] * scores, (self.known[rows] == true) * scores
        found = self._mean(rows, predicted, observed, scores.clip(max=0), scores.clip(min=0))
        assert found and found.low is not None and found.high is not None
        ends = share + (np.array([found.low, found.high]) - found.value) * len(rows) / size
        return Interval(share, *ends.clip(0, 1).tolist())

    def mean(self, rows: np.ndarray, scores: np.ndarray) -> Interval | None:
        """The mean score of the rows, where `scores[i, k]` is row i's score if its class is k."""
        scores, known = scores.astype(float), self.known[rows]
        observed = scores[np.arange(len(rows)), known]
        if self.chances is not None:
            predicted = (self.chances[rows] * scores).sum(1)
            return self._mean(rows, predicted, observed, scores.min(1), scores.max(1))
        if not (checked := known != NONE).any():
            return None
        design = Design.uniform(rows[checked], np.isin(np.arange(len(self.known)), rows))
        predicted = np.full(len(rows), observed[checked].mean())
        plain = Sample(self.known, None, design)
        return plain._mean(rows, predicted, observed, scores.min(1), scores.max(1))

    def without_last(self, turns: int) -> "Sample | None":
        """The sample as it stood some turns ago, under today's chances, if it had any draw."""
        if not (design := self.design):
            return None
        end, known = len(design.rows) - turns, self.known.copy()
        known[design.rows[end:][design.rows[end:] != NONE]] = NONE
        earlier = replace(design, **{name: getattr(design, name)[:end] for name in _BY_TURN})
        return Sample(known, self.chances, earlier) if earlier.drawn.any() else None

    @cached_property
    def expected(self) -> np.ndarray:
        """Items by classes. Its sum over any items estimates their number in each true class."""
        assert self.chances is not None
        rows = np.flatnonzero(self.known != NONE)
        truth = np.eye(self.chances.shape[1])[self.known[rows]]
        expected = self.chances.astype(float)
        expected[rows] = truth + self.weights[rows, None] * (truth - expected[rows])
        return expected

    @cached_property
    def unsampled(self) -> np.ndarray:
        """Marks the unchecked items that no draw could have reached."""
        reached = self.design.density > 0 if self.design else False
        return (self.known == NONE) & ~np.asarray(reached)

    @cached_property
    def _strata(self) -> list[_Stratum]:
        if not (design := self.design):
            return []
        found = []
        for member in np.unique(design.strata, return_index=True)[1]:
            members = design.strata == design.strata[member]
            reaching = design.drawn & design.frames[design.frame, member]
            if reaching.any() and (self.known[members] == NONE).any():
                share = np.where(reaching, design.weight, 0) / design.weight[reaching].sum()
                # A term takes the model's word for each item that was checked at or after its turn.
                weights = np.where(reaching, share / design.selection_prob, 0) - share.cumsum()
                inside = (design.rows != NONE) & members[design.rows]
                found.append(_Stratum(members, np.where(inside, design.rows, NONE), share, weights))
        return found

    @cached_property
    def weights(self) -> np.ndarray:
        """For each item, how many unchecked items its residual stands for."""
        weights = np.zeros(len(self.known) + 1)
        for stratum in self._strata:
            np.add.at(weights, stratum.rows, stratum.weights)
        return weights[:-1]

    def _mean(
        self,
        rows: np.ndarray,
        predicted: np.ndarray,
        observed: np.ndarray,
        least: np.ndarray | int,
        most: np.ndarray | int,
    ) -> Interval | None:
        if not len(rows):
            return None
        checked, weights = self.known[rows] != NONE, self.weights[rows]
        residuals = np.where(checked, observed - predicted, 0)
        guess = (predicted + residuals).sum()
        room = np.where(checked, 0, [predicted - least, most - predicted])
        lowest, highest = guess - room[0].sum(), guess + room[1].sum()
        total = float(np.clip(guess + weights @ residuals, lowest, highest))
        if not self.design:
            return Interval(total / len(rows))
        # An item that was skipped, or out of every draw's reach, is counted both ways.
        unknown = room @ np.where(self.unsampled[rows], 1, weights.clip(0) + (weights != 0))
        down, up = (
            self._margins(rows, residuals, (predicted - least) * (most - predicted), room) + unknown
        )
        ends = np.clip([total - down, total + up], lowest, highest) / len(rows)
        return Interval(total / len(rows), *ends.tolist())

    def _margins(
        self, rows: np.ndarray, residuals: np.ndarray, doubt: np.ndarray, room: np.ndarray
    ) -> np.ndarray:
        """How far the total may lie below and above its estimate, by a score interval.

        A normal interval is too short where large residuals are rare. As in Wilson's, the variance
        here is that which would hold at the interval's end: it grows with the skew, and allows for
        residuals that no draw has met.
        """
        by_item = np.zeros((2, len(self.known) + 1))
        by_item[:, rows] = residuals, doubt
        variance, skew, surprise = 0.0, 0.0, np.zeros(2)
        for stratum in self._strata:
            drawn = stratum.share > 0
            weights, share = stratum.weights[drawn].clip(0), stratum.share[drawn]
            seen, foreseen = by_item[:, stratum.rows[drawn]]
            terms = (weights + 1) * seen
            terms = (terms - share * terms.sum()) * np.sqrt(weights / (weights + 1))
            spread = (terms**2).sum() * len(terms) / max(1, len(terms) - 1)
            # Draws that were calmer than the model foresaw may just have been lucky.
            variance += np.clip(
                (spread + weights * (weights + 1) @ foreseen) / 2, spread, _LUCK * spread
            )
            skew += (terms**3).sum()
            own, met = room[:, stratum.members[rows]], weights[stratum.rows[drawn] != NONE]
            unchecked = (stratum.members & (self.known == NONE)).sum()
            typical = max((met**2).sum() / max(met.sum(), 1e-9), unchecked / len(terms))
            surprise = np.maximum(surprise, typical * (own**2).sum(1) / own.sum(1).clip(1e-9))
        slope, margins = (
            np.array([-1, 1]) * skew / max(variance, 1e-12),
            Z * variance**0.5 + surprise,
        )
        for _ in range(20):
            margins = Z * np.hypot((variance + slope * margins).clip(0), surprise * margins) ** 0.5
        return margins


def _proportion(hits: np.ndarray, population: int) -> Interval | None:
    """Wilson's interval for a simple random sample, which closes as it covers the population."""
    if not len(hits):
        return None
    share = float(hits.mean())
    if len(hits) == population:
        return Interval(share, share, share)
    size = np.array(len(hits) * (population - 1) / (population - len(hits)))
    return Interval(share, *map(float, wilson(share * size, size)))


def checks_needed(rate: float, items: int, margin: float = 0.05) -> int:
    """The size of a simple random sample that measures this rate to within the margin."""
    endless = Z**2 * rate * (1 - rate) / margin**2
    return int(np.ceil(endless * items / (endless + items - 1)))


def assign(sample: Sample, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A true class for each label, so that each group has about as many of each as are expected.

    The likeliest items take each class. So a count in a table and the list behind it agree.
    """
    assert sample.chances is not None
    known, groups = sample.known[rows], np.unique(groups, return_inverse=True)[1]
    codes, members = (
        np.arange(sample.chances.shape[1]),
        one_hot(groups, groups.max(initial=0) + 1).T,
    )
    wrong = sample.expected[rows] - (known[:, None] == codes)
    wrong[np.arange(len(rows)), labels] = 0
    quotas = (members @ wrong).clip(0)
    quotas = (quotas * max(0, wrong.sum()) / max(1e-9, quotas.sum())).round()
    true = np.where(known == NONE, labels, known)
    for code in codes[quotas.any(0)]:
        free = np.flatnonzero((known == NONE) & (true == labels) & (quotas[groups, code] > 0))
        free = free[np.lexsort((-sample.chances[rows[free], code], groups[free]))]
        place = np.arange(len(free)) - np.searchsorted(groups[free], groups[free])
        true[free[place < quotas[groups[free], code]]] = code
    return true


def paired_gain(
    before: np.ndarray, after: np.ndarray, weights: np.ndarray | None = None
) -> Interval:
    """The gain in the share of right answers on the same items (Agresti and Min, 2005)."""
    weights = np.ones(len(before)) if weights is None else weights
    size = weights.sum() ** 2 / (weights**2).sum()
    won, lost = (np.average(a & ~b, weights=weights) for a, b in ((after, before), (before, after)))
    up, down = (won * size + 0.5) / (size + 2), (lost * size + 0.5) / (size + 2)
    margin = Z * np.sqrt((up + down - (up - down) ** 2) / (size + 2))
    return Interval(
        float(won - lost), *np.clip([up - down - margin, up - down + margin], -1, 1).tolist()
    )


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
