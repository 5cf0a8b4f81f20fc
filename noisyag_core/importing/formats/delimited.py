"""CSV and TSV."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, TextIO

import pandas as pd

from noisyag_core import messages
from noisyag_core.data.limits import LIMITS, check_limit
from noisyag_core.errors import InputError
from noisyag_core.importing.spec import Choice, ImportSpec, Question
from noisyag_core.importing.table import (
    HEAD,
    Row,
    Table,
    from_rows,
    header_position,
    is_empty,
    known_names,
)
from noisyag_core.workspace.exports import unguarded

SEPARATORS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "bar"}
_SAMPLE = 1_000_000
"""The dialect is judged on this many characters, and at most `_SAMPLE_ROWS` rows."""

_SAMPLE_ROWS = 2_000


class _Dialect(NamedTuple):
    delimiter: str
    quotechar: str | None = '"'
    escapechar: str | None = None

    def reader(self, lines: Iterable[str]) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.quotechar else csv.QUOTE_NONE
        return csv.reader(
            lines, **self._asdict(), quoting=quoting, skipinitialspace=True, strict=True
        )


def read_delimited(file: TextIO, said: ImportSpec, most: int | None) -> Table:
    csv.field_size_limit(LIMITS["characters in one cell"])
    sample = file.read(_SAMPLE)
    if "\0" in sample.partition("\n")[0] or sample.count("\0") > len(sample) / 100:
        raise InputError(messages.importing.binary())
    dialect = _dialect(sample, [_character(said.separator)] if said.separator else _signs(sample))
    file.seek(0)
    table = from_rows(islice(_rows(file, dialect), most), said)
    names = unguarded(pd.Series(list(table), dtype="str"))
    return replace(
        table, filled=dict(zip(names, map(unguarded, table.filled.values()), strict=True))
    )


def _signs(sample: str) -> list[str]:
    """Spaces separate cells only where nothing else does, and every line has as many."""
    widths = {len(line.split()) for line in sample.splitlines()[:-1]}
    is_spaced = len(widths) == 1 and min(widths) > 1 and not any(s in sample for s in SEPARATORS)
    return [" "] if is_spaced and sample.count("\n") > 20 else list(SEPARATORS)


def _character(separator: str) -> str:
    names = {"\\t": "\t", "space": " ", **{name: sign for sign, name in SEPARATORS.items()}}
    sign = names.get(separator.lower(), separator)
    if len(sign) != 1 or sign in "\"'\\\r\n":
        raise InputError(messages.importing.bad_separator(separator))
    return sign


def _dialect(sample: str, separators: list[str]) -> _Dialect:
    """The dialect that best cuts the sample into a header and rows. A tie goes to the plainest."""
    best = {}
    for separator in [sign for sign in separators if sign in sample] or separators[:1]:
        fits = {dialect: _fit(sample, dialect) for dialect in _candidates(sample, separator)}
        dialect = max(fits, key=lambda dialect: fits[dialect][0])
        best[dialect] = fits[dialect]
    top = max(best.values())
    winners = [dialect for dialect, fit in best.items() if fit == top]
    if len(winners) > 1 and top[0] >= 1:
        names = [SEPARATORS[dialect.delimiter] for dialect in winners]
        raise Question(
            "Several separators cut the file into a table.",
            [Choice(f"The separator is the {n}.", {"separator": n}) for n in names],
        )
    return winners[0] if top[0] > 0 else _Dialect(separators[0])


def _candidates(sample: str, separator: str) -> Iterator[_Dialect]:
    quotes = ['"']
    if sample.startswith("'") and f"'{separator}'" in sample.partition("\n")[0]:
        quotes.insert(0, "'")
    for escape in [None, "\\"] if "\\" in sample else [None]:
        yield from (_Dialect(separator, quote, escape) for quote in quotes)
    if separator == "\t" and '"' in sample:  # Many programs write TSV in which a quote is text.
        yield _Dialect(separator, None)


def _fit(sample: str, dialect: _Dialect) -> tuple[float, int]:
    """The share of rows that have one width, with credit for known names, and the width."""
    rows: list[list[str]] = []
    broken = False
    try:
        for row in islice(dialect.reader(io.StringIO(sample)), _SAMPLE_ROWS):
            if not is_empty(row):
                rows.append(row)
    except csv.Error as error:  # A cut-off file gets its own message, whatever the dialect.
        broken = "expected after" in str(error)
    if len(sample) == _SAMPLE and len(rows) > 2:
        rows.pop()
    if not rows:
        return -1, 0
    head = [row[: LIMITS["columns"] + 1] for row in rows[:HEAD]]
    header, *body = rows[header_position(head) :]
    widths = Counter(len(row) for row in body if len(row) <= len(header))
    regular = (1 + max(widths.values(), default=0)) / len(rows)
    if len(header) == 1:
        return 0.5 * regular * (dialect.delimiter == ",") - broken, 1
    return regular + min(known_names(header[:100]), 2) / 4 - broken, len(header)


def _rows(file: TextIO, dialect: _Dialect) -> Iterator[Row]:
    last_line = ""

    def lines() -> Iterator[str]:
        nonlocal last_line
        while line := file.readline(LIMITS["characters in one line"] + 1):
            if len(line) > _SAMPLE:
                check_limit("characters in one line", len(line))
            yield (last_line := line)

    number, widths = 0, (0, 0, 0)
    try:
        for number, row in enumerate(dialect.reader(lines()), 1):
            widths = (widths[1], widths[2], len(row))
            yield number, row
    except csv.Error as error:
        if "field limit" in str(error):
            check_limit(
                "characters in one cell",
                csv.field_size_limit() + 1,
                f"Shorten the text in row {number + 1}, or close its quote.",
            )
        raise InputError(
            f"Row {number + 1} has a quote that is not closed at the end of its cell. If the file "
            "was cut off, export it again. Otherwise, double each quote inside a quoted text."
        ) from error
    unended = not last_line.endswith("\n") and last_line.strip(" `")
    if unended and widths[0] == widths[1] > widths[2]:
        raise InputError(
            f"The file ends in the middle of row {number}, so it looks cut off. Export it again, "
            "or end the row with a line break if it is whole."
        )
