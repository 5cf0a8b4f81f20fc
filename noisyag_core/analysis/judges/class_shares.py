"""Each model's class shares, beside the corrected ones or else those of the people."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.judges.ranking import AnswerKey
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.draws import Column
from noisyag_core.results import Result
from noisyag_core.stats.counts import NONE, row_shares, widening
from noisyag_core.stats.inference import Interval, ends


@dataclass(frozen=True, repr=False)
class ClassShares(Result):
    """What each model would report, and what the answer key says of the same items."""

    dataset: Dataset
    labels: Mapping[str, np.ndarray]
    key: AnswerKey | None

    @cached_property
    def given(self) -> dict[str, np.ndarray]:
        """The share of each class among a model's labels."""
        classes = len(self.dataset.classes)
        return {
            name: row_shares(np.bincount(labels[labels != NONE], minlength=classes))
            for name, labels in self.labels.items()
        }

    @cached_property
    def corrected(self) -> list[Interval | None]:
        """The share of each class among the items that any model labelled."""
        return self._shares_among(self._labelled)

    @cached_property
    def _labelled(self) -> np.ndarray:
        return np.max([*self.labels.values()], axis=0) != NONE

    def _shares_among(self, kept: np.ndarray) -> list[Interval | None]:
        classes = len(self.dataset.classes)
        items = Column.of_items(self.dataset).among(kept)
        found = self.key.measure(items, classes) if self.key else None
        return [found.share(code) if found else None for code in range(classes)]

    def table(self) -> pd.DataFrame:
        """Return a row for each model and class, with the key's share of that model's own items.

        `differs` marks a gap that is beyond chance, allowing for the number of rows.
        """
        rows = []
        for model, labels in self.labels.items():
            is_partial = ((labels != NONE) != self._labelled).any()
            by_key = self._shares_among(labels != NONE) if is_partial else self.corrected
            for name, share, other in zip(
                self.dataset.classes, self.given[model], by_key, strict=True
            ):
                rows.append((model, name, share, *ends(other)))
        table = pd.DataFrame(rows, columns=["model", "class", "share", self.column, "low", "high"])
        gap = (table["share"] - table[self.column]).abs()
        # The longer side of the interval, since a few checks say little of so far a tail.
        margin = np.maximum(table["high"] - table[self.column], table[self.column] - table["low"])
        return table.assign(differs=gap > margin * widening(2 * len(table)) + 1e-9)

    @property
    def column(self) -> str:
        """What the key's shares are called. Those of the people correct nothing."""
        return "people" if self.key and self.key.basis == "people" else "corrected"

    def side_by_side(self) -> pd.DataFrame:
        """Return a row for the key's shares and for each model, with a column for each class."""
        rows = [(name, *shares) for name, shares in self.given.items()]
        if self.key and all(self.corrected):
            rows.insert(0, (self.column.capitalize(), *(ends(each)[0] for each in self.corrected)))
        return pd.DataFrame(rows, columns=["", *self.dataset.classes])

    @cached_property
    def _bends(self) -> pd.DataFrame:
        """The rows that differ, most first. The arcsine lets small and large shares compare."""
        bent = self.table().query("differs")
        size = (np.arcsin(bent["share"] ** 0.5) - np.arcsin(bent[self.column] ** 0.5)).abs()
        return bent.loc[size.sort_values(ascending=False).index]

    def verdict(self, model: str) -> str:
        """Name the two classes whose shares differ most for this model."""
        if not (self.key and any(self.corrected)):
            return messages.judges.own_shares()
        rows = self._bends[self._bends["model"] == model][:2].itertuples(index=False)
        bends = [(name, share, Interval(*corrected)) for _, name, share, *corrected, _ in rows]
        return messages.judges.bends(model, bends, self.key)

    @property
    def finding(self) -> str:
        bent = self._bends["model"].unique()
        verdict = self.verdict(next(iter([*bent, *self.given])))
        if len(self.given) == 1 or not (self.key and any(self.corrected)):
            return verdict
        return messages.judges.bending(len(bent), len(self.given), self.key, verdict)
