"""Each annotator's accuracy, confusion, precision and recall against the true classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core.stats.counts import NONE, count_pairs, share, widening, wilson
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.measurement import Measurement
from noisyag_core.stats.votes import Votes

TRUE_CLASSES = ("gold", "checks")
"""The bases on which a score is an accuracy. On any other it is only agreement."""


@dataclass(frozen=True)
class Scores:
    """Every vote, beside its item's true class or what stands in for it.

    Attributes:
        basis: Where those classes come from: `gold`, `checks`, the `others` or a `model`.
        true: The true class behind each vote.
        accuracy: Where `true` is estimated, each annotator's accuracy, low and high end.
    """

    votes: Votes
    basis: str
    true: np.ndarray
    accuracy: np.ndarray | None = None

    @property
    def is_accuracy(self) -> bool:
        return self.basis in TRUE_CLASSES

    def by_class(self, codes: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Count the `kept` votes by annotator and by class, where `codes` has each vote's class."""
        shape = (self.votes.n_annotators, self.votes.n_classes)
        cells = self.votes.annotators[kept] * shape[1] + codes[kept]
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def tallies(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The right labels, the labels given and the true classes, each (annotators, classes)."""
        labels, scored = self.votes.labels, self.true != NONE
        hits = self.by_class(labels, labels == self.true)
        return hits, self.by_class(labels, scored), self.by_class(self.true, scored)

    @property
    def precision(self) -> np.ndarray:
        return share(self.tallies[0], self.tallies[1])

    @property
    def recall(self) -> np.ndarray:
        return share(self.tallies[0], self.tallies[2])

    def items_in(self, annotator: int, true: int, given: int) -> np.ndarray:
        """Return the rows of the items in one cell of an annotator's confusion matrix."""
        rows, annotators, labels = self.votes
        return rows[(annotators == annotator) & (self.true == true) & (labels == given)]

    def confusion(self, annotator: int) -> np.ndarray:
        """Count an annotator's scored votes, with true classes as rows and labels as columns."""
        _, annotators, labels = self.votes
        own = annotators == annotator
        return count_pairs(self.true[own], labels[own], self.votes.n_classes)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each annotator. `share` is that of their `scored` labels which agree."""
        hits, given, _ = self.tallies
        scored = given.sum(1)
        counted = np.array([share(hits.sum(1), scored), *wilson(hits.sum(1), scored)])
        accuracy = counted if self.accuracy is None else self.accuracy
        columns = {
            "labels": np.bincount(self.votes.annotators, minlength=len(scored)),
            "scored": scored,
            **dict(zip(("share", "low", "high"), accuracy, strict=True)),
        }
        return pd.DataFrame(columns)


_NOTICEABLE = 0.1
"""A smaller lean, in steps, gets no name, however certain it is."""


@dataclass(frozen=True)
class StepsOff:
    """In steps of the scale. All three are `None` where no true class is known.

    Attributes:
        mean_error: The mean distance of a label from the true class.
        lean: The same with its sign, which is negative for labels that are too low.
        leans: `harsher` or `milder` where the lean is beyond chance, or else empty.
    """

    mean_error: float | None = None
    lean: float | None = None
    leans: str | None = None


def steps_off(labels: Measurement, annotators: int = 1) -> StepsOff:
    """Measure how far some labels lie from their items' true classes, on a scale.

    Args:
        annotators: How many are measured like this, any of whom could seem to lean by chance.
    """
    steps = np.subtract.outer(np.arange(labels.classes), np.arange(labels.classes))
    error, lean = labels.mean(np.abs(steps)), labels.mean(steps)
    if not (error and lean):
        return StepsOff()
    if abs(lean.value) <= max(_NOTICEABLE, lean.half_width * widening(2 * annotators)):
        return StepsOff(error.value, lean.value, "")
    return StepsOff(error.value, lean.value, "harsher" if lean.value < 0 else "milder")


def macro_f1(labels: Measurement) -> Interval | None:
    """Return the classes' mean of 2 TP / (predicted + true), with the delta method's interval."""
    counts = labels.counts
    predicted = counts.sum(0)
    right = counts.diagonal().clip(0, predicted)
    sizes = predicted + np.maximum(counts.sum(1), right)
    if not (is_present := sizes >= 1 - 1e-6).any():
        return None
    per_item = is_present / sizes.clip(1) * counts.sum() / is_present.sum()
    f1 = 2 * right / sizes.clip(1)
    linear = labels.mean((2 * np.eye(len(f1)) - f1) * per_item - (f1 * per_item)[:, None])
    return linear and linear.around(float(f1[is_present].mean()))
