"""A table of text cells: the form that every source takes before its columns get their roles."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import pandas as pd

from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.wording import counted, quoted

ROLE_NAMES = {
    "item": ("item", "item_id", "id", "task", "task_id"),
    "text": ("text",),
    "gold": ("gold", "gold_label", "ground_truth", "true_label", "gt"),
    "annotator": ("annotator", "annotator_id", "worker", "worker_id", "rater", "rater_id", "coder"),
    "label": ("label",),
}
HEAD = 50
"""The header is looked for in this many rows."""

_NOTHING = re.compile(r"\s*(```\w*\s*)?")
"""An empty row, or the fence around a table that was pasted from Markdown."""

Row = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Table:
    """A source's rows, before its columns have roles.

    Attributes:
        cells: Text only, with "" for a missing value. The index is the row's number in the source.
        roles: The columns whose role the source's format fixes.
    """

    cells: pd.DataFrame
    roles: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def header_key(name: str) -> str:
    return key(name).replace(" ", "_")


def as_text(value: object) -> str:
    """A value of any type as a cell. A list of one value is that value."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        values = [as_text(entry) for entry in value]
        return json.dumps(values, ensure_ascii=False) if len(values) > 1 else "".join(values)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if pd.isna(value) else str(value)


def from_frame(frame: pd.DataFrame) -> Table:
    check_limit("rows", len(frame))
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = [_text_column(column) for _, column in frame.items()]
    cells = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(len(frame)))
    return _finish(cells.set_axis(cells.index + 1), [as_text(name) for name in frame.columns], ())


def _text_column(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.StringDtype):
        return column.fillna("").astype("str")
    return column.astype(object).map(as_text).astype("str")


def from_rows(rows: Iterable[Row]) -> Table:
    """Read numbered rows of cells, past empty rows and any title above the header."""
    filled = ((number, row) for number, row in rows if not _NOTHING.fullmatch("".join(row)))
    head = list(islice(filled, HEAD))
    if not head:
        raise InputError("The data is empty. Choose a file with a header and at least one row.")
    start = header_position([row for _, row in head])
    number, header = head[start]
    check_limit("columns", len(header))
    body = _padded(chain(head[start + 1 :], filled), len(header))
    chunks, total = [], 0
    while chunk := dict(islice(body, 1 + 200_000 // len(header))):
        check_limit("rows", total := total + len(chunk))
        chunks.append(pd.DataFrame(list(chunk.values()), index=list(chunk), dtype="str"))
    cells = pd.concat(chunks) if chunks else pd.DataFrame(columns=range(len(header)), dtype="str")
    notes = (f"Took row {number} as the header, and skipped the title above it.",) if start else ()
    return _finish(cells, header, notes)


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """The first row that names the columns: a title fills fewer cells than a header does."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    fullest = max(filled)
    known = set(chain(*ROLE_NAMES.values()))
    for position, row in enumerate(rows):
        names = len(known.intersection(map(header_key, row)))
        blank_index = filled[position] > 1 and not row[0].strip()
        if (
            filled[position] + blank_index >= fullest
            or names > 1
            or (names and (len(row) == 1 or filled[position] > fullest / 2))
        ):
            return position
    return 0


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


def _finish(cells: pd.DataFrame, header: Sequence[str], notes: tuple[str, ...]) -> Table:
    check_limit("columns", len(header))
    names = [" ".join(name.split()) for name in header]
    blank = pd.DataFrame({column: cells[column].str.strip() == "" for column in cells})
    cells = cells.mask(blank, "")[~blank.all(axis=1)]
    if cells.empty:
        raise InputError("The data has no rows below its header. Choose a file with labels in it.")
    kept = {
        position: name or f"column {position + 1}"
        for position, name in enumerate(names)
        if (name or not blank[position].all()) and not _is_index(position, name, cells[position])
    }
    for name, count in Counter(map(key, kept.values())).items():
        if count > 1:
            raise InputError(
                f"The header has {counted(count, 'column')} named {quoted(name)}. "
                "Give each its own name, or add a header row if the file has none."
            )
    return Table(cells[list(kept)].rename(columns=kept), notes=notes)


def _is_index(position: int, name: str, cells: pd.Series) -> bool:
    """Whether this is the row counter that pandas, R or a spreadsheet puts first."""
    unnamed = key(name) in ("", "index", "#", "row", "unnamed: 0")
    return position == 0 and unnamed and cells.is_unique and bool(cells.str.isdigit().all())
