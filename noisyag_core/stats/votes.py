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

    @cached_property
    def are_rules(self) -> bool:
        """Whether these are labelling rules, each of which gives one class or abstains.

        A person may well give nothing but the commonest class, so only the other votes tell.
        """
        answers = np.unique(self.annotators * self.n_classes + self.labels)
        by_one_class = np.bincount(answers // self.n_classes)[self.annotators] == 1
        is_telling = self.labels != np.bincount(self.labels, minlength=1).argmax()
        return bool(by_one_class[is_telling].sum() > is_telling.sum() / 2)

    def subset(self, kept: np.ndarray) -> "Votes":
        """Only these votes, over the same items, annotators and classes."""
        rows, annotators, labels = (each[kept] for each in self)
        return replace(self, rows=rows, annotators=annotators, labels=labels)

    def of_each(self) -> dict[int, np.ndarray]:
        """The positions of each annotator's votes."""
        order = np.argsort(self.annotators, kind="stable")
        who, starts = np.unique(self.annotators[order], return_index=True)
        return dict(zip(who.tolist(), np.split(order, starts[1:]), strict=False))

    @cached_property
    def disagreement(self) -> float | None:
        """The share of an item's pairs of votes that differ, averaged over the items."""
        size = self.per_item[self.rows]
        agreeing = ((self.support - 1) / (size * (size - 1)).clip(1)).sum()
        return float(1 - agreeing / (self.per_item > 1).sum()) if self.overlap else None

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

    def majority_score(self, ordered: bool) -> np.ndarray:
        """Highest for the votes of each item's majority, or on a scale of its median.

        Of two middle votes, the one with more support scores higher.
        """
        if not ordered:
            return self.support
        cells = self.rows * self.n_classes + self.labels
        ranked, size = np.sort(cells), self.per_item[self.rows]
        below = np.searchsorted(ranked, cells) - np.searchsorted(ranked, cells - self.labels)
        above = size - below - self.support
        return self.support * (2 * np.maximum(below, above) <= size)

    def majority(self, ordered: bool, tie_break: np.ndarray) -> np.ndarray:
        return self.labels_of(self.argmax_vote(self.majority_score(ordered), tie_break))

    def labels_of(self, chosen: np.ndarray) -> np.ndarray:
        """The labels of the votes at these positions, with -1 for -1."""
        return np.append(self.labels, NONE)[chosen]

    def argmax_vote(self, score: np.ndarray | int, tie_break: np.ndarray) -> np.ndarray:
        """Each item's vote of the highest whole-number score. A `tie_break` is below 1."""
        score, highest = score + tie_break, np.full(self.n_items, -1.0)
        np.maximum.at(highest, self.rows, score)
        return self.by_item(np.flatnonzero(score == highest[self.rows]))

    def by_item(self, chosen: np.ndarray) -> np.ndarray:
        """The position of each item's vote among the `chosen` ones, or -1."""
        positions = np.full(self.n_items, NONE)
        positions[self.rows[chosen]] = chosen
        return positions
