"""From the rows of a sheet or a text file to a table: finding the header, and what is above it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, islice, takewhile, zip_longest
from typing import Any

from noisyag_core import messages
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import is_number
from noisyag_core.errors import InputError
from noisyag_core.importing.spec import Choice, ImportSpec, Question
from noisyag_core.importing.strays import are_units
from noisyag_core.importing.table import Row, Table, known_names, under_header
from noisyag_core.wording import listed

HEAD = 50
"""The header is looked for in this many rows."""

_NOTHING = re.compile(r"\s*(```\w*\s*)?")
"""An empty row, or the fence around a table that was pasted from Markdown."""


def is_empty(row: Sequence[str]) -> bool:
    return _NOTHING.fullmatch("".join(row)) is not None


def from_rows(rows: Iterable[Row], said: ImportSpec) -> Table:
    """Read numbered rows of cells, past empty rows and any title above the header."""
    filled = ((number, row) for number, row in rows if not is_empty(row))
    head = dict(islice(filled, HEAD))
    if not head:
        raise InputError("The data is empty. Choose a file with a header and at least one row.")
    check_limit("columns", width := max(map(len, head.values())))
    numbers = said.header_rows or [[*head][header_position([*head.values()])]]
    if not head.keys() >= {*numbers}:
        raise InputError(messages.importing.no_header_row(numbers, HEAD))
    header = reduce(_stacked_names, (head[number] for number in numbers))
    if said.header is False and not said.header_rows:
        header, numbers = [""] * width, [0]
    below = {n: row for n, row in head.items() if n > min(numbers) and n not in numbers}
    if said.only("header", "header_rows", "skip_rows") == ImportSpec():
        _ask_about_the_header(numbers[0], header, below)
    table = under_header(header, chain(below.items(), filled))
    return replace(table, skipped={number: "title" for number in head if number < min(numbers)})


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """Return the first row that could name the columns. A title fills fewer cells than most."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    usual = sorted(filled)[-1 - len(rows) // 5]
    for position, (row, below) in enumerate(zip(rows, [*rows[1:], []], strict=True)):
        count, names = filled[position], known_names(row)
        has_blank_index = count > 1 and not row[0].strip()
        is_merged = count > 1 and len(row) == len(below) and len(_recurring(below)) > 1
        is_named = names > 1 or (names and (len(row) == 1 or count > usual / 2))
        if count + has_blank_index >= usual or is_merged or is_named:
            return position
    return 0


def _stacked_names(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Join two rows of names. A merged cell reaches over the names below it that recur."""
    names, merged, recurring = [], "", _recurring(lower)
    for above, name in zip_longest(upper, lower, fillvalue=""):
        merged = above.strip() or merged
        names.append(f"{merged if name.strip() in recurring else above} {name}".strip())
    return names


def _recurring(row: Sequence[str]) -> set[str]:
    return {name for name, count in Counter(map(str.strip, row)).items() if name and count > 1}


def _ask_about_the_header(
    number: int, header: Sequence[str], below: dict[int, Sequence[str]]
) -> None:
    """Raise a Question if the header looks like data, or the next rows like more header."""
    columns = [Counter(filter(None, cells)) for cells in zip_longest(*below.values())][:100]

    pairs = zip(header, columns, strict=False)
    signs = [_likeness(cell, column) for cell, column in pairs if cell.strip() and column]
    if len(below) > 2 and not known_names(header) and 1 in signs and sum(signs) >= 0:
        raise Question(
            f"The first row, {listed(header, 5)}, looks like the rows below it.",
            [
                Choice("It is data, and the file has no header.", {"header": False}),
                Choice("It names the columns.", {"header": True}),
            ],
        )
    classes = [p for p, column in enumerate(columns) if max(3 * len(column), 20) <= column.total()]

    def is_heading(number: int) -> bool:
        """Most columns of classes never repeat its cell."""
        cells = {p: cell for p, cell in enumerate(below[number]) if cell and p in classes}
        alone = sum(columns[p][cell] == 1 for p, cell in cells.items())
        return alone > max(1, len(cells) / 2) and not are_units(below[number])

    if more := [*takewhile(is_heading, [*below][:3])]:
        joined: dict[str, Any] = {"header_rows": [number, more[0]]}
        joined |= {"skip_rows": more[1:]} if more[1:] else {}
        cells = listed(filter(None, below[more[0]]), 5)
        raise Question(
            f"Row {more[0]}, with {cells}, is unlike the rows below it.",
            [
                Choice("It is part of the header.", joined),
                Choice("It is no data.", {"skip_rows": more}),
                Choice("It is data.", {"header": True}),
            ],
        )


def _likeness(cell: str, column: Counter[str]) -> int:
    """Return 1 if a cell is like the column below it, -1 if it is like a name, or else 0."""
    if _kind(cell) != Counter(map(_kind, column.elements())).most_common(1)[0][0]:
        return -1
    if cell in column or _kind(cell) != "word":
        return 1
    return -1 if len(column) <= column.total() / 2 else 0


def _kind(cell: str) -> str:
    if is_number(cell.partition(",")[0].strip()):
        return "number"
    return "phrase" if cell.count(" ") > 3 or len(cell.encode()) > 40 else "word"
