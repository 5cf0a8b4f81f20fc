"""Opening whatever the user names: a file of any supported kind, a Hub dataset or a DataFrame."""

import codecs
import re
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import python_calamine as calamine

from noisyag_core.data.limits import check_limit
from noisyag_core.data.readers import tools
from noisyag_core.data.readers.delimited import read_delimited
from noisyag_core.data.readers.hub import read_hub
from noisyag_core.data.readers.records import read_records
from noisyag_core.data.readers.table import Table, as_text, from_frame, from_rows
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", *EXCEL, *JSON)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?")


@dataclass(frozen=True)
class Reading:
    """How to open a file. `rows` stops a text file early, for a first look."""

    encoding: str | None = None
    sheet: str | None = None
    rows: int | None = None


def read_source(source: Source, reading: Reading) -> dict[str, Table]:
    """The table of `items`, and those of `dev` and `test` where the source has them."""
    access.check_read()
    if isinstance(source, pd.DataFrame):
        return {"items": tools.recognise(from_frame(source))}
    path = Path(source).expanduser()
    if path.is_file():
        check_limit("bytes", path.stat().st_size)
        return {"items": tools.recognise(_read_file(path, reading))}
    if path.is_dir() or (_HUB_ID.fullmatch(str(source)) and path.suffix.lower() not in SUFFIXES):
        return read_hub(str(path))
    raise InputError(f"There is no file {path}. Check the path, or give a Hub id as OWNER/NAME.")


def _read_file(path: Path, reading: Reading) -> Table:
    suffix = path.suffix.lower()
    if path.stat().st_size == 0:
        raise InputError("The file is empty. Choose one with a header and at least one row.")
    try:
        if suffix in EXCEL:
            return _read_excel(path, reading.sheet)
        if suffix == ".parquet":
            check_limit("rows", pq.read_metadata(path).num_rows)
            return from_frame(pd.read_parquet(path))
    except (calamine.CalamineError, pa.ArrowException, OSError) as error:
        raise InputError(
            f"The file is damaged, cut off or not a {suffix} file ({error}). Export it again."
        ) from error
    return _read_text(path, reading)


def _read_text(path: Path, reading: Reading) -> Table:
    try:
        encoding = codecs.lookup(reading.encoding or "utf-8").name
        file = path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding)
    except LookupError as error:
        raise InputError(
            f"{quoted(reading.encoding)} is no text encoding. Give --encoding a name such as "
            "cp1252, utf-16 or gb18030."
        ) from error
    try:
        with file:
            if path.suffix.lower() in JSON:
                return tools.from_records(read_records(file, reading.rows))
            return read_delimited(file, reading.rows)
    except UnicodeError as error:
        raise InputError(
            f"The file is not {encoding.upper()} text. Name its encoding with --encoding, such as "
            "cp1252 for Excel on Windows or utf-16 for Unicode text. If it is a binary file, "
            "export it as CSV, Excel, Parquet or JSON."
        ) from error


def _read_excel(path: Path, wanted: str | None) -> Table:
    with calamine.CalamineWorkbook.from_path(path) as book:
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
        sheets = {name: sheet for name, sheet in sheets.items() if sheet.height}
        if wanted is not None:
            names = [name for name in sheets if key(name) == key(wanted)]
        else:
            names = [n for n, s in sheets.items() if s.height > 1 and s.width > 1] or [*sheets]
        if not sheets:
            raise InputError("The workbook is empty. Choose one with a header and a row.")
        if len(names) != 1:
            raise InputError(
                f"The workbook has the sheets {listed(sheets)}. Name one with --sheet."
            )
        rows = sheets[names[0]].to_python(skip_empty_area=False)
    table = from_rows(enumerate(([as_text(cell) for cell in row] for row in rows), 1))
    chosen = (f"Read the sheet {quoted(names[0])}.",) if len(sheets) > 1 else ()
    return replace(table, notes=(*chosen, *table.notes))
