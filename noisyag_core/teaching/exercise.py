"""Ten texts for a student to label, and how those labels compare with the annotators'."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import need_texts
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import label_set, phrase
from noisyag_core.labels.types import LabelSet
from noisyag_core.stats.counts import NONE, count_pairs
from noisyag_core.stats.seeds import stream
from noisyag_core.wording import percent

TEXTS = 10


@dataclass(frozen=True)
class Exercise:
    """Everyone gets the same `rows`, so that a class can argue about them."""

    given: LabelSet
    rows: np.ndarray
    request = "Now choose a class for each text."

    @property
    def options(self) -> tuple[str, ...]:
        return self.given.dataset.classes

    @property
    def hints(self) -> list[str]:
        return [""] * len(self.rows)

    @property
    def texts(self) -> list[str]:
        return self.given.dataset.items["text"].iloc[self.rows].tolist()

    @property
    def true(self) -> np.ndarray:
        return self.given.truth.labels[self.rows]

    def counts(self, answers: np.ndarray) -> np.ndarray:
        return count_pairs(self.true, answers, len(self.given.dataset.classes))

    def score(self, answers: np.ndarray) -> float:
        return float((answers == self.true).mean())

    def table(self, answers: np.ndarray) -> pd.DataFrame:
        dataset, truth = self.given.dataset, "estimated class" if self.given.estimated else "gold"
        columns = {truth: self.true, "you": answers, "label": self.given.labels[self.rows]}
        named = {name: dataset.class_names(codes) for name, codes in columns.items()}
        return pd.DataFrame({"text": self.texts, **named})

    def finding(self, answers: np.ndarray) -> str:
        truth = "the estimated class" if self.given.estimated else "gold"
        theirs = self.score(self.given.labels[self.rows])
        return (
            f"You matched {truth} on {percent(self.score(answers), 0)} of the texts. On the "
            f"same ones, {phrase(self.given.name)} matches it on {percent(theirs, 0)}."
        )


def exercise(dataset: Dataset, labels: str) -> Exercise:
    """Random texts, from each class in turn."""
    need_texts(dataset, "Labelling")
    given, rng = label_set(dataset, labels), stream(0, "exercise")
    true = given.truth.labels
    known = (true != NONE) & (given.labels != NONE) & (dataset.items["text"] != "").to_numpy()
    if not known.any():
        raise InputError("No text has a known class to mark your labels against. Add some gold.")
    rows = rng.permutation(np.flatnonzero(known))
    turn = pd.Series(true[rows]).groupby(true[rows]).cumcount().to_numpy()
    return Exercise(given, rng.permutation(rows[turn.argsort(kind="stable")[:TEXTS]]))
