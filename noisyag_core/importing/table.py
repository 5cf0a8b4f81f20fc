"""A table of text cells: the form that every source takes before its columns get their roles."""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noisyag_core import messages
from noisyag_core.data.limits import check_limit
from noisyag_core.data.own_vectors import vectors_in
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import BLANKS, NO_CHOICE, Record, amount, as_text, each
from noisyag_core.importing.spec import POSITION, ImportSpec
from noisyag_core.wording import listed, quoted

ROLE_NAMES = {
    "item": ("item", "item_id", "id", "task", "task_id"),
    "text": ("text",),
    "gold": (
        "gold",
        "gold_label",
        "gold_labels",
        "ground_truth",
        "true_label",
        "truth",
        "gt",
        "y_true",
    ),
    "annotator": ("annotator", "annotator_id", "worker", "worker_id", "rater", "rater_id", "coder"),
    "labels": ("label",),
}
SOLE_ANNOTATOR = "label"
"""The annotator's name where a source gives none."""

RETURNED = "noisyag"
"""Tasks that were sent to a tool have this field. In a Table it holds the id of their item."""

_KNOWN_NAMES = frozenset(name for names in ROLE_NAMES.values() for name in names)
_PREFIX = re.compile(
    r"^((input|answer|meta|metadata|labels|label_annotations)\.|(input|output):|_data_)",
    re.IGNORECASE,
)
_NO_FEATURES = re.compile("label|gold|responses|vote|rating|annot|worker|rater", re.IGNORECASE)
_NO_NAME = ("", "#", "unnamed: 0")
_AT_ONCE = 200_000
Row = tuple[int, Sequence[str]]
_Column: TypeAlias = pd.Series | np.ndarray
"""A column's filled cells by position, or its vectors."""


def header_key(name: str) -> str:
    return key(name).replace(" ", "_")


def bare(name: str) -> str:
    """Return a column's name without a tool's prefix."""
    return _PREFIX.sub("", name) or name


@dataclass(frozen=True, eq=False)
class Table:
    """A source's rows. Only filled cells are held, so a sparse table costs what is in it.

    Attributes:
        filled: Each column's cells that are not empty, indexed by the row's position.
        numbers: Each row's number in the source, for messages.
        vectors: The columns that hold lists of numbers, as arrays.
        tool: What a labelling tool's format says about the columns, if this is its export.
        aside: The columns of a program's own bookkeeping. They get a role only from the user.
        skipped: Why each of some rows of the source was left out, by the row's number.
    """

    filled: Mapping[str, pd.Series]
    numbers: np.ndarray
    vectors: Mapping[str, np.ndarray] = field(default_factory=dict)
    tool: ImportSpec | None = None
    aside: frozenset[str] = frozenset()
    skipped: Mapping[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self.filled)

    def __contains__(self, name: object) -> bool:
        return name in self.filled

    def __getitem__(self, name: str) -> pd.Series:
        """Return a whole column, with "" for an empty cell."""
        return self.filled[name].reindex(pd.RangeIndex(len(self)), fill_value="").rename(name)

    @property
    def cells(self) -> pd.DataFrame:
        """Every cell, indexed by the rows' numbers."""
        return self.frame(self).set_axis(self.numbers)

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self[name] for name in names}, pd.RangeIndex(len(self)))

    def by_key(self) -> dict[str, str]:
        return {header_key(name): name for name in self}

    def named(self, names: Iterable[str], taken: Iterable[str] = ()) -> str:
        """Return the first column with one of these names, in any spelling or after a prefix."""
        free = list(self.without(taken))[::-1]
        columns = {header_key(bare(n)): n for n in free} | {header_key(n): n for n in free}
        keys = (header_key(spelled) for name in names for spelled in (name, bare(name)))
        return next((columns[k] for k in keys if k in columns), "")

    def locate(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return the columns that a user means. A name may list several, or be an object's."""
        found: list[str] = []
        for name in names:
            parts = next(csv.reader([" ".join(name.split())], skipinitialspace=True))
            if column := name if name in self or name == POSITION else self.named([name]):
                found.append(column)
            elif nested := [c for c in self if header_key(c).startswith(f"{header_key(name)}.")]:
                found += nested
            elif parts not in ([], [name]):
                found += self.locate(filter(None, parts))
            else:
                raise InputError(f"There is no column {quoted(name)}. Use {listed(self, 20)}.")
        return tuple(dict.fromkeys(found))

    def take(self, rows: np.ndarray) -> "Table":
        """Return the rows at these positions, which must not decrease. Only filled cells move."""
        copies = np.bincount(rows, minlength=len(self))
        first = np.cumsum(copies) - copies

        def taken(cells: pd.Series) -> pd.Series:
            old = cells.index.to_numpy()
            source = np.repeat(np.arange(len(old)), copies[old])
            nth = np.arange(len(source)) - np.searchsorted(source, source)
            return pd.Series(cells.array.take(source), first[old[source]] + nth)

        filled = {name: taken(cells) for name, cells in self.filled.items()}
        vectors = {name: array[rows] for name, array in self.vectors.items()}
        return replace(self, filled=filled, numbers=self.numbers[rows], vectors=vectors)

    def without(self, names: Iterable[str]) -> "Table":
        dropped = set(names)
        return replace(self, filled={n: c for n, c in self.filled.items() if n not in dropped})

    def having(self, columns: Mapping[str, pd.Series]) -> "Table":
        """Return the table with these columns added or replaced."""
        filled = {name: cells[cells != ""].astype("str") for name, cells in columns.items()}
        return replace(self, filled={**self.filled, **filled})

    def setting_aside(self, names: Iterable[str]) -> "Table":
        return replace(self, aside=self.aside.union(names))

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def amounts(self, name: str) -> pd.Series:
        """Return the counts, shares or marks in a column's filled cells."""
        cells = self.filled[name]
        values = each(cells, amount, float)
        if len(odd := cells[values.isna()][lambda odd: ~each(odd, key).isin(BLANKS)]):
            raise InputError(
                f"Row {self.numbers[odd.index[0]]} has {quoted(odd.iloc[0])} in the column "
                f"{quoted(name)}, which is no mark and no count. Write 1 or 0, or a count."
            )
        return values.dropna()

    def marked(self, classes: Mapping[str, str]) -> pd.Series:
        """Return each row's marked class, or a list of them, given the class of each column."""
        marks = np.full((len(self), len(classes)), -1, np.int8)
        for position, name in enumerate(classes):
            values = self.amounts(name)
            marks[values.index, position] = values > 0
        patterns, pattern = np.unique(marks, axis=0, return_inverse=True)
        if not (marks == 0).any():  # Where no cell says no, a blank does.
            marks = marks.clip(0)
        names = np.array(list(classes.values()), object)

        def spelled(row: np.ndarray) -> str:
            if len(chosen := names[row > 0].tolist()) > 1:
                return json.dumps(chosen, ensure_ascii=False)
            return chosen[0] if chosen else NO_CHOICE if (row == 0).any() else ""

        return pd.Series(pd.array([spelled(row) for row in patterns], dtype="str").take(pattern))


Tables: TypeAlias = dict[PurePath, Table]
"""Tables by the file or the sheet that each is from."""


def known_names(row: Sequence[str]) -> int:
    """Return how many of a row's cells are standard names, such as `text` or `label`."""
    return len(_KNOWN_NAMES.intersection(header_key(cell) for cell in row if len(cell) < 30))


def under_header(header: Sequence[str], rows: Iterator[Row]) -> Table:
    """Return the table of these numbered rows. Only filled cells are kept, a chunk at a time."""
    width, numbers = len(header), list[int]()
    places, pieces = [np.zeros(0, np.int64)], [pa.array([], pa.large_string())]
    while chunk := {n: _padded(n, row, width) for n, row in islice(rows, 1 + _AT_ONCE // width)}:
        flat = list(chain.from_iterable(chunk.values()))
        cells = pa.array(list(filter(None, flat)), pa.large_string())
        is_filled = _is_filled(cells)
        written = np.flatnonzero(np.frombuffer(bytes(map(bool, flat)), bool))
        places.append(written[is_filled] + len(numbers) * width)
        pieces.append(cells.filter(is_filled))
        numbers += chunk
        check_limit("rows", len(numbers))
    row, column = np.divmod(np.concatenate(places), width)
    order = np.argsort(column.astype(np.int16), kind="stable")
    cells, ends = pa.concat_arrays(pieces), np.searchsorted(column[order], range(1, width))
    columns = [_series(cells.take(own), row[own]) for own in np.split(order, ends)]
    return _finish(header, columns, np.array(numbers, np.int64))


def _padded(number: int, row: Sequence[str], width: int) -> Sequence[str]:
    if len(row) == width:
        return row
    if "".join(row[width:]).strip():
        raise InputError(messages.importing.too_many_cells(number, len(row), width))
    return [*row, *[""] * width][:width]


def _is_filled(cells: pa.Array) -> np.ndarray:
    check_limit("characters in one cell", pc.max(pc.utf8_length(cells)).as_py() or 0)
    filled = pc.and_not(pc.not_equal(cells, ""), pc.utf8_is_space(cells))
    return filled.fill_null(False).to_numpy(zero_copy_only=False)


def _series(cells: pa.Array | pa.ChunkedArray, positions: np.ndarray) -> pd.Series:
    return pd.Series(pd.array(cells, dtype="str"), positions)


def from_records(records: Iterable[tuple[int, Record]]) -> Table:
    """Read numbered flat records. Keys that differ only in their spelling are one column."""
    names: dict[str, str] = {}
    spelled: dict[str, str] = {}
    values: dict[str, dict[int, Any]] = defaultdict(dict)
    numbers = []
    for position, (number, record) in enumerate(records):
        numbers.append(number)
        check_limit("rows", position + 1)
        for name, value in record.items():
            if name not in names:
                names[name] = spelled.setdefault(key(name), name)
                check_limit("columns", len(spelled))
            values[names[name]][position] = value
    if not numbers:
        raise InputError("The data is empty. Choose a file with at least one row.")
    columns = [
        _column(name, pd.Series(list(cells.values()), list(cells), dtype=object), len(numbers))
        for name, cells in values.items()
    ]
    return _finish(list(values), columns, np.array(numbers))


def from_frame(frame: pd.DataFrame) -> Table:
    check_limit("rows", len(frame))
    check_limit("columns", len(frame.columns))
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    frame = frame.reset_index(drop=True)
    if frame.columns.nlevels > 1:
        frame.columns = [" ".join(map(as_text, parts)).strip() for parts in frame.columns]
    columns = [_column(as_text(name), cells, len(frame)) for name, cells in frame.items()]
    return _finish(list(map(as_text, frame.columns)), columns, np.arange(1, len(frame) + 1))


def _column(name: str, values: pd.Series, rows: int) -> _Column:
    values = values.dropna()
    if (vectors := _vectors(name, values, rows)) is not None:
        return vectors
    if isinstance(values.dtype, pd.StringDtype):
        cells = pa.array(values, pa.large_string())
    else:
        texts = [as_text(value) for value in values.tolist()]
        check_limit("bytes when expanded", sum(map(len, texts)))
        cells = pa.array(texts, pa.large_string())
    filled = _is_filled(cells)
    return _series(cells if filled.all() else cells.filter(filled), values.index[filled].to_numpy())


def _vectors(name: str, values: pd.Series, rows: int) -> np.ndarray | None:
    """Return a column of lists as features, or `None`. A few whole numbers are likelier labels."""
    if not rows or len(values) < rows or _NO_FEATURES.search(name):
        return None
    first = values.iloc[0]
    if not (first[:1] == "[" if isinstance(first, str) else isinstance(first, list | np.ndarray)):
        return None
    vectors = vectors_in(values)
    return (
        vectors if vectors is not None and (vectors.shape[1] > 7 or (vectors % 1).any()) else None
    )


def _finish(header: Sequence[str], columns: Sequence[_Column], numbers: np.ndarray) -> Table:
    """Return the table of these columns. A repeated name gets a number, as in `source (2)`."""
    filled: dict[str, pd.Series] = {}
    vectors: dict[str, np.ndarray] = {}
    seen: Counter[str] = Counter()
    aside: set[str] = set()
    used = np.zeros(len(numbers), bool)
    for position, (given, column) in enumerate(zip(header, columns, strict=True)):
        used[column.index if isinstance(column, pd.Series) else slice(None)] = True
        if not (given.strip() or len(column)):
            continue
        name = " ".join(given.split()) or f"column {position + 1}"
        if position == 0 and any(header) and key(given) in _NO_NAME and _holds_numbers(column):
            name = "index"  # As pandas and R write it. One that only counts the rows is no id.
            if (np.diff(column.astype(float)) == 1).all():
                aside.add(name := "(row)")
        seen[key(name)] += 1
        if seen[key(name)] > 1:
            name = f"{name} ({seen[key(name)]})"
        array = column if isinstance(column, np.ndarray) else _vectors(name, column, len(numbers))
        if array is None:
            filled[name] = column
        else:
            vectors[name] = array
    if not used.any():
        raise InputError("The data has no rows below its header. Choose a file with labels in it.")
    table = Table(filled, numbers, vectors, aside=frozenset(aside))
    return table if used.all() else table.take(np.flatnonzero(used))


def _holds_numbers(cells: _Column) -> bool:
    return isinstance(cells, pd.Series) and bool(cells.str.fullmatch("[0-9]+").all())
