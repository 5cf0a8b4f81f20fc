"""Rows of a sheet that are no data: a second header, a row of units, and totals."""

import re
from collections import defaultdict
from itertools import islice

import numpy as np

from noisyag_core.data.spelling import is_number, key
from noisyag_core.errors import InputError
from noisyag_core.importing.table import KNOWN_NAMES, Table, header_key
from noisyag_core.wording import listed, quoted

_LOOKED_AT = 12
"""A row is judged by its first columns."""

_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sums?|count|average|avg|mean|summe|gesamt|totaal|totale|итого"
    r"|合计|总计|合計)( ?\(.*\))?:?"
)
_FIGURE = re.compile(r"(n ?= ?)?[-+]?[\d.,]+ ?%?( \w+)?|=.*")
_UNIT = re.compile(
    r"\(.*\)|\[[^'\"]*\]|<[^<>]*>|:?-+:?|\d+ ?(-|–|\.\.|to) ?\d+|(free )?text|str(ing)?|int(eger)?"
    r"|number|numeric|float|categor(y|ical)|class|id|units?|date|bool(ean)?|\w+(/\w+)+"
)


def drop_stray_rows(table: Table) -> Table:
    """The table without such rows, with a note on each."""
    names = list(islice(table, _LOOKED_AT))
    headers = _headers(table, names)
    stray = dict.fromkeys(headers, "a repeat of the header")
    if len(table) - len(stray) > 3:
        for position in {0, *(header + 1 for header in headers[:100])} - stray.keys():
            if _holds_units(table, _row(table, names, position), len(headers) + 1):
                stray[position] = "units, not data"
        ends = {len(table) - 1, len(table) - 2, len(table) - 3, 0, *(h - 1 for h in headers[:100])}
        for position in ends - stray.keys():
            if _holds_totals(table, names, position):
                stray[position] = "totals, not data"
    if not stray:
        return table
    if len(stray) == len(table):
        raise InputError("The data has no rows below its header. Choose a file with labels in it.")
    numbers = defaultdict(list)
    for position, reason in sorted(stray.items()):
        numbers[reason].append(str(table.numbers[position]))
    notes = (
        f"Left out row{'s' * (len(rows) > 1)} {', '.join(rows[:8])}"
        f"{' and more' * (len(rows) > 8)}: {reason}."
        for reason, rows in numbers.items()
    )
    return table.take(np.delete(np.arange(len(table)), list(stray))).noting(*notes)


def _row(table: Table, names: list[str], position: int) -> dict[str, str]:
    cells = {name: table.filled[name].get(position) for name in names}
    return {name: cell.strip('\ufeff" ') for name, cell in cells.items() if cell}


def _headers(table: Table, names: list[str]) -> list[int]:
    """Where a second export begins, if two were joined."""
    named = [name for name in names if not is_number(name)]
    telling = {
        name.lower() for name in named if name == names[0] or header_key(name) in KNOWN_NAMES
    }
    suspects: set[int] = set()
    for name in names:
        short = table.filled[name][table.filled[name].str.len() < 100]
        suspects.update(short.index[short.str.strip('\ufeff" ').str.lower().isin(telling)][:1000])
    found, keys = [], set(map(key, named))
    for position in sorted(suspects):
        row = _row(table, names, position)
        if len(keys.intersection(map(key, row.values()))) < max(2, len(row) / 2):
            continue
        if any(key(row.get(name, "")) != key(name) for name in named if name[:7] != "column "):
            raise InputError(
                f"Row {table.numbers[position]} is a second header, and its columns "
                f"({listed(row.values())}) are not those of the first, which starts with "
                f"{quoted(names[0])}. Add the exports as separate files, without joining them."
            )
        found.append(position)
    return found


def _is_odd(table: Table, name: str, cell: str, most: int = 1) -> bool:
    return bool((table.filled[name].str.strip() == cell).sum() <= most)


def _holds_units(table: Table, row: dict[str, str], exports: int) -> bool:
    """Whether a first row describes the columns: none of its cells is like those below it."""
    if not row or not all(_is_odd(table, name, cell, exports) for name, cell in row.items()):
        return False
    described = sum(_UNIT.fullmatch(key(cell)) is not None for cell in row.values())
    out_of_place = sum(
        not is_number(cell) and (~table.filled[name].str.fullmatch(r"[-\d.]+")).sum() <= exports
        for name, cell in row.items()
        if len(table.filled[name]) > 3
    )
    return described >= max(2, len(row) / 2) or (
        len(table) > 8 and described + out_of_place > 1 and out_of_place > 0
    )


def _holds_totals(table: Table, names: list[str], position: int) -> bool:
    """Whether a row is figures under a word such as Total, or figures under columns of words."""
    row = _row(table, names, position)
    titles = [name for name, cell in row.items() if _TOTAL.fullmatch(key(cell))]
    figures = {name: cell for name, cell in row.items() if name not in titles[:1]}
    if not all(_FIGURE.fullmatch(key(cell)) for cell in figures.values()):
        return False
    odd = [name for name, cell in figures.items() if _is_odd(table, name, cell)]
    if titles:
        is_text = (
            header_key(titles[0]) == "text" and len(row) == len(names) and len(odd) < len(figures)
        )
        return not is_text and _is_odd(table, titles[0], row[titles[0]], 1 + len(table) // 10)
    first_is_blank = names[0] not in row and len(table.filled[names[0]]) == len(table) - 1
    return position == len(table) - 1 and first_is_blank and len(odd) == len(row) > 0
