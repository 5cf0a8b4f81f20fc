"""A dataset's next version: the new file merged with the last one, and what that changes."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import PARTS, Dataset, Stamp
from noisyag_core.data.identity import label_marks, recognise
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import in_order, key
from noisyag_core.data.tables import positions
from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, quoted
from noisyag_core.workspace.storage import DamagedError

_RENAMED_SHARE = 0.9
"""A class that has gone was renamed if this share of its labels now name one other class."""
_KEPT_UNLESS_SAID = ("ordered", "gold_is", "weights", "class_shares")


@dataclass(frozen=True)
class Changes:
    """How two versions differ, item by item.

    Attributes:
        renamed: The classes whose labels count as unchanged under their new names.
    """

    before: Dataset
    after: Dataset
    renamed: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def between(cls, before: Dataset, after: Dataset) -> Self:
        """Compare a version with a later one, under the renames that were recorded in between."""
        return cls(before, after, store.renamed_since(after, before.version))

    @cached_property
    def _was(self) -> Dataset:
        """The version before, with its classes under their new names."""
        return _with_names(self.before, self.renamed)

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
        """Masks of the items in both versions whose `text`, `gold` or `labels` differ."""
        before, after = self._was, self.after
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
        return self._differ(self._was.class_names(before), self.after.class_names(after))

    @property
    def changed(self) -> np.ndarray:
        return np.any([*self.parts.values()], axis=0)

    @property
    def rewritten(self) -> np.ndarray:
        """Marks the known items that had a text, and now have another."""
        has_text = (self.after.items["text"] != "").to_numpy()
        return self.parts["text"] & has_text & self.before.has_texts

    @cached_property
    def labels_before(self) -> np.ndarray:
        """For each annotation after, the class that its annotator gave its item before, or None."""
        old, new = self._was.votes(), self.after.votes()
        who = positions(self.after.annotators, self.before.annotators)[new.annotators]
        cells = np.where(who == NONE, NONE, self.rows[new.rows] * old.n_annotators + who)
        at = positions(cells, old.rows * old.n_annotators + old.annotators)
        return self._was.class_names(np.append(old.labels, NONE)[at])

    @cached_property
    def label_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The class before and after, wherever an annotator labels an item in both versions."""
        in_both = pd.notna(self.labels_before)
        return self.labels_before[in_both], self.after.class_names(
            self.after.votes().labels[in_both]
        )

    @property
    def gold_before(self) -> np.ndarray:
        """For each item after, the name of the gold class that it had before, or None."""
        return self._was.class_names(np.append(self._was.gold, NONE)[self.rows])

    def undone(self, earlier: "Changes") -> int:
        """Count the labels and gold that `earlier` brought, and that these changes take away again.

        An item that goes altogether is not counted here.

        Args:
            earlier: Changes that led to the version `before`.
        """
        back, old = Changes(self.after, self.before), self.before
        first = np.append(earlier.labels_before, earlier.gold_before)
        brought = old.class_names(np.append(old.votes().labels, old.gold))
        last = np.append(back.labels_before, back.gold_before)
        stays = ~np.append(back.added[old.votes().rows], back.added)
        is_undone = pd.isna(last) | (last == first)
        return int((stays & pd.notna(brought) & (brought != first) & is_undone).sum())

    @property
    def dropped_labels(self) -> int:
        return len(self.before.annotations) - len(self.label_pairs[0])

    @property
    def new_labels(self) -> int:
        return len(self.after.annotations) - len(self.label_pairs[0])

    def counts(self) -> dict[str, int]:
        masks = {"added": self.added, "removed": self.removed, "changed": self.changed}
        return {name: int(mask.sum()) for name, mask in masks.items()}

    def table(self) -> pd.DataFrame:
        """Return `item`, `change` and `text` of each item that was added, changed or removed."""
        parts = pd.DataFrame(self.parts)
        which = parts.dot(parts.columns + ", ").str.removesuffix(", ")
        now = self.after.items.assign(change=np.where(self.added, "added", "changed " + which))
        gone = self.before.items[self.removed].assign(change="removed")
        rows = pd.concat([now[self.changed], gone, now[self.added]], ignore_index=True)
        return rows[["item", "change", "text"]]

    def notes(self) -> list[str]:
        before, after = self._was, self.after
        notes = [messages.updates.renamed(dict(self.renamed))] if self.renamed else []
        for what in ("classes", "annotators", "ready_made"):
            old, new = dict.fromkeys(getattr(before, what)), dict.fromkeys(getattr(after, what))
            if came := [each for each in new if each not in old]:
                notes.append(messages.updates.came(what, names=came))
            if went := [each for each in old if each not in new]:
                notes.append(messages.updates.went(what, names=went))
        if replaced := int(np.not_equal(*self.label_pairs).sum()):
            notes.append(messages.updates.replaced_labels(replaced))
        if lost := int((self.parts["gold"] & (after.gold == NONE)).sum()):
            notes.append(f"The file has no gold for {counted(lost, 'item')} that had some.")
        for part in PARTS[1:]:
            if not before.part(part)["text"].equals(after.part(part)["text"]):
                notes.append(f"The {part} file now has {counted(len(after.part(part)), 'item')}.")
        if before.has_texts and not after.has_texts:
            notes.append("The file has no texts, so this version has none.")
        if isinstance(after.class_shares, Mapping) and {*after.class_shares} != {*after.classes}:
            notes.append(
                "The class shares were stated for other classes, and hold only once stated again."
            )
        return notes


def identified(new: Dataset, old: Dataset, append: bool) -> Dataset:
    """Return a file's data under the ids and spellings that the stored dataset has for it."""
    if not (append or new.classes):
        raise InputError(
            "The file holds no label and no gold. If it has only new texts, append it."
        )
    return recognise(new, old, _before(old), append)


def last_whole_version(dataset: Dataset) -> Dataset:
    """Return the latest version, up to this one, that a whole file gave and that can be read."""
    with suppress(DamagedError):
        for version in range(dataset.version, 0, -1):
            if not store.read_header(dataset.name, version).appended:
                return store.load_dataset(f"{dataset.name}@{version}")
    return dataset


def _before(dataset: Dataset) -> Iterator[Dataset]:
    """Yield the earlier versions that had items which the next one lacked, the latest first."""
    for version in range(dataset.version, 1, -1):
        with suppress(DamagedError):
            if store.read_header(dataset.name, version).counts["removed"]:
                yield store.load_dataset(f"{dataset.name}@{version - 1}")


def next_version(old: Dataset, new: Dataset, append: bool, kept: Collection[str] = ()) -> Dataset:
    """Return the version that follows, which is not stored yet, or the old one if nothing differs.

    Args:
        new: The file's data, once it is `identified`.
        kept: The classes that stay although the file lacks them, unless it states their new name.
    """
    evident = {} if append else evident_renames(old, new)
    renamed = {was: now for was, now in evident.items() if was not in kept}
    renamed |= stated_renames(old, new)
    merged = merge(_with_names(old, renamed), new, append, {*kept} - renamed.keys())
    if old.has_ids != new.has_ids and old.has_texts and new.has_texts and not append:
        note = "Only one of the file and the dataset has ids, so texts were matched."
        merged = replace(merged, notes=(*merged.notes, note))
    if renamed and append:  # The next file will have the old names too.
        options = {**merged.import_options, "rename": new.import_options["rename"]}
        merged = replace(merged, import_options=options)
    return stamped(Changes(old, merged, renamed), append)


def stamped(changes: Changes, appended: bool) -> Dataset:
    """Return the data after some changes as the next version, or the old one if nothing differs."""
    old, new = changes.before, changes.after
    check_limit("items", len(new))
    check_limit("labels", len(new.annotations))
    check_limit("classes", len(new.classes))
    if _is_same(old, new) and {*new.blind} <= {*old.blind}:
        return old
    is_new = changes.added | changes.parts["text"]
    stamp = Stamp(
        lineage=old.lineage,
        version=old.version + 1,
        stored=time.time(),
        added_in=np.where(is_new, old.version + 1, old.added_in[changes.rows]),
        counts={"items": len(new), "labels": len(new.annotations), **changes.counts()},
        renamed=changes.renamed,
        appended=appended,
    )
    return replace(new, stamp=stamp, known_digest=new.digest)


def _is_same(old: Dataset, new: Dataset) -> bool:
    roles = ("digest", "anonymous", "text_names", "models", "held_out_is_gold", *_KEPT_UNLESS_SAID)
    return all(getattr(old, role) == getattr(new, role) for role in roles) and all(
        getattr(old, name).astype("str").equals(getattr(new, name).astype("str"))
        or (getattr(old, name).columns.empty and getattr(new, name).columns.empty)
        for name in ("slices", "annotation_slices")
    )


def stated_renames(old: Dataset, new: Dataset) -> dict[str, str]:
    """Map each stored class that this update's option `rename` names to its new name."""
    earlier, spelled = old.import_options.get("rename", {}), {key(c): c for c in old.classes}
    names = spelled | {key(c): c for c in new.classes}
    return {
        spelled[key(was)]: names.get(key(now), now)
        for was, now in new.import_options.get("rename", {}).items()
        if now and earlier.get(was) != now and key(now) != key(was) and key(was) in spelled
        if spelled[key(was)] not in new.classes
    }


def evident_renames(old: Dataset, new: Dataset) -> dict[str, str]:
    """Map each class that the file lacks to the one other name that its labels now have.

    A class whose labels go to several new classes was split, and no check can follow that.
    """
    if not (gone := [name for name in old.classes if name not in new.classes]):
        return {}
    changes = Changes(old, new)
    known = ~changes.added
    was = np.append(changes.label_pairs[0], old.class_names(old.gold[changes.rows[known]]))
    now = np.append(changes.label_pairs[1], new.class_names(new.gold[known]))
    counts = pd.DataFrame({"was": was, "now": now}).value_counts()
    renamed = {}
    for name in sorted({*gone} & {*counts.index.get_level_values("was")}):
        became = counts[name]
        likeliest, new_names = became.idxmax(), {*became.index} - {*old.classes}
        if became.max() >= _RENAMED_SHARE * became.sum() and new_names <= {likeliest}:
            renamed[name] = likeliest
    return renamed


def _with_names(dataset: Dataset, renamed: Mapping[str, str]) -> Dataset:
    """Return the dataset with some classes renamed. Those that now share a name are one class."""
    if not renamed:
        return dataset
    names, shares = tuple(renamed.get(c, c) for c in dataset.classes), dataset.class_shares
    if isinstance(shares, Mapping):
        shares = pd.Series(shares).groupby(lambda name: renamed.get(name, name)).sum().to_dict()
    has_order = dataset.ordered or dataset.classes != in_order(dataset.classes)
    classes = tuple(dict.fromkeys(names)) if has_order else in_order(names)
    return _recoded(replace(dataset, classes=names, class_shares=shares), classes)


def merge(old: Dataset, new: Dataset, append: bool, kept: Collection[str] = ()) -> Dataset:
    """Return the file as the whole dataset, or added to it. What it does not say is carried over.

    Args:
        kept: Classes that stay even if nothing uses them, unless the user has listed the classes.
    """
    said = new.import_options
    held_out = [part for part in PARTS[1:] if new.part(part).empty]
    wanted = {*new.classes, *(old.classes if append or old.ordered else ())}
    wanted |= set() if "classes" in said else {*kept}
    wanted = wanted.union(*(old.class_names(old.part(p)["gold"].unique()) for p in held_out))
    orders = [new.classes, old.classes] if "classes" in said else [old.classes, new.classes]
    classes = _in_order(wanted, *orders)
    was, new = _recoded(old, classes), _recoded(new, classes)
    merged = _appended(was, new) if append else new
    groups = dict(zip(old.annotators, old.groups, strict=False))
    has_groups = groups and groups.keys() >= {*merged.annotators}
    overruled = new.annotators if "models" in said else ()
    models = dict.fromkeys([*(name for name in old.models if name not in overruled), *new.models])
    validation = positions(old.items["item"].iloc[list(old.validation)], merged.items["item"])
    keeps_held_out = len(held_out) == 2 and "held_out_is_gold" not in said
    return replace(
        merged,
        dev=(was if "dev" in held_out else new).dev,
        test=(was if "test" in held_out else new).test,
        held_out_is_gold=(old if keeps_held_out else new).held_out_is_gold,
        groups=tuple(groups[name] for name in merged.annotators) if has_groups else (),
        validation=tuple(validation[validation != NONE].tolist()),
        models=tuple(name for name in models if name in merged.annotators),
        blind=new.blind,
        credit=old.credit,
        simulated=old.simulated,
        has_ids=old.has_ids,
        stamp=None,
        **{name: getattr(new if name in said else old, name) for name in _KEPT_UNLESS_SAID},
    )


def _in_order(names: Collection[str], *orders: Sequence[str]) -> tuple[str, ...]:
    """Put names in the first of these orders that is not alphabetical, and the rest after them."""
    chosen = next((order for order in orders if tuple(order) != in_order(order)), ())
    return (*(name for name in chosen if name in names), *in_order({*names} - {*chosen}))


def _recoded(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    """Return the dataset with every class code counted in this list of classes."""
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
    """Add the file's new items at the end, and its labels to the known ones, which lose nothing."""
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
    """Return all annotators, the old and new votes together, and the positions of those to keep."""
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
    """Return the joined columns by item and by annotation.

    A column that now varies within an item, such as the week, moves to its annotations.
    """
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
    """Stack the columns, with gaps for an absent one. Unlike types become text."""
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
    vectors: dict[str, np.ndarray] = {}
    notes: list[str] = []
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
