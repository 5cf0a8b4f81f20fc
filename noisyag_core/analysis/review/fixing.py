"""Giving a whole selection one class, after a small random sample has shown what that would do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.checks import Checks, read_checks, record
from noisyag_core.labels.label_sets import label_set, unreviewed_name
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval
from noisyag_core.workspace import storage

FEWEST_CHECKS = 5


@dataclass(frozen=True, eq=False)
class Fix:
    """Some items, and the class `code` that they are to get.

    Attributes:
        labels: The label set after the earlier edits, and before any check.
        order: The items whose label is another, in a random order that no answer changes.
    """

    checks: Checks
    labels: np.ndarray
    order: np.ndarray
    code: int

    @classmethod
    def of(cls, dataset: Dataset, labels: str, rows: np.ndarray, code: int) -> "Fix":
        checks = read_checks(dataset)
        before = checks.edited(label_set(dataset, unreviewed_name(labels)).labels)
        rows = rows[(before[rows] != code) & (before[rows] != NONE)]
        return cls.among(checks, before, rows, code)

    @classmethod
    def among(cls, checks: Checks, labels: np.ndarray, rows: np.ndarray, code: int) -> "Fix":
        """Put the rows in a random order, in which an item keeps its place in any selection."""
        places = checks.dataset.stream(0, "fix").random(len(labels))
        return cls(checks, labels, rows[np.argsort(places[rows])], code)

    @cached_property
    def sample(self) -> np.ndarray:
        """The start of the order, as far as its classes are known. Skips are passed over."""
        checks = self.checks
        is_settled = (checks.seen | (checks.known != NONE))[self.order]
        start = self.order[: np.append(is_settled, False).argmin()]
        return start[~np.isin(start, checks.skipped)]

    @property
    def changing(self) -> np.ndarray:
        """An item with an answer keeps that."""
        return self.order[~self.checks.answered[self.order]]

    @property
    def next_row(self) -> int | None:
        left = self.order[~self.checks.seen[self.order] & (self.checks.known[self.order] == NONE)]
        return int(left[0]) if len(left) else None

    def _share(self, hits: np.ndarray) -> Interval | None:
        if self.next_row is None and len(self.changing):  # The file's gold tells all.
            return Interval(*[float(hits[self.changing].mean())] * 3)
        if len(self.sample) < FEWEST_CHECKS:
            return None
        return Interval.wilson(hits[self.sample].sum(), len(self.sample))

    @property
    def mended(self) -> Interval | None:
        """The share of the `changing` labels that would become right."""
        return self._share(self.checks.known == self.code)

    @property
    def broken(self) -> Interval | None:
        return self._share(self.checks.known == self.labels)

    @property
    def finding(self) -> str:
        return messages.audit.fix(len(self.changing), len(self.sample), self.mended, self.broken)

    def apply(self, reviewer: str | None = None) -> str | None:
        """Record one edit, which is no check. Returns its batch, unless nothing was left to do."""
        dataset = self.checks.dataset
        with storage.workspace_lock():
            rows = self.changing[
                read_checks(dataset).edited(self.labels)[self.changing] != self.code
            ]
            classes = [dataset.classes[self.code]]
            return record(dataset, rows.tolist(), classes, "edit", reviewer) if len(rows) else None
