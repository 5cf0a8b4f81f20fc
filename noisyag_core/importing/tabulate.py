"""Making a Table from rows of cells, from records or from a DataFrame."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noisyag_core.data.limits import check_limit
from noisyag_core.data.own_vectors import vectors_in
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import Record, as_text
from noisyag_core.importing.table import KNOWN_NAMES, Table, header_key
from noisyag_core.wording import counted, quoted

HEAD = 50
"""The header is looked for in this many rows."""

_NOTHING = re.compile(r"\s*(```\w*\s*)?")
"""An empty row, or the fence around a table that was pasted from Markdown."""

_AT_ONCE = 200_000
Row = tuple[int, Sequence[str]]
_Column: TypeAlias = pd.Series | np.ndarray
"""A column's filled cells by position, or its vectors."""


def is_empty(row: Sequence[str]) -> bool:
    return _NOTHING.fullmatch("".join(row)) is not None


def from_rows(rows: Iterable[Row]) -> Table:
    """Read numbered rows of cells, past empty rows and any title above the header."""
    filled = ((number, row) for number, row in rows if not is_empty(row))
    head = list(islice(filled, HEAD))
    if not head:
        raise InputError("The data is empty. Choose a file with a header and at least one row.")
    check_limit("columns", max(len(row) for _, row in head))
    start = header_position([row for _, row in head])
    number, header = head[start]
    numbers, columns = _by_column(
        _padded(chain(head[start + 1 :], filled), len(header)), len(header)
    )
    title = f"Took row {number} as the header, and skipped the title above it." if start else ""
    return _finish(header, columns, numbers).noting(title)


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """The first row that names the columns: a title fills fewer cells than a header does."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    fullest = max(filled)
    for position, row in enumerate(rows):
        blank_index = filled[position] > 1 and not row[0].strip()
        if filled[position] + blank_index >= fullest:
            return position
        names = known_names(row)
        if names > 1 or (names and (len(row) == 1 or filled[position] > fullest / 2)):
            return position
    return 0


def known_names(row: Sequence[str]) -> int:
    return len(KNOWN_NAMES.intersection(header_key(cell) for cell in row if len(cell) < 30))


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
    if not rows or len(values) < rows or re.search("label|gold|responses", name, re.IGNORECASE):
        return None
    first = values.iloc[0]
    if not (first[:1] == "[" if isinstance(first, str) else isinstance(first, list | np.ndarray)):
        return None
    vectors = vectors_in(values)
    return (
        vectors if vectors is not None and (vectors.shape[1] > 7 or (vectors % 1).any()) else None
    )


def _finish(header: Sequence[str], columns: Sequence[_Column], numbers: np.ndarray) -> Table:
    names = [" ".join(name.split()) for name in header]
    kept = [
        (name or f"column {position + 1}", column)
        for position, (name, column) in enumerate(zip(names, columns, strict=True))
        if (name or len(column)) and not (position == 0 and _is_index(name, column, len(numbers)))
    ]
    for name, count in Counter(key(name) for name, _ in kept).items():
        if count > 1:
            raise InputError(
                f"The header has {counted(count, 'column')} named {quoted(name)}. "
                "Give each its own name, or add a header row if the file has none."
            )
    filled: dict[str, pd.Series] = {}
    vectors: dict[str, np.ndarray] = {}
    used = np.zeros(len(numbers), bool)
    for name, column in kept:
        array = column if isinstance(column, np.ndarray) else _vectors(name, column, len(numbers))
        if array is None:
            filled[name] = column
        else:
            vectors[name] = array
    for column in columns:
        used[column.index if isinstance(column, pd.Series) else slice(None)] = True
    if not used.any():
        raise InputError("The data has no rows below its header. Choose a file with labels in it.")
    table = Table(filled, numbers, vectors)
    return table if used.all() else table.take(np.flatnonzero(used))


def _is_index(name: str, cells: _Column, rows: int) -> bool:
    """Whether this is the row counter that pandas, R or a spreadsheet puts first."""
    if key(name) not in ("", "index", "#", "row", "unnamed: 0") or isinstance(cells, np.ndarray):
        return False
    return len(cells) == rows and cells.is_unique and bool(cells.str.isdigit().all())
