"""`analyse_noise`, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.estimate import Estimate, estimate_of
from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.labels.label_sets import (
    BORDERLINE,
    TWIN,
    label_set,
    label_set_names,
    phrase,
    synthetic_kinds,
    twin_name,
)
from noisyag_core.labels.synthetic import from_matrix
from noisyag_core.labels.types import GOLD, LabelSet, Truth
from noisyag_core.results import Result, plain
from noisyag_core.stats.counts import NONE, complete_matrix, noise_rate, row_shares
from noisyag_core.stats.inference import Interval

MOST_WITH_INTERVALS = 12


@dataclass(frozen=True, repr=False)
class NoiseResult(Result):
    """How a label set departs from gold, or from an estimate where gold is scarce.

    Attributes:
        estimate: None for synthetic labels that are set against what they were flipped from.
    """

    label_set: LabelSet
    estimate: Estimate | None

    @property
    def estimated(self) -> Truth | None:
        return None if self.truth.name == GOLD else self.truth

    @cached_property
    def truth(self) -> Truth:
        given = self.label_set
        return replace(given, source=None).truth if self.estimate and given.source else given.truth

    @property
    def counts(self) -> np.ndarray:
        return self.truth.counts

    @property
    def rate(self) -> float | None:
        if self.estimate is None:
            return noise_rate(self.counts)
        return self.estimate.noise_rate.value if self.estimate.noise_rate else None

    @property
    def rate_to_start_from(self) -> float:
        """Where a slider of synthetic noise starts: at the measured rate, or else at a fifth."""
        return round(self.rate or 0.0, 2) if self.counts.any() else 0.2

    @cached_property
    def cell_intervals(self) -> list[list[Interval | None]] | None:
        """Those of the matrix, where it rests on checks and has few enough classes."""
        found = self.estimate.measurement if self.estimate and self.estimated else None
        if not found or len(self.counts) > MOST_WITH_INTERVALS:
            return None
        return [
            [
                None if np.isnan(share) else found.transition(true, label, float(share))
                for label, share in enumerate(row)
            ]
            for true, row in enumerate(self.shares)
        ]

    @property
    def shares(self) -> np.ndarray:
        return row_shares(self.counts)

    def percentages(self, shown: list[int]) -> pd.DataFrame:
        """The matrix among some classes, with the columns numbered."""
        shares = complete_matrix(self.counts)
        names = self.label_set.dataset.class_names(np.array(shown))
        return pd.DataFrame(100 * shares[np.ix_(shown, shown)], names).round(1).rename(columns=str)

    def table(self) -> pd.DataFrame:
        """`item`, `text`, `gold` and `label`, for each item that the set labels."""
        dataset, labels = self.label_set.dataset, self.label_set.labels
        names = {"gold": dataset.class_names(dataset.gold), "label": dataset.class_names(labels)}
        return dataset.shown().assign(**names)[labels != NONE]

    def by_class(self) -> pd.DataFrame:
        """Each class's `items` by the truth, how many are `wrong`, and its `labels`."""
        labels, counts = self.label_set.labels, self.counts
        columns = {
            "class": self.label_set.dataset.classes,
            "items": counts.sum(1).round().astype(int),
            "wrong": (counts.sum(1) - counts.diagonal()).round().astype(int),
            "labels": np.bincount(labels[labels != NONE], minlength=len(counts)),
        }
        return pd.DataFrame(columns)

    def flipped(self, *cell: int) -> pd.DataFrame:
        """The items whose label differs from the reference: all, one class's, or one cell's."""
        dataset, labels = self.label_set.dataset, self.label_set.labels
        true = self.truth.labels
        differs = (true != NONE) & (labels != NONE) & (true != labels)
        kept = labels == cell[1] if len(cell) == 2 else differs
        rows = np.flatnonzero(kept & (true == cell[0]) if cell else kept)
        heading = "estimated class" if self.estimated else "gold"
        names = {
            heading: dataset.class_names(true[rows]),
            "label": dataset.class_names(labels[rows]),
        }
        return dataset.shown(rows).assign(**names)

    @property
    def finding(self) -> str:
        if self.estimate is None:
            return messages.estimate.flipped(name=phrase(self.label_set.name), rate=self.rate)
        classes, rate = self.label_set.dataset.classes, self.estimate.noise_rate
        wrong = self.counts - np.diag(self.counts.diagonal())
        if not (wrong.any() and rate and rate.is_precise):
            return self.estimate.finding
        true, given = (classes[code] for code in np.unravel_index(wrong.argmax(), wrong.shape))
        count, of = int(wrong.max()), int(wrong.sum())
        return messages.estimate.commonest_mistake(self, true, given, count, of)

    @property
    def notes(self) -> tuple[str, ...]:
        labels = self.label_set
        notes, totals = [*(self.estimate or labels).notes], self.counts.sum(1)
        if totals.any() and not totals.all():
            empty = labels.dataset.class_names(np.flatnonzero(totals == 0))
            notes.append(messages.estimate.empty_rows([*empty]))
        return tuple(notes)

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag noise --json` prints them."""
        labels, found, estimated = self.label_set, self.estimate, None
        if found and found.basis == "checks":
            estimated = {
                "reference": "checks",
                **_figures(self.estimated.counts if self.estimated else 0 * self.counts),
                "noise_rate": self.rate,
                "interval": found.noise_rate,
                "matrix_intervals": self.cell_intervals,
            }
        notes = (
            self.notes
            if labels.measured.counts.any()
            else (*self.notes, messages.estimate.no_gold())
        )
        content = {
            "labels": labels.name,
            "classes": labels.dataset.classes,
            "items": (labels.labels != NONE).sum(),
            "requested_rate": labels.requested_rate,
            **_figures(labels.measured.counts),
            "basis": found and found.basis,
            "checks": found and found.checks,
            "disagreement": labels.dataset.votes().disagreement,
            "estimated": estimated,
            "notes": notes,
        }
        return plain(content)


def coverage(results: Sequence[NoiseResult]) -> str:
    """The items behind the first one's matrix, and which of the label sets are simulated."""
    return messages.estimate.coverage(
        scored=int(results[0].counts.sum()),
        items=len(results[0].label_set.dataset),
        reference=results[0].truth.name,
        simulated=[each.label_set.name for each in results if each.label_set.simulated],
    )


def _figures(counts: np.ndarray) -> dict[str, Any]:
    rows = [None if np.isnan(row).any() else row for row in row_shares(counts)]
    known = counts.any()
    return {
        "noise_rate": noise_rate(counts),
        "matrix": rows if known else None,
        "counts": counts if known else None,
    }


def analyse_noise(dataset: Dataset | str, labels: str, *, seed: int = 0) -> NoiseResult:
    """Measure a label set's noise rate and transition matrix.

    Args:
        dataset: A dataset, or its name.
        labels: The label set, drawn with `seed`.

    Returns:
        A result whose `table()` has the labels.

    Example:
        >>> round(noisyag.analyse_noise("demo", "uniform:0.2").summary()["noise_rate"], 1)
        0.2
    """
    given = label_set(load_dataset(dataset), labels, seed)
    return NoiseResult(given, estimate_of(given))


def given_noise(dataset: Dataset, chosen: str, seed: int) -> list[NoiseResult]:
    """The aggregations that the dataset has, in the paper's order, and the chosen label set."""
    offered = label_set_names(dataset)
    names = dict.fromkeys([*(name for name in READY_MADE if name in offered), chosen])
    return [analyse_noise(dataset, name, seed=seed) for name in names]


def synthetic_noise(dataset: Dataset, chosen: str, rate: float, seed: int) -> list[NoiseResult]:
    """The chosen label set's twin, and each kind of noise that ignores its matrix, at one rate."""
    twin = [twin_name(chosen)] if label_set(dataset, chosen, seed).truth.counts.any() else []
    kinds = [kind for kind in synthetic_kinds(dataset) if kind not in (TWIN, BORDERLINE)]
    names = [*twin, *(f"{kind}:{rate:.2f}" for kind in kinds)]
    return [NoiseResult(label_set(dataset, name, seed), None) for name in names]


def edited_noise(start: NoiseResult, shown: list[int], cells: np.ndarray, seed: int) -> NoiseResult:
    """Synthetic noise from a result's matrix, with the cells among the shown classes replaced."""
    matrix = complete_matrix(start.counts)
    matrix[np.ix_(shown, shown)] = cells
    return NoiseResult(from_matrix(start.label_set.dataset, matrix, seed), None)
