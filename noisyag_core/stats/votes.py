"""The labels that annotators gave, and ways to pick one of them for each item."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from noisyag_core.stats.counts import NONE

FEWEST_SHARED = 30


@dataclass(frozen=True, eq=False)
class Votes:
    """Three arrays with an entry for each vote, sorted by row. It unpacks into them."""

    rows: np.ndarray
    annotators: np.ndarray
    labels: np.ndarray
    n_items: int
    n_annotators: int
    n_classes: int

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.rows, self.annotators, self.labels))

    @cached_property
    def per_item(self) -> np.ndarray:
        return np.bincount(self.rows, minlength=self.n_items)

    @cached_property
    def overlap(self) -> bool:
        """Whether any item has two votes."""
        return bool((self.per_item > 1).any())

    @cached_property
    def enough_overlap(self) -> bool:
        """Whether enough items have two votes to show how reliable the annotators are."""
        return bool((self.per_item > 1).sum() >= FEWEST_SHARED)

    def subset(self, kept: np.ndarray) -> "Votes":
        """Only these votes, over the same items, annotators and classes."""
        rows, annotators, labels = (each[kept] for each in self)
        return replace(self, rows=rows, annotators=annotators, labels=labels)

    @cached_property
    def support(self) -> np.ndarray:
        """For each vote, how many of its item's votes are for the same class."""
        cells = self.rows * self.n_classes + self.labels
        _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
        return counts[cell]

    @cached_property
    def largest_group(self) -> np.ndarray:
        """For each item, the votes for its leading class."""
        largest = np.zeros(self.n_items, np.int64)
        np.maximum.at(largest, self.rows, self.support)
        return largest

    @property
    def ties(self) -> int:
        """How many items have two or more leading classes."""
        leading = self.rows[self.support == self.largest_group[self.rows]]
        return int((np.bincount(leading, minlength=self.n_items) > self.largest_group).sum())

    def pick(self, merit: np.ndarray | int, luck: np.ndarray) -> np.ndarray:
        """Each item's vote of the highest whole-number merit. `luck`, below 1, breaks ties."""
        score, highest = merit + luck, np.full(self.n_items, -1.0)
        np.maximum.at(highest, self.rows, score)
        return self.by_item(np.flatnonzero(score == highest[self.rows]))

    def by_item(self, chosen: np.ndarray) -> np.ndarray:
        """The position of each item's vote among the `chosen` ones, or -1."""
        positions = np.full(self.n_items, NONE)
        positions[self.rows[chosen]] = chosen
        return positions
