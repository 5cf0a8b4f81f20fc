"""Rows that are no data: more headings, a repeated header, units and totals."""

import re
from itertools import takewhile
from typing import Any

import numpy as np

from noisyag_core import messages
from noisyag_core.data.spelling import is_number, key
from noisyag_core.errors import InputError
from noisyag_core.importing.profiles import ENOUGH
from noisyag_core.importing.spec import Choice, ImportSpec, Question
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
        strays = {"as asked": np.flatnonzero(np.isin(table.numbers, said.skip_rows)).tolist()}
    else:
        headers = _repeated_headers(table)
        ends = {0, *range(len(table) - 3, len(table)), *(h + s for h in headers for s in (-1, 1))}
        rows = sorted(ends & set(range(len(table) if len(table) > len(headers) + 3 else 0)))
        kinds = {row: _stray_kind(table, row, len(headers) + 1) for row in rows[:200]}
        strays = {kind: [r for r in kinds if kinds[r] == kind] for kind in ("totals", "units")}
        strays["header"] = headers
    for kind, positions in strays.items():
        if positions:
            numbers = table.numbers[positions[:9]].tolist()
            table = table.noting(messages.importing.left_out_rows(rows=numbers, kind=kind))
    kept = np.setdiff1d(np.arange(len(table)), [p for some in strays.values() for p in some])
    if not len(kept):
        raise InputError("The data has no rows below its header. Choose a file with labels in it.")
    return table if len(kept) == len(table) else table.take(kept)


def ask_about_headings(table: Table) -> None:
    """A row under the header may belong to it, if most columns of classes never repeat it."""
    cells = [table.filled[name].iloc[:5000] for name in list(table)[:40]]
    classes = [own for own in cells if len(own) >= ENOUGH and own.nunique() <= len(own) / 3]

    def is_heading(position: int) -> bool:
        are_alone = [(own == own[position]).sum() == 1 for own in classes if position in own.index]
        return sum(are_alone) > max(1, len(are_alone) / 2)

    if rows := table.numbers[[*takewhile(is_heading, range(3))]].tolist():
        rest = {"skip_rows": rows[1:]} if rows[1:] else {}
        ways: list[dict[str, Any]] = [{"header_rows": [rows[0] - 1, rows[0]], **rest}]
        ways += [{"skip_rows": rows}, {"header": True}]
        raise Question(
            messages.importing.headings(row=rows[0], cells=[*_row(table, 0).values()][:5]),
            [Choice(messages.importing.heading(**way), way) for way in ways],
        )


def _row(table: Table, position: int) -> dict[str, str]:
    """A row is judged by its first columns."""
    cells = {name: table.filled[name].get(position) for name in list(table)[:12]}
    return {name: cell.strip('\ufeff" ') for name, cell in cells.items() if cell}


def _repeated_headers(table: Table) -> list[int]:
    """Where a second export begins, if two were joined."""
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
    """`units` or `totals`, for such a row. One that could be an item with its labels is neither."""
    row = _row(table, position)
    cells = [key(cell) for cell in row.values() if len(cell) < 100]
    figures = [cell for cell in cells if _FIGURE.fullmatch(cell)]
    is_item = len(row) == len(list(table)[:12]) and all(len(cell) == 1 for cell in figures)
    if sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= max(2, len(row) / 2):
        kind = "units"
    elif len(figures) == len(row) - 1 and any(map(_TOTAL.fullmatch, cells)) and not is_item:
        kind = "totals"
    else:
        return ""
    is_odd = (
        (table.filled[name].str.strip() == cell).sum() <= exports for name, cell in row.items()
    )
    return kind if all(is_odd) else ""
