"""A user's arrays, checked and turned into the codes that the statistics take."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.votes import Votes

MOST_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Coded:
    """Labels as positions in the sorted `classes`, which keep the labels' own type.

    Attributes:
        index, annotators: The names of the rows and the columns, where they had any.
        known: Each item's true class, or -1.
    """

    classes: np.ndarray
    index: pd.Index
    annotators: list[Any]
    votes: Votes
    known: np.ndarray

    def named(self, codes: np.ndarray) -> np.ndarray:
        """The classes behind codes, with `None` for a missing one."""
        if (codes != NONE).all():
            return self.classes[codes]
        return np.array([*self.classes.astype(object), None], object)[codes]


def coded(labels: Any, true: Any = None, what: str = "checked") -> Coded:
    """`labels` is a vector, or a table of items by annotators. `true` is a vector, named `what`."""
    table = _table(labels, "labels")
    truth = _table([None] * len(table) if true is None else true, what)
    if truth.shape != (len(table), 1):
        raise InputError(
            f"{what} has the shape {truth.shape}. Give one entry for each of the {len(table):,} "
            "items, with None where the true class is not known."
        )
    if all(
        isinstance(each, pd.Series | pd.DataFrame) for each in (labels, true)
    ) and not truth.index.equals(table.index):
        raise InputError(
            f"labels and {what} have different indexes. Align them, for example with reindex."
        )
    columns = [column.dropna().unique() for _, column in (*table.items(), *truth.items())]
    found = [*dict.fromkeys(value for column in columns for value in column)]
    if len(found) > MOST_CLASSES:
        raise InputError(
            f"There are {len(found):,} classes, past the limit of {MOST_CLASSES:,}. Are these "
            "labels?"
        )
    try:
        classes = pd.Index(sorted(found), tupleize_cols=False)
    except TypeError as error:
        kinds = " and ".join(sorted({type(value).__name__ for value in found}))
        raise InputError(f"The classes mix the types {kinds}. Convert them to one.") from error
    codes = np.column_stack(
        [classes.get_indexer(column.astype(object)) for _, column in table.items()]
    )
    rows, annotators = np.nonzero(codes != NONE)
    if not len(rows):
        raise InputError("Every label is missing. Give at least one.")
    votes = Votes(
        rows, annotators, codes[rows, annotators], len(table), table.shape[1], len(classes)
    )
    known = classes.get_indexer(truth.iloc[:, 0].astype(object))
    return Coded(classes.to_numpy(), table.index, table.columns.tolist(), votes, known)


def _table(given: Any, what: str) -> pd.DataFrame:
    if isinstance(given, pd.Series | pd.DataFrame):
        return pd.DataFrame(given)
    array = (
        given.toarray()
        if sparse.issparse(given)
        else np.asarray(given, getattr(given, "dtype", object))
    )
    if (
        array.ndim not in (1, 2)
        or not array.size
        or any(isinstance(v, list | tuple | np.ndarray) for v in array.flat[:100])
    ):
        raise InputError(
            f"{what} has the shape {array.shape}. Give a vector, or a table with a row for each "
            "item and equally many entries in each row."
        )
    return pd.DataFrame(array, dtype=object if array.dtype == object else None)


def unit_vectors(given: Any, items: int) -> np.ndarray:
    """A dense row of unit length for each item. A sparse matrix is reduced first."""
    try:
        if sparse.issparse(given):
            array = sparse.csr_matrix(given, dtype=np.float32)
        else:
            array = np.asarray(
                given.tolist() if isinstance(given, pd.Series) else given, np.float32
            )
    except (TypeError, ValueError) as error:
        raise InputError(
            "The features are no table of numbers. Turn texts into vectors first."
        ) from error
    if array.ndim != 2 or array.shape[0] != items:
        raise InputError(
            f"The features have the shape {array.shape}. Give a row for each of the {items:,} "
            "items."
        )
    if array.shape[1] < 2:
        raise InputError(
            f"Found {array.shape[1]} feature(s). Vectors are compared by direction, so they need "
            "two columns or more."
        )
    if len(broken := np.flatnonzero(~np.isfinite(array.sum(1, dtype=np.float64)))):
        raise InputError(
            f"The features hold NaN or infinity, first in row {broken[0]}. Give finite numbers."
        )
    return reduced(array) if sparse.issparse(array) else at_unit_length(array)


def reduced(matrix: Any, size: int = 192, fitted_on: int = 20_000) -> np.ndarray:
    """A sparse matrix's rows along its strongest axes, which evenly spaced rows decide."""
    from sklearn.utils.extmath import randomized_svd

    fitted = matrix[:: -(-matrix.shape[0] // fitted_on)]
    axes = randomized_svd(fitted, min(size, *fitted.shape), n_iter=3, random_state=0)[2]
    return at_unit_length(matrix @ axes.T)


def at_unit_length(array: np.ndarray) -> np.ndarray:
    from sklearn.preprocessing import normalize

    return np.ascontiguousarray(normalize(array))


def probabilities(given: ArrayLike, items: int, classes: int) -> np.ndarray:
    try:
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("The probabilities must be a table of numbers.") from error
    if array.shape != (items, classes):
        raise InputError(
            f"The probabilities have the shape {array.shape}. Give a row for each of the {items:,} "
            f"items, and a column for each of the {classes:,} classes, in the classes' order."
        )
    if len(bad := np.flatnonzero(~((array >= 0).all(1) & (abs(array.sum(1) - 1) < 0.02)))):
        raise InputError(
            f"Each row of probabilities must be at least 0 and sum to one. Row {bad[0]} sums to "
            f"{array[bad[0]].sum():.3g}. If these are logits or scores, apply a softmax first."
        )
    return array
