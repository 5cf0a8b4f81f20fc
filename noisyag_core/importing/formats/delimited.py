"""CSV and TSV."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, product
from typing import Any, TextIO

import pandas as pd

from noisyag_core import messages
from noisyag_core.data.limits import LIMITS, check_limit
from noisyag_core.errors import InputError
from noisyag_core.importing.headers import HEAD, from_rows, header_position, is_empty
from noisyag_core.importing.spec import Choice, ImportSpec, Question
from noisyag_core.importing.table import Row, Table, known_names
from noisyag_core.workspace.exports import unguarded

SEPARATORS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "bar"}
_SAMPLE = 1_000_000
"""The dialect is judged on this many characters, and at most `_SAMPLE_ROWS` rows."""

_SAMPLE_ROWS = 2_000


@dataclass
class _Cutter:
    """Cuts lines into rows, in one dialect.

    Attributes:
        stray_quotes: Whether to keep apart lines that a quote joins although each is a whole row.
            They are always kept apart where the quote is not closed properly.
        swallowed: For each line that was joined although it is a whole row, its row's number.
        continued: How many other lines are part of a text with line breaks.
    """

    separator: str
    quote: str = '"'
    escape: str | None = None
    stray_quotes: bool = False
    swallowed: list[int] = field(default_factory=list)
    continued: int = 0

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        held: list[str] = []

        def holding() -> Iterator[str]:
            for line in lines:
                held.append(line)
                yield line

        reader, number, widths = self._reader(holding()), 0, [0, 0, 0]
        while (rows := _next_row(reader)) is not None:
            if len(held) > 1 or not rows:
                rows = self._checked(rows, held, widths[-1], number + 1)
            for row in rows:
                number, widths = number + 1, [*widths[1:], len(row)] if row else widths
                yield number, row
            if held[-1][-1] != "\n" and held[-1].strip(" `") and widths[0] == widths[1] > widths[2]:
                raise InputError(
                    f"The file ends in the middle of row {number}, so it looks cut off. Export it "
                    "again, or end the row with a line break if it is whole."
                )
            held.clear()

    def _checked(
        self, rows: list[list[str]], lines: list[str], width: int, number: int
    ) -> list[list[str]]:
        """Return the rows of some lines that a quote has joined, or that it has made unreadable."""
        check_limit("characters in one line", len(lines[0]))
        apart = [*map(self._alone, lines)]
        are_rows = {len(row) for row in apart if row} == {width or len(apart[-1])}
        if are_rows and (self.stray_quotes if rows else "\n" in lines[0]):
            return apart
        if not rows:
            raise InputError(messages.importing.open_quote(number))
        self.swallowed += [number] * len(lines) * are_rows
        self.continued += len(lines) * (not are_rows)
        return rows

    def _alone(self, line: str) -> list[str]:
        return (_next_row(self._reader([line])) or [line.rstrip("\n").split(self.separator)])[0]

    def _reader(self, lines: Iterable[str]) -> Any:
        signs: Any = {
            "delimiter": self.separator,
            "quotechar": self.quote,
            "escapechar": self.escape,
        }
        return csv.reader(lines, **signs, skipinitialspace=True, strict=True)


def _next_row(reader: Iterator[list[str]]) -> list[list[str]] | None:
    """Return a list of the next row, an empty list if a quote is broken, or `None` at the end."""
    try:
        return [*islice(reader, 1)] or None
    except csv.Error:
        return []


def read_delimited(file: TextIO, said: ImportSpec, most: int | None) -> Table:
    csv.field_size_limit(LIMITS["characters in one cell"])
    sample = file.read(_SAMPLE)
    if "\0" in sample.partition("\n")[0] or sample.count("\0") > len(sample) / 100:
        raise InputError(messages.importing.binary())
    cutter = _Cutter(*_dialect(sample, said), stray_quotes=bool(said.stray_quotes))
    file.seek(0)
    lines = iter(partial(file.readline, LIMITS["characters in one line"] + 1), "")
    table = from_rows(islice(cutter.rows(lines), most), said)
    if said.stray_quotes is None and len(cutter.swallowed) > cutter.continued:
        raise Question(
            f"A quote in row {cutter.swallowed[0]} joins lines that each look like a whole row.",
            [
                Choice(
                    "The quote is part of a text, and each line is a row.", {"stray_quotes": True}
                ),
                Choice("The lines are one text.", {"stray_quotes": False}),
            ],
        )
    names = unguarded(pd.Series(list(table), dtype="str"))
    return replace(
        table, filled=dict(zip(names, map(unguarded, table.filled.values()), strict=True))
    )


def _dialect(sample: str, said: ImportSpec) -> tuple[str, str, str | None]:
    """Return the separator, quote and escape that best cut the sample into a header and rows."""
    separators = [_character(said.separator)] if said.separator else _separators(sample)
    if len(said.quote or '"') != 1 or said.quote in (*separators, "\\", "\n"):
        raise InputError(messages.importing.bad_option("quote", "it must be one character"))
    best = {}
    for separator in separators:
        quotes = "'\"" if sample.startswith("'") and f"'{separator}'" in sample else '"'
        quotes += "'" * (f"{separator}'" in sample or "\n'" in sample)
        escapes = [None, "\\"] if "\\" in sample else [None]
        dialects = product(separator, said.quote or quotes, escapes)
        fits = {dialect: _fit(sample, _Cutter(*dialect)) for dialect in dialects}
        plainest = max(fits, key=lambda dialect: fits[dialect][0])
        best[plainest] = fits[plainest]
    top = max(best.values())
    winners = [dialect for dialect, fit in best.items() if fit == top]
    if len(winners) > 1 and top[0] >= 1:
        names = [SEPARATORS[separator] for separator, _, _ in winners]
        raise Question(
            "Several separators cut the file into a table.",
            [Choice(f"The separator is the {name}.", {"separator": name}) for name in names],
        )
    return winners[0] if top[0] > 0 else (separators[0], said.quote or '"', None)


def _separators(sample: str) -> list[str]:
    """Return the possible separators. A space is one only if no other is, and fits every line."""
    found = [sign for sign in SEPARATORS if sign in sample]
    lines = [line for line in sample.splitlines()[:-1] if line.strip()]
    is_table = any(all(sign in line for line in lines) for sign in found)
    if not is_table and len(lines) > 20 and {line.count("@") for line in lines} == {1}:
        return ["@"]  # As in the Financial PhraseBank.
    widths = {len(line.split()) for line in lines}
    if not found and len(widths) == 1 and min(widths) > 1 and sample.count("\n") > 20:
        return [" "]
    return found or [","]


def _character(separator: str) -> str:
    names = {"\\t": "\t", "space": " ", **{name: sign for sign, name in SEPARATORS.items()}}
    sign = names.get(separator.lower(), separator)
    if len(sign) != 1 or sign in "\"'\\\r\n":
        raise InputError(messages.importing.bad_option("separator", "give one character, or tab"))
    return sign


def _fit(sample: str, cutter: _Cutter) -> tuple[float, int]:
    """Return the share of rows that have one width, with credit for known names, and the width."""
    rows: list[Sequence[str]] = []
    lines, is_broken = io.StringIO(sample), False
    try:
        rows += (row for _, row in islice(cutter.rows(lines), _SAMPLE_ROWS) if not is_empty(row))
    except InputError:  # A cut-off file gets its own message, whatever the separator.
        is_broken = bool(lines.read(1)) or cutter.quote == "'"
    if not rows:
        return -1, 0
    header, *body = rows[header_position([row[: LIMITS["columns"]] for row in rows[:HEAD]]) :]
    widths = Counter(len(row) for row in body if len(row) <= len(header))
    regular = (1 + max(widths.values(), default=0)) / len(rows)
    if len(header) == 1:
        return 0.5 * regular * (cutter.separator == ",") - is_broken, 1
    return regular + min(known_names(header[:100]), 2) / 4 - is_broken, len(header)
