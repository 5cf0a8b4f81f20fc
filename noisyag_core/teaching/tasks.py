"""The lesson's two tasks: ten texts to label, and a few random labels to check."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import need_texts
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.labels.types import LabelSet
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval, checks_needed
from noisyag_core.stats.seeds import stream
from noisyag_core.wording import percent, spanned

TEXTS, CHECKS = 10, 15
_LARGER = (CHECKS, 50, 250, 1000)


@dataclass(frozen=True)
class Exercise:
    """Everyone gets the same `rows`, so that a class can argue about them."""

    given: LabelSet
    rows: np.ndarray
    request = "Which class does this text belong to?"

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

    def score(self, answers: np.ndarray) -> float:
        return float((answers == self.true).mean())

    def misses(self, answers: np.ndarray) -> pd.DataFrame:
        dataset, truth = self.given.dataset, "estimated class" if self.given.estimated else "gold"
        named = {"you": dataset.class_names(answers), truth: dataset.class_names(self.true)}
        return pd.DataFrame({"text": self.texts, **named})[answers != self.true]

    def finding(self, answers: np.ndarray) -> str:
        truth = "the estimated class" if self.given.estimated else "gold"
        return f"You matched {truth} on {(answers == self.true).sum()} of {len(answers)} texts."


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


@dataclass(frozen=True)
class SpotCheck:
    """Each student has another `order` of the items, so a class sees how samples vary."""

    noise: NoiseResult
    order: np.ndarray
    options = ("The label is right", "The label is wrong")
    request = "Is this label right?"

    @property
    def texts(self) -> list[str]:
        return self.noise.label_set.dataset.items["text"].iloc[self.order[:CHECKS]].tolist()

    @property
    def hints(self) -> list[str]:
        given = self.noise.label_set
        return [f"Label: {given.dataset.classes[c]}" for c in given.labels[self.order[:CHECKS]]]

    def estimates(self, answers: np.ndarray) -> dict[str, Interval]:
        """The student's own, and those of gold on the same sample and on larger ones."""
        given, found = self.noise.label_set, {f"You, {len(answers)} checks": _share(answers)}
        if gold_suffices(given.dataset):
            rows = self.order[given.dataset.gold[self.order] != NONE]
            wrong = (given.labels != given.dataset.gold)[rows]
            found |= {f"Gold, {n:,} checks": _share(wrong[:n]) for n in _LARGER if n <= len(rows)}
        return found

    def finding(self, answers: np.ndarray) -> str:
        own, rate = _share(answers), self.noise.rate or 0.0
        holds = own.low <= rate <= own.high
        cause = "" if holds else " Your sample was unlucky, or you judge some texts differently."
        return (
            f"You found {answers.sum()} of {len(answers)} wrong, so you estimate "
            f"{percent(own.value, 0)}, with a 95% interval of {spanned(own, 0)}. The measured rate "
            f"of {percent(rate)} lies {'inside' if holds else 'outside'} it.{cause} About "
            f"{checks_needed(rate, len(self.order)):,} checks would narrow it to ±5 points."
        )


def _share(hits: np.ndarray) -> Interval:
    return Interval.wilson(hits.sum(), len(hits))


def spot_check(noise: NoiseResult, seed: int) -> SpotCheck:
    given = noise.label_set
    need_texts(given.dataset, "Checking")
    rows = np.flatnonzero((given.labels != NONE) & (given.dataset.items["text"] != "").to_numpy())
    return SpotCheck(noise, stream(seed, "spot check").permutation(rows))
