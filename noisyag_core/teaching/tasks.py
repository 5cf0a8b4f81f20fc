"""The lesson's two tasks: ten texts to label, and a few random labels to check."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel

from noisyag_core.data.vectors import need_texts
from noisyag_core.errors import InputError
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.labels.types import LabelSet
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.seeds import stream
from noisyag_core.wording import percent, spanned
from noisyag_core.workspace.storage import fingerprint

TEXTS, CHECKS = 10, 15
_LARGER = (CHECKS, 50, 250, 1000)


class Answer(BaseModel):
    """What a student said of one item. It holds for any version and label set that show the same.

    Attributes:
        text: A hash of the item's text.
        label: The label that they judged, or "" if they gave their own.
        option: The words on the button that they pressed.
    """

    item: str
    text: str
    label: str
    option: str


@dataclass(frozen=True)
class Task:
    """Texts that a student answers one by one.

    Attributes:
        order: Rows of the dataset, in the order in which they are asked.
        size: How many of them are asked.
        options: What a student can answer.
        stored: All that this student has answered, in any task.
    """

    given: LabelSet
    order: np.ndarray
    size: int
    options: tuple[str, ...]
    stored: Sequence[Answer]
    request = ""

    def text(self, row: int) -> str:
        return self.given.dataset.items["text"].iloc[row]

    def label(self, row: int) -> str:
        """Return the label that is shown with a row's text, or "" if there is none."""
        return ""

    def answer(self, row: int, option: str) -> Answer:
        item, text = self.given.dataset.items["item"].iloc[row], fingerprint(self.text(row))
        return Answer(item=item, text=text, label=self.label(row), option=option)

    @cached_property
    def answered(self) -> dict[int, Answer]:
        """The stored answers that are about this task's texts and labels, by their rows."""
        rows = pd.Index(self.given.dataset.items["item"]).get_indexer([a.item for a in self.stored])
        return {
            row: each
            for row, each in zip(rows, self.stored, strict=True)
            if row in self.order
            and each.option in self.options
            and each == self.answer(row, each.option)
        }

    @property
    def waiting(self) -> list[int]:
        """The rows that are still to be asked."""
        rows = [row for row in self.order[: self.size] if row not in self.answered]
        return rows[: max(0, self.size - len(self.answered))]

    @property
    def chosen(self) -> np.ndarray:
        """Each answer's position among the options."""
        return np.array([self.options.index(each.option) for each in self.answered.values()], int)


class Exercise(Task):
    """Texts to label. Everyone gets the same ones, so that a class can argue about them."""

    request = "Which class does this text belong to?"

    @property
    def truth(self) -> str:
        return "the estimated class" if self.given.estimated else "gold"

    @property
    def is_right(self) -> np.ndarray:
        return self.chosen == self.given.truth.labels[[*self.answered]]

    def misses(self) -> pd.DataFrame:
        rows, names = [*self.answered], self.given.dataset.class_names
        named = {"you": names(self.chosen), self.truth: names(self.given.truth.labels[rows])}
        return pd.DataFrame({"text": map(self.text, rows), **named})[~self.is_right]


def exercise(given: LabelSet, stored: Sequence[Answer]) -> Exercise:
    """Draw random texts whose class is known, from each class in turn."""
    rows, true, rng = _labelled_texts(given), given.truth.labels, stream(0, "exercise")
    if not len(rows := rng.permutation(rows[true[rows] != NONE])):
        raise InputError("No text has a known class to mark your labels against. Add some gold.")
    turn = pd.Series(true[rows]).groupby(true[rows]).cumcount().to_numpy()
    rows = rows[turn.argsort(kind="stable")]
    rng.shuffle(rows[:TEXTS])
    return Exercise(given, rows, TEXTS, given.dataset.classes, stored)


class SpotCheck(Task):
    """Labels to judge. Each student gets other ones, so that a class sees how samples vary."""

    request = "Is this label right?"

    def label(self, row: int) -> str:
        return self.given.dataset.classes[self.given.labels[row]]

    def estimates(self) -> dict[str, Interval]:
        """Return the student's estimate of the error rate, and gold's on samples of four sizes."""
        dataset = self.given.dataset
        found = {f"You, {len(self.chosen)} checks": _share(self.chosen)} if self.answered else {}
        if gold_suffices(dataset):
            rows = self.order[dataset.gold[self.order] != NONE]
            wrong = (self.given.labels != dataset.gold)[rows]
            found |= {f"Gold, {n:,} checks": _share(wrong[:n]) for n in _LARGER if n <= len(rows)}
        return found

    def finding(self, rate: float) -> str:
        """Hold the student's estimate against the measured error rate."""
        own = _share(self.chosen)
        where = "outside it: your sample was unlucky, or you judge some texts differently"
        return (
            f"You found {self.chosen.sum()} of {len(self.chosen)} wrong, so you estimate "
            f"{percent(own.value, 0)}, with a 95% interval of {spanned(own, 0)}. The measured rate "
            f"lies {'inside it' if own.low <= rate <= own.high else where}."
        )


def spot_check(given: LabelSet, stored: Sequence[Answer], seed: int) -> SpotCheck:
    """Draw a simple random sample of the labelled texts, by a student's own seed."""
    order = stream(seed, "spot check").permutation(_labelled_texts(given))
    return SpotCheck(given, order, CHECKS, ("The label is right", "The label is wrong"), stored)


def _labelled_texts(given: LabelSet) -> np.ndarray:
    need_texts(given.dataset, "This step")
    return np.flatnonzero((given.labels != NONE) & (given.dataset.items["text"] != "").to_numpy())


def _share(hits: np.ndarray) -> Interval:
    return Interval.wilson(hits.sum(), len(hits))
