"""What is wrong with the items themselves: copies, leaks, strays, and classes that overlap."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.results import Result, plain
from noisyag_core.stats.copies import linked
from noisyag_core.stats.counts import NONE, count_pairs, one_hot, wilson
from noisyag_core.stats.inputs import at_unit_length
from noisyag_core.stats.text_scores import nearest

_NEIGHBOURS = 10
_COPY = 0.125
"""Near-copies lie closer than this share of the usual distance to the nearest item."""
_STRAY, _FAR_OUT = 0.55, 3.0
"""A stray's fit to its best class is under this share of the usual, and so many deviations off."""
_OVERLAP = 0.5
"""Two classes overlap if they are neighbours at least this share as often as one class would be."""
FINDINGS = {
    "conflicts": messages.audit.conflicts,
    "leaks": messages.audit.leaks,
    "outliers": messages.audit.outliers,
    "duplicates": messages.audit.duplicates,
}
"""In the order in which to fix them. Overlapping classes come before all."""


def neighbourhoods(features: np.ndarray, labels: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """What an `Audit` needs. Rows of `features` beyond the labels' are held out for testing."""
    points, items = at_unit_length(features), len(labels)
    neighbours = nearest(points, _NEIGHBOURS)
    cosines = np.column_stack([np.einsum("id,id->i", points, points[n]) for n in neighbours.T])
    distances = np.where((neighbours == NONE) | ~points.any(1, keepdims=True), np.inf, 1 - cosines)
    apart = distances[:, 0][np.isfinite(distances[:, 0]) & (distances[:, 0] > 1e-5)]
    is_copy = distances <= max(1e-5, _COPY * np.median(apart) if len(apart) else 0)
    pairs = np.column_stack([is_copy.nonzero()[0], neighbours[is_copy]])
    is_other = np.isfinite(distances) & ~is_copy & (neighbours < items)
    return {
        "groups": linked(len(points), pairs, _distinct(points)),
        "fit": _fit_to_a_class(points[:items], labels, classes),
        "neighbours": np.where(is_other, neighbours, NONE)[:items],
    }


def _distinct(points: np.ndarray) -> np.ndarray:
    """A number for each distinct point. One at the origin is like no other."""
    along = (points @ np.linspace(1, 2, points.shape[1])).round(6)
    return pd.factorize(np.where(points.any(1), along, 1e3 + np.arange(len(points))))[0]


def _fit_to_a_class(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Each item's cosine with the mean of the class that it is most like, itself left out."""
    rows = np.flatnonzero(labels != NONE)
    totals = (one_hot(labels[rows], classes).T @ points[rows]).astype(np.float32)
    dots, squares = points @ totals.T, np.tile((totals**2).sum(1), (len(points), 1))
    squares[rows, labels[rows]] += 1 - 2 * dots[rows, labels[rows]]
    dots[rows, labels[rows]] -= 1
    return np.where(points.any(1), (dots / np.sqrt(squares.clip(1e-3))).max(1), np.nan)


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    """The findings of an audit. Its lists hold `ids`, which on arrays are row positions.

    Attributes:
        groups: Numbers the groups of near-copies, over the items and then any held-out rows.
        fit: Each item's likeness to the class that it is most like.
        neighbours: Each item's nearest others that are no copies of it, or -1.
    """

    classes: np.ndarray
    ids: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    fit: np.ndarray
    neighbours: np.ndarray

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        """Those of each of the `FINDINGS`. Copies stand together, and the furthest stray first."""
        own, held_out = np.split(self.groups, [len(self.labels)])
        by_group = pd.Series(self.labels).where(self.labels != NONE).groupby(own)
        sizes, labels = (by_group.transform(how).to_numpy() for how in ("size", "nunique"))
        order = np.argsort(own, kind="stable")
        order = order[own[order] != NONE]
        return {
            "conflicts": order[labels[order] > 1],
            "leaks": order[np.isin(own[order], held_out)],
            "outliers": self._strays,
            "duplicates": order[sizes[order] > 1],
        }

    @property
    def _strays(self) -> np.ndarray:
        if not len(fits := self.fit[np.isfinite(self.fit)]):
            return np.empty(0, np.int64)
        usual = np.median(fits)
        deviation = 1.4826 * np.median(abs(fits - usual))
        rows = np.flatnonzero(self.fit < min(_STRAY * usual, usual - _FAR_OUT * deviation))
        return rows[np.argsort(self.fit[rows], kind="stable")]

    @cached_property
    def _overlaps(self) -> list[tuple[int, int, float]]:
        """For two classes, how often one's items have the other's as neighbours, beside chance.

        That is 1 if they are one class, split at random. A pair counts if the lower end of its
        interval is high, and if it is twice as high as the two classes' overlap with the rest.
        """
        classes, theirs = len(self.classes), np.append(self.labels, NONE)[self.neighbours]
        counts = count_pairs(self.labels.repeat(theirs.shape[1]), theirs.ravel(), classes)
        sizes, own = (
            np.bincount(self.labels[self.labels != NONE], minlength=classes),
            counts.diagonal(),
        )
        crossing, items = counts + counts.T, sizes + sizes[:, None]
        shares = crossing / (crossing + own + own[:, None]).clip(1)
        by_chance = (2 * sizes * sizes[:, None] / (items**2).clip(1)).clip(1e-9)
        mixing, least = shares / by_chance, wilson(shares * items, items.clip(1))[0] / by_chance
        usual = np.median(mixing[np.triu_indices(classes, 1)]) if classes > 2 else 0
        first, second = np.nonzero(np.triu(least > max(_OVERLAP, 2 * usual), 1))
        found = zip(first.tolist(), second.tolist(), mixing[first, second].tolist(), strict=True)
        return sorted(found, key=lambda pair: -pair[2])

    def between(self, place: int) -> np.ndarray:
        """The items of one of the `overlaps`, those among the other class's first."""
        pair = self._overlaps[place][:2]
        rows = np.flatnonzero(np.isin(self.labels, pair))
        theirs = np.append(self.labels, NONE)[self.neighbours[rows]]
        crossing = (theirs == sum(pair) - self.labels[rows, None]).sum(1)
        return rows[np.argsort(-crossing, kind="stable")]

    @property
    def overlaps(self) -> list[list[Any]]:
        return [self.classes[[first, second]].tolist() for first, second, _ in self._overlaps]

    @property
    def duplicates(self) -> list[Any]:
        return self.ids[self.rows["duplicates"]].tolist()

    @property
    def conflicts(self) -> list[Any]:
        return self.ids[self.rows["conflicts"]].tolist()

    @property
    def leaks(self) -> list[Any]:
        return self.ids[self.rows["leaks"]].tolist()

    @property
    def outliers(self) -> list[Any]:
        return self.ids[self.rows["outliers"]].tolist()

    def findings(self) -> list[tuple[str, np.ndarray]]:
        """Each finding in words, with its rows, in the order in which to fix them."""
        found = [
            (messages.audit.overlap(pair), self.between(place))
            for place, pair in enumerate(self.overlaps[:10])
        ]
        return found + [(say(), self.rows[n]) for n, say in FINDINGS.items() if len(self.rows[n])]

    @property
    def finding(self) -> str:
        counts = {name: len(rows) for name, rows in self.rows.items()}
        return messages.audit.finding(self.overlaps, counts)

    def table(self) -> pd.DataFrame:
        """A row for each finding: its number of `items`, and the first few."""
        rows = [(said, len(own), self.ids[own[:3]].tolist()) for said, own in self.findings()]
        return pd.DataFrame(rows, columns=["finding", "items", "first"])

    def summary(self) -> dict[str, Any]:
        """The findings, as `noisyag audit --json` prints them."""
        return plain(
            {name: getattr(self, name) for name in (*FINDINGS, "overlaps")} | {"notes": []}
        )
