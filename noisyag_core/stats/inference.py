"""Estimates with intervals, from a few checked items and a model's predictions for the rest.

The target is a total over the items, θ = Σ y_i, where y_i depends on item i's true class. Draw t
picks item I_t with probability q_t among those not yet checked. With f_i the model's prediction of
y_i, and y_i itself once it is known, each draw gives an unbiased term

    (1)  θ_t = Σ f_i + (y_I - f_I) / q_t        active inference: Zrnic and Candès, 2024
    (2)  θ^  = Σ c_t θ_t / Σ c_t                with c_t from Farquhar, Gal and Rainforth, 2021

Collecting (2) by item gives θ^ = Σ f_i + Σ (1 + w_i) r_i over the checked items, where r = y - f is
a residual, and w_i the number of unchecked items that it stands for. Under uniform draws this is
the difference estimator, or prediction-powered inference (Angelopoulos et al., 2023).

`moments` gives its variance, as equations (3) and (4). `margin` gives its interval, as (5). The
last two are ours, and simulation tests their coverage. The model only lowers the variance.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from noisyag_core.stats.counts import NONE, Z, one_hot, wilson

PRECISE = 0.15
"""A single figure is given only where its interval reaches no further than this to each side."""
_MOST_INFLATION = 1.25
_BELOW_ABOVE = np.array([-1, 1])


@dataclass(frozen=True)
class Interval:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def wilson(cls, hits: float, trials: float) -> "Interval":
        return cls(float(hits / trials), *map(float, wilson(np.array(hits), np.array(trials))))

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    @property
    def is_precise(self) -> bool:
        return self.half_width <= PRECISE

    def complement(self) -> "Interval":
        """Return one minus this share."""
        return Interval(1 - self.value, 1 - self.high, 1 - self.low)

    def minus(self, other: "Interval") -> "Interval":
        """The difference of two independent estimates (Newcombe, 1998)."""
        below = np.hypot(self.value - self.low, other.high - other.value)
        above = np.hypot(self.high - self.value, other.value - other.low)
        gap = self.value - other.value
        return Interval(gap, float(gap - below), float(gap + above))

    def around(self, value: float, least: float = 0.0) -> "Interval":
        """Move the margins to a value of which this is the linear part: the delta method."""
        low, high = value + self.low - self.value, value + self.high - self.value
        return Interval(value, max(least, low), min(1.0, high))


def ends(interval: Interval | None, *, vague: bool = True) -> tuple[float, float, float]:
    """Return an interval as three cells of a table. Unless `vague`, a wide one has no value."""
    if interval is None:
        return np.nan, np.nan, np.nan
    return interval.value if vague or interval.is_precise else np.nan, interval.low, interval.high


@dataclass(frozen=True, eq=False)
class Design:
    """How the checked items were chosen. Each array has an entry for each of them, in order.

    Attributes:
        rows: The item, or -1 if it is none of those that are measured.
        selection_prob: The probability q_t with which this item was sampled, or NaN if it was
            picked for a reason.
        weight: The draw's weight c_t in the mean of the terms, which is fixed before the draw.
        frame: Which of the `frames` it was drawn from.
        frames: Frames by items. Each marks the items that a draw from it could have reached.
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

    @classmethod
    def weighted(cls, rows: np.ndarray, frame: np.ndarray, weights: np.ndarray) -> "Design":
        """A sample in which each item stands for so many of the frame's, itself included."""
        others = (weights * frame.sum() / weights.sum() - 1).clip(0)
        probs = 1 / (len(rows) * others + np.arange(1, len(rows) + 1))
        return cls(rows, probs, np.full(len(rows), 1 / frame.sum()), 0 * rows, frame[None])

    @classmethod
    def without_draws(cls, items: int) -> "Design":
        """The checked items stand only for themselves."""
        return cls.uniform(np.empty(0, int), np.zeros(items, bool))

    @cached_property
    def drawn(self) -> np.ndarray:
        """Marks the entries that are random draws."""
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
    """The weight c_t of a draw from `left` of a frame's `size` items (Farquhar et al., 2021).

    It makes uniform draws without replacement count equally.
    """
    return size / (left * np.maximum(left - 1, 1e-3))


def moments(
    residuals: np.ndarray, weights: np.ndarray, shares: np.ndarray, model_variances: np.ndarray
) -> tuple[float, float]:
    """Return the variance V and the third moment M₃ of an estimated total, from n draws.

    The variance is Horvitz and Thompson's, with Hájek's centring:

        (3)  V₀ = n / (n - 1) · Σ d_i²,    M₃ = Σ d_i³,    where
             d_i = √(w_i / (1 + w_i)) · ((1 + w_i) r_i - c_i Σ_j (1 + w_j) r_j)

    A small sample tends to understate it. So it is moved halfway to the variance that the model
    expects, if that is larger, but by no more than a quarter:

        (4)  V = clip((V₀ + Σ w_i (1 + w_i) v_i) / 2, V₀, 1.25 V₀)

    Args:
        residuals, weights: The r_i and w_i, each of shape (n,).
        shares: The c_i, scaled to sum to one.
        model_variances: The v_i, which is the variance of each drawn item's y by the model.
    """
    expanded = (1 + weights) * residuals
    deviations = np.sqrt(weights / (1 + weights)) * (expanded - shares * expanded.sum())
    draws = len(residuals)
    empirical = draws / max(1, draws - 1) * (deviations**2).sum()
    expected = weights * (1 + weights) @ model_variances
    variance = np.clip((empirical + expected) / 2, empirical, _MOST_INFLATION * empirical)
    return float(variance), float((deviations**3).sum())


def margin(variance: float, third_moment: float, unseen: float) -> float:
    """Return how far above its estimate a total may lie. For below, negate the third moment.

    As Wilson's does, the interval uses the variance that would hold at its end. The margin m solves

        (5)  m = z · (max(0, V + m · M₃ / V)² + (m · u)²)^¼

    where z = 1.96, and u is the `unseen` size of one term of a kind that no draw has met.

    Example:
        >>> round(margin(100, 0, 0), 1), round(margin(0, 0, 10), 1)
        (19.6, 38.4)
    """
    slope = third_moment / max(variance, 1e-12)

    def excess(m: float) -> float:
        return m - Z * np.hypot(max(0, variance + slope * m), unseen * m) ** 0.5

    tiny, most = 1e-9, 1 + Z * variance**0.5 + Z**2 * (abs(slope) + unseen)
    return brentq(excess, tiny, most, xtol=tiny) if excess(tiny) < 0 else 0.0


@dataclass(frozen=True, eq=False)
class Total:
    """An estimated total. The totals of independent sets of draws can be added.

    Attributes:
        variance, third_moment, unseen: The V, M₃ and u of equation (5).
        unknown: How far the items that no answer speaks for could move the total. Like the three
            above, it has an entry for below the value, and one for above.
    """

    value: float = 0.0
    variance: np.ndarray = field(default_factory=lambda: np.zeros(2))
    third_moment: np.ndarray = field(default_factory=lambda: np.zeros(2))
    unseen: np.ndarray = field(default_factory=lambda: np.zeros(2))
    unknown: np.ndarray = field(default_factory=lambda: np.zeros(2))

    def __add__(self, other: "Total") -> "Total":
        return Total(
            self.value + other.value,
            self.variance + other.variance,
            self.third_moment + other.third_moment,
            np.maximum(self.unseen, other.unseen),
            self.unknown + other.unknown,
        )

    def mean(self, items: int, possible: "Total") -> Interval:
        """Return the mean over so many items, within what is `possible` without any sampling."""
        lowest, highest = possible.value + _BELOW_ABOVE * possible.unknown
        value = float(np.clip(self.value, lowest, highest))
        margins = [*map(margin, self.variance, _BELOW_ABOVE * self.third_moment, self.unseen)]
        limits = np.clip(value + _BELOW_ABOVE * (self.unknown + margins), lowest, highest)
        return Interval(value / items, *(limits / items).tolist())


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The y of some distinct items, as far as it is known. Each array has an entry for each.

    Attributes:
        predicted: The model's prediction f.
        observed: The y itself, or NaN where the item is unchecked.
        least, most: The range that y could have.
    """

    rows: np.ndarray
    predicted: np.ndarray
    observed: np.ndarray
    least: np.ndarray
    most: np.ndarray

    @cached_property
    def residuals(self) -> np.ndarray:
        return np.nan_to_num(self.observed - self.predicted)

    @cached_property
    def room(self) -> np.ndarray:
        """Shape (2, items): how far each unchecked item's y could lie below its f, and above."""
        room = np.array([self.predicted - self.least, self.most - self.predicted])
        return room.clip(0) * np.isnan(self.observed)

    @property
    def possible(self) -> Total:
        """The total without any sampling, in which each unchecked item counts both ways."""
        return Total(float((self.predicted + self.residuals).sum()), unknown=self.room.sum(1))


@dataclass(frozen=True, eq=False)
class _Stratum:
    """The draws that could have reached one group of items.

    Attributes:
        members: Marks the group's items.
        rows: For each entry of the design, its item, or -1 if that is no member.
        shares, weights: Each entry's c_i, scaled to sum to one, and its w_i.
    """

    members: np.ndarray
    rows: np.ndarray
    shares: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Sample:
    """All that is known of the true classes.

    Attributes:
        known: Each checked item's class, and -1 for every other.
        pred_probs: Items by classes, by a model that did not see each item's own check.
        design: How the checks were chosen. Without it, they are taken as a simple random sample.
    """

    known: np.ndarray
    pred_probs: np.ndarray | None = field(default=None, repr=False)
    design: Design | None = None

    def agreement(self, rows: np.ndarray, labels: np.ndarray) -> Interval | None:
        """Return the share of these labels, one for each row, that are their item's true class."""
        known = self.known[rows]
        if self.design is None:
            return _proportion((known == labels)[known != NONE], len(rows))
        predicted = None if self.pred_probs is None else self.pred_probs[rows, labels]
        return self._mean(rows, predicted, known == labels, np.zeros(len(rows)), np.ones(len(rows)))

    def mean(self, rows: np.ndarray, scores: np.ndarray) -> Interval | None:
        """Return the rows' mean score, where `scores[i, k]` is row i's score if its class is k."""
        scores = scores.astype(float)
        observed = scores[np.arange(len(rows)), self.known[rows]]
        predicted = None if self.pred_probs is None else (self.pred_probs[rows] * scores).sum(1)
        return self._mean(rows, predicted, observed, scores.min(1), scores.max(1))

    def _mean(
        self,
        rows: np.ndarray,
        predicted: np.ndarray | None,
        observed: np.ndarray,
        least: np.ndarray,
        most: np.ndarray,
    ) -> Interval | None:
        """Without a model, the mean of the checked rows is the prediction for every row."""
        checked = self.known[rows] != NONE
        if not len(rows) or (predicted is None and not checked.any()):
            return None
        if predicted is None:
            predicted = np.full(len(rows), observed[checked].mean()).clip(least, most)
        frame = np.isin(np.arange(len(self.known)), rows)
        sample = (
            self if self.design else Sample(self.known, None, Design.uniform(rows[checked], frame))
        )
        outcomes = Outcomes(rows, predicted, np.where(checked, observed, np.nan), least, most)
        return sample.total(outcomes).mean(len(rows), outcomes.possible)

    def total(self, outcomes: Outcomes) -> Total:
        """Estimate the total of the outcomes, by equation (2).

        An item that no draw could reach counts both ways. So does one that was chosen and has no
        answer, together with the items that it would have stood for.
        """
        assert self.design
        rows, weights = outcomes.rows, self.weights[outcomes.rows]
        was_chosen = np.isin(rows, self.design.rows)
        unknown = np.where(self.design.density[rows] > 0, weights.clip(0) + was_chosen, 1)
        value = outcomes.possible.value + weights @ outcomes.residuals
        total = Total(value, unknown=outcomes.room @ unknown)
        return sum((self._sampling_error(each, outcomes) for each in self._strata), total)

    def _sampling_error(self, stratum: _Stratum, outcomes: Outcomes) -> Total:
        """Return one stratum's V, M₃ and u, as a total of zero."""
        is_draw = stratum.shares > 0
        rows, weights = stratum.rows[is_draw], stratum.weights[is_draw].clip(0)
        variances = (outcomes.predicted - outcomes.least) * (outcomes.most - outcomes.predicted)
        by_item = np.zeros((4, len(self.known) + 1))
        by_item[:, outcomes.rows] = outcomes.residuals, variances, *outcomes.room
        residuals, variances, below, above = by_item[:, rows]
        # Counting the unanswered draws one way or the other has a sampling error of its own.
        plain, *sides = (
            moments(each, weights, stratum.shares[is_draw], variances)
            for each in (residuals, residuals - below, residuals + above)
        )
        variance, third_moment = np.transpose([max(plain, side) for side in sides])

        # An unseen term is a typical weight times a typical room, within all the room there is.
        own, room = weights[rows != NONE], outcomes.room[:, stratum.members[outcomes.rows]]
        unchecked = (stratum.members & (self.known == NONE)).sum()
        weight = max((own**2).sum() / max(own.sum(), 1e-9), unchecked / len(rows))
        unseen = weight * (room**2).sum(1) / room.sum(1).clip(1e-9)
        return Total(0, variance, third_moment, unseen.clip(max=room.sum() / Z**2))

    def expected(self, rows: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Return rows by classes, whose sum estimates the rows' number in each true class.

        Args:
            known: The class of each of the rows, or -1.
        """
        assert self.pred_probs is not None
        expected, checked = self.pred_probs[rows].astype(float), known != NONE
        truth = one_hot(known[checked], expected.shape[1]).toarray()
        expected[checked] = truth + self.weights[rows[checked], None] * (truth - expected[checked])
        return expected

    @cached_property
    def _strata(self) -> list[_Stratum]:
        if not (design := self.design):
            return []
        found = []
        for member in np.unique(design.strata, return_index=True)[1]:
            members = design.strata == design.strata[member]
            reaching = design.drawn & design.frames[design.frame, member]
            if reaching.any() and (self.known[members] == NONE).any():
                shares = np.where(reaching, design.weight, 0) / design.weight[reaching].sum()
                # A term takes the model's word for each item that was checked at or after its draw.
                weights = np.where(reaching, shares / design.selection_prob, 0) - shares.cumsum()
                rows = np.where((design.rows != NONE) & members[design.rows], design.rows, NONE)
                found.append(_Stratum(members, rows, shares, weights))
        return found

    @cached_property
    def weights(self) -> np.ndarray:
        """For each item, its w_i: how many unchecked items its residual stands for."""
        weights = np.zeros(len(self.known) + 1)
        for stratum in self._strata:
            np.add.at(weights, stratum.rows, stratum.weights)
        return weights[:-1]


def _proportion(hits: np.ndarray, population: int) -> Interval | None:
    """Wilson's interval for a simple random sample, which closes as it covers the population."""
    if not len(hits):
        return None
    share = float(hits.mean())
    if len(hits) == population:
        return Interval(share, share, share)
    size = len(hits) * (population - 1) / (population - len(hits))
    return replace(Interval.wilson(share * size, size), value=share)


def checks_needed(rate: float, items: int, half_width: float = 0.05) -> int:
    """The size of a simple random sample that measures this rate to within the half-width."""
    endless = Z**2 * rate * (1 - rate) / half_width**2
    return int(np.ceil(endless * items / (endless + items - 1)))


def paired_gain(
    before: np.ndarray, after: np.ndarray, weights: np.ndarray | None = None
) -> Interval:
    """The gain in the share of right answers on the same items (Agresti and Min, 2005)."""
    weights = np.ones(len(before)) if weights is None else weights
    size = weights.sum() ** 2 / (weights**2).sum()
    won, lost = (np.average(a & ~b, weights=weights) for a, b in ((after, before), (before, after)))
    up, down = (won * size + 0.5) / (size + 2), (lost * size + 0.5) / (size + 2)
    reach = Z * np.sqrt((up + down - (up - down) ** 2) / (size + 2))
    return Interval(
        float(won - lost), *np.clip([up - down - reach, up - down + reach], -1, 1).tolist()
    )


@dataclass(frozen=True, eq=False)
class Superpopulation:
    """Takes the items with a `known` class as a random sample of endlessly many like them.

    It answers as a `Sample` does. That describes one dataset, so its intervals close once every
    item is known, and it cannot then say whether a gap would hold on other items.
    """

    known: np.ndarray

    def agreement(self, rows: np.ndarray, labels: np.ndarray) -> Interval | None:
        """The share of these labels, one for each of the rows, that are their item's true class."""
        hits = (self.known[rows] == labels)[self.known[rows] != NONE]
        return Interval.wilson(hits.sum(), len(hits)) if len(hits) else None

    def mean(self, rows: np.ndarray, scores: np.ndarray) -> Interval | None:
        """The mean score of the rows, where `scores[i, k]` is row i's score if its class is k.

        As Agresti and Caffo do for a difference of shares, it adds imagined items at both
        extremes, so that a few items with equal scores give no interval of zero width.
        """
        if not len(kept := np.flatnonzero(self.known[rows] != NONE)):
            return None
        observed, extremes = scores[kept, self.known[rows[kept]]], (scores.min(), scores.max())
        padded = np.r_[observed, extremes].astype(float)
        reach = Z * padded.std() / np.sqrt(len(observed))
        value = float(observed.mean())
        return Interval(value, *np.clip([value - reach, value + reach], *extremes).tolist())


def in_general(share: Interval, items: int) -> Interval:
    """Widen the share on some items, so that it holds for others like them."""
    by_chance = Interval.wilson(share.value * items, items).complement()
    return share.minus(by_chance).around(share.value)
