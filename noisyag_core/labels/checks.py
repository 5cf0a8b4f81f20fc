"""What the ledger's answers say about the items of one version of a dataset."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.errors import InputError
from noisyag_core.labels import ledger
from noisyag_core.labels.ledger import Answer, Batch, Check, Ledger, Request, Selection, Source
from noisyag_core.labels.voting import main_labels, voters
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import keys_of

Classes = frozenset[int]
"""The classes that an answer accepts."""


@lru_cache(maxsize=8)
def item_keys(dataset: Dataset) -> pd.Index:
    """Return each item's key, which is a hash of its id and its text."""
    return pd.Index(keys_of(dataset.items["item"] + "\n" + dataset.items["text"]))


def rows_of(dataset: Dataset, keys: Iterable[int]) -> np.ndarray:
    """Each key's row in this version, or -1 if its item has gone or its text has changed."""
    return item_keys(dataset).get_indexer(np.fromiter(keys, np.uint64))


def class_codes(dataset: Dataset, version: int) -> dict[str, int]:
    """The code here of each class, by the name that it had in some version."""
    codes = {name: code for code, name in enumerate(dataset.classes)}
    renamed = store.renamed_since(dataset, version)
    return codes | {then: codes[now] for then, now in renamed.items() if now in codes}


def recoded(labels: np.ndarray, then: Dataset, now: Dataset) -> np.ndarray:
    """Return an earlier version's class codes as a later one's, with -1 for a class that went."""
    codes = class_codes(now, then.version)
    return np.array([*(codes.get(name, NONE) for name in then.classes), NONE])[labels]


@per_version
def _newer_labels(dataset: Dataset, versions: tuple[int, ...]) -> dict[int, dict[int, int]]:
    """For each of some earlier versions, the rows that were given another class since, and which.

    That is new gold, or a label that took the place of the old one. More votes replace nothing.
    """
    labels, found = main_labels(dataset), {}
    for version in versions:
        with suppress(InputError):  # The version is damaged.
            then = store.load_dataset(f"{dataset.name}@{version}")
            rows = item_keys(then).get_indexer(item_keys(dataset))
            old, old_gold = (
                recoded(c, then, dataset)[rows] for c in (main_labels(then), then.gold)
            )
            support = _votes_for(then, main_labels(then))[rows]
            is_outvoted = (support > 0) & (_votes_for(dataset, old) >= support)
            is_replaced = (labels != old) & (main_labels(then)[rows] != NONE) & ~is_outvoted
            has_new_gold = (dataset.gold != old_gold) & (dataset.gold != NONE)
            newer = np.select([has_new_gold, is_replaced], [dataset.gold, labels], NONE)
            found[version] = {row: newer[row] for row in np.flatnonzero(newer != NONE).tolist()}
    return found


def _votes_for(dataset: Dataset, labels: np.ndarray) -> np.ndarray:
    votes = voters(dataset)
    return np.bincount(votes.rows[votes.labels == labels[votes.rows]], minlength=len(dataset))


def agree(one: Classes, other: Classes) -> bool:
    return one == other or bool(one & other)


class Verdict(NamedTuple):
    """What an item's reviewers decide together.

    Attributes:
        classes: The classes that fit the item.
        label_when_asked: The item's label when the first of them was asked, or -1.
        voices: Each voice's latest answer, the oldest first.
        conflict: Whether they differ, with no majority and no settlement.
    """

    classes: Classes
    label_when_asked: int
    voices: list[tuple[Check, Classes]]
    conflict: bool

    @classmethod
    def of(cls, voices: list[tuple[Check, Classes]], label: int) -> "Verdict":
        """A settlement decides, or else most reviewers. The label breaks a tie, and then the first.

        So where two reviewers differ, two of the three decide until the conflict is settled.
        """
        answers = [classes for _, classes in voices]
        if settled := [n for n, (c, _) in enumerate(voices) if c.batch.source == "settlement"]:
            final, *later = answers[settled[-1] :]
            return cls(final, label, voices, not all(agree(final, each) for each in later))
        support = {one: sum(agree(one, other) for other in answers) for one in answers}
        best = max(answers, key=lambda one: (support[one], label in one, -len(one)))
        return cls(best, label, voices, 2 * support[best] <= len(answers))

    @property
    def is_settled(self) -> bool:
        return any(check.batch.source == "settlement" for check, _ in self.voices)

    @property
    def is_one_look(self) -> bool:
        return len(self.voices) == 1 and not self.is_settled

    @property
    def decided(self) -> int:
        """The one class that stands for the item, or -1. Among several, its label leads."""
        return (
            self.label_when_asked
            if self.label_when_asked in self.classes
            else min(self.classes, default=NONE)
        )


@dataclass(frozen=True, eq=False)
class Checks:
    """A ledger, applied to one version.

    The newer word stands: an answer or a bulk edit no longer applies to an item once a later
    version has given that item a class which it does not accept.
    """

    dataset: Dataset
    ledger: Ledger

    @property
    def log(self) -> tuple[Check, ...]:
        return self.ledger.log

    @property
    def bad_lines(self) -> int:
        return self.ledger.bad_lines

    @property
    def selections(self) -> list[Selection]:
        return self.ledger.selections

    @cached_property
    def _codes(self) -> dict[int, dict[str, int]]:
        versions = {each[0].batch.version for each in self.ledger.batches.values()}
        return {version: class_codes(self.dataset, version) for version in versions}

    def classes_of(self, check: Check) -> Classes | None:
        """Return the classes that an answer accepts, or `None` if all of them have gone."""
        names, codes = check.answer.classes or (), self._codes[check.batch.version]
        found = frozenset(codes[name] for name in names if name in codes)
        return found if found or not names else None

    @cached_property
    def _newer(self) -> dict[int, dict[int, int]]:
        earlier = sorted(version for version in self._codes if version < self.dataset.version)
        return _newer_labels(self.dataset, tuple(earlier)) if earlier else {}

    def _is_overruled(self, check: Check, row: int) -> bool:
        newer = self._newer.get(check.batch.version, {}).get(row)
        return newer is not None and newer not in (self.classes_of(check) or ())

    def verdict_of(self, answers: Iterable[Check]) -> Verdict | None:
        """Return what some answers on one item decide, or `None` if their classes have gone."""
        voices = [(c, classes) for c in answers if (classes := self.classes_of(c)) is not None]
        if not voices:
            return None
        first = voices[0][0]
        return Verdict.of(
            voices, self._codes[first.batch.version].get(first.answer.label_when_asked or "", NONE)
        )

    @cached_property
    def _answers(self) -> dict[int, list[Check]]:
        """By row, the answers on the items that are in this version."""
        voices = self.ledger.voices
        rows = rows_of(self.dataset, voices).tolist()
        return {row: own for row, own in zip(rows, voices.values(), strict=True) if row != NONE}

    @cached_property
    def verdicts(self) -> dict[int, Verdict]:
        """By row, for the items whose answers apply."""
        return {
            row: verdict
            for row, own in self._answers.items()
            if (verdict := self.verdict_of(c for c in own if not self._is_overruled(c, row)))
        }

    @cached_property
    def overruled(self) -> list[int]:
        """The rows whose answers have all given way to a later version's label."""
        lapsed = (row for row in self._answers if row not in self.verdicts)
        return [row for row in lapsed if self.verdict_of(self._answers[row])]

    @cached_property
    def answered(self) -> np.ndarray:
        return np.isin(np.arange(len(self.dataset)), [*self.verdicts])

    @cached_property
    def decided(self) -> np.ndarray:
        """Each item's class by its reviewers, or -1. Among several that fit, the label leads."""
        decided = np.full(len(self.dataset), NONE)
        decided[[*self.verdicts]] = [each.decided for each in self.verdicts.values()]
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

    def on_one_look(self, labels: np.ndarray) -> np.ndarray:
        """Mark the labels that one answer alone calls wrong. A reviewer's slips are among them."""
        is_wrong = (labels != NONE) & (self.excusing(self.decided, labels) != labels)
        rows = [row for row, each in self.verdicts.items() if each.is_one_look]
        return is_wrong & np.isin(np.arange(len(labels)), rows)

    def edited(self, labels: np.ndarray, edits: Iterable[str] | None = None) -> np.ndarray:
        """Return the labels after the bulk edits, or after those with these ids."""
        edited = labels.copy()
        for name in self.ledger.edits if edits is None else edits:
            own = self.ledger.batches.get(name, [])
            rows = rows_of(self.dataset, (each.answer.key for each in own)).tolist()
            for row, edit in zip(rows, own, strict=True):
                if row != NONE and labels[row] != NONE and not self._is_overruled(edit, row):
                    edited[row] = min(self.classes_of(edit) or [edited[row]])
        return edited

    def applied_to(self, labels: np.ndarray) -> np.ndarray:
        """The labels after the bulk edits, with every error corrected that a check has found."""
        labels = self.edited(labels)
        return np.where(self.decided != NONE, self.excusing(self.decided, labels), labels)

    @cached_property
    def skipped(self) -> np.ndarray:
        """The rows that were put to a reviewer, and have no answer that applies."""
        keys = [each.answer.key for each in self.log]
        keys += [each.key for each in self.selections if each.draw]
        rows = rows_of(self.dataset, keys)
        return np.unique(rows[(rows != NONE) & ~self.answered[rows]])

    @cached_property
    def seen(self) -> np.ndarray:
        """Marks the items that were answered or skipped."""
        return self.answered | np.isin(np.arange(len(self.dataset)), self.skipped)

    @cached_property
    def draws(self) -> int:
        """How many of the answered items were drawn at random."""
        rows = rows_of(self.dataset, (each.key for each in self.selections if each.draw))
        return int(self.answered[rows[rows != NONE]].sum())

    @property
    def applying(self) -> int:
        """How many items have answers that apply here."""
        return len(self.verdicts)

    @cached_property
    def unapplied(self) -> dict[str, int]:
        """How many checks are lost: the item was `removed`, or its `text` or `class` changed."""
        items = self.dataset.items["item"]
        present, applied = set(items), {*items[self.answered], *items.iloc[self.overruled]}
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
        """The features by which the review last ranked the items."""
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
        if self.overruled:
            notes.append(messages.review.overruled(len(self.overruled)))
        path = str(store.review_log(self.dataset))
        if self.ledger.bad_lines:
            notes.append(messages.review.damaged(self.ledger.bad_lines, path))
        if self.ledger.lost:
            notes.append(messages.review.cut(self.ledger.lost, path))
        return notes


def read_checks(dataset: Dataset) -> Checks:
    """Return a version's checks. They are the same object until the ledger changes."""
    return _applied(dataset, ledger.read_ledger(dataset))


_applied = lru_cache(maxsize=8)(Checks)


def targeted(dataset: Dataset, row: int, labels: np.ndarray | None = None) -> Request:
    """A request for an item that was picked for a reason. By default it meets the majority."""
    label = (main_labels(dataset) if labels is None else labels)[row]
    name = None if label == NONE else dataset.classes[label]
    return Request(
        item=dataset.items["item"].iloc[row],
        key=int(item_keys(dataset)[row]),
        label_when_asked=name,
    )


def answer_to(request: Request, text: str, classes: Sequence[str] | None, handout: str) -> Answer:
    return Answer(
        item=request.item,
        key=request.key,
        text=text,
        label_when_asked=request.label_when_asked,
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
