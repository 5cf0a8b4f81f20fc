"""How does a model bend the result? Its class shares, beside the corrected ones."""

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
from noisyag_core.stats.counts import NONE, row_shares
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
        items = Column.of_items(self.dataset).among(np.max([*self.labels.values()], axis=0) != NONE)
        classes = len(self.dataset.classes)
        found = self.key and self.key.measure(items, classes)
        return [found and found.share(code) for code in range(classes)]

    def table(self) -> pd.DataFrame:
        """A row for each model and class. `bent` marks a share outside the corrected interval."""
        rows = [
            (model, name, share, *ends(corrected))
            for model, shares in self.given.items()
            for name, share, corrected in zip(
                self.dataset.classes, shares, self.corrected, strict=True
            )
        ]
        table = pd.DataFrame(rows, columns=["model", "class", "share", "corrected", "low", "high"])
        return table.assign(bent=(table["share"] < table["low"]) | (table["share"] > table["high"]))

    def side_by_side(self) -> pd.DataFrame:
        """A row for the corrected shares and one for each model, with a column for each class."""
        rows = [(name, *shares) for name, shares in self.given.items()]
        if self.key and all(self.corrected):
            title = "The people" if self.key.basis == "people" else "Corrected"
            rows.insert(0, (title, *(ends(each)[0] for each in self.corrected)))
        return pd.DataFrame(rows, columns=["", *self.dataset.classes])

    @cached_property
    def _bends(self) -> pd.DataFrame:
        """The bent rows, worst first. The arcsine puts small and large shares on one footing."""
        bent = self.table().query("bent")
        size = (np.arcsin(bent["share"] ** 0.5) - np.arcsin(bent["corrected"] ** 0.5)).abs()
        return bent.loc[size.sort_values(ascending=False).index]

    def verdict(self, model: str) -> str:
        """The two classes whose shares this model bends most."""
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
        return messages.judges.bending(len(bent), len(self.given), self.key.title, verdict)
