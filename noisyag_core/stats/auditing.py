"""What is wrong with the items themselves: copies, leaks, strays, and classes that overlap."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from noisyag_core import messages
from noisyag_core.results import Result, plain
from noisyag_core.stats.copies import linked
from noisyag_core.stats.counts import NONE, count_pairs, one_hot, wilson
from noisyag_core.stats.inputs import at_unit_length
from noisyag_core.stats.text_scores import nearest

_NEIGHBOURS = 10
_COPY = 0.125
"""Near-copies lie closer than this share of the usual distance to the nearest item."""
_STRAY = 0.55
"""A stray's fit to its best class is under this share of the usual fit."""
_MIXED = 0.5
"""Classes that overlap are neighbours at least this share as often as one class's halves are."""
_FEWEST = 15
"""A class with fewer items has no mean that could tell it from another."""
_SEPARABLE = 0.68
"""The means of classes that overlap surely tell less than this share of their items apart."""
_ALARMS = 0.01
"""How often a whole dataset may have a near-copy or a stray that is only chance."""
FINDINGS = {
    "conflicts": messages.audit.conflicts,
    "leaks": messages.audit.leaks,
    "outliers": messages.audit.outliers,
    "duplicates": messages.audit.duplicates,
}
"""In the order in which to fix them. Overlapping classes come before all."""


def neighbourhoods(features: np.ndarray, labels: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """Compute the arrays of an `Audit`.

    Args:
        features: A row for each item, and then one for each row that is held out for testing.
        labels: Each item's class, or -1.
    """
    points, items = at_unit_length(features), len(labels)
    neighbours = nearest(points, _NEIGHBOURS)
    # Half the squared distance is 1 - cosine, without its rounding near 0.
    distances = np.column_stack([np.square(points - points[n]).sum(1) / 2 for n in neighbours.T])
    distances[(neighbours == NONE) | ~points.any(1, keepdims=True)] = np.inf
    is_copy = distances <= _copy_distance(distances[:, 0], points.shape[1])
    pairs = np.column_stack([is_copy.nonzero()[0], neighbours[is_copy]])
    is_other = np.isfinite(distances) & ~is_copy & (neighbours < items)
    cosines = _cosines_with_class_means(points[:items], labels, classes)
    rows = np.flatnonzero(labels != NONE)
    is_nearer_own = cosines[rows, labels[rows], None] > cosines[rows]
    return {
        "groups": linked(len(points), pairs, _distinct(points)),
        "fit": np.where(points[:items].any(1), cosines.max(1), np.nan),
        "told_apart": one_hot(labels[rows], classes).T @ is_nearer_own.astype(float),
        "neighbours": np.where(is_other, neighbours, NONE)[:items],
    }


def _copy_distance(to_nearest: np.ndarray, columns: int) -> float:
    """Return the distance under which two items are near-copies.

    In few dimensions, unrelated items come close by chance. The share of them whose nearest item
    is under t times the usual distance away is about t ** ((columns - 1) / 2), so t is held to
    where that happens to none of them.
    """
    apart = to_nearest[np.isfinite(to_nearest) & (to_nearest > 1e-10)]
    if not len(apart):
        return 1e-10
    by_chance = (_ALARMS / len(to_nearest)) ** (2 / max(columns - 1, 1))
    return float(np.median(apart) * min(_COPY, by_chance))


def _distinct(points: np.ndarray) -> np.ndarray:
    """Number the points so that only equal ones share a number. One at the origin has its own."""
    keys = [point.tobytes() if point.any() else row for row, point in enumerate(points)]
    return pd.factorize(np.array(keys, object))[0]


def _cosines_with_class_means(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Return an array of (items, classes). An item is left out of its own class's mean."""
    rows = np.flatnonzero(labels != NONE)
    totals = (one_hot(labels[rows], classes).T @ points[rows]).astype(np.float32)
    dots, squares = points @ totals.T, np.tile((totals**2).sum(1), (len(points), 1))
    squares[rows, labels[rows]] += 1 - 2 * dots[rows, labels[rows]]
    dots[rows, labels[rows]] -= 1
    return dots / np.sqrt(squares.clip(1e-3))


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    """The findings of an audit. Its lists hold `ids`, which on arrays are row positions.

    Attributes:
        groups: Numbers the groups of near-copies, over the items and then any held-out rows.
        fit: Each item's likeness to the class that it is most like.
        told_apart: At [a, b], how many items of class a are nearer its mean than that of b.
        neighbours: Each item's nearest others that are no copies of it, or -1.
    """

    classes: np.ndarray
    ids: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    fit: np.ndarray
    told_apart: np.ndarray
    neighbours: np.ndarray

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        """The rows of each finding. Copies stand together, and the furthest stray is first."""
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
        """The rows whose fit is low, and lower than the least of so many normal fits would be."""
        if not len(fits := self.fit[np.isfinite(self.fit)]):
            return np.empty(0, np.int64)
        usual = np.median(fits)
        deviation = 1.4826 * np.median(abs(fits - usual))
        by_chance = usual + ndtri(_ALARMS / len(fits)) * deviation
        rows = np.flatnonzero(self.fit < min(_STRAY * usual, by_chance))
        return rows[np.argsort(self.fit[rows], kind="stable")]

    @cached_property
    def _overlaps(self) -> list[tuple[int, int, float]]:
        """The pairs of classes that look like one class, with their mixing, the highest first.

        The mixing is how often one class's items have the other's as neighbours, as a share of
        chance. It is 1 for one class that was split at random. A pair counts if that is surely
        high, and twice that of a usual pair, and if the classes' means cannot tell them apart.
        With two classes no other pair shows that the features can tell any classes apart.
        """
        if (classes := len(self.classes)) < 3:
            return []
        theirs = np.append(self.labels, NONE)[self.neighbours]
        counts = count_pairs(self.labels.repeat(theirs.shape[1]), theirs.ravel(), classes)
        sizes = np.bincount(self.labels[self.labels != NONE], minlength=classes)
        own, crossing, items = counts.diagonal(), counts + counts.T, sizes + sizes[:, None]
        shares = crossing / (crossing + own + own[:, None]).clip(1)
        by_chance = (2 * sizes * sizes[:, None] / (items**2).clip(1)).clip(1e-9)
        mixing, least = shares / by_chance, wilson(shares * items, items.clip(1))[0] / by_chance
        usual = np.median(mixing[np.triu_indices(classes, 1)])
        recall = self.told_apart / sizes.clip(1)[:, None]
        effective = (4 * sizes * sizes[:, None] / items.clip(1)).clip(1)
        separation = wilson((recall + recall.T) / 2 * effective, effective)[1]
        overlap = (least > max(_MIXED, 2 * usual)) & (separation < _SEPARABLE)
        overlap &= np.minimum(sizes, sizes[:, None]) >= _FEWEST
        first, second = np.nonzero(np.triu(overlap, 1))
        found = zip(first.tolist(), second.tolist(), mixing[first, second].tolist(), strict=True)
        return sorted(found, key=lambda pair: -pair[2])

    def between(self, place: int) -> np.ndarray:
        """Return the rows of one of the `overlaps`, first those that lie among the other class."""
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
