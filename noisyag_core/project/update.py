"""The one way by which a version is added. It asks before much is lost."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from noisyag_core import messages
from noisyag_core.data import store, versions
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.versions import Changes
from noisyag_core.errors import InputError
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import CORRECTED
from noisyag_core.labels.voting import main_labels
from noisyag_core.project.bin import settle_leftovers
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import listed

MOST_LOST = 0.1
"""An update asks before it drops more than this share of the items, the labels or the checks."""
_RETURNED = "noisyag"
"""The column by which the tasks that `relabel` wrote are known when they come back."""

Step = tuple[Dataset | None, Dataset]
"""The newest version before and after an update. They are the same if nothing changed."""


class Choice(NamedTuple):
    """One way to go on with an update.

    Attributes:
        about: What it means, short enough for a button.
        options: The keywords of `update_dataset` that choose it.
        datasets: The versions that it would store.
    """

    about: str
    options: Mapping[str, Any]
    datasets: list[Dataset]


class Unconfirmed(InputError):
    """An update that asks first.

    Attributes:
        reasons: What it would drop, which class may have been renamed, or why the file seems to
            hold other data.
        choices: The ways to go on.
    """

    def __init__(self, reasons: list[str], choices: list[Choice]) -> None:
        may_append = any("append" in each.options for each in choices)
        super().__init__(messages.updates.unconfirmed(reasons, may_append))
        self.reasons, self.choices = reasons, choices


@dataclass(frozen=True)
class Losses:
    """What applies to one version, and not to the next."""

    changes: Changes

    @cached_property
    def checks(self) -> dict[str, int]:
        """The lost checks, by whether the item was `removed`, or its `text` or `class` went."""
        was, now = (
            read_checks(each).unapplied for each in (self.changes.before, self.changes.after)
        )
        return {cause: max(now[cause] - was[cause], 0) for cause in ("removed", "text", "class")}

    @cached_property
    def shares(self) -> dict[str, tuple[int, int]]:
        """For the items, the labels and the checks: how many are lost, and of how many."""
        before = self.changes.before
        return {
            "items": (int(self.changes.removed.sum()), len(before)),
            "labels": (self.changes.dropped_labels, len(before.annotations)),
            "checks": (sum(self.checks.values()), read_checks(before).applying),
        }

    @property
    def are_heavy(self) -> bool:
        return any(lost > MOST_LOST * of for lost, of in self.shares.values())

    def notes(self, done: bool) -> list[str]:
        if not any(lost for lost, _ in self.shares.values()):
            return []
        name = self.changes.before.name
        items, labels, checks = self.shares.values()
        return [messages.updates.losses(name, items, labels, checks, self.checks, done)]


def add_versions(
    datasets: Sequence[Dataset], *, append: bool = False, force: bool = False
) -> list[Step]:
    """Store each dataset as the next version of its name, or as the first: all of them or none.

    Raises:
        Unconfirmed: Unless `force` is set, if much would be lost, a class that a check names has
            gone, or the data seems unrelated.
    """
    plan = _plan(datasets, append, force)
    if plan.reasons or plan.questions:
        raise Unconfirmed([*plan.reasons, *plan.questions], _choices(datasets, plan, append))
    changed = [(after, before) for before, after in plan.steps if after is not before]
    stored = {dataset.name: dataset for dataset in _publish(changed)}
    return [(before, stored.get(after.name, after)) for before, after in plan.steps]


def amend(old: Dataset, changed: Dataset) -> Dataset:
    """Store a copy of the newest version that has gained something, as the next version."""
    after = versions.stamped(Changes(old, changed), appended=True)
    return old if after is old else _publish([(after, old)])[0]


def save_datasets(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Store new datasets as their version 1, all or none, and return them as they were stored."""
    return _publish([(store.first_version(dataset), None) for dataset in datasets])


def _publish(pairs: Sequence[tuple[Dataset, Dataset | None]]) -> list[Dataset]:
    """Store versions. A first one gets notes on what became of an earlier namesake's checks."""
    with store.publishing(pairs):
        return [
            new if before else replace(new, notes=(*new.notes, *settle_leftovers(new)))
            for new, before in pairs
        ]


@dataclass(frozen=True)
class _Plan:
    """What an update would do.

    Attributes:
        reasons: Why it must be confirmed.
        questions: One for each class that has gone, and that a check names.
        successors: For each of those classes, the one that most of its items have now.
    """

    steps: list[Step]
    reasons: list[str]
    questions: list[str]
    successors: dict[str, str]

    @property
    def datasets(self) -> list[Dataset]:
        return [after for _, after in self.steps]


def _plan(datasets: Sequence[Dataset], append: bool, force: bool) -> _Plan:
    plan = _Plan([], [], [], {})
    for new in datasets:
        if new.name not in store.list_datasets():
            plan.steps.append((None, store.first_version(new)))
            continue
        store.check_stored(new.name)
        old = store.load_dataset(new.name)
        file, appending = Changes(old, versions.identified(new, old, append)), append
        if not (append or force) and _holds_answers(file):
            notes = (*new.notes, messages.updates.answers_appended())
            file, appending = Changes(old, replace(file.after, notes=notes)), True
        if appending and is_corrected(new) and new.annotators != people_of(old):
            file = Changes(old, _as_label_set(file.after))
        kept = set() if appending else _classes_to_keep(file)
        lacking = kept - {*file.after.classes, *versions.stated_renames(old, file.after)}
        gone = {name: had for name in sorted(lacking) if (had := _items_with(old, name)).any()}
        notes = (*file.after.notes, *map(messages.updates.class_kept, gone))
        after = versions.next_version(old, replace(file.after, notes=notes), appending, kept)
        plan.steps.append((old, after))
        if force or after is old:
            continue
        losses = Losses(Changes.between(old, after))
        plan.reasons.extend(_reasons_to_ask(file, new, losses, appending))
        for name, had in gone.items():
            plan.questions.append(messages.updates.class_gone(name, now := _successor(file, had)))
            plan.successors.update({name: now} if now else {})
    return plan


def _choices(datasets: Sequence[Dataset], plan: _Plan, append: bool) -> list[Choice]:
    """Return the ways to go on with a plan that asks. The one that loses the least comes first."""
    about = "It is still a class" if plan.questions and not plan.reasons else "Update all the same"
    choices = [Choice(about, {"force": True}, plan.datasets)]
    if plan.successors:
        rename = {**datasets[0].import_options.get("rename", {}), **plan.successors}
        stated = [
            replace(each, import_options={**each.import_options, "rename": rename})
            for each in datasets
        ]
        renamed = _plan(stated, append, force=True).datasets
        choices.insert(
            0, Choice(messages.updates.rename(plan.successors), {"rename": rename}, renamed)
        )
    doubles = any(_renumbered(Changes(before, after)) for before, after in plan.steps if before)
    if plan.reasons and not (append or doubles):
        with suppress(InputError):
            appended = _plan(datasets, append=True, force=False)
            if not appended.reasons and any(new is not old for old, new in appended.steps):
                choices.insert(
                    0, Choice("Add only what is new", {"append": True}, appended.datasets)
                )
    return choices


def people_of(dataset: Dataset) -> tuple[str, ...]:
    """Return the annotators that are not models."""
    return tuple(name for name in dataset.annotators if name not in dataset.models)


def is_corrected(file: Dataset) -> bool:
    """Say whether a file is a table of corrected labels, as `review export` writes it."""
    return "original" in file.columns and len(file.annotators) == 1


def _as_label_set(file: Dataset) -> Dataset:
    """Make corrected labels a label set of their own. As a vote they would repeat the others."""
    votes = file.votes()
    return replace(
        file,
        annotators=(),
        annotations=file.annotations[:0],
        annotation_slices=file.annotation_slices[:0],
        ready_made={CORRECTED: votes.labels_of(votes.by_item(np.arange(len(votes.rows))))},
        notes=(*file.notes, messages.updates.corrected_is_a_set(CORRECTED)),
    )


def _classes_to_keep(file: Changes) -> set[str]:
    """Return the classes that no file renames or drops just by not using them.

    They are those that a check or a bulk edit names, and those that a merge would rewrite in the
    gold of the dev and test files.
    """
    old, review = file.before, read_checks(file.before)
    answers = (each for batch in review.ledger.batches.values() for each in batch)
    checked = {old.classes[code] for each in answers for code in review.classes_of(each) or ()}
    held_out = {*old.class_names(np.union1d(old.dev["gold"], old.test["gold"]))}
    renames = versions.evident_renames(old, file.after)
    return checked | {name for name in held_out if renames.get(name) in old.classes}


def _items_with(dataset: Dataset, name: str) -> np.ndarray:
    """Mark the items that have this class as a label or as gold."""
    code, votes = dataset.classes.index(name), dataset.votes()
    had = (main_labels(dataset) == code) | (dataset.gold == code)
    had[votes.rows[votes.labels == code]] = True
    return had


def _successor(file: Changes, had: np.ndarray) -> str | None:
    """Return the class that the file gives most often to the stored items that `had` marks.

    A class that the dataset has not had comes before any other.
    """
    labels = main_labels(file.after)[had[file.rows] & ~file.added]
    counts = Counter(file.after.class_names(labels[labels != NONE]))
    return max(counts, key=lambda c: (c not in file.before.classes, counts[c]), default=None)


def _renumbered(changes: Changes) -> int:
    """Count the removed items whose text has come back under another id, if most of them did."""
    added = changes.after.items["text"][changes.added]
    moved = changes.before.items["text"][changes.removed].isin(added)
    return int(moved.sum()) if changes.before.has_texts and moved.mean() > 0.5 else 0


def _reasons_to_ask(file: Changes, as_read: Dataset, losses: Losses, append: bool) -> list[str]:
    """Return why an update must be confirmed, if it must.

    Args:
        file: Compares the dataset with the file's own items, after they have been recognised.
        as_read: The file's data before that.
    """
    old, reasons = file.before, []
    unchanged = (~file.added & ~file.rewritten).sum()
    if append and ((doubts := _doubts(file)) or losses.are_heavy):
        reasons = [*losses.notes(done=False), *doubts]
    elif not append and (losses.are_heavy or unchanged < MOST_LOST * len(old)):
        reasons = [*losses.notes(done=False), *_explanations(file, as_read)]
    whole = versions.last_whole_version(old)
    if whole.version < old.version and (
        count := losses.changes.undone(Changes.between(whole, old))
    ):
        reasons.append(messages.updates.appended_lost(count, whole.version))
    return reasons


def _holds_answers(file: Changes) -> bool:
    """Say whether a file has further labels for only some known items, as `relabel` asks for."""
    given = len(file.after.annotations)
    is_part = not file.added.any() and file.removed.mean() > MOST_LOST
    return (
        is_part and given > 0 and (_RETURNED in file.after.columns or file.new_labels > given / 2)
    )


def _explanations(file: Changes, as_read: Dataset) -> list[str]:
    """Return what a user may not have meant, in a file that stands for the whole dataset."""
    old, notes = file.before, []
    if rewritten := int(file.rewritten.sum()):
        notes.append(messages.updates.other_texts(rewritten))
    if not (as_read.has_texts and old.has_texts):
        if file.removed.all() and not (as_read.has_ids and old.has_ids):
            notes.append(
                "With neither ids nor texts to go by, an item is known only by its row, and the "
                "rows have changed. To keep the items, give the file a column `item` with their "
                "numbers."
            )
    elif moved := _renumbered(file):
        notes.append(messages.updates.other_ids(moved))
    return notes


def _doubts(file: Changes) -> list[str]:
    """Return the signs that an appended file holds other data."""
    old, new = file.before, file.after
    if (rewritten := int(file.rewritten.sum())) > max((~file.added).sum() / 2, 10):
        return [messages.updates.other_texts(rewritten)]
    known = {*old.classes, *versions.stated_renames(old, new).values()}
    if len(new.classes) > 1 and known.isdisjoint(new.classes):
        return [f"The file's classes, {listed(list(new.classes))}, are all new to the dataset."]
    return []
