"""Adding a version to a stored dataset."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core.data import store
from noisyag_core.data.dataset import PARTS, Dataset, Stamp
from noisyag_core.data.identity import label_marks, recognise
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import in_order
from noisyag_core.data.tables import positions
from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, listed, quoted
from noisyag_core.workspace.storage import DamagedError


@dataclass(frozen=True)
class Changes:
    before: Dataset
    after: Dataset

    @cached_property
    def rows(self) -> np.ndarray:
        """The row that each item had before, or -1."""
        return positions(self.after.items["item"], self.before.items["item"])

    @property
    def added(self) -> np.ndarray:
        return self.rows == NONE

    @cached_property
    def removed(self) -> np.ndarray:
        """Marks rows of the version before. The other masks mark rows of the one after."""
        return ~np.isin(np.arange(len(self.before)), self.rows)

    @cached_property
    def parts(self) -> dict[str, np.ndarray]:
        """For the text, the gold and the labels, the known items in which they differ."""
        before, after = self.before, self.after
        labels = self._differ(label_marks(before), label_marks(after))
        for name in before.ready_made.keys() & after.ready_made.keys():
            labels |= self._classes_differ(before.ready_made[name], after.ready_made[name])
        return {
            "text": self._differ(before.items["text"].to_numpy(), after.items["text"].to_numpy()),
            "gold": self._classes_differ(before.gold, after.gold),
            "labels": labels,
        }

    def _differ(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return (before[self.rows] != after) & ~self.added

    def _classes_differ(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self._differ(self.before.class_names(before), self.after.class_names(after))

    @property
    def changed(self) -> np.ndarray:
        return np.any([*self.parts.values()], axis=0)

    @property
    def replaced_labels(self) -> int:
        """How often an annotator's label for an item gave way to another."""
        before, after = self.before, self.after
        old, new = before.votes(), after.votes()
        who = positions(after.annotators, before.annotators)[new.annotators]
        cells = np.where(who == NONE, NONE, self.rows[new.rows] * old.n_annotators + who)
        at = positions(cells, old.rows * old.n_annotators + old.annotators)
        was, now = old.labels[at[at != NONE]], new.labels[at != NONE]
        return int((before.class_names(was) != after.class_names(now)).sum())

    def counts(self) -> dict[str, int]:
        masks = {"added": self.added, "removed": self.removed, "changed": self.changed}
        masks |= {f"changed_{name}": mask for name, mask in self.parts.items()}
        return {name: int(mask.sum()) for name, mask in masks.items()}

    def table(self) -> pd.DataFrame:
        """`item`, `change` and `text`, for each item that was added, changed or removed."""
        parts = pd.DataFrame(self.parts)
        which = parts.dot(parts.columns + ", ").str.removesuffix(", ")
        now = self.after.items.assign(change=np.where(self.added, "added", "changed " + which))
        gone = self.before.items[self.removed].assign(change="removed")
        rows = pd.concat([now[self.changed], gone, now[self.added]], ignore_index=True)
        return rows[["item", "change", "text"]]

    def notes(self) -> list[str]:
        before, after, notes = self.before, self.after, []
        for what in ("classes", "annotators", "ready_made"):
            old, new, name = getattr(before, what), getattr(after, what), _NAMES[what]
            if came := [each for each in new if each not in old]:
                notes.append(f"New {name}: {listed(came)}.")
            if went := [each for each in old if each not in new]:
                notes.append(f"These {name} are gone: {listed(went)}.")
        if replaced := self.replaced_labels:
            notes.append(f"{counted(replaced, 'label')} replaced the same annotator's earlier one.")
        if lost := int((self.parts["gold"] & (after.gold == NONE)).sum()):
            notes.append(f"The file has no gold for {counted(lost, 'item')} that had some.")
        if before.has_texts and not after.has_texts:
            notes.append("The file has no texts, so this version has none.")
        return notes


_NAMES = {"classes": "classes", "annotators": "annotators", "ready_made": "ready-made label sets"}


def merge(old: Dataset, new: Dataset, append: bool) -> Dataset:
    """The new file as the whole dataset, or added to it. What it does not say is carried over."""
    said = new.import_options
    held_out = [part for part in PARTS[1:] if new.part(part).empty]
    wanted = {*new.classes, *(old.classes if append or old.ordered else ())}
    wanted = wanted.union(*(old.class_names(old.part(p)["gold"].unique()) for p in held_out))
    classes = _in_order(wanted, *([new.classes] * ("classes" in said)), old.classes, new.classes)
    was, new = _recoded(old, classes), _recoded(new, classes)
    merged = _appended(was, new) if append else new
    groups = dict(zip(old.annotators, old.groups, strict=False))
    has_groups = groups and groups.keys() >= {*merged.annotators}
    overruled = new.annotators if "models" in said else ()
    models = dict.fromkeys([*(name for name in old.models if name not in overruled), *new.models])
    ids = merged.items["item"]
    validation = positions(old.items["item"].iloc[list(old.validation)], ids)
    return replace(
        merged,
        dev=(was if "dev" in held_out else new).dev,
        test=(was if "test" in held_out else new).test,
        groups=tuple(groups[name] for name in merged.annotators) if has_groups else (),
        validation=tuple(validation[validation != NONE].tolist()),
        models=tuple(name for name in models if name in merged.annotators),
        ordered=(new if "ordered" in said else old).ordered,
        gold_is=(new if "gold_is" in said else old).gold_is,
        credit=old.credit,
        simulated=old.simulated,
        has_ids=old.has_ids,
    )


def _in_order(names: Collection[str], *orders: Sequence[str]) -> tuple[str, ...]:
    """In the first of these orders that someone chose, with the other names sorted after them."""
    chosen = next((order for order in orders if tuple(order) != in_order(order)), ())
    return (*(name for name in chosen if name in names), *in_order({*names} - {*chosen}))


def _recoded(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    code = np.append(positions(dataset.classes, classes), NONE)
    items, dev, test = (dataset.part(p).assign(gold=code[dataset.part(p)["gold"]]) for p in PARTS)
    return replace(
        dataset,
        classes=classes,
        items=items,
        dev=dev,
        test=test,
        annotations=dataset.annotations.assign(label=code[dataset.annotations["label"]]),
        ready_made={name: code[labels] for name, labels in dataset.ready_made.items()},
    )


def _appended(old: Dataset, new: Dataset) -> Dataset:
    """New items go last. A known one gains the file's labels, and keeps what the file omits."""
    rows = positions(new.items["item"], old.items["item"])
    count = len(old) + int((rows == NONE).sum())
    rows[rows == NONE] = np.arange(len(old), count)

    def overlaid(before: np.ndarray, after: np.ndarray, empty: object) -> np.ndarray:
        values = np.full(count, empty, np.result_type(before, after))
        values[: len(before)] = before
        given = np.flatnonzero(after != empty)
        values[rows[given]] = after[given]
        return values

    items = {
        name: overlaid(old.items[name].to_numpy(), new.items[name].to_numpy(), empty)
        for name, empty in {"item": "", "text": "", "gold": NONE}.items()
    }
    nothing = np.empty(0, np.int64)
    ready_made = {
        name: overlaid(old.ready_made.get(name, nothing), new.ready_made.get(name, nothing), NONE)
        for name in {**old.ready_made, **new.ready_made}
    }
    annotators, votes, kept = _votes(old, new, rows)
    slices, annotation_slices = _slices(old, new, rows, count)
    vectors, notes = _vectors(old, new, rows, count)
    return replace(
        old,
        items=pd.DataFrame(items).astype(old.items.dtypes),
        ready_made=ready_made,
        annotators=annotators,
        annotations=votes.iloc[kept].reset_index(drop=True),
        slices=slices,
        annotation_slices=annotation_slices.iloc[kept].reset_index(drop=True),
        vectors=vectors,
        columns={**new.columns, **old.columns},
        notes=(*new.notes, *notes),
    )


def _votes(
    old: Dataset, new: Dataset, rows: np.ndarray
) -> tuple[tuple[str, ...], pd.DataFrame, np.ndarray]:
    """The annotators, the old and the new votes, and those of them that stand, in order."""
    annotators = _in_order({*old.annotators, *new.annotators}, old.annotators)
    before, after = (
        each.annotations.assign(
            annotator=positions(each.annotators, annotators)[each.annotations["annotator"]]
        )
        for each in (old, new)
    )
    after["row"] = rows[after["row"]]
    votes = pd.concat([before, after], ignore_index=True)
    stands = ~votes.duplicated(["row", "annotator"], keep="last").to_numpy()
    if new.anonymous:  # A row of vote counts is the item's whole tally.
        stands[: len(before)] &= ~np.isin(before["row"], after["row"])
    return annotators, votes, votes[stands].sort_values(["row", "annotator"]).index.to_numpy()


def _slices(
    old: Dataset, new: Dataset, rows: np.ndarray, count: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A column that now varies within an item, such as the week, moves to its labels."""
    by_item, by_vote = {}, {}
    for name in dict.fromkeys(
        [*old.slices, *old.annotation_slices, *new.slices, *new.annotation_slices]
    ):
        if name not in old.annotation_slices and name not in new.annotation_slices:
            values = _joined([each.slices.get(name) for each in (old, new)], len(old), len(new))
            values = values.set_axis(np.concatenate([np.arange(len(old)), rows]))
            stated = values[values.notna() & (values != "")].groupby(level=0)
            if (stated.nunique() == 1).all() or not len(old.annotations):
                by_item[name] = stated.last().reindex(range(count))
                continue
        columns = [_by_vote(each, name) for each in (old, new)]
        by_vote[name] = _joined(columns, len(old.annotations), len(new.annotations))
    votes = pd.RangeIndex(len(old.annotations) + len(new.annotations))
    return pd.DataFrame(by_item, pd.RangeIndex(count)), pd.DataFrame(by_vote, votes)


def _by_vote(dataset: Dataset, name: str) -> pd.Series | None:
    if name in dataset.slices:
        return dataset.slices[name].iloc[dataset.annotations["row"]]
    return dataset.annotation_slices.get(name)


def _joined(columns: Sequence[pd.Series | None], *lengths: int) -> pd.Series:
    """One column after the other, with gaps for an absent one. Unlike types become text."""
    like = next(column for column in columns if column is not None)
    filled = [
        like.iloc[:0].reindex(range(length)) if column is None else column
        for column, length in zip(columns, lengths, strict=True)
    ]
    joined = pd.concat(filled, ignore_index=True)
    return joined.astype("str") if joined.dtype == object else joined


def _vectors(
    old: Dataset, new: Dataset, rows: np.ndarray, count: int
) -> tuple[dict[str, np.ndarray], list[str]]:
    vectors, notes = {}, []
    for name, latest in {**old.vectors, **new.vectors}.items():
        merged = np.full((count, latest.shape[1]), np.nan, np.float32)
        for each, at in ((old, np.arange(len(old))), (new, rows)):
            if name in each.vectors and each.vectors[name].shape[1] == latest.shape[1]:
                merged[at] = each.vectors[name]
        if np.isnan(merged).any():
            notes.append(f"Left out the vectors {quoted(name)}, which only some items have.")
        else:
            vectors[name] = merged
    return vectors, notes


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
    stamp = Stamp(
        lineage=old.lineage,
        version=old.version + 1,
        stored=time.time(),
        counts={"items": len(merged), "labels": len(merged.annotations), **changes.counts()},
        added_in=np.where(is_new, old.version + 1, old.added_in[changes.rows]),
    )
    return replace(merged, stamp=stamp, notes=notes)


def _before(dataset: Dataset) -> Iterator[Dataset]:
    """The earlier versions that had items which the next one lacked."""
    for version in range(dataset.version, 1, -1):
        with suppress(DamagedError):
            if store.read_header(dataset.name, version).counts["removed"]:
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
