"""What the public functions on arrays return. Classes come back in the labels' own type."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.results import Result
from noisyag_core.stats import reliability
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.inputs import Coded
from noisyag_core.stats.knowledge import CAVEATS, Basis, Knowledge, figures_table
from noisyag_core.stats.ranking import Ranking
from noisyag_core.stats.significance import Permutation
from noisyag_core.wording import counted, figure, percent

_NAME = "this data"


@dataclass(frozen=True, repr=False)
class Agreement(Result):
    """A figure is `None` where it is undefined."""

    _found: reliability.Agreement
    observed_agreement: float | None
    cohen_kappa: float | None
    fleiss_kappa: float | None
    gwet_ac1: float | None
    krippendorff_alpha: float | None
    ordinal_alpha: float | None = None
    weighted_kappa: float | None = None

    @property
    def finding(self) -> str:
        if not self._found.items:
            return self._found.notes[0]
        name, title = next(iter(self._found.titles.items()))
        return (
            f"Two labels for the same item agree {percent(self.observed_agreement, 0)} of the time "
            f"({title} {figure(getattr(self, name), 2)}, on {counted(self._found.items, 'item')})."
        )

    def table(self) -> pd.DataFrame:
        return self._found.table()


@dataclass(frozen=True, eq=False, repr=False)
class Consensus(Result):
    _coded: Coded
    _majority: np.ndarray
    probabilities: np.ndarray

    @property
    def classes(self) -> np.ndarray:
        return self._coded.classes

    @cached_property
    def _codes(self) -> np.ndarray:
        nothing = (self._majority == NONE) & (self._coded.known == NONE)
        return np.where(nothing, NONE, self.probabilities.argmax(1))

    @cached_property
    def labels(self) -> np.ndarray:
        """`None` for an item with no label and no check."""
        return self._coded.named(self._codes)

    @property
    def finding(self) -> str:
        changed, checks = (
            int((self._codes != self._majority).sum()),
            int((self._coded.known != NONE).sum()),
        )
        return (
            f"With {counted(checks, 'check')}, the consensus changes {changed:,} of "
            f"{counted(int((self._codes != NONE).sum()), 'label')}."
        )

    def table(self) -> pd.DataFrame:
        """Each item's `given` label, its consensus `label` and the `probability` of that."""
        columns = {"given": self._coded.named(self._majority), "label": self.labels}
        return pd.DataFrame(
            {**columns, "probability": self.probabilities.max(1)}, self._coded.index
        )


@dataclass(frozen=True, eq=False, repr=False)
class Suspects(Result):
    _coded: Coded
    _rows: np.ndarray
    ranked: Ranking

    def _spread(self, values: np.ndarray, missing: float) -> np.ndarray:
        whole = np.full(len(self._rows), missing)
        whole[self._rows] = values
        return whole

    @cached_property
    def scores(self) -> np.ndarray:
        """From 0 to 1, and NaN for an item with no label. `score_is` says what they mean."""
        return self._spread(self.ranked.scores, np.nan)

    @property
    def score_is(self) -> str:
        return self.ranked.score_is

    @cached_property
    def suggested(self) -> np.ndarray:
        return self._coded.named(self._spread(self.ranked.suggested, NONE))

    @property
    def finding(self) -> str:
        return " ".join([self.ranked.finding(_NAME), *self.ranked.notes([*self._coded.classes])])

    def table(self) -> pd.DataFrame:
        """`label`, `suggested` and `score`, the most suspect first, under the items' own index."""
        ranked, named = self.ranked, self._coded.named
        columns = {
            "label": named(ranked.labels),
            "suggested": named(ranked.suggested),
            "score": ranked.scores,
        }
        return pd.DataFrame(columns, self._coded.index[self._rows]).iloc[ranked.order]


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Result):
    _coded: Coded
    _labels: np.ndarray
    _of_labels: Knowledge
    _of_votes: Knowledge

    @property
    def basis(self) -> Basis:
        return self._of_labels.basis

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.flatnonzero(self._labels != NONE)

    @property
    def checks(self) -> int:
        return int((self._coded.known[self._rows] != NONE).sum())

    @cached_property
    def noise_rate(self) -> Interval | None:
        sample = self._of_labels.sample
        right = sample.agreement(self._rows, self._labels[self._rows]) if sample else None
        return right.complement() if right else None

    @cached_property
    def class_shares(self) -> dict[Any, Interval | None]:
        classes = self._coded.classes.tolist()
        return dict(
            zip(classes, self._of_votes.class_shares(self._rows, len(classes)), strict=True)
        )

    @cached_property
    def accuracy(self) -> dict[Any, Interval | None]:
        sample, (rows, annotators, labels) = self._of_votes.sample, self._coded.votes
        return {
            name: sample.agreement(rows[annotators == n], labels[annotators == n])
            if sample
            else None
            for n, name in enumerate(self._coded.annotators)
        }

    @property
    def notes(self) -> list[str]:
        return [note for note in (CAVEATS.get(self.basis), self._of_labels.reason) if note]

    @property
    def finding(self) -> str:
        wanted = self._of_labels.checks_wanted(self.noise_rate, len(self._rows), self.checks)
        return self._of_labels.finding(_NAME, self.noise_rate, self.checks, wanted)

    def table(self) -> pd.DataFrame:
        several = self.accuracy if len(self._coded.annotators) > 1 else {}
        return figures_table({"labels": self.noise_rate}, self.class_shares, several)


@dataclass(frozen=True, eq=False, repr=False)
class Dependence(Result):
    """`tables` counts the items by true class, cluster and label."""

    classes: np.ndarray
    tables: np.ndarray
    _test: Permutation

    @property
    def p(self) -> float | None:
        return self._test.p

    @property
    def effect(self) -> float | None:
        return self._test.effect

    @property
    def finding(self) -> str:
        return self._test.finding(_NAME)

    def table(self) -> pd.DataFrame:
        """Each class's tested `items`, and its `effect`."""
        columns = {"items": self.tables.sum(axis=(1, 2)), "effect": self._test.effect_by_class}
        return pd.DataFrame({"class": self.classes, **columns})
