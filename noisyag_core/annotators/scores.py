"""Each annotator's accuracy, confusion, precision and recall against one reference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import NONE, Dataset
from noisyag_core.reference import choice, confident
from noisyag_core.reference.dawid_skene import has_overlap

_FEWEST = 20
"""Nobody is flagged on fewer labels than this."""


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The ratio, which is NaN where the whole is empty."""
    return part / np.where(whole > 0, whole, np.nan)


def wilson(hits: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 95% Wilson interval of a proportion."""
    z = 1.959964
    centre = (hits + z**2 / 2) / (trials + z**2)
    margin = z * np.sqrt(share(hits * (trials - hits), trials) + z**2 / 4) / (trials + z**2)
    return (centre - margin).clip(0, 1), (centre + margin).clip(0, 1)


@dataclass(frozen=True)
class Scores:
    """Every annotation, beside what a reference says of its item.

    Attributes:
        true: The reference's class for each annotation.
        confidence: The chance that this class is right, where the reference can say.
    """

    dataset: Dataset
    reference: str
    true: np.ndarray
    confidence: np.ndarray | None = None

    def _by_class(self, codes: np.ndarray, kept: np.ndarray) -> np.ndarray:
        shape = (len(self.dataset.annotators), len(self.dataset.classes))
        cells = self.dataset.votes()[1][kept] * shape[1] + codes[kept]
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def _tallies(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Annotators by classes: the right labels, the labels given and the true classes."""
        labels, scored = self.dataset.votes()[2], self.true != NONE
        hits = self._by_class(labels, labels == self.true)
        return hits, self._by_class(labels, scored), self._by_class(self.true, scored)

    @property
    def precision(self) -> np.ndarray:
        return share(self._tallies[0], self._tallies[1])

    @property
    def recall(self) -> np.ndarray:
        return share(self._tallies[0], self._tallies[2])

    def confusion(self, annotator: int) -> np.ndarray:
        _, annotators, labels = self.dataset.votes()
        own = annotators == annotator
        return choice.count_pairs(self.true[own], labels[own], len(self.dataset.classes))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each annotator. `matched` is the share of `scored` labels that agree.

        `accuracy`, from `low` to `high`, also allows for the reference's own errors.
        """
        hits, given, _ = self._tallies
        scored = given.sum(1)
        matched = share(hits.sum(1), scored)
        low, high = wilson(hits.sum(1), scored)
        columns = {
            "annotator": self.dataset.annotators,
            "labels": np.bincount(self.dataset.votes()[1], minlength=len(scored)),
            "scored": scored,
            "matched": matched,
            "accuracy": self._corrected(matched, scored),
            "low": self._corrected(low, scored),
            "high": self._corrected(high, scored),
            "flag": self._flags(matched, low),
        }
        return pd.DataFrame(columns)

    def _corrected(self, matched: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """Solve matched = a·c + (1 - a)(1 - c)/(K - 1), for a reference of accuracy c."""
        if self.confidence is None:
            return matched
        right = share(np.bincount(self.dataset.votes()[1], self.confidence, len(scored)), scored)
        by_luck = (1 - right) / max(1, len(self.dataset.classes) - 1)
        return share(matched - by_luck, right - by_luck).clip(0, 1)

    def _flags(self, matched: np.ndarray, low: np.ndarray) -> np.ndarray:
        _, given, true = self._tallies
        chance = share((given * true).sum(1), given.sum(1) ** 2)
        guessing = (given.sum(1) >= _FEWEST) & (low <= chance)
        guessing &= matched - chance < 0.2 * (1 - chance)

        labels = self.dataset.votes()[2]
        own = self._by_class(labels, labels != NONE)
        rest = own.sum(0) - own + true
        favourite = (np.arange(len(own)), own.argmax(1))
        other = 1 - share(own[favourite], own.sum(1))
        usual = 1 - share(rest[favourite], rest.sum(1))
        stuck = (own.sum(1) >= _FEWEST) & (other <= 0.1 + 1e-9) & (other < usual / 3)
        return np.select(
            [stuck, guessing], ["nearly always one label", "no better than chance"], ""
        )


def against_gold(dataset: Dataset) -> Scores:
    return Scores(dataset, choice.GOLD, dataset.gold[dataset.votes()[0]])


def against_estimate(dataset: Dataset) -> Scores | None:
    """Scores that use no gold, and in which no label is compared with itself."""
    if has_overlap(dataset):
        return Scores(dataset, choice.OTHERS, *choice.others_consensus(dataset))
    rows, _, given = dataset.votes()
    labels = np.full(len(dataset), NONE)
    labels[rows] = given
    reference = choice.estimate(dataset, labels, None)
    return Scores(dataset, confident.NAME, reference.labels[rows]) if reference else None
