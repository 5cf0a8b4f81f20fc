"""How does a model bend the result? Its class shares, beside the corrected ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core.analysis.judges.answer_key import AnswerKey
from noisyag_core.analysis.judges.ranking import ends, spoken
from noisyag_core.data.dataset import Dataset
from noisyag_core.results import Result
from noisyag_core.stats.counts import NONE, row_shares
from noisyag_core.stats.inference import Interval
from noisyag_core.wording import percent, quoted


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
        rows = np.flatnonzero(np.max([*self.labels.values()], axis=0) != NONE)
        return [
            self.key.sample.agreement(rows, np.full(len(rows), code)) if self.key else None
            for code in range(len(self.dataset.classes))
        ]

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

    @property
    def _uncorrected(self) -> bool:
        return not any(each and each.low is not None for each in self.corrected)

    @cached_property
    def _bends(self) -> pd.DataFrame:
        """The bent rows, worst first. The arcsine puts small and large shares on one footing."""
        bent = self.table().query("bent")
        size = (np.arcsin(bent["share"] ** 0.5) - np.arcsin(bent["corrected"] ** 0.5)).abs()
        return bent.loc[size.sort_values(ascending=False).index]

    def verdict(self, model: str) -> str:
        """The two classes whose shares this model bends most."""
        if not self.key or self._uncorrected:
            return "These are the models' own shares. Random checks would correct them."
        if not len(bends := self._bends[self._bends["model"] == model][:2]):
            return f"No class share of {quoted(model)} is clearly off, against {self.key.title}."
        source = "the people put" if self.key.basis == "people" else "the corrected share is"
        parts = [
            f"{percent(share, 0)} of the items in {quoted(name)}, where {source} "
            + spoken(Interval(*corrected))
            for _, name, share, *corrected, _ in bends.itertuples(index=False)
        ]
        return f"{quoted(model)} puts {', and '.join(parts)}."

    @property
    def finding(self) -> str:
        bent = self._bends["model"].unique()
        if len(self.given) == 1 or not self.key or self._uncorrected:
            return self.verdict(next(iter(self.given)))
        if not len(bent):
            return f"No model's class shares are clearly off, against {self.key.title}."
        who = "Every model bends" if len(bent) == len(self.given) else "Some models bend"
        return f"{who} the class shares. {self.verdict(bent[0])}"
