"""Refusing a table that is passed as items by annotators, but is laid out in another way."""

from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import quoted

_KEY_NAMES = {"task", "item", "id", "text", "worker", "annotator"}
_FEWEST_ITEMS = 20
_PIVOT = (
    "Give a column for each annotator, and no other. A table with a row for each label becomes one "
    "with frame.pivot(index='task', columns='worker', values='label')."
)


def check_column_names(table: pd.DataFrame) -> None:
    """Refuse a table whose columns are named as ids are, like crowd-kit's `task` and `worker`."""
    keys = [name for name in table.columns if str(name).casefold() in _KEY_NAMES]
    if keys and len(table.columns) > 1:
        raise InputError(
            f"The column {quoted(keys[0])} of labels seems to be no annotator. {_PIVOT}"
        )


def check_columns_share_classes(codes: np.ndarray, names: list[Any]) -> None:
    """Refuse a full column that is mostly of values which no other column has, as ids are.

    Args:
        codes: The class of each cell, or -1, with the shape (items, columns).
        names: The name of each column.
    """
    if len(codes) < _FEWEST_ITEMS or codes.shape[1] < 2:
        return
    used = [np.unique(column[column != NONE]) for column in codes.T]
    columns_using = np.bincount(np.concatenate(used))
    for position in np.flatnonzero((codes != NONE).all(0)):
        column, values = codes[:, position], used[position]
        is_its_own = columns_using[values] == 1
        if is_its_own.sum() >= 5 and is_its_own.mean() > 0.8:
            others = np.delete(codes, position, axis=1)
            compared = others != NONE
            if compared.mean() > 0.5 and (others == column[:, None]).sum() < 0.2 * compared.sum():
                raise InputError(
                    f"The column {quoted(names[position])} of labels has {is_its_own.sum():,} "
                    f"values that no other column has, so it seems to be no annotator. {_PIVOT}"
                )


def check_rows_are_items(table: pd.DataFrame, codes: np.ndarray) -> None:
    """Refuse a full table with far more columns than rows."""
    items, annotators = codes.shape
    is_full = (codes != NONE).mean() > 0.5
    if annotators >= max(12, 3 * items) and is_full and table.index.name != "item":
        raise InputError(
            f"labels has {items:,} rows and {annotators:,} columns, so its rows seem to be the "
            "annotators. Transpose it, or name its index 'item' if each row is an item."
        )


def check_columns_are_not_classes(is_one: np.ndarray, are_pooled: bool) -> None:
    """Refuse a full table of 0 and 1 whose columns do not agree, as those of classes do not.

    Args:
        is_one: Marks the cells that hold 1, with the shape (items, columns).
        are_pooled: Whether the columns are to be pooled into one label, which means nothing if
            they agree only by chance. Otherwise, only clear disagreement is refused.
    """
    items, columns = is_one.shape
    if items >= 10 and (is_one.sum(1) == 1).all():
        raise InputError(
            "labels seems to be one-hot: each row has a single 1. Give each item's class, for "
            "example with argmax(axis=1)."
        )
    chance = is_one.var(0).sum()
    if items < _FEWEST_ITEMS or not chance:
        return
    # The mean correlation of two columns, from how much the rows' totals vary.
    correlation = (is_one.sum(1).var() / chance - 1) / (columns - 1)
    error = (items * columns * (columns - 1) / 2) ** -0.5
    if correlation < (0.05 if are_pooled else -3 * error):
        raise InputError(
            "The 0 and 1 columns of labels agree no better than chance, so they seem to be several "
            "labels an item (multi-hot). Pass one column at a time. If they are annotators, say "
            "so with classes=[0, 1]."
        )
