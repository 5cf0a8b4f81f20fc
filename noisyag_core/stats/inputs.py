"""The one way in for a user's arrays: checked, and turned into the codes that statistics take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from noisyag_core.errors import InputError
from noisyag_core.stats import layout_checks
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.votes import Votes
from noisyag_core.wording import listed, quoted

MOST_CLASSES, MOST_GROUPS = 1000, 120
_MISSING = ("", "nan")
"""NumPy writes NaN as "nan" in an array of strings."""
_UNEVEN = 10
"""Columns are standardised if one's deviation is this many times the median."""


@dataclass(frozen=True, eq=False)
class Coded:
    """Labels as positions in `classes`, which keep the labels' own type.

    Attributes:
        index, annotators: The names of the rows and the columns, where they had any.
        known: Each item's true class, or -1.
    """

    classes: np.ndarray
    index: pd.Index
    annotators: list[Any]
    votes: Votes
    known: np.ndarray


def coded(
    labels: Any,
    true: Any = None,
    classes: Sequence[Any] | None = None,
    what: str = "checked",
    *,
    are_pooled: bool = True,
) -> Coded:
    """Check a user's labels, and turn them into positions among the classes.

    Args:
        labels: A vector, or a table of items by annotators.
        true: The true class of some items, as a vector. A message calls it `what`.
        are_pooled: Whether the caller will pool the columns into one label for each item.
    """
    table = _table(labels, "labels")
    layout_checks.check_column_names(table)
    truth = _table([None] * len(table) if true is None else true, what)
    if truth.shape != (len(table), 1):
        raise InputError(
            f"{what} has the shape {truth.shape}. Give one entry for each of the {len(table):,} "
            "items, with None where the true class is not known."
        )
    check_aligned(labels, true, what)
    columns = [column for _, column in table.items()]
    if classes is None:
        classes = _declared([*columns, truth.iloc[:, 0]])
    names = _Classes(classes)
    codes = np.column_stack([names.codes(column, "labels") for column in columns])
    labelled = len(names.found)
    rows, annotators = np.nonzero(codes != NONE)
    if not len(rows):
        raise InputError("Every label is missing. Give at least one.")
    _check_layout(table, codes, names, are_pooled)
    known = names.codes(truth.iloc[:, 0], what, minus_one_is_missing=True)
    if labelled > 1 and (known >= labelled).sum() > max(5, (known != NONE).sum() / 2):
        raise InputError(
            f"Most of {what} is {listed(names.found[labelled:])}, which no label has. Write None "
            "where the true class is not known, or name all the classes with classes=."
        )
    order = names.order()
    places = np.append(np.argsort(order), NONE)
    votes = Votes(
        rows, annotators, places[codes[rows, annotators]], len(table), len(columns), len(order)
    )
    found = pd.Index([names.found[n] for n in order], tupleize_cols=False).to_numpy()
    return Coded(found, table.index, table.columns.tolist(), votes, places[known])


def check_aligned(labels: Any, other: Any, what: str) -> None:
    """Rows are paired by position, so refuse a pandas index that says otherwise."""
    if not all(isinstance(each, pd.Series | pd.DataFrame) for each in (labels, other)):
        return
    own, theirs = labels.index, other.index
    if len(own) == len(theirs) and not own.equals(theirs):
        is_renumbered = theirs.equals(pd.RangeIndex(len(own))) and not theirs.isin(own).all()
        if not is_renumbered:
            raise InputError(
                f"labels and {what} have different indexes. Align them with reindex, or pass "
                "arrays if their rows are in the same order."
            )


def per_item(given: Any, labels: Any, what: str) -> pd.Series:
    """A vector with an entry for each row of the labels."""
    table, items = _table(given, what), len(_table(labels, "labels"))
    if table.shape != (items, 1):
        raise InputError(
            f"{what} has the shape {table.shape}. Give one for each of {items:,} items."
        )
    check_aligned(labels, given, what)
    return table.iloc[:, 0]


def positive_weights(cells: pd.Series) -> np.ndarray:
    weights = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))):
        raise InputError(
            f"A checked item has the weight {quoted(cells.iloc[bad[0]])}. Give each a number above "
            "0: the inverse of the chance that it was drawn."
        )
    return weights


def masks_of(groups: pd.Series) -> dict[Any, np.ndarray]:
    codes, names = pd.factorize(groups)
    if len(names) > MOST_GROUPS:
        raise InputError(f"There are {len(names):,} groups, past the limit of {MOST_GROUPS}.")
    return {name: codes == code for code, name in enumerate(names.tolist())}


def native(given: Any) -> Any:
    """A polars or Arrow object as pandas, and a tensor as an array."""
    if not isinstance(given, pd.Series | pd.DataFrame):
        wrapped = nw.from_native(given, pass_through=True, eager_only=True, allow_series=True)
        if wrapped is not given:
            return wrapped.to_pandas()
    return given.detach().cpu().numpy() if hasattr(given, "detach") else given


def _table(given: Any, what: str) -> pd.DataFrame:
    given = native(given)
    if isinstance(given, pd.Index | pd.api.extensions.ExtensionArray):
        given = pd.Series(given)
    if isinstance(given, pd.Series | pd.DataFrame):
        return pd.DataFrame(given)
    if sparse.issparse(given):
        given = given.toarray()
    if np.ma.isMaskedArray(given):
        given = given.tolist()
    array = np.asarray(given, None if hasattr(given, "dtype") else object)
    is_ragged = any(isinstance(each, list | tuple | np.ndarray) for each in array.flat[:100])
    if array.ndim not in (1, 2) or not array.size or is_ragged:
        raise InputError(
            f"{what} has the shape {array.shape}. Give a vector, or a table with a row for each "
            "item and equally many entries in each row."
        )
    return pd.DataFrame(array, dtype=object if array.dtype == object else None)


def _declared(columns: list[pd.Series]) -> list[Any] | None:
    """Return the classes of the first column that is an ordered Categorical, if any is."""
    kinds = (each.dtype for each in columns if isinstance(each.dtype, pd.CategoricalDtype))
    return next((kind.categories.tolist() for kind in kinds if kind.ordered), None)


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _spelling(value: Any) -> Any:
    """Return one key for `True`, `1`, `1.0` and `"1"`, and one for `Spam` and `spam `."""
    if (number := _number(value)) is not None:
        return number
    if not isinstance(value, str):
        return value
    text = value.strip().casefold()
    return {"true": 1.0, "false": 0.0}.get(text, text)


class _Classes:
    """The classes met so far. Two spellings are one class, unless one column has both."""

    def __init__(self, given: Sequence[Any] | None) -> None:
        self.is_fixed = given is not None
        self.found: list[Any] = [] if given is None else pd.Series(native(given)).tolist()
        if len(set(self.found)) < len(self.found):
            raise InputError("classes names a class twice. Name each once.")

    def codes(self, column: pd.Series, what: str, minus_one_is_missing: bool = False) -> np.ndarray:
        cells, values = pd.factorize(column)
        if len(values) > MOST_CLASSES:
            raise InputError(
                f"There are {len(values):,} classes, past the limit of {MOST_CLASSES:,}. Are these "
                "labels?"
            )
        exact = {value: code for code, value in enumerate(self.found)}
        spelled = {_spelling(value): code for value, code in exact.items()}
        codes = []
        for value in values.tolist():
            code = exact.get(value, spelled.get(_spelling(value)))
            if code is None and (
                (isinstance(value, str) and value.strip() in _MISSING)
                or (_number(value) == -1 and (minus_one_is_missing or self.is_fixed))
            ):
                code = NONE
            elif code is None and self.is_fixed:
                raise InputError(
                    f"{what} holds {quoted(value)}, which is none of the classes "
                    f"{listed(self.found)}."
                )
            elif code is None:
                code = len(self.found)
                self.found.append(value)
            codes.append(code)
        return np.array([*codes, NONE])[cells]

    def order(self) -> list[int]:
        """Return the classes' order: as given, or else sorted, by value if all are numbers."""
        if self.is_fixed:
            return list(range(len(self.found)))
        numbers = [*map(_number, self.found)]
        keys: list[Any] = self.found if None in numbers else numbers
        try:
            return sorted(range(len(keys)), key=keys.__getitem__)
        except TypeError as error:
            kinds = " and ".join(sorted({type(value).__name__ for value in self.found}))
            raise InputError(f"The classes mix the types {kinds}. Convert them to one.") from error


def _check_layout(
    table: pd.DataFrame, codes: np.ndarray, names: _Classes, are_pooled: bool
) -> None:
    """Classes that the caller has named show that the cells are labels."""
    layout_checks.check_rows_are_items(table, codes)
    if names.is_fixed or codes.shape[1] < 2:
        return
    layout_checks.check_columns_share_classes(codes, table.columns.tolist())
    numbers = [*map(_number, names.found)]
    if set(numbers) == {0, 1} and (codes != NONE).all():
        layout_checks.check_columns_are_not_classes(codes == numbers.index(1), are_pooled)


def feature_matrix(given: Any, items: int) -> np.ndarray:
    """A dense row for each item. A sparse matrix is reduced, and uneven columns standardised."""
    given = native(given)
    try:
        if sparse.issparse(given):
            array = sparse.csr_matrix(given, dtype=np.float32)
        else:
            rows = given.tolist() if isinstance(given, pd.Series) else given
            array = np.asarray(rows, np.float32)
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
    if sparse.issparse(array):
        return reduced(array)
    deviations = array[:: -(-items // 20_000)].std(0)
    varying = np.sort(deviations[deviations > 0])
    if len(varying) and varying[-1] > _UNEVEN * varying[(len(varying) - 1) // 2]:
        return (array - array.mean(0)) / np.where(deviations > 0, deviations, 1)
    return array


def stacked(first: Any, second: Any) -> tuple[Any, int]:
    """Two tables of features as one, and its number of rows."""
    parts = [native(first), native(second)]
    try:
        whole = sparse.vstack(parts) if any(map(sparse.issparse, parts)) else np.vstack(parts)
    except ValueError as error:
        raise InputError("The test features must have the same columns as the features.") from error
    return whole, whole.shape[0]


def unit_vectors(given: Any, items: int) -> np.ndarray:
    return at_unit_length(feature_matrix(given, items))


def reduced(matrix: Any, size: int = 192, fitted_on: int = 20_000) -> np.ndarray:
    """Project a sparse matrix onto its `size` top singular vectors, fitted on a sample of rows."""
    from sklearn.utils.extmath import randomized_svd

    fitted = matrix[:: -(-matrix.shape[0] // fitted_on)]
    axes = randomized_svd(fitted, min(size, *fitted.shape), n_iter=3, random_state=0)[2]
    return at_unit_length(matrix @ axes.T)


def at_unit_length(array: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(array, axis=1, keepdims=True)
    return np.ascontiguousarray(array / np.where(lengths > 0, lengths, 1))


def column_classes(pred_probs: Any, classes: np.ndarray) -> list[Any]:
    """The columns of a table of probabilities, if they name all these classes."""
    names = pred_probs.columns.tolist() if isinstance(pred_probs, pd.DataFrame) else []
    return names if {*map(_spelling, classes)} <= {*map(_spelling, names)} else []


def probabilities(
    given: Any, items: int, classes: Sequence[Any], columns: Sequence[Any] | None = None
) -> np.ndarray:
    """A column for each class. Columns that name no classes are those of `columns`, in order."""
    given, spelled = native(given), [*map(_spelling, classes)]
    if isinstance(given, pd.DataFrame) and {*map(_spelling, given.columns)} == {*spelled}:
        columns = given.columns.tolist()
    try:
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("The probabilities must be a table of numbers.") from error
    if array.shape != (items, len(classes)):
        raise InputError(
            f"The probabilities have the shape {array.shape}. Give a row for each of the {items:,} "
            f"items, and a column for each of the {len(classes):,} classes. If some class has no "
            "label, name them all with classes=."
        )
    if len(bad := np.flatnonzero(~((array >= 0).all(1) & (abs(array.sum(1) - 1) < 0.02)))):
        raise InputError(
            f"Each row of probabilities must be at least 0 and sum to one. Row {bad[0]} sums to "
            f"{array[bad[0]].sum():.3g}. If these are logits or scores, apply a softmax first."
        )
    if columns is None:
        return array
    return array[:, _Classes(columns).codes(pd.Series(classes), "labels")]
