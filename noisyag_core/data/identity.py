"""Recognising a dataset's items, classes and annotators in a new file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.data.tables import positions
from noisyag_core.stats import seeds
from noisyag_core.stats.counts import NONE

_LOST = r"[\s'\x00-\x1f]"


def loosely(ids: pd.Series) -> pd.Series:
    """Return the ids with `3.0` and full-width digits written as `3`."""
    if (wide := ids.str.fullmatch("[０-９]+")).any():
        ids = ids.mask(wide, ids[wide].str.normalize("NFKC"))
    return ids.str.replace(r"^(\d+)\.0$", r"\1", regex=True)


def find_ids(cells: pd.Series, ids: pd.Series) -> np.ndarray:
    """Return the position among `ids` of each cell of a file that came back, or -1.

    A cell that is no id may have the apostrophe that guards a CSV's cells, or be a spreadsheet's
    way to write a number. It then counts if only one id can be meant.

    Example:
        >>> find_ids(pd.Series(["'-Xy0", "3", "1", "x"]), pd.Series(["+1", "-Xy0", "3.0"]))
        array([ 1,  2,  0, -1])
    """
    cells, ids = cells.astype("str").str.strip(), ids.reset_index(drop=True)
    unguarded = cells.str.removeprefix("'")
    found = np.full(len(cells), NONE)
    for wanted, known in ((cells, ids), (unguarded, ids), (_number(unguarded), _number(ids))):
        alone = known[~known.duplicated(keep=False)]
        positions = np.append(alone.index, NONE)[pd.Index(alone).get_indexer(wanted)]
        found = np.where(found == NONE, positions, found)
    return found


def letters(texts: pd.Series) -> pd.Series:
    """Return what a spreadsheet leaves of texts, which may lose spaces or gain an apostrophe."""
    return texts.astype("str").str.normalize("NFKC").str.lower().str.replace(_LOST, "", regex=True)


def _number(ids: pd.Series) -> pd.Series:
    """Return the ids with whole numbers stripped of their sign and leading zeros."""
    return loosely(ids).str.replace(r"^\+?0*(\d+)$", r"\1", regex=True)


def recognise(new: Dataset, old: Dataset, earlier: Iterable[Dataset], append: bool) -> Dataset:
    """Return a file's data under the ids and the spellings that the stored dataset has.

    Args:
        earlier: The versions before the old one, the latest first. Without ids, an item that was
            left out of a version is found again in these.
    """
    annotators = dict(zip(new.annotators, _spelled(new.annotators, old.annotators), strict=True))
    return replace(
        new,
        items=new.items.assign(item=pd.array(_ids(new, old, earlier, append), "str")),
        classes=_spelled(new.classes, old.classes),
        annotators=tuple(annotators.values()),
        models=tuple(annotators[name] for name in new.models),
    )


def _spelled(names: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """Give each name the spelling of the known name that it stands for, if there is one."""
    spellings = {key(name): name for name in known if name not in names}
    return tuple(name if name in known else spellings.pop(key(name), name) for name in names)


def _ids(new: Dataset, old: Dataset, earlier: Iterable[Dataset], append: bool) -> np.ndarray:
    """Return an id for each of the file's items: the one that it has had, or else a new one."""
    own, known = (each.items["item"].to_numpy(object) for each in (new, old))
    by_text = new.has_texts and old.has_texts
    rows = np.full(len(new), NONE)
    if new.has_ids and (old.has_ids or by_text or append or _has_our_numbers(new)):
        rows = _by_id(new, old)
    elif not (by_text or append) and _starts_with(new, old):
        rows[: len(old)] = np.arange(len(old))
    if new.has_ids and old.has_ids:
        return np.where(rows == NONE, own, known[rows])
    if by_text:  # The file's own ids may be unrelated to the numbers that the import gave.
        rows[old.items["text"].to_numpy()[rows] != new.items["text"].to_numpy()] = NONE
    ids, highest = np.array([*known, None], object)[rows], 0
    for version in (old, *earlier):
        numbers = version.items["item"][version.items["item"].str.fullmatch("[0-9]{1,15}")]
        highest = max(highest, numbers.astype("int64").to_numpy().max(initial=0))
        if by_text:
            _fill_by_text(ids, new, version)
    fresh = np.flatnonzero(pd.isna(ids))
    ids[fresh] = (highest + 1 + np.arange(len(fresh))).astype(str)
    return ids


def _has_our_numbers(new: Dataset) -> bool:
    """Say whether a file's ids are called `item`, as in every table that we write."""
    return any(key(name) == "item" for name, role in new.columns.items() if role == "item")


def _starts_with(new: Dataset, old: Dataset) -> bool:
    """Say whether the file's first rows hold the old labels, if perhaps under new class names.

    Without ids and texts nothing else shows that a row is the same item. One changed row could be
    the start of a shift, so then no row is trusted.
    """
    if len(new) < len(old):
        return False
    before, after = _labels_by_row(old), _labels_by_row(new)
    before = before[before.index.get_level_values("by").isin(after.index.get_level_values("by"))]
    pairs = {*zip(before, after.reindex(before.index, fill_value=""), strict=True)}
    classes = {*map(key, new.classes)}
    agree = all(was == now or (now and was not in classes) for was, now in pairs)
    return agree and 0 < len(pairs) == len(dict(pairs)) == len({now for _, now in pairs})


def _labels_by_row(dataset: Dataset) -> pd.Series:
    """Return each annotation's class by row and annotator. With none, gold stands in."""
    rows, annotators, labels = dataset.votes()
    by = np.array([*map(key, dataset.annotators)], object)[annotators]
    if not len(rows):
        rows = np.flatnonzero(dataset.gold != NONE)
        by, labels = np.full(len(rows), ""), dataset.gold[rows]
    names = np.array([*map(key, dataset.classes)], object)[labels]
    return pd.Series(names, pd.MultiIndex.from_arrays([rows, by], names=["row", "by"]))


def _by_id(new: Dataset, old: Dataset) -> np.ndarray:
    """Return each new item's old row, or -1.

    An id that a spreadsheet has rewritten counts too, unless it has another text.
    """
    rows = positions(new.items["item"], old.items["item"])
    unknown, unclaimed = np.flatnonzero(rows == NONE), np.setdiff1d(np.arange(len(old)), rows)
    found = find_ids(new.items["item"].iloc[unknown], old.items["item"].iloc[unclaimed])
    found = np.append(unclaimed, NONE)[found]
    text, old_text = new.items["text"].to_numpy()[unknown], old.items["text"].to_numpy()[found]
    fits = ((text == "") | (text == old_text)) & ~pd.Index(found).duplicated(keep=False)
    rows[unknown[fits]] = found[fits]
    return rows


def _fill_by_text(ids: np.ndarray, new: Dataset, version: Dataset) -> None:
    """Fill the gaps in `ids` with those of a version's items that have the same text.

    Copies of one text are paired by their labels where they can be, and then in order.
    """
    known = version.items["item"].to_numpy(object)
    for with_labels in (True, False):
        wanted = np.flatnonzero(pd.isna(ids))
        free = np.flatnonzero(positions(known, ids) == NONE)
        if len(wanted) and len(free):
            found = positions(_marks(new, wanted, with_labels), _marks(version, free, with_labels))
            ids[wanted[found != NONE]] = known[free[found[found != NONE]]]


def _marks(dataset: Dataset, rows: np.ndarray, with_labels: bool) -> np.ndarray:
    """Hash the text of some rows, with which copy of it each is, and optionally their labels."""
    marks = pd.util.hash_array(dataset.items["text"].to_numpy(object)[rows])
    if with_labels:
        marks = marks + label_marks(dataset)[rows]
    turn = pd.Series(marks).groupby(marks).cumcount().to_numpy(np.uint64)
    return seeds.mixed(marks) + turn


def label_marks(dataset: Dataset) -> np.ndarray:
    """Return for each item a hash of who gave it which class."""
    rows, annotators, labels = dataset.votes()
    who, what = seeds.keys_of(dataset.annotators), seeds.mixed(seeds.keys_of(dataset.classes))
    marks = np.zeros(len(dataset), np.uint64)
    np.add.at(marks, rows, seeds.mixed(who[annotators] + what[labels]))
    return marks
