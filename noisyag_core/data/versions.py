"""Adding a version to a stored dataset."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from noisyag_core.data import folders, store
from noisyag_core.data.changes import Changes
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.identity import recognise
from noisyag_core.data.limits import check_limit
from noisyag_core.data.merging import merge
from noisyag_core.errors import InputError
from noisyag_core.wording import counted, listed, quoted
from noisyag_core.workspace.storage import DamagedError

FEWEST_SHARED = 0.1
"""An update that keeps less than this share of the items asks first."""


class Unrelated(InputError):
    """A file that seems to hold other data. `doubt` says why, without a way to go on."""

    def __init__(self, doubt: str) -> None:
        super().__init__(
            f"{doubt} Nothing was changed. To go on, call update_dataset with force=True."
        )
        self.doubt = doubt


def add_versions(
    datasets: Sequence[Dataset], *, append: bool = False, force: bool = False
) -> list[tuple[Dataset | None, Dataset]]:
    """Store each as the next version of its name, or as the first: all of them or none.

    Returns:
        For each, the newest version before and after. They are the same if nothing changed.
    """
    steps: list[tuple[Dataset | None, Dataset]] = []
    for new in datasets:
        if new.name in store.list_datasets():
            store.check_stored(new.name)
            old = store.load_dataset(new.name)
            steps.append((old, next_version(old, new, append, force)))
        else:
            steps.append((None, store.first_version(new)))
    store.publish([(after, before) for before, after in steps if after is not before])
    return steps


def add_or_update(datasets: Sequence[Dataset]) -> list[Dataset]:
    return [after for _, after in add_versions(datasets)]


def next_version(old: Dataset, new: Dataset, append: bool, force: bool) -> Dataset:
    """The version that follows, which is not stored yet, or the old one if nothing differs."""
    if not (append or new.classes):
        raise InputError(
            "The file holds no label and no gold. If it has only new texts, append it."
        )
    new = recognise(new, old, _before(old), append)
    if not force and (doubt := _doubt(old, new, append)):
        raise Unrelated(doubt)
    merged = merge(old, new, append)
    check_limit("items", len(merged))
    check_limit("labels", len(merged.annotations))
    check_limit("classes", len(merged.classes))
    if _is_same(old, merged):
        return old
    changes, notes = Changes(old, merged), merged.notes
    if old.lineage and old.has_ids != new.has_ids and new.has_texts and not append:
        notes += ("Only one of the file and the dataset has ids, so texts were matched.",)
    is_new = changes.added | changes.parts["text"]
    return replace(
        merged,
        version=old.version + 1,
        stored=time.time(),
        counts={"items": len(merged), "labels": len(merged.annotations), **changes.counts()},
        added_in=np.where(is_new, old.version + 1, old.added_in[changes.rows]),
        lineage=old.lineage,
        first=None if old.lineage else old.first or old,
        notes=notes,
    )


def _before(dataset: Dataset) -> Iterator[Dataset]:
    """The earlier versions that had items which the next one lacked."""
    for version in range(dataset.version, 1, -1):
        with suppress(DamagedError):
            if folders.read_header(dataset.name, version).counts["removed"]:
                yield store.load_dataset(f"{dataset.name}@{version - 1}")


def _doubt(old: Dataset, new: Dataset, append: bool) -> str:
    changes, name = Changes(old, new), quoted(old.name)
    rewritten = changes.parts["text"] & (new.items["text"] != "").to_numpy() & old.has_texts
    known, other = int((~changes.added).sum()), int(rewritten.sum())
    if not append and known - other < FEWEST_SHARED * len(old):
        shared = f"only {known - other:,}" if known > other else "none"
        return (
            f"The file shares {shared} of the {counted(len(old), 'item')} of {name}. "
            "If it holds only what is new, append it."
        )
    if append and other > max(known / 2, 10):
        return f"The file gives other texts to {counted(other, 'id')} that {name} has already."
    if append and new.classes and not {*new.classes} & {*old.classes} and len(new.classes) > 1:
        return f"The file's classes, {listed(new.classes)}, are all new to {name}."
    return ""


def _is_same(old: Dataset, new: Dataset) -> bool:
    roles = ("digest", "ordered", "models", "gold_is", "anonymous")
    return all(getattr(old, role) == getattr(new, role) for role in roles) and all(
        getattr(old, name).astype("str").equals(getattr(new, name).astype("str"))
        or (getattr(old, name).columns.empty and getattr(new, name).columns.empty)
        for name in ("slices", "annotation_slices")
    )
