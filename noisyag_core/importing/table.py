"""A table of text cells: the form that every source takes before its columns get their roles."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, islice, zip_longest
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noisyag_core import messages
from noisyag_core.data.limits import check_limit
from noisyag_core.data.own_vectors import vectors_in
from noisyag_core.data.spelling import is_number, key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import BLANKS, NO_CHOICE, Record, amount, as_text, each
from noisyag_core.importing.spec import Choice, ImportSpec, Question
from noisyag_core.wording import quoted

ROLE_NAMES = {
    "item": ("item", "item_id", "id", "task", "task_id"),
    "text": ("text",),
    "gold": ("gold", "gold_label", "gold_labels", "ground_truth", "true_label", "truth", "gt"),
    "annotator": ("annotator", "annotator_id", "worker", "worker_id", "rater", "rater_id", "coder"),
    "labels": ("label",),
}
SOLE_ANNOTATOR = "label"
"""The annotator's name where a source gives none."""

RETURNED = "noisyag"
"""Tasks that were sent to a tool have this field. In a Table it holds the id of their item."""

HEAD = 50
"""The header is looked for in this many rows."""

_KNOWN_NAMES = frozenset(name for names in ROLE_NAMES.values() for name in names)
_PREFIX = re.compile(r"^((input|answer|meta|metadata)\.|(input|output):|_data_)", re.IGNORECASE)
_NO_FEATURES = re.compile("label|gold|responses|vote|rating|annot|worker|rater", re.IGNORECASE)
_NOTHING = re.compile(r"\s*(```\w*\s*)?")
"""An empty row, or the fence around a table that was pasted from Markdown."""

_AT_ONCE = 200_000
Row = tuple[int, Sequence[str]]
_Column: TypeAlias = pd.Series | np.ndarray
"""A column's filled cells by position, or its vectors."""


def header_key(name: str) -> str:
    return key(name).replace(" ", "_")


def bare(name: str) -> str:
    """A column's name without a tool's prefix."""
    return _PREFIX.sub("", name) or name


@dataclass(frozen=True, eq=False)
class Table:
    """A source's rows. Only filled cells are held, so a sparse table costs what is in it.

    Attributes:
        filled: Each column's cells that are not empty, indexed by the row's position.
        numbers: Each row's number in the source, for messages.
        vectors: The columns that hold lists of numbers, as arrays.
        tool: What a labelling tool's format says about the columns, if this is its export.
    """

    filled: Mapping[str, pd.Series]
    numbers: np.ndarray
    vectors: Mapping[str, np.ndarray] = field(default_factory=dict)
    tool: ImportSpec | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self.filled)

    def __contains__(self, name: object) -> bool:
        return name in self.filled

    def __getitem__(self, name: str) -> pd.Series:
        """A whole column, with "" for an empty cell."""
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
        """The first column that has one of these names, in any spelling or after a prefix."""
        free = list(self.without(taken))[::-1]
        columns = {header_key(bare(n)): n for n in free} | {header_key(n): n for n in free}
        keys = (header_key(spelled) for name in names for spelled in (name, bare(name)))
        return next((columns[k] for k in keys if k in columns), "")

    def take(self, rows: np.ndarray) -> "Table":
        """The rows at these positions, which must not decrease."""
        copies = np.bincount(rows, minlength=len(self))
        first = np.cumsum(copies) - copies

        def taken(cells: pd.Series) -> pd.Series:
            old = cells.index.to_numpy()
            source = np.repeat(np.arange(len(old)), copies[old])
            nth = np.arange(len(source)) - np.searchsorted(source, source)
            return pd.Series(cells.array.take(source), first[old[source]] + nth)

        return replace(
            self,
            filled={name: taken(cells) for name, cells in self.filled.items()},
            numbers=self.numbers[rows],
            vectors={name: array[rows] for name, array in self.vectors.items()},
        )

    def head(self, count: int) -> "Table":
        return self.take(np.arange(min(count, len(self))))

    def without(self, names: Iterable[str]) -> "Table":
        dropped = set(names)
        return replace(self, filled={n: c for n, c in self.filled.items() if n not in dropped})

    def having(self, columns: Mapping[str, pd.Series]) -> "Table":
        """The table with these columns added or replaced."""
        filled = {name: cells[cells != ""].astype("str") for name, cells in columns.items()}
        return replace(self, filled={**self.filled, **filled})

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def amounts(self, name: str) -> pd.Series:
        """The counts, shares or marks in a column's filled cells."""
        cells = self.filled[name]
        values = each(cells, amount, float)
        if len(odd := cells[values.isna()][lambda odd: ~each(odd, key).isin(BLANKS)]):
            raise InputError(
                f"Row {self.numbers[odd.index[0]]} has {quoted(odd.iloc[0])} in the column "
                f"{quoted(name)}, which is no mark and no count. Write 1 or 0, or a count."
            )
        return values.dropna()

    def marked(self, classes: Mapping[str, str]) -> pd.Series:
        """Each row's marked class, or the list of them, given the class of each column."""
        marks = np.full((len(self), len(classes)), -1, np.int8)
        for position, name in enumerate(classes):
            values = self.amounts(name)
            marks[values.index, position] = values > 0
        patterns, pattern = np.unique(marks, axis=0, return_inverse=True)
        names = np.array(list(classes.values()), object)

        def spelled(row: np.ndarray) -> str:
            if len(chosen := names[row > 0].tolist()) > 1:
                return json.dumps(chosen, ensure_ascii=False)
            return chosen[0] if chosen else NO_CHOICE if (row == 0).any() else ""

        return pd.Series(pd.array([spelled(row) for row in patterns], dtype="str").take(pattern))


def is_empty(row: Sequence[str]) -> bool:
    return _NOTHING.fullmatch("".join(row)) is not None


def from_rows(rows: Iterable[Row], said: ImportSpec) -> Table:
    """Read numbered rows of cells, past empty rows and any title above the header."""
    filled = ((number, row) for number, row in rows if not is_empty(row))
    head = list(islice(filled, HEAD))
    if not head:
        raise InputError("The data is empty. Choose a file with a header and at least one row.")
    check_limit("columns", width := max(len(row) for _, row in head))
    start = header_position([row for _, row in head])
    number, header = head[start]
    if said.header_rows:
        named = [(number, row) for number, row in head if number in said.header_rows]
        if len(named) < len({*said.header_rows}):
            raise InputError(messages.importing.no_header_row(rows=said.header_rows, most=HEAD))
        start, number = head.index(named[0]), named[0][0]
        header = reduce(_stacked_names, (row for _, row in named))
        head = [each for each in head if each not in named[1:]]
    elif said.header is None and _is_data(header, [row for _, row in head[start + 1 :]]):
        choices = [Choice(messages.importing.header(h), {"header": h}) for h in (False, True)]
        raise Question(messages.importing.header_in_doubt(list(header[:5])), choices)
    elif said.header is False:
        start, header = -1, [""] * width
    body = _padded(chain(head[start + 1 :], filled), len(header))
    numbers, columns = _by_column(body, len(header))
    table = _finish(header, columns, numbers)
    return (
        table.noting(f"Took row {number} as the header, and skipped the title above it.")
        if start > 0
        else table
    )


def _stacked_names(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Two rows of names as one. A merged cell reaches over the names below it that recur."""
    names, merged, recurring = [], "", _recurring(lower)
    for above, name in zip_longest(upper, lower, fillvalue=""):
        merged = above.strip() or merged
        names.append(f"{merged if name.strip() in recurring else above} {name}".strip())
    return names


def _recurring(row: Sequence[str]) -> set[str]:
    return {name for name, count in Counter(map(str.strip, row)).items() if name and count > 1}


def _is_data(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a first row is like the others: it has their classes, and numbers where they do."""
    columns = [
        (cell, [row[position] for row in below if position < len(row)])
        for position, cell in enumerate(first[:100])
        if cell.strip()
    ]
    if known_names(first) or len(below) < 3:
        return False
    of_classes = [(cell, {*cells}) for cell, cells in columns if len({*cells}) <= len(cells) / 2]
    recurs = [cell in own for cell, own in of_classes if len(own) > 1 or cell in own]
    titled = (not is_number(c) and all(map(is_number, cells)) for c, cells in columns)
    return 0 < len(recurs) <= 2 * sum(recurs) and not any(titled)


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """The first row that names the columns: a title fills fewer cells than a header does."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    fullest = max(filled)
    for position, row in enumerate(rows):
        blank_index = filled[position] > 1 and not row[0].strip()
        if filled[position] + blank_index >= fullest:
            return position
        below = rows[position + 1] if position + 1 < len(rows) else ()
        if filled[position] > 1 and len(row) == len(below) and len(_recurring(below)) > 1:
            return position  # Merged cells, above the names that they tell apart.
        names = known_names(row)
        if names > 1 or (names and (len(row) == 1 or filled[position] > fullest / 2)):
            return position
    return 0


def known_names(row: Sequence[str]) -> int:
    return len(_KNOWN_NAMES.intersection(header_key(cell) for cell in row if len(cell) < 30))


def _padded(rows: Iterator[Row], width: int) -> Iterator[Row]:
    for number, row in rows:
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise InputError(
                    f"Row {number} has {len(row)} cells, but the header has {width}. "
                    "Put quotes around any text that holds the separator."
                )
            row = [*row[:width], *[""] * (width - len(row))]
        yield number, row


def _by_column(rows: Iterator[Row], width: int) -> tuple[np.ndarray, list[_Column]]:
    """The rows' numbers, and each column's filled cells."""
    numbers: list[int] = []
    places: list[list[np.ndarray]] = [[np.zeros(0, np.int64)] for _ in range(width)]
    pieces: list[list[pa.Array]] = [[] for _ in range(width)]
    while True:
        found: list[np.ndarray] = []
        cells: list[str] = []
        while len(cells) < _AT_ONCE and (some := dict(islice(rows, 1 + _AT_ONCE // width))):
            flat = list(chain.from_iterable(some.values()))
            is_filled = np.frombuffer(bytes(map(bool, flat)), bool)
            found.append(np.flatnonzero(is_filled) + len(numbers) * width)
            cells += filter(None, flat)
            numbers += some
            check_limit("rows", len(numbers))
        if not found:
            break
        values = pa.array(cells, pa.large_string())
        kept = np.flatnonzero(_is_filled(values))
        row, column = np.divmod(np.concatenate(found)[kept], width)
        order = np.argsort(column.astype(np.int16), kind="stable")
        row, values = row[order], values.take(kept[order])
        ends = np.searchsorted(column[order], np.arange(width + 1))
        for position in np.flatnonzero(np.diff(ends)):
            places[position].append(row[ends[position] : ends[position + 1]])
            pieces[position].append(values[ends[position] : ends[position + 1]])
    columns = (
        _series(pa.chunked_array(texts, pa.large_string()), np.concatenate(positions))
        for texts, positions in zip(pieces, places, strict=True)
    )
    return np.array(numbers, np.int64), list(columns)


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
    """A column of features. Lists of a few whole numbers are more likely labels."""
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
    """A name that the header repeats gets a number, as `source (2)`."""
    filled: dict[str, pd.Series] = {}
    vectors: dict[str, np.ndarray] = {}
    seen: Counter[str] = Counter()
    used = np.zeros(len(numbers), bool)
    for position, (given, column) in enumerate(zip(header, columns, strict=True)):
        used[column.index if isinstance(column, pd.Series) else slice(None)] = True
        is_index = position == 0 and any(header) and _is_index(given, column, len(numbers))
        if is_index or not (given.strip() or len(column)):
            continue
        name = " ".join(given.split()) or f"column {position + 1}"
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
    table = Table(filled, numbers, vectors)
    return table if used.all() else table.take(np.flatnonzero(used))


def _is_index(name: str, cells: _Column, rows: int) -> bool:
    """Whether this is the row counter that pandas, R or a spreadsheet puts first."""
    if key(name) not in ("", "index", "#", "row", "unnamed: 0") or isinstance(cells, np.ndarray):
        return False
    return len(cells) == rows and cells.is_unique and bool(cells.str.isdigit().all())
