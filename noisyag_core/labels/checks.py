"""What the ledger's answers say about the items of one version of a dataset."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import ledger
from noisyag_core.labels.ledger import Answer, Batch, Check, Ledger, Request, Source, Turn
from noisyag_core.labels.voting import main_labels
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import keys_of

Classes = frozenset[int]
"""The classes that an answer accepts."""


@lru_cache(maxsize=8)
def item_keys(dataset: Dataset) -> pd.Index:
    return pd.Index(keys_of(dataset.items["item"] + "\n" + dataset.items["text"]))


def rows_of(dataset: Dataset, keys: Iterable[int]) -> np.ndarray:
    """Each key's row in this version, or -1 if its item has gone or its text has changed."""
    return item_keys(dataset).get_indexer(np.fromiter(keys, np.uint64))


def class_codes(dataset: Dataset, version: int) -> dict[str, int]:
    """The code here of each class, by the name that it had in some version."""
    codes = {name: code for code, name in enumerate(dataset.classes)}
    renamed = store.renamed_since(dataset, version)
    return codes | {then: codes[now] for then, now in renamed.items() if now in codes}


def agree(one: Classes, other: Classes) -> bool:
    return one == other or bool(one & other)


class Verdict(NamedTuple):
    """What an item's reviewers decide together.

    Attributes:
        met: The label that the first of them met, or -1.
        voices: Each reviewer's latest answer, the oldest first.
        conflict: Whether they differ, with no majority and no settlement.
    """

    classes: Classes
    met: int
    voices: list[tuple[Check, Classes]]
    conflict: bool

    @classmethod
    def of(cls, voices: list[tuple[Check, Classes]], met: int) -> "Verdict":
        """A settlement decides, or else most reviewers. The label breaks a tie, and then the first.

        So where two reviewers differ, two of the three decide until the conflict is settled.
        """
        answers = [classes for _, classes in voices]
        if settled := [n for n, (c, _) in enumerate(voices) if c.batch.source == "settlement"]:
            final, *later = answers[settled[-1] :]
            return cls(final, met, voices, not all(agree(final, each) for each in later))
        support = {one: sum(agree(one, other) for other in answers) for one in answers}
        best = max(answers, key=lambda one: (support[one], met in one, -len(one)))
        return cls(best, met, voices, 2 * support[best] <= len(answers))

    @property
    def is_settled(self) -> bool:
        return any(check.batch.source == "settlement" for check, _ in self.voices)


@dataclass(frozen=True, eq=False)
class Checks:
    """A ledger, applied to one version."""

    dataset: Dataset
    ledger: Ledger

    @property
    def log(self) -> tuple[Check, ...]:
        return self.ledger.log

    @property
    def bad_lines(self) -> int:
        return self.ledger.bad_lines

    @property
    def turns(self) -> list[Turn]:
        return self.ledger.turns

    @cached_property
    def _codes(self) -> dict[int, dict[str, int]]:
        versions = {each[0].batch.version for each in self.ledger.batches.values()}
        return {version: class_codes(self.dataset, version) for version in versions}

    def classes_of(self, check: Check) -> Classes | None:
        """`None` if every class that the answer names has gone."""
        names, codes = check.answer.classes or (), self._codes[check.batch.version]
        found = frozenset(codes[name] for name in names if name in codes)
        return found if found or not names else None

    @cached_property
    def verdicts(self) -> dict[int, Verdict]:
        """By row, for the items whose answers apply."""
        found, answered = {}, self.ledger.voices
        for row, own in zip(
            rows_of(self.dataset, answered).tolist(), answered.values(), strict=True
        ):
            voices = [(c, classes) for c in own if (classes := self.classes_of(c)) is not None]
            if row != NONE and voices:
                met = self._codes[own[0].batch.version].get(own[0].answer.met or "", NONE)
                found[row] = Verdict.of(voices, met)
        return found

    @cached_property
    def answered(self) -> np.ndarray:
        return np.isin(np.arange(len(self.dataset)), [*self.verdicts])

    @cached_property
    def decided(self) -> np.ndarray:
        """Each item's class by its reviewers, or -1. Among several that fit, the label leads."""
        decided = np.full(len(self.dataset), NONE)
        for row, each in self.verdicts.items():
            decided[row] = each.met if each.met in each.classes else min(each.classes, default=NONE)
        return decided

    @cached_property
    def known(self) -> np.ndarray:
        """Each item's class by its reviewers or else by the file's gold, or -1."""
        return np.where(self.answered, self.decided, self.dataset.gold)

    @cached_property
    def ambiguous(self) -> list[int]:
        """The rows that several classes fit."""
        return [row for row, each in self.verdicts.items() if len(each.classes) > 1]

    @cached_property
    def out_of_scope(self) -> list[int]:
        """The rows that no class fits."""
        return [row for row, each in self.verdicts.items() if not each.classes]

    @cached_property
    def conflicts(self) -> list[int]:
        return [row for row, each in self.verdicts.items() if each.conflict]

    def written(self, row: int) -> str:
        """An answered item's verdict, as a sheet would hold it."""
        return ledger.written(self.dataset.classes[c] for c in sorted(self.verdicts[row].classes))

    def excusing(self, known: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """`known`, but with these labels where they are no errors: any class fits, or none does."""
        fitting = [row for row in self.ambiguous if labels[row] in self.verdicts[row].classes]
        excused, rows = known.copy(), fitting + self.out_of_scope
        excused[rows] = labels[rows]
        return excused

    def edited(self, labels: np.ndarray) -> np.ndarray:
        """The labels after the bulk edits, and before any check."""
        edited = labels.copy()
        for own in self.ledger.batches.values():
            if own[0].batch.source == "edit":
                rows = rows_of(self.dataset, (each.answer.key for each in own))
                codes = np.array([min(self.classes_of(each) or [NONE]) for each in own])
                applies = (rows != NONE) & (codes != NONE) & (labels[rows] != NONE)
                edited[rows[applies]] = codes[applies]
        return edited

    def applied_to(self, labels: np.ndarray) -> np.ndarray:
        """The labels after the bulk edits, with every error corrected that a check has found."""
        labels = self.edited(labels)
        return np.where(self.decided != NONE, self.excusing(self.decided, labels), labels)

    @cached_property
    def skipped(self) -> np.ndarray:
        """The rows that were skipped, or drawn and passed over, and that have no answer."""
        keys = [each.answer.key for each in self.log if each.answer.classes is None]
        keys += [each.key for each in self.turns if each.draw]
        rows = rows_of(self.dataset, keys)
        return np.unique(rows[(rows != NONE) & ~self.answered[rows]])

    @cached_property
    def seen(self) -> np.ndarray:
        return self.answered | np.isin(np.arange(len(self.dataset)), self.skipped)

    @cached_property
    def draws(self) -> int:
        """How many of the answered items were drawn at random."""
        rows = rows_of(self.dataset, (each.key for each in self.turns if each.draw))
        return int(self.answered[rows[rows != NONE]].sum())

    @property
    def applying(self) -> int:
        """How many items have answers that apply here."""
        return len(self.verdicts)

    @cached_property
    def unapplied(self) -> dict[str, int]:
        """How many have not, because the item was `removed`, or its `text` or `class` changed."""
        items = self.dataset.items["item"]
        present, applied = set(items), set(items[self.answered])
        answered = self.ledger.voices
        causes = {}
        for row, own in zip(rows_of(self.dataset, answered), answered.values(), strict=True):
            if (item := own[0].answer.item) not in applied:
                causes[item] = "class" if row != NONE else "text" if item in present else "removed"
        return dict.fromkeys(("removed", "text", "class"), 0) | Counter(causes.values())

    @property
    def stale(self) -> int:
        return sum(self.unapplied.values())

    @property
    def reviewers(self) -> dict[str, int]:
        """How many items each reviewer answered, the most first. Those with no name are ""."""
        names = ({c.batch.reviewer for c, _ in each.voices} for each in self.verdicts.values())
        return dict(Counter(name for each in names for name in sorted(each)).most_common())

    @property
    def features(self) -> str | None:
        """Those that the review last ranked by."""
        used = (self.ledger.hand_outs.get(each.answer.handout) for each in reversed(self.log))
        return next((each.features for each in used if each and each.features), None)

    @property
    def notes(self) -> list[str]:
        notes: list[str] = []
        twice = sum(len(each.voices) > 1 for each in self.verdicts.values())
        if twice or any(self.reviewers):
            notes.append(messages.review.rests_on(self.reviewers, twice))
        if self.conflicts:
            notes.append(messages.review.conflicts(len(self.conflicts)))
        if self.ambiguous or self.out_of_scope:
            notes.append(messages.review.apart(len(self.ambiguous), len(self.out_of_scope)))
        if self.ledger.voices and self.stale:
            notes.append(messages.review.stale(self.unapplied))
        if bad := self.ledger.bad_lines:
            notes.append(
                messages.review.damaged(lines=bad, path=str(store.review_log(self.dataset)))
            )
        return notes


def read_checks(dataset: Dataset) -> Checks:
    """The same object, until the ledger changes."""
    return _applied(dataset, ledger.read_ledger(dataset))


_applied = lru_cache(maxsize=8)(Checks)


def targeted(dataset: Dataset, row: int, labels: np.ndarray | None = None) -> Request:
    """A request for an item that was picked for a reason. By default it meets the majority."""
    label = (main_labels(dataset) if labels is None else labels)[row]
    met = None if label == NONE else dataset.classes[label]
    return Request(item=dataset.items["item"].iloc[row], key=int(item_keys(dataset)[row]), met=met)


def answer_to(request: Request, text: str, classes: Sequence[str] | None, handout: str) -> Answer:
    return Answer(
        item=request.item,
        key=request.key,
        text=text,
        met=request.met,
        classes=None if classes is None else tuple(classes),
        handout=handout,
    )


def record(
    dataset: Dataset,
    rows: Iterable[int],
    classes: Sequence[str] | None,
    source: Source,
    reviewer: str | None = None,
) -> str:
    """Give one answer to items that no hand-out asked about. Returns the batch's id."""
    texts, name = dataset.items["text"], ledger.new_id(source)
    answers = tuple(answer_to(targeted(dataset, r), texts.iloc[r], classes, "") for r in rows)
    who = ledger.read_ledger(dataset).spelled(reviewer)
    batch = Batch(id=name, reviewer=who, version=dataset.version, source=source, answers=answers)
    ledger.append(dataset, batch)
    return name
