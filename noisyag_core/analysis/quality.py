"""`analyse_quality`, and its result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.drift import OTHERS, Drift, timeline
from noisyag_core.analysis.estimate import Estimate, estimate
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.data.slices import slice_by
from noisyag_core.data.store import load_dataset
from noisyag_core.labels.label_sets import default_label_set
from noisyag_core.results import Result, plain
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.drift import FEWEST
from noisyag_core.stats.inference import ends
from noisyag_core.stats.reliability import krippendorff_alpha


@dataclass(frozen=True, eq=False, repr=False)
class QualityResult(Result):
    """Volume, agreement and the error rate in each slice, and the alerts.

    Attributes:
        errors: The estimate for the label set named `labels`.
    """

    drift: Drift
    labels: str
    errors: Estimate

    @property
    def alerts(self) -> pd.DataFrame:
        """`period` and `annotator`, which is `None` for the team, with the figures behind each."""
        return self.drift.alerts

    @property
    def finding(self) -> str:
        return self.drift.finding

    def table(self) -> pd.DataFrame:
        """A row for each slice. `seconds` is a median.

        The error rate lies from `low` to `high`. `error_rate` is given once that is narrow.
        """
        return self._table

    @cached_property
    def _table(self) -> pd.DataFrame:
        dataset, slices = self.drift.dataset, self.drift.slices
        rates = [
            self.errors.rate_among(slices.of_items == code) for code in range(len(slices.names))
        ]
        cells = [ends(rate, vague=False) for rate in rates]
        errors = pd.DataFrame(cells, columns=["error_rate", "low", "high"], dtype=float)
        table = _volume_and_agreement(dataset, self.drift).join(errors)
        if "seconds" in dataset.annotation_slices:
            table["seconds"] = (
                dataset.annotation_slices["seconds"].groupby(slices.of_labels).median()
            )
        return table

    def by_annotator(self) -> pd.DataFrame:
        """A row for each annotator in each slice: their `labels`, and a mean for each measure."""
        dataset, slices = self.drift.dataset, self.drift.slices
        cells = pd.DataFrame({"annotator": dataset.votes().annotators, "period": slices.of_labels})
        cells = cells.assign(**{name: marks.own for name, marks in self.drift.marks.items()})
        figures = {"labels": ("period", "size")} | {m: (m, "mean") for m in self.drift.marks}
        if "seconds" in dataset.annotation_slices:
            cells["seconds"] = dataset.annotation_slices["seconds"].to_numpy()
            figures["seconds"] = ("seconds", "median")
        table = cells.groupby(["annotator", "period"]).agg(**figures).reset_index()
        return table.assign(
            annotator=np.array(dataset.annotators, object)[table["annotator"]],
            period=np.array(slices.names, object)[table["period"]],
        )

    def items(self, period: str) -> pd.DataFrame:
        """The items that a slice's row counts."""
        slices = self.drift.slices
        return self.drift.dataset.shown()[slices.of_items == slices.names.index(period)]

    def labels_of(self, annotator: str, period: str) -> pd.DataFrame:
        """An annotator's labels in one slice, with the score of each. The lowest come first."""
        dataset, slices = self.drift.dataset, self.drift.slices
        rows, annotators, labels = dataset.votes()
        own = annotators == dataset.annotators.index(annotator)
        own &= slices.of_labels == slices.names.index(period)
        table = dataset.shown(rows[own])
        table = table.assign(label=dataset.class_names(labels[own]))
        if (dataset.gold != NONE).any():
            table["gold"] = dataset.class_names(dataset.gold[rows[own]])
        if OTHERS in self.drift.marks:
            table = table.assign(agreement=self.drift.marks[OTHERS].own[own])
            table = table.sort_values("agreement", kind="stable")
        return table

    @property
    def notes(self) -> list[str]:
        slices, rows = self.drift.slices, self.drift.dataset.votes().rows
        notes, errors = self.drift.notes, self.errors
        if errors.is_measured:
            notes.append(messages.annotators.rate_of(errors.name, errors.resting_on))
        if (slices.of_items[rows] != slices.of_labels).any():
            notes.append(messages.annotators.items_across_slices())
        if self._table[["agreement", "alpha"]].isna().any(axis=None):
            notes.append(messages.annotators.slice_too_small(FEWEST))
        return [*notes, *errors.notes]

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag drift --json` prints them."""
        slices = self.drift.slices
        content = {
            "by": slices.column,
            "every": slices.every,
            "periods": slices.names,
            "alerts": self.alerts,
            "comparisons": len(self.drift.comparisons),
            "labels": self.labels,
            "basis": self.errors.basis,
            "slices": self._table,
            "notes": self.notes,
        }
        return plain(content)


def analyse_quality(
    dataset: Dataset | str,
    labels: str | None = None,
    *,
    by: str | None = None,
    every: str | None = None,
) -> QualityResult:
    """Compare slices of the data, such as weeks or sources, and alert where labels are worse.

    Args:
        dataset: A dataset, or its name.
        labels: The label set whose error rate is given. By default, the one that pages open on.
        by: A further column of the file, `time`, `version` or `text length`. By default the time,
            or else the version.
        every: `hour`, `day`, `week` or `month`, for times. By default it suits their span.

    Returns:
        A result whose `table()` has a row for each slice, with `alerts` and `by_annotator()`.

    Example:
        >>> noisyag.analyse_quality("demo", by="text length").table()["items"].sum().item()
        6000
    """
    dataset = load_dataset(dataset)
    labels = labels or default_label_set(dataset)
    found = _drift(dataset, by or timeline(dataset), every)
    return QualityResult(found, labels, estimate(dataset, labels))


@per_version
def _drift(dataset: Dataset, by: str, every: str | None) -> Drift:
    return Drift(dataset, slice_by(dataset, by, every))


@per_version
def _volume_and_agreement(dataset: Dataset, drift: Drift) -> pd.DataFrame:
    slices = drift.slices
    votes, rows = dataset.votes(), []
    scores = drift.marks[OTHERS].own if OTHERS in drift.marks else np.full(len(votes.rows), np.nan)
    for code, name in enumerate(slices.names):
        inside = slices.of_labels == code
        own = votes.subset(inside)
        by_item = pd.Series(scores[inside]).groupby(own.rows).mean()
        enough = (own.per_item > 1).sum() >= FEWEST
        row = {
            "period": name,
            "items": int((slices.of_items == code).sum()),
            "labels": len(own.rows),
            "annotators": len(np.unique(own.annotators)),
            "agreement": by_item.mean() if by_item.count() >= FEWEST else None,
            "alpha": krippendorff_alpha(own, dataset.ordered) if enough else None,
        }
        rows.append(row)
    return pd.DataFrame(rows).astype({"agreement": float, "alpha": float})
