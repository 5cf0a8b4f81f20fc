"""Tables and results as they leave the product."""

import re
from pathlib import Path

import pandas as pd

from noisyag_core.errors import InputError
from noisyag_core.workspace.storage import staged

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def _as_text(cell: object) -> object:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def to_csv(table: pd.DataFrame) -> bytes:
    """The table as CSV, with `'` before any text that a spreadsheet would run as a formula."""
    safe = table.astype(object).map(_as_text).rename(columns=_as_text)
    return safe.to_csv(index=False, lineterminator="\r\n").encode()


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".jsonl", ".parquet") or path.is_dir():
        raise InputError(f"Cannot write {path}. Name a file ending in .csv, .jsonl or .parquet.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    check_destination(path)
    with staged(path) as temporary:
        match path.suffix.lower():
            case ".jsonl":
                table.to_json(temporary, orient="records", lines=True, force_ascii=False)
            case ".parquet":
                table.to_parquet(temporary, index=False)
            case _:
                temporary.write_bytes(to_csv(table))
