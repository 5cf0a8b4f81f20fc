"""CSV and TSV."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

from noisyag_core.data.limits import LIMITS
from noisyag_core.data.readers.table import HEAD, Row, Table, from_rows, header_position
from noisyag_core.errors import InputError

SEPARATORS = ",\t;|"


def read_delimited(file: TextIO, most: int | None) -> Table:
    csv.field_size_limit(LIMITS["bytes"])
    head = list(islice(file, 4 * HEAD))
    if any("\0" in line for line in head):
        raise InputError(
            "The file is binary, not text. Use CSV, TSV, Excel, Parquet, JSON or JSON Lines, "
            "or give --encoding utf-16 if it was saved as Unicode text."
        )
    separator = max(SEPARATORS, key=lambda separator: _fit(head, separator))
    file.seek(0)
    return from_rows(islice(_rows(file, separator, _quoting(head, separator)), most))


def _fit(lines: list[str], separator: str) -> tuple[float, int]:
    """How well a separator cuts the lines into a header and rows of one width."""
    rows = [row for row in csv.reader(lines, delimiter=separator) if "".join(row).strip(" `")]
    if not rows:
        return 0, 0
    rows = rows[header_position(rows[:HEAD]) :]
    count = Counter(map(len, rows)).most_common(1)[0][1]
    return (count if len(rows[0]) > 1 else 0), len(rows[0])


def _quoting(lines: list[str], separator: str) -> bool:
    """Whether quotes enclose cells. Many programs write TSV in which a quote is only text."""
    if separator != "\t":
        return True
    try:
        list(csv.reader([*lines, '"\n'], delimiter=separator, strict=True))
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def _rows(file: TextIO, separator: str, quoting: bool) -> Iterator[Row]:
    last_line = ""

    def lines() -> Iterator[str]:
        nonlocal last_line
        for last_line in file:  # noqa: UP028
            yield last_line

    reader = csv.reader(
        lines(),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number, widths = 0, [0, 0, 0]
    try:
        for number, row in enumerate(reader, 1):
            widths = [*widths[1:], len(row)]
            yield number, row
    except csv.Error as error:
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
