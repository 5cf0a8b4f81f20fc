"""Rows that are no data: a repeated header, units and totals."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noisyag_core.data.spelling import is_number, key
from noisyag_core.errors import InputError
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import Table, known_names
from noisyag_core.wording import listed

_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sums?|count|average|avg|mean|summe|gesamt|totaal|totale|итого"
    r"|合计|总计|合計)( ?\(.*\))?:?"
)
_FIGURE = re.compile(r"(n ?= ?)?[-+]?[\d.,]+ ?%?( \w+)?|=.*")
_UNIT = re.compile(
    r"\(.*\)|\[[^'\"]*\]|<[^<>]*>|:?-+:?|\d+ ?(-|–|\.\.|to) ?\d+|(free )?text|str(ing)?|int(eger)?"
    r"|number|numeric|float|categor(y|ical)|class|id|units?|date|bool(ean)?"
)


def without_strays(table: Table, said: ImportSpec) -> Table:
    """Leave out the rows that the user names, or else those with none of the table's values."""
    if said.skip_rows is not None:
        asked = np.flatnonzero(np.isin(table.numbers, said.skip_rows))
        strays = dict.fromkeys(asked.tolist(), "as asked")
    else:
        headers = _repeated_headers(table)
        ends = {0, *range(len(table) - 3, len(table)), *(h + s for h in headers for s in (-1, 1))}
        rows = sorted(row for row in ends if 0 <= row < len(table) > len(headers) + 3)
        strays = {r: kind for r in rows[:200] if (kind := _stray_kind(table, r, len(headers) + 1))}
        strays |= dict.fromkeys(headers, "a repeat of the header")
    if len(strays) == len(table):
        raise InputError("The data has no rows below its header. Choose a file with labels in it.")
    skipped = {**table.skipped, **{int(table.numbers[row]): why for row, why in strays.items()}}
    kept = table.take(np.delete(np.arange(len(table)), [*strays])) if strays else table
    return replace(kept, skipped=skipped)


def are_units(cells: Sequence[str]) -> bool:
    """Return whether a row gives its columns' units or types, such as `(number)`."""
    return sum(bool(_UNIT.fullmatch(key(cell[:100]))) for cell in cells) >= max(2, len(cells) / 2)


def _row(table: Table, position: int) -> dict[str, str]:
    """Return a row's filled cells among the first columns, by which it is judged."""
    cells = {name: table.filled[name].get(position) for name in list(table)[:12]}
    return {name: cell.strip('\ufeff" ') for name, cell in cells.items() if cell}


def _repeated_headers(table: Table) -> list[int]:
    """Return the positions at which another export begins, if several were joined."""
    names = [name for name in list(table)[:12] if not (is_number(name) or name[:7] == "column ")]
    telling = {name.lower() for name in names if name == names[0] or known_names([name])}
    suspects: set[int] = set()
    for name in names:
        short = table.filled[name][table.filled[name].str.len() < 100]
        suspects.update(short.index[short.str.strip('\ufeff" ').str.lower().isin(telling)][:1000])
    found = []
    for position in sorted(suspects):
        row = _row(table, position)
        if len({*map(key, names)} & {*map(key, row.values())}) < max(2, len(row) / 2):
            continue
        if any(key(row.get(name, "")) != key(name) for name in names):
            raise InputError(
                f"Row {table.numbers[position]} is a second header, and its columns "
                f"({listed(row.values())}) are not those of the first. Add the exports as separate "
                "files, without joining them."
            )
        found.append(position)
    return found


def _stray_kind(table: Table, position: int, exports: int) -> str:
    """Return why a row of units or totals is no data, or "" if it could be an item."""
    row = _row(table, position)
    cells = [key(cell) for cell in row.values() if len(cell) < 100]
    figures = [cell for cell in cells if _FIGURE.fullmatch(cell)]
    is_item = len(row) == len(list(table)[:12]) and all(len(cell) == 1 for cell in figures)
    if are_units([*row.values()]):
        kind = "units, not data"
    elif len(figures) == len(row) - 1 and any(map(_TOTAL.fullmatch, cells)) and not is_item:
        kind = "totals, not data"
    else:
        return ""
    is_odd = (
        (table.filled[name].str.strip() == cell).sum() <= exports for name, cell in row.items()
    )
    return kind if all(is_odd) else ""
