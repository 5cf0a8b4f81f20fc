"""The labels that a review leaves: the user's own with its corrections, or the consensus."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.estimate import estimate_of
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset, questions_of
from noisyag_core.errors import InputError
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import (
    CONSENSUS,
    label_set,
    label_set_names,
    reviewed_name,
    unreviewed_name,
)
from noisyag_core.labels.types import LabelSet
from noisyag_core.labels.voting import main_labels
from noisyag_core.results import plain
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval


@dataclass(frozen=True)
class Export:
    """A label set after the review and the file's gold have corrected it.

    Attributes:
        name: The label set, without `reviewed:`.
    """

    dataset: Dataset
    name: str

    @cached_property
    def _reviewed(self) -> LabelSet:
        return label_set(self.dataset, reviewed_name(self.name))

    @property
    def is_consensus(self) -> bool:
        return self._reviewed.pooled == "everything"

    @cached_property
    def original(self) -> np.ndarray:
        """The user's own label of each item, or -1. A consensus is ours, so it has the votes'."""
        if self.is_consensus:
            return main_labels(self.dataset)
        return label_set(self.dataset, self.name).labels

    @cached_property
    def labels(self) -> np.ndarray:
        """Each item's class by its reviewers, or else by the file's gold, or else by the set."""
        review, gold = read_checks(self.dataset), self.dataset.gold
        unchecked = np.where(gold == NONE, self._reviewed.labels, gold)
        return np.where(review.answered, review.applied_to(self.original), unchecked)

    @property
    def changed(self) -> int:
        return int((self.labels != self.original).sum())

    @cached_property
    def noise_rate(self) -> Interval | None:
        """The share of `labels` that is still wrong, if gold or random checks measure it."""
        rate = None
        with suppress(InputError):  # No trouble with a figure may keep the labels back.
            rate = estimate_of(self._reviewed).noise_rate
        if rate is None:
            return None
        measured = self._reviewed.labels != NONE
        mended_by_gold = (measured & ~read_checks(self.dataset).answered) & (
            self.labels != self._reviewed.labels
        )
        errors = np.array([rate.value, rate.low, rate.high]) * measured.sum() - mended_by_gold.sum()
        return Interval(*(errors.clip(0) / (self.labels != NONE).sum()).tolist())

    @property
    def on_one_look(self) -> int:
        """How many of the changes rest on one reviewer's single answer."""
        return int(read_checks(self.dataset).on_one_look(self.original).sum())

    @property
    def notes(self) -> list[str]:
        return [messages.export.one_look(self.on_one_look)] if self.on_one_look else []

    @property
    def finding(self) -> str:
        return messages.export.outcome(self.changed, self.noise_rate)

    def summary(self) -> dict[str, Any]:
        return plain({"labels": self.name, "changed": self.changed, "noise_rate": self.noise_rate})

    def table(self) -> pd.DataFrame:
        dataset, review = self.dataset, read_checks(self.dataset)
        table = dataset.shown().assign(
            label=dataset.class_names(self.labels),
            original=dataset.class_names(self.original),
            checked=review.answered.astype(int),
        )
        if apart := [*review.ambiguous, *review.out_of_scope]:
            table["answer"] = pd.Series({row: review.written(row) for row in apart}, dtype="str")
        if (dataset.gold != NONE).any():
            table["gold"] = dataset.class_names(dataset.gold)
        for name, cells in _own_columns(dataset).items():
            table[f"{name} (file)" if name in table else name] = cells
        return table


def _own_columns(dataset: Dataset) -> dict[str, pd.Series]:
    """Return the file's columns that describe an item, and its ids under their own name."""
    ids = [name for name, role in dataset.columns.items() if role == "item" and name != "item"]
    own = {ids[0]: dataset.items["item"]} if len(ids) == 1 else {}
    return own | dict(dataset.slices.items())


def exports_of(dataset: Dataset, labels: str) -> list[Export]:
    """Return the corrected label set, and after it the consensus where that is another offer."""
    own = Export(dataset, unreviewed_name(labels))
    if own.is_consensus or own._reviewed.simulated or CONSENSUS not in label_set_names(dataset):
        return [own]
    with suppress(InputError):
        if (consensus := Export(dataset, CONSENSUS)).is_consensus:
            return [own, consensus] if (consensus.labels != own.labels).any() else [own]
    return [own]


def corrected_labels(dataset: Dataset | str, labels: str) -> pd.DataFrame:
    """Return the items' own table, with the labels that gold and the review have corrected.

    Args:
        dataset: A dataset, or its name, or the name of a file that was split into questions.
        labels: The label set that was reviewed, or `consensus`, in which a model of the votes, the
            texts and the checks also corrects the unchecked items.

    Returns:
        `item`, `text`, the corrected `label`, your `original` one, and `checked`, which is 0 or 1.
        Then come any `answer` that is not one class, any `gold`, and the file's other columns.
        A file of questions has still one row for each item. In the place of `label` it has a column
        named after each question, with `QUESTION (original)`, `QUESTION (checked)` and so on.

    Example:
        >>> noisyag.corrected_labels("demo", "med").columns.tolist()[:6]
        ['item', 'text', 'label', 'original', 'checked', 'gold']
    """
    if not (isinstance(dataset, str) and (questions := questions_of(dataset))):
        return Export(load_dataset(dataset), unreviewed_name(labels)).table()
    shared, answers = [], []
    for name in questions:
        table = corrected_labels(name, labels).set_index("item")
        own = table.filter(["label", "original", "checked", "answer", "gold"])
        question = name.removeprefix(f"{dataset}.")
        shared.append(table.drop(columns=own.columns))
        answers.append(
            own.set_axis([question, *(f"{question} ({c})" for c in own.columns[1:])], axis=1)
        )
    items = pd.concat(shared).groupby("item", sort=False).first()
    wide = pd.concat(answers, axis=1).convert_dtypes()
    return items.merge(wide, on="item", suffixes=(" (file)", "")).reset_index()
