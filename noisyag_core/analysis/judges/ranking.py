"""Which model is best, and is the gap real?"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.analysis.judges.answer_key import AnswerKey
from noisyag_core.data.dataset import Dataset
from noisyag_core.results import Result
from noisyag_core.stats.accuracy import StepsOff, steps_off
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval, ends
from noisyag_core.wording import listed, percent, quoted, spanned


def spoken(interval: Interval) -> str:
    """As in `69% (66% to 72%)`."""
    span = f" ({spanned(interval, 0)})"
    return percent(interval.value, 0) + span * (interval.low is not None)


@dataclass(frozen=True, repr=False)
class Ranking(Result):
    """Each model's accuracy, and how far it is behind the best.

    Attributes:
        labels: Each model's label for every item, or `NONE`.
    """

    dataset: Dataset
    labels: Mapping[str, np.ndarray]
    key: AnswerKey

    @cached_property
    def accuracy(self) -> dict[str, Interval]:
        """Of the models that can be scored, the best first."""
        found = {name: self.key.accuracy(labels) for name, labels in self.labels.items()}
        scored = [(name, interval) for name, interval in found.items() if interval]
        return dict(sorted(scored, key=lambda entry: -entry[1].value))

    @cached_property
    def gaps(self) -> dict[str, Interval | None]:
        """The best model's lead over each other, paired on the items that both labelled."""
        names = list(self.accuracy)
        return {name: self._gap(self.labels[names[0]], self.labels[name]) for name in names[1:]}

    def _gap(self, one: np.ndarray, other: np.ndarray) -> Interval | None:
        rows = np.flatnonzero((one != NONE) & (other != NONE))
        hits = np.eye(len(self.dataset.classes), dtype=np.int8)
        return self.key.sample.mean(rows, hits[one[rows]] - hits[other[rows]])

    def is_behind(self, model: str) -> bool:
        """Whether the whole interval of its gap to the best lies above zero."""
        return ends(self.gaps.get(model))[1] > 0

    def steps(self, model: str) -> StepsOff:
        if not self.dataset.ordered:
            return StepsOff()
        rows, classes = np.flatnonzero(self.labels[model] != NONE), len(self.dataset.classes)
        return steps_off(self.key.sample, rows, self.labels[model][rows], classes)

    def figures(self, model: str) -> dict[str, Any]:
        scores = {"accuracy": self.accuracy.get(model), "gap": self.gaps.get(model)}
        return scores | vars(self.steps(model))

    def table(self) -> pd.DataFrame:
        """A row for each model that can be scored. `behind` is its gap to the best."""
        rows = [
            (name, *ends(accuracy), *ends(self.gaps.get(name)))
            for name, accuracy in self.accuracy.items()
        ]
        names = ["model", "accuracy", "low", "high", "behind", "at_least", "at_most"]
        table = pd.DataFrame(rows, columns=names)
        if self.dataset.ordered:
            return table.join(pd.DataFrame(map(self.steps, self.accuracy)))
        return table

    def mistakes(self, model: str) -> pd.DataFrame:
        """The known items that the model got wrong. On a scale, the furthest off come first."""
        labels, known = self.labels[model], self.key.known
        rows = np.flatnonzero((labels != NONE) & (known != NONE) & (labels != known))
        if self.dataset.ordered:
            rows = rows[np.argsort(-abs(labels - known)[rows], kind="stable")]
        right = "people" if self.key.basis == "people" else "checked"
        columns = {"label": labels[rows], right: known[rows]}
        named = {name: self.dataset.class_names(codes) for name, codes in columns.items()}
        return self.dataset.items.iloc[rows][["item", "text"]].assign(**named)

    @property
    def finding(self) -> str:
        if not self.accuracy:
            return f"No model labelled any of the items behind {self.key.title}."
        best, accuracy = next(iter(self.accuracy.items()))
        said = f"Against {self.key.title}, {quoted(best)} scores"
        if not self.gaps:
            return f"{said} {spoken(accuracy)}."
        said = f"{said} highest, at {spoken(accuracy)}."
        if close := [name for name in self.gaps if not self.is_behind(name)]:
            rest = " Its lead over the rest is real." * (len(close) < len(self.gaps))
            return f"{said} Its lead over {listed(close)} could be chance.{rest}"
        second, gap = next(iter(self.gaps.items()))
        value, low, high = (f"{100 * end:.1f}" for end in ends(gap))
        return (
            f"{said} The gap is real: {quoted(second)} is {value} points behind ({low} to {high})."
        )
