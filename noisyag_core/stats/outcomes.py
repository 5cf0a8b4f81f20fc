"""Results that the arrays and the workspace share. Classes keep the labels' own type."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.results import Result
from noisyag_core.stats.counts import NONE, named
from noisyag_core.stats.label_model import LabelModel, certain
from noisyag_core.stats.significance import Permutation

FEWEST_TO_CALIBRATE = 20
"""With fewer checks that were drawn at random, a score is only a rank."""


@dataclass(frozen=True, eq=False, repr=False)
class Consensus(Result):
    """Each item's likeliest class, by the label model. Arrays are in the items' order."""

    classes: np.ndarray
    index: pd.Index
    model: LabelModel

    @property
    def probabilities(self) -> np.ndarray:
        """Each item's probability of each of the `classes`, shaped (items, classes)."""
        return self.model.consensus_probs

    @cached_property
    def _codes(self) -> np.ndarray:
        nothing = (self.model.labels == NONE) & (self.model.known == NONE)
        return np.where(nothing, NONE, self.probabilities.argmax(1))

    @cached_property
    def labels(self) -> np.ndarray:
        """Each item's consensus label, or `None` if it has no label and no check."""
        return named(self.classes, self._codes)

    @property
    def finding(self) -> str:
        changes = messages.suspects.consensus(
            checks=int((self.model.known != NONE).sum()),
            changed=int((self._codes != self.model.labels).sum()),
            labels=int((self._codes != NONE).sum()),
        )
        return " ".join([changes, *self.model.notes])

    def table(self) -> pd.DataFrame:
        """Each item's `given` label, its consensus `label` and the `probability` of that."""
        columns = {"given": named(self.classes, self.model.labels), "label": self.labels}
        return pd.DataFrame({**columns, "probability": self.probabilities.max(1)}, self.index)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Suspects(Result):
    """How suspect each label is. Arrays are in the items' order.

    Attributes:
        name: What a sentence calls the labels.
        labels: Each item's label as a position in `classes`, or -1.
        draws: How many of the model's checks were drawn at random.
    """

    name: str
    classes: np.ndarray
    index: pd.Index
    labels: np.ndarray
    model: LabelModel
    draws: int
    ordered: bool

    @property
    def known(self) -> np.ndarray:
        return self.model.known

    @cached_property
    def pred_probs(self) -> np.ndarray:
        """The probabilities behind the scores, (items, classes). A checked item is certain."""
        return certain(self.model.out_of_sample, self.known)

    @cached_property
    def is_unchecked(self) -> np.ndarray:
        return (self.known == NONE) & (self.labels != NONE)

    @property
    def calibrated(self) -> bool:
        """Whether enough checks were drawn at random for a score to be more than a rank."""
        return self.draws >= FEWEST_TO_CALIBRATE

    @property
    def score_is(self) -> str:
        """What a score means: `chance`, `distance` on a scale, `rank`, or `none`.

        It is `none` where nothing tells one label from another.
        """
        if self.calibrated:
            return "distance" if self.ordered else "chance"
        return "rank" if self.model.is_informed else "none"

    @cached_property
    def scores(self) -> np.ndarray:
        """How suspect each label is, from 0 to 1, with NaN for an item that has no label.

        A chance is that of being wrong, a distance the share of the scale that a label is off by,
        and a rank the share of the unchecked labels that are less suspect.
        """
        steps = np.arange(len(self.classes))
        off = abs(steps - self.labels[:, None])
        scores = (self.pred_probs * (off / steps[-1] if self.ordered else off > 0)).sum(1)
        if not self.calibrated:
            own = scores[self.is_unchecked] * self.model.is_informed
            scores[self.is_unchecked] = np.sort(own).searchsorted(own) / len(own)
        return np.where(self.labels == NONE, np.nan, scores)

    @cached_property
    def order(self) -> np.ndarray:
        """The positions of the labelled items, the most suspect first."""
        return np.argsort(-self.scores, kind="stable")[: (self.labels != NONE).sum()]

    @cached_property
    def suggested_codes(self) -> np.ndarray:
        """Each item's likeliest class as a position in `classes`, or its label if nothing tells."""
        silent = (self.labels == NONE) | (self.is_unchecked & (self.score_is == "none"))
        return np.where(silent, self.labels, self.pred_probs.argmax(1))

    @property
    def suggested(self) -> np.ndarray:
        return named(self.classes, self.suggested_codes)

    @property
    def likely_wrong(self) -> np.ndarray:
        """The unchecked items whose label the data and the checks put at worse than 1 to 3.

        More may have a high score, since a ranking assumes that some labels are wrong.
        """
        rows = np.flatnonzero(self.is_unchecked)
        return rows[self.model.consensus_probs[rows, self.labels[rows]] < 0.25]

    @property
    def finding(self) -> str:
        if self.score_is == "none":
            return messages.suspects.no_suspects(self.name, self.model.near_chance)
        if self.score_is == "rank":
            return messages.suspects.ranked(self.name, fewest=FEWEST_TO_CALIBRATE)
        return messages.suspects.likely_wrong(
            self.name,
            likely=len(self.likely_wrong),
            unchecked=int(self.is_unchecked.sum()),
            checks=int((self.known != NONE).sum()),
        )

    @property
    def model_notes(self) -> list[str]:
        """What the label model could not use: stated shares, weak features or rare classes."""
        notes = [*self.model.notes]
        if self.model.near_chance and self.score_is != "none":
            notes.append(messages.suspects.near_chance())
        if len(self.model.rare) and self.model.text_probs is not None:
            notes.append(messages.suspects.rare_classes(self.classes[self.model.rare]))
        return notes

    notes = model_notes

    def columns_at(self, rows: np.ndarray) -> dict[str, Any]:
        """Return the `label`, the `suggested` class and the `score` of the items in these rows."""
        return {
            "label": named(self.classes, self.labels[rows]),
            "suggested": named(self.classes, self.suggested_codes[rows]),
            "score": self.scores[rows],
        }

    def table(self) -> pd.DataFrame:
        """`label`, `suggested` and `score`, the most suspect first, under the items' own index."""
        return pd.DataFrame(self.columns_at(self.order), self.index[self.order])


@dataclass(frozen=True, eq=False, repr=False)
class Noise(Result):
    """Simulated labels, beside the true classes that they were flipped from."""

    classes: np.ndarray
    index: pd.Index
    _true: np.ndarray
    _codes: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return named(self.classes, self._codes)

    @property
    def finding(self) -> str:
        rate = (self._codes != self._true)[self._true != NONE].mean()
        return messages.estimate.flipped(name="this simulation", rate=float(rate))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"true": named(self.classes, self._true), "label": self.labels}, self.index
        )


@dataclass(frozen=True, eq=False, repr=False)
class Dependence(Result):
    """The permutation test's result. `tables` counts the items by true class, cluster and label."""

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
        return self._test.finding("this data")

    def table(self) -> pd.DataFrame:
        """Each class's tested `items`, and its `effect`."""
        columns = {"items": self.tables.sum(axis=(1, 2)), "effect": self._test.effect_by_class}
        return pd.DataFrame({"class": self.classes, **columns})
