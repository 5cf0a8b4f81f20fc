"""The agreement figures, on the items with two or more labels.

Every figure is a function of weighted sums over items. Weights of one give the figure, and
resampled weights give its bootstrap standard error e.

A bootstrap knows only the items that it saw, so ten items that agree would give an interval of 1
to 1. We therefore imagine one more item, as Clopper and Pearson's interval does for a share. If an
item with two different labels would lower the figure by d, the interval starts d + 1.96 √(e² + d²)
below it. The upper end is the same, with an item on which two labels agree on the rarest class.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from noisyag_core import messages
from noisyag_core.results import Result
from noisyag_core.stats.counts import Z, one_hot
from noisyag_core.stats.seeds import stream
from noisyag_core.stats.votes import Votes

FIGURES = {
    "observed_agreement": "Observed agreement",
    "cohen_kappa": "Cohen's κ",
    "fleiss_kappa": "Fleiss' κ",
    "gwet_ac1": "Gwet's AC1",
    "krippendorff_alpha": "Krippendorff's α",
}
ORDINAL_FIGURES = {"ordinal_alpha": "Ordinal α", "weighted_kappa": "Weighted κ"}
"""Those for a scale, on which a near miss counts for less than a far one."""
RESAMPLES = 200
_FEWEST_SHARED = 30
_MOST_PAIRS = 10_000_000
_CELLS = 2_000_000


@dataclass(frozen=True, repr=False)
class Agreement(Result):
    """How far the annotators agree. Each of the `figures` is also an attribute.

    Attributes:
        figures: Each figure's value, or `None` where it is undefined.
        intervals: Each figure's 95% bootstrap interval.
        pairs: The annotators `first` and `second`, their shared `items` and their `kappa`,
            and on a scale their `weighted_kappa`.
    """

    items: int
    figures: dict[str, float | None]
    intervals: dict[str, tuple[float, float] | None]
    pairs: pd.DataFrame
    notes: tuple[str, ...]

    def __getattr__(self, name: str) -> float | None:
        if name not in FIGURES | ORDINAL_FIGURES:
            raise AttributeError(name)
        return self.figures.get(name)

    @property
    def finding(self) -> str:
        return messages.annotators.agreement(self) if self.items else self.notes[0]

    @property
    def titles(self) -> dict[str, str]:
        """The names of the figures that were measured, the headline first."""
        titles = ORDINAL_FIGURES | {"krippendorff_alpha": ""} | FIGURES
        if "ordinal_alpha" in self.figures:
            titles["krippendorff_alpha"] = "Nominal α"
        return {name: title for name, title in titles.items() if name in self.figures}

    @property
    def headline(self) -> tuple[str, float | None]:
        """Krippendorff's α with its title. On a scale it is the ordinal one."""
        name, title = next(iter(self.titles.items()))
        return title, self.figures[name]

    def table(self) -> pd.DataFrame:
        rows = [
            (title, self.figures[k], *(self.intervals[k] or (None, None)))
            for k, title in self.titles.items()
        ]
        return pd.DataFrame(rows, columns=["figure", "value", "95% from", "to"])


def krippendorff_alpha(votes: Votes, ordered: bool = False) -> float | None:
    """Return Krippendorff's α with no interval. It is the ordinal one for `ordered` classes."""
    shared = votes.per_item[votes.rows] > 1
    if not shared.any():
        return None
    items = np.unique(votes.rows[shared], return_inverse=True)[1]
    pooled = _Pooled(items, votes.labels[shared], votes.n_classes)
    ones = np.ones((len(pooled.sizes), 1))
    alpha = (pooled.ordinal_alpha(ones) if ordered else pooled.figures(ones)[-1]).item()
    return None if np.isnan(alpha) else alpha


def measure_agreement(votes: Votes, seed: int, ordered: bool = False) -> Agreement:
    """Measure the `FIGURES`, and for `ordered` classes the `ORDINAL_FIGURES` too."""
    names = [*FIGURES, *(ORDINAL_FIGURES if ordered else ())]
    rows, annotators, labels = votes
    shared = votes.per_item[rows] > 1
    if not shared.any():
        nobody = pd.DataFrame(columns=["first", "second", "items", "kappa"], dtype=int)
        note = messages.annotators.no_overlap()
        return Agreement(0, dict.fromkeys(names), dict.fromkeys(names), nobody, (note,))
    items = np.unique(rows[shared], return_inverse=True)[1]
    annotators, labels, count = annotators[shared], labels[shared], int(items.max()) + 1
    used, uses = np.unique(labels, return_counts=True)
    # The two imagined items come last. They count only where a column of weights says so.
    items = np.r_[items, count, count, count + 1, count + 1]
    annotators = np.r_[annotators, annotators[:2], annotators[:2]]
    labels = np.r_[labels, 0, votes.n_classes - 1, [used[uses.argmin()]] * 2]
    pooled = _Pooled(items, labels, votes.n_classes)
    paired = _Paired(items, annotators, labels, votes.n_classes)

    def measure(weights: np.ndarray) -> np.ndarray:
        observed, *corrected = pooled.figures(weights)
        figures = [observed, _mean(paired.kappas(weights)), *corrected]
        if ordered:
            figures += [pooled.ordinal_alpha(weights), _mean(paired.weighted_kappas(weights))]
        return np.array(figures)

    weights = np.vstack([np.ones((count, 3)), np.eye(2, 3, 1)])
    ones, (values, *imagined) = weights[:, :1], measure(weights).T
    rng = stream(seed, "bootstrap")
    at_once = int(np.clip(_CELLS // max(count, paired.cells), 1, RESAMPLES))
    draws = [measure(_resample(count, at_once, rng)) for _ in range(-(-RESAMPLES // at_once))]
    shifts = np.abs(imagined - values)
    below, above = shifts + Z * np.hypot(shifts, pd.DataFrame(np.hstack(draws)).std(axis=1).values)
    ends = np.clip([values - below, values + above], -1, 1).T.tolist()

    pairs = pd.DataFrame({"first": paired.first, "second": paired.second})
    pairs["items"] = (paired.shared @ ones)[:, 0].astype(int)
    pairs["kappa"] = paired.kappas(ones)[:, 0]
    if ordered:
        pairs["weighted_kappa"] = paired.weighted_kappas(ones)[:, 0]
    notes = []
    if np.isnan(values).any():
        notes.append(messages.annotators.one_class())
    if len(pairs) > 1 and (usual := int(pairs["items"].median())) < _FEWEST_SHARED:
        notes.append(messages.annotators.sparse_pairs(pairs=len(pairs), usual=usual))
    if paired.stride > 1:
        notes.append(messages.annotators.kappa_sampled(paired.stride))
    return Agreement(
        items=count,
        figures={k: None if np.isnan(v) else float(v) for k, v in zip(names, values, strict=True)},
        intervals={
            name: None if np.isnan(low + high) else (low, high)
            for name, (low, high) in zip(names, ends, strict=True)
        },
        pairs=pairs,
        notes=tuple(notes),
    )


def _resample(count: int, times: int, rng: np.random.Generator) -> np.ndarray:
    """Return bootstrap weights, (count + 2, times), with none for the two imagined items."""
    drawn = [np.bincount(rng.integers(count, size=count), None, count + 2) for _ in range(times)]
    return np.stack(drawn, axis=1, dtype=float)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(np.abs(below) < 1e-12, np.nan, below)


def _mean(kappas: np.ndarray) -> np.ndarray:
    """Return the mean kappa over the pairs for which it is defined."""
    return _ratio(np.nansum(kappas, 0), np.isfinite(kappas).sum(0))


def _beyond_chance(observed: np.ndarray, chance: np.ndarray) -> np.ndarray:
    return _ratio(observed - chance, 1 - chance)


class _Pooled:
    """The figures that do not ask who gave a label."""

    def __init__(self, items: np.ndarray, labels: np.ndarray, classes: int) -> None:
        self.sizes = np.bincount(items)
        shape = (classes, len(self.sizes))
        self.counts = sparse.csr_array((np.ones(len(items)), (labels, items)), shape=shape)
        self.shares = sparse.csr_array(self.counts / self.sizes)
        self.agreeing = (self.counts.power(2).sum(0) - self.sizes) / (self.sizes * (self.sizes - 1))

    def figures(self, weights: np.ndarray) -> list[np.ndarray]:
        """Return the observed agreement, Fleiss' κ, Gwet's AC1 and Krippendorff's α.

        Args:
            weights: (items, resamples). Each figure has a value for each column.
        """
        observed = self.agreeing @ weights / weights.sum(0)
        alike = ((self.shares @ weights / weights.sum(0)) ** 2).sum(0)
        gwet = _ratio(1 - alike, np.array(self.counts.shape[0] - 1))
        totals, labels = self.counts @ weights, self.sizes @ weights
        by_label = (self.agreeing * self.sizes) @ weights / labels
        drawn_alike = (totals * (totals - 1)).sum(0) / (labels * (labels - 1))
        return [
            observed,
            _beyond_chance(observed, alike),
            _beyond_chance(observed, gwet),
            _beyond_chance(by_label, drawn_alike),
        ]

    def ordinal_alpha(self, weights: np.ndarray) -> np.ndarray:
        """Krippendorff's ordinal distance is the squared difference of two classes' mid-ranks."""
        totals, labels = self.counts @ weights, self.sizes @ weights
        ranks = (totals.cumsum(0) - totals / 2) / labels - 0.5
        sizes = self.sizes[:, None]
        within = (sizes * (self.counts.T @ ranks**2) - (self.counts.T @ ranks) ** 2) / (sizes - 1)
        overall = (totals * ranks**2).sum(0) * labels / (labels - 1)
        return 1 - _ratio((within * weights).sum(0), overall)


class _Paired:
    """Cohen's kappa for each pair of annotators that share an item."""

    def __init__(
        self, items: np.ndarray, annotators: np.ndarray, labels: np.ndarray, classes: int
    ) -> None:
        sizes = np.bincount(items)
        self.stride = -(-int((sizes * (sizes - 1) // 2).sum()) // _MOST_PAIRS)
        later = np.cumsum(sizes)[items] - np.arange(len(items)) - 1
        later[items % self.stride > 0] = 0
        one = np.repeat(np.arange(len(items)), later)
        other = one + 1 + np.arange(len(one)) - np.repeat(np.cumsum(later) - later, later)
        swap = annotators[one] > annotators[other]
        one, other = np.where(swap, other, one), np.where(swap, one, other)

        width = annotators.max() + 1
        pairs, pair = np.unique(annotators[one] * width + annotators[other], return_inverse=True)
        self.first, self.second = np.divmod(pairs, width)
        said = np.stack([labels[one], labels[other]])
        cells, cell = np.unique(pair * classes + said, return_inverse=True)
        self.cells = len(cells)

        def sums(into: np.ndarray, size: int, values: np.ndarray | int = 1) -> sparse.csr_array:
            entries = (np.ones(len(one)) * values, (into, items[one]))
            return sparse.csr_array(entries, shape=(size, len(sizes)))

        self.shared = sums(pair, len(pairs))
        self.agreed = sums(pair, len(pairs), said[0] == said[1])
        self.margins = [sums(side, len(cells)) for side in cell]
        self.by_pair = one_hot(cells // classes, len(pairs)).T
        self.steps = (cells % classes)[:, None]
        self.apart = sums(pair, len(pairs), (said[0] - said[1]) ** 2)

    def kappas(self, weights: np.ndarray) -> np.ndarray:
        shared = self.shared @ weights
        alike = self.by_pair @ ((self.margins[0] @ weights) * (self.margins[1] @ weights))
        return _beyond_chance(_ratio(self.agreed @ weights, shared), _ratio(alike, shared**2))

    def weighted_kappas(self, weights: np.ndarray) -> np.ndarray:
        """Return each pair's kappa where a disagreement costs the square of its steps."""
        one, other = (margin @ weights for margin in self.margins)
        squares = self.by_pair @ ((one + other) * self.steps**2)
        product = (self.by_pair @ (one * self.steps)) * (self.by_pair @ (other * self.steps))
        by_chance = squares - 2 * _ratio(product, self.shared @ weights)
        return 1 - _ratio(self.apart @ weights, by_chance)
