"""Estimates with intervals, from a few checked items and a model's predictions for the rest.

The target is a total over the dataset, θ = Σ y_i, where y_i depends on item i's true class. Draw t
picks item I_t with probability q_t among those not yet checked. With f_i the model's prediction of
y_i, and y_i itself once it is known, each draw gives an unbiased term

    (1)  θ_t = Σ f_i + (y_I - f_I) / q_t        active inference: Zrnic and Candès, 2024
    (2)  θ^  = Σ c_t θ_t / Σ c_t                with c_t from Farquhar, Gal and Rainforth, 2021

Collecting (2) by item gives θ^ = Σ f_i + Σ (1 + w_i) r_i over the checked items, where r = y - f is
a residual, and w_i the number of unchecked items that it stands for. Under uniform draws this is
the difference estimator, or prediction-powered inference (Angelopoulos et al., 2023). The variance
is Horvitz and Thompson's, with Hájek's centring:

    (3)  V = n / (n - 1) · Σ w_i / (1 + w_i) · ((1 + w_i) r_i - c_i Σ_j (1 + w_j) r_j / Σ c)²

As Wilson's does, the interval uses the variance that would hold at its end. Its margin m solves

    (4)  m = z · ((V ± m · M₃ / V)² + (m · u)²)^¼

where M₃ is the terms' third moment, and u the size of one term of a kind that no draw has met. That
last step is ours, and simulation tests its coverage. The model only lowers the variance.
"""

from dataclasses import astuple, dataclass, field, replace
from functools import cached_property

import numpy as np

from noisyag_core.stats.counts import NONE, Z, one_hot, wilson

PRECISE = 0.15
"""A single figure is given only where its interval reaches no further than this to each side."""
_MOST_INFLATION = 1.25
_BY_TURN = ("rows", "selection_prob", "weight", "frame")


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
        """The share that this one leaves."""
        return Interval(1 - self.value, 1 - self.high, 1 - self.low)

    def minus(self, other: "Interval") -> "Interval":
        """The difference of two independent estimates (Newcombe, 1998)."""
        below = np.hypot(self.value - self.low, other.high - other.value)
        above = np.hypot(self.high - self.value, other.value - other.low)
        gap = self.value - other.value
        return Interval(gap, float(gap - below), float(gap + above))

    def around(self, value: float, least: float = 0.0) -> "Interval":
        """Its margins about another value, of which it is the linear part: the delta method."""
        low, high = value + self.low - self.value, value + self.high - self.value
        return Interval(value, max(least, low), min(1.0, high))


def ends(interval: Interval | None, *, vague: bool = True) -> tuple[float, float, float]:
    """Its value, low and high, as cells of a table. Unless `vague`, a wide one has no value."""
    if interval is None:
        return np.nan, np.nan, np.nan
    return interval.value if vague or interval.is_precise else np.nan, interval.low, interval.high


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

    @classmethod
    def weighted(cls, rows: np.ndarray, frame: np.ndarray, weights: np.ndarray) -> "Design":
        """A sample in which each item stands for so many of the frame's, itself included."""
        others = (weights * frame.sum() / weights.sum() - 1).clip(0)
        probs = 1 / (len(rows) * others + np.arange(1, len(rows) + 1))
        return cls(rows, probs, np.full(len(rows), 1 / frame.sum()), 0 * rows, frame[None])

    def then(self, later: "Design") -> "Design":
        later = replace(later, frame=later.frame + len(self.frames))
        names = (*_BY_TURN, "frames")
        return Design(*(np.concatenate([getattr(self, n), getattr(later, n)]) for n in names))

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
    """The weight c_t of a draw from `left` of a frame's `size` items (Farquhar et al., 2021).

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
        pred_probs: Each item's class probabilities, by a model that did not see that item's own
            check. Without them, the checked items are taken to be a simple random sample.
        design: How the checks were chosen.
    """

    known: np.ndarray
    pred_probs: np.ndarray | None = field(default=None, repr=False)
    design: Design | None = None

    def agreement(
        self, rows: np.ndarray, labels: np.ndarray, out_of_sample: np.ndarray | None = None
    ) -> Interval | None:
        """The share of these labels, one for each of the rows, that are their item's true class.

        Args:
            out_of_sample: Where checks shaped the labels, each without its own item's check.
        """
        known = self.known[rows]
        if self.pred_probs is None:
            return _proportion((known == labels)[known != NONE], len(rows))
        if out_of_sample is None:
            return self._mean(rows, self.pred_probs[rows, labels], known == labels, 0, 1)
        out_of_sample = np.where(known == NONE, labels, out_of_sample)
        gain, kept = (known == labels).sum() - (known == out_of_sample).sum(), out_of_sample != NONE
        before = self.agreement(rows[kept], out_of_sample[kept]) or Interval(0, 0, 0)
        return Interval(*(float(end * kept.sum() + gain) / len(rows) for end in astuple(before)))

    def transition(
        self, rows: np.ndarray, labels: np.ndarray, true: int, given: int, share: float
    ) -> Interval | None:
        """The interval around the `share` of one true class's items that have one label."""
        assert self.pred_probs is not None
        size = self.expected[rows, true].sum()
        if size < 1:
            return None
        scores = (labels == given) - share
        predicted, observed = (
            self.pred_probs[rows, true] * scores,
            (self.known[rows] == true) * scores,
        )
        found = self._mean(rows, predicted, observed, scores.clip(max=0), scores.clip(min=0))
        assert found
        limits = share + (np.array([found.low, found.high]) - found.value) * len(rows) / size
        return Interval(share, *limits.clip(0, 1).tolist())

    def mean(self, rows: np.ndarray, scores: np.ndarray) -> Interval | None:
        """The mean score of the rows, where `scores[i, k]` is row i's score if its class is k."""
        scores, known = scores.astype(float), self.known[rows]
        observed = scores[np.arange(len(rows)), known]
        if self.pred_probs is not None:
            predicted = (self.pred_probs[rows] * scores).sum(1)
            return self._mean(rows, predicted, observed, scores.min(1), scores.max(1))
        if not (checked := known != NONE).any():
            return None
        design = Design.uniform(rows[checked], np.isin(np.arange(len(self.known)), rows))
        predicted = np.full(len(rows), observed[checked].mean())
        plain = Sample(self.known, None, design)
        return plain._mean(rows, predicted, observed, scores.min(1), scores.max(1))

    def without_last(self, turns: int) -> "Sample | None":
        """The sample as it stood some turns ago, under today's model, if it had any draw."""
        if not (design := self.design):
            return None
        end, known = len(design.rows) - turns, self.known.copy()
        known[design.rows[end:][design.rows[end:] != NONE]] = NONE
        earlier = replace(design, **{name: getattr(design, name)[:end] for name in _BY_TURN})
        return Sample(known, self.pred_probs, earlier) if earlier.drawn.any() else None

    @cached_property
    def expected(self) -> np.ndarray:
        """Items by classes. Its sum over any items estimates their number in each true class."""
        assert self.pred_probs is not None
        rows = np.flatnonzero(self.known != NONE)
        truth = np.eye(self.pred_probs.shape[1])[self.known[rows]]
        expected = self.pred_probs.astype(float)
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
        """Equation (2), for each row's `predicted` f, its `observed` y, and the range of that y."""
        if not len(rows):
            return None
        checked, weights = self.known[rows] != NONE, self.weights[rows]
        residuals = np.where(checked, observed - predicted, 0)
        known_part = (predicted + residuals).sum()
        room = np.where(checked, 0, [predicted - least, most - predicted])
        lowest, highest = known_part - room[0].sum(), known_part + room[1].sum()
        total = float(np.clip(known_part + weights @ residuals, lowest, highest))
        # An item that was skipped, held back or out of every draw's reach is counted both ways.
        had_turn = np.isin(rows, self.design.rows if self.design else ())
        unknown = room @ np.where(self.unsampled[rows], 1, weights.clip(0) + had_turn)
        variances, unanswered = (predicted - least) * (most - predicted), room * had_turn
        margins = self._margins(rows, residuals, variances, room)
        if unanswered.any():  # Each of the two ways has a sampling error of its own.
            for side, sign in enumerate((-1, 1)):
                filled = self._margins(rows, residuals + sign * unanswered[side], variances, room)
                margins[side] = max(margins[side], filled[side])
        down, up = margins + unknown
        limits = np.clip([total - down, total + up], lowest, highest) / len(rows)
        return Interval(total / len(rows), *limits.tolist())

    def _margins(
        self, rows: np.ndarray, residuals: np.ndarray, variances: np.ndarray, room: np.ndarray
    ) -> np.ndarray:
        """Equations (3) and (4): how far the total may lie below and above its estimate.

        Args:
            variances: Each row's variance, by the model.
            room: How far each unchecked row's y could lie below its f, and above it.
        """
        by_item = np.zeros((2, len(self.known) + 1))
        by_item[:, rows] = residuals, variances
        variance, third_moment, unseen = 0.0, 0.0, np.zeros(2)
        for stratum in self._strata:
            drawn = stratum.share > 0
            weights, share = stratum.weights[drawn].clip(0), stratum.share[drawn]
            observed, modelled = by_item[:, stratum.rows[drawn]]
            terms = (weights + 1) * observed
            terms = (terms - share * terms.sum()) * np.sqrt(weights / (weights + 1))
            empirical = (terms**2).sum() * len(terms) / max(1, len(terms) - 1)
            # A small sample understates the variance, so lean towards the model's own.
            variance += np.clip(
                (empirical + weights * (weights + 1) @ modelled) / 2,
                empirical,
                _MOST_INFLATION * empirical,
            )
            third_moment += (terms**3).sum()
            own, met = room[:, stratum.members[rows]], weights[stratum.rows[drawn] != NONE]
            unchecked = (stratum.members & (self.known == NONE)).sum()
            typical = max((met**2).sum() / max(met.sum(), 1e-9), unchecked / len(terms))
            unseen = np.maximum(unseen, typical * (own**2).sum(1) / own.sum(1).clip(1e-9))
        slope = np.array([-1, 1]) * third_moment / max(variance, 1e-12)
        margins = Z * variance**0.5 + unseen
        for _ in range(20):
            margins = Z * np.hypot((variance + slope * margins).clip(0), unseen * margins) ** 0.5
        return margins


def _proportion(hits: np.ndarray, population: int) -> Interval | None:
    """Wilson's interval for a simple random sample, which closes as it covers the population."""
    if not len(hits):
        return None
    share = float(hits.mean())
    if len(hits) == population:
        return Interval(share, share, share)
    size = len(hits) * (population - 1) / (population - len(hits))
    return replace(Interval.wilson(share * size, size), value=share)


def checks_needed(rate: float, items: int, margin: float = 0.05) -> int:
    """The size of a simple random sample that measures this rate to within the margin."""
    endless = Z**2 * rate * (1 - rate) / margin**2
    return int(np.ceil(endless * items / (endless + items - 1)))


def assign(sample: Sample, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A true class for each label, so that each group has about as many of each as are expected.

    The likeliest items take each class. So a count in a table and the list behind it agree.
    """
    assert sample.pred_probs is not None
    known, groups = sample.known[rows], np.unique(groups, return_inverse=True)[1]
    codes, members = (
        np.arange(sample.pred_probs.shape[1]),
        one_hot(groups, groups.max(initial=0) + 1).T,
    )
    wrong = sample.expected[rows] - (known[:, None] == codes)
    wrong[np.arange(len(rows)), labels] = 0
    quotas = (members @ wrong).clip(0)
    quotas = (quotas * max(0, wrong.sum()) / max(1e-9, quotas.sum())).round()
    true = np.where(known == NONE, labels, known)
    for code in codes[quotas.any(0)]:
        free = np.flatnonzero((known == NONE) & (true == labels) & (quotas[groups, code] > 0))
        free = free[np.lexsort((-sample.pred_probs[rows[free], code], groups[free]))]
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
        margin = Z * padded.std() / np.sqrt(len(observed))
        value = float(observed.mean())
        return Interval(value, *np.clip([value - margin, value + margin], *extremes).tolist())


def in_general(share: Interval, items: int) -> Interval:
    """Widen the share on some items, so that it holds for others like them."""
    by_chance = Interval.wilson(share.value * items, items).complement()
    return share.minus(by_chance).around(share.value)
