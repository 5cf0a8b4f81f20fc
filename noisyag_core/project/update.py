"""The one way by which a version is added. It asks before much is lost."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.versions import Changes, identified, next_version, stated_renames
from noisyag_core.errors import InputError
from noisyag_core.labels.checks import read_checks
from noisyag_core.project.bin import settle_leftovers
from noisyag_core.wording import listed

MOST_LOST = 0.1
"""An update asks before it drops more than this share of the items, the labels or the checks."""
_RETURNED = "noisyag"
"""The column by which the tasks that `relabel` wrote are known when they come back."""

Step = tuple[Dataset | None, Dataset]
"""The newest version before and after an update. They are the same if nothing changed."""


class Unconfirmed(InputError):
    """An update that must be confirmed.

    Attributes:
        reasons: What it would drop, or why the file seems to hold other data.
        confirmed: The versions that it would store.
        appended: Those that appending the file would store, if that needs no confirming.
    """

    def __init__(
        self, reasons: list[str], confirmed: list[Dataset], appended: list[Dataset]
    ) -> None:
        super().__init__(messages.updates.unconfirmed(reasons, may_append=bool(appended)))
        self.reasons, self.confirmed, self.appended = reasons, confirmed, appended


@dataclass(frozen=True)
class Losses:
    """What applies to one version, and not to the next."""

    changes: Changes

    @cached_property
    def checks(self) -> dict[str, int]:
        """By cause: the item was `removed`, its `text` changed, or the answer's `class` went."""
        was, now = (
            read_checks(each).unapplied for each in (self.changes.before, self.changes.after)
        )
        return {cause: max(now[cause] - was[cause], 0) for cause in now}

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
    """Store each as the next version of its name, or as the first: all of them or none.

    Raises:
        Unconfirmed: Unless `force` is set, if much would be lost or the data seems unrelated.
    """
    steps, reasons = _plan(datasets, append, force)
    if reasons:
        doubles = any(_are_renumbered(before, after) for before, after in steps if before)
        appended = [] if append or doubles else _appended(datasets)
        raise Unconfirmed(reasons, [after for _, after in steps], appended)
    changed = [(after, before) for before, after in steps if after is not before]
    stored = {dataset.name: dataset for dataset in _publish(changed)}
    return [(before, stored.get(after.name, after)) for before, after in steps]


def save_datasets(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Store new datasets as their version 1, all or none, and return them as they were stored."""
    return _publish([(store.first_version(dataset), None) for dataset in datasets])


def _publish(versions: Sequence[tuple[Dataset, Dataset | None]]) -> list[Dataset]:
    """Store versions. A first one gets notes on what became of an earlier namesake's checks."""
    with store.publishing(versions):
        return [
            new if before else replace(new, notes=(*new.notes, *settle_leftovers(new)))
            for new, before in versions
        ]


def _are_renumbered(before: Dataset, after: Dataset) -> bool:
    """Whether most of the items that went have come back under other ids."""
    changes = Changes.between(before, after)
    return before.has_texts and _moved(changes) > changes.removed.sum() / 2


def _moved(changes: Changes) -> int:
    """Count the removed items whose text an added item has."""
    added = changes.after.items["text"][changes.added]
    return int(changes.before.items["text"][changes.removed].isin(added).sum())


def _appended(datasets: Sequence[Dataset]) -> list[Dataset]:
    """What appending would store, if it would change something and raise no doubt."""
    with suppress(InputError):
        steps, reasons = _plan(datasets, append=True, force=False)
        if not reasons and any(after is not before for before, after in steps):
            return [after for _, after in steps]
    return []


def _plan(datasets: Sequence[Dataset], append: bool, force: bool) -> tuple[list[Step], list[str]]:
    steps: list[Step] = []
    reasons: list[str] = []
    for new in datasets:
        if new.name not in store.list_datasets():
            steps.append((None, store.first_version(new)))
            continue
        store.check_stored(new.name)
        old = store.load_dataset(new.name)
        file, appending = Changes(old, identified(new, old, append)), append
        if not (append or force) and _holds_answers(file):
            notes = (*new.notes, messages.updates.answers_appended())
            file, appending = Changes(old, replace(file.after, notes=notes)), True
        after = next_version(old, file.after, appending)
        steps.append((old, after))
        if not (force or after is old):
            reasons += _reasons_to_ask(file, new, Losses(Changes.between(old, after)), appending)
    return steps, reasons


def _reasons_to_ask(file: Changes, as_read: Dataset, losses: Losses, append: bool) -> list[str]:
    """`file` compares the dataset with the file's own items, after they have been recognised."""
    if append:
        doubts = _doubts(file)
        return [*losses.notes(done=False), *doubts] if doubts or losses.are_heavy else []
    unchanged = (~file.added & ~file.rewritten).sum()
    if losses.are_heavy or unchanged < MOST_LOST * len(file.before):
        notes = [*losses.notes(done=False), *_explanations(file, as_read)]
        if losses.checks["class"]:
            known = {*losses.changes.after.classes, *losses.changes.renamed}
            gone = [name for name in file.before.classes if name not in known]
            notes.append(messages.updates.classes_gone(gone))
        return notes
    return []


def _holds_answers(file: Changes) -> bool:
    """Whether it brings further labels for only some of the known items, as `relabel` asks for."""
    given = len(file.after.annotations)
    is_part = not file.added.any() and file.removed.mean() > MOST_LOST
    return (
        is_part and given > 0 and (_RETURNED in file.after.columns or file.new_labels > given / 2)
    )


def _explanations(file: Changes, as_read: Dataset) -> list[str]:
    """What a user may not have meant, in a file that stands for the whole dataset."""
    old, notes = file.before, []
    if rewritten := int(file.rewritten.sum()):
        notes.append(messages.updates.other_texts(rewritten))
    moved = _moved(file)
    if not (as_read.has_texts and old.has_texts):
        if file.removed.all() and not (as_read.has_ids and old.has_ids):
            notes.append(
                "With neither ids nor texts to go by, an item is known only by its row, and the "
                "rows have changed. To keep the items, give the file a column `item` with their "
                "numbers."
            )
    elif moved > file.removed.sum() / 2:
        notes.append(messages.updates.other_ids(moved))
    return notes


def _doubts(file: Changes) -> list[str]:
    """Signs that an appended file holds other data."""
    old, new = file.before, file.after
    if (rewritten := int(file.rewritten.sum())) > max((~file.added).sum() / 2, 10):
        return [messages.updates.other_texts(rewritten)]
    known = {*old.classes, *stated_renames(old, new).values()}
    if len(new.classes) > 1 and known.isdisjoint(new.classes):
        return [f"The file's classes, {listed(list(new.classes))}, are all new to the dataset."]
    return []
