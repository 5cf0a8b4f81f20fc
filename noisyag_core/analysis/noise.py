"""`analyse_noise`, and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.labels import truth
from noisyag_core.labels.label_sets import (
    from_matrix,
    label_set,
    label_set_names,
    synthetic_kinds,
    twin_name,
)
from noisyag_core.labels.types import LabelSet
from noisyag_core.results import Result, plain
from noisyag_core.stats.counts import NONE, complete_matrix, noise_rate, row_shares
from noisyag_core.wording import listed, percent, quoted


@dataclass(frozen=True, repr=False)
class NoiseResult(Result):
    """How a label set departs from gold, or from an estimate where gold is scarce."""

    label_set: LabelSet

    @property
    def counts(self) -> np.ndarray:
        return self.label_set.truth.counts

    @property
    def rate(self) -> float | None:
        return noise_rate(self.counts)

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
        return dataset.items.assign(**names)[labels != NONE]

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
        reference = self.label_set.truth
        true = reference.labels
        differs = (true != NONE) & (labels != NONE) & (true != labels)
        kept = labels == cell[1] if len(cell) == 2 else differs
        rows = np.flatnonzero(kept & (true == cell[0]) if cell else kept)
        heading = "gold" if reference.name == truth.GOLD else "estimated class"
        names = {
            heading: dataset.class_names(true[rows]),
            "label": dataset.class_names(labels[rows]),
        }
        return dataset.items.iloc[rows][["item", "text"]].assign(**names)

    @property
    def finding(self) -> str:
        name, classes = quoted(self.label_set.name), self.label_set.dataset.classes
        if self.rate is None:
            return f"The noise in {name} cannot be measured or estimated."
        if self.rate == 0:
            return f"No label in {name} differs from the reference."
        wrong = self.counts * (1 - np.eye(len(classes)))
        true, given = np.unravel_index(wrong.argmax(), wrong.shape)
        return (
            f"{'An estimated ' if self.label_set.estimated else ''}{percent(self.rate)} of the "
            f"labels in {name} are wrong. The commonest mistake is {quoted(classes[true])} "
            f"labelled as {quoted(classes[given])}: {wrong.max():,.0f} of {wrong.sum():,.0f}."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        labels = self.label_set
        notes = list(labels.notes)
        totals = labels.measured.counts.sum(1)
        if not totals.any():
            notes.append(
                "No labelled item has gold, so the true noise rate and matrix are unknown."
            )
        elif not totals.all():
            empty = listed(labels.dataset.class_names(np.flatnonzero(totals == 0)))
            notes.append(f"No labelled item has the gold class {empty}, so its row is undefined.")
        if labels.estimated and not labels.source:
            notes.append(truth.caveat(labels.estimated.name))
        elif self.rate is None:
            notes.append(truth.NO_TRUTH)
        return tuple(notes)

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag noise --json` prints them."""
        labels = self.label_set
        estimated = labels.estimated
        content = {
            "labels": labels.name,
            "classes": labels.dataset.classes,
            "items": (labels.labels != NONE).sum(),
            "requested_rate": labels.requested_rate,
            **_figures(labels.measured.counts),
            "estimated": estimated and {"reference": estimated.name, **_figures(estimated.counts)},
            "notes": self.notes,
        }
        return plain(content)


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
    return NoiseResult(label_set(load_dataset(dataset), labels, seed))


def given_noise(dataset: Dataset, chosen: str, seed: int) -> list[NoiseResult]:
    """The aggregations that the dataset has, in the paper's order, and the chosen label set."""
    offered = label_set_names(dataset)
    names = dict.fromkeys([*(name for name in READY_MADE if name in offered), chosen])
    return [analyse_noise(dataset, name, seed=seed) for name in names]


def synthetic_noise(dataset: Dataset, chosen: str, rate: float, seed: int) -> list[NoiseResult]:
    """The chosen label set's twin, and each other kind of synthetic noise at one rate."""
    names = [twin_name(chosen), *(f"{kind}:{rate:.2f}" for kind in synthetic_kinds(dataset)[1:])]
    return [analyse_noise(dataset, name, seed=seed) for name in names]


def edited_noise(start: NoiseResult, shown: list[int], cells: np.ndarray, seed: int) -> NoiseResult:
    """Synthetic noise from a result's matrix, with the cells among the shown classes replaced."""
    matrix = complete_matrix(start.counts)
    matrix[np.ix_(shown, shown)] = cells
    return NoiseResult(from_matrix(start.label_set.dataset, matrix, seed))
