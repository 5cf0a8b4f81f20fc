"""Opening whatever the user names: a file of any supported kind, a Hub dataset or a DataFrame."""

import codecs
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, BinaryIO, TypeAlias

import pandas as pd
import pyarrow as pa

from noisyag_core.data.limits import check_limit
from noisyag_core.errors import InputError
from noisyag_core.importing import tools
from noisyag_core.importing.formats import workbook
from noisyag_core.importing.formats.delimited import read_delimited
from noisyag_core.importing.formats.hub import read_hub
from noisyag_core.importing.formats.parquet import read_parquet
from noisyag_core.importing.formats.records import read_records
from noisyag_core.importing.stray_rows import drop_stray_rows
from noisyag_core.importing.table import Table
from noisyag_core.importing.tabulate import from_frame
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", *EXCEL, *JSON)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?")
_DAMAGE = (*workbook.DAMAGE, pa.ArrowException, zipfile.BadZipFile, zlib.error, EOFError, OSError)


@dataclass(frozen=True)
class Reading:
    """How to open a file. `rows` stops a text file early, for a first look."""

    encoding: str | None = None
    sheet: str | None = None
    rows: int | None = None
    separator: str | None = None


@dataclass(frozen=True)
class Files:
    """What some sources hold.

    Attributes:
        tables: The table of each file, with the file's path.
        held_out: The `dev` and `test` tables of a Hugging Face dataset.
    """

    tables: Sequence[tuple[PurePath, Table]]
    held_out: dict[str, Table]
    notes: Sequence[str]


def read_sources(sources: Sequence[Source], reading: Reading) -> Files:
    """Read the sources, with each file of a zip as one more."""
    access.check_read()
    tables: list[tuple[PurePath, Table]] = []
    held_out: dict[str, Table] = {}
    skipped: list[str] = []
    if not sources:
        raise InputError("There is nothing to read. Give at least one file.")
    check_limit("files", len(sources))
    for number, source in enumerate(sources, 1):
        path = Path(f"table {number}" if isinstance(source, pd.DataFrame) else source).expanduser()
        if path.suffix.lower() == ".zip" and path.is_file():
            tables += _read_zip(path, reading, skipped)
        else:
            with naming(path, len(sources) > 1):
                held_out |= read_source(source, reading)
            tables.append((path, held_out.pop("items")))
    notes = [f"Skipped what is no table in the zip: {listed(skipped)}."] if skipped else []
    return Files(tables, held_out, notes)


def read_source(source: Source, reading: Reading) -> dict[str, Table]:
    """The table of `items`, and those of `dev` and `test` where the source has them."""
    access.check_read()
    if isinstance(source, pd.DataFrame):
        return {"items": tools.recognise(drop_stray_rows(from_frame(source)))}
    path = Path(source).expanduser()
    if path.is_file():
        check_limit("bytes", size := path.stat().st_size)
        with path.open("rb") as file:
            return {"items": _read_file(file, path.suffix.lower(), size, reading)}
    if path.is_dir() or (_HUB_ID.fullmatch(str(source)) and path.suffix.lower() not in SUFFIXES):
        return {part: tools.recognise(table) for part, table in read_hub(str(path)).items()}
    raise InputError(f"There is no file {path}. Check the path, or give a Hub id as OWNER/NAME.")


def sheets_of(path: Path) -> list[str]:
    if path.suffix.lower() not in EXCEL:
        return []
    with path.open("rb") as file, _whole(path.suffix):
        return workbook.sheet_names(file)


@contextmanager
def naming(file: PurePath, among_others: bool = True) -> Iterator[None]:
    """Say in which of several files a mistake is."""
    try:
        yield
    except InputError as error:
        if among_others:
            error.args = (f"In {quoted(file.name)}: {error}",)
        raise


@contextmanager
def _whole(suffix: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"The file is damaged, cut off or not a {suffix} file ({error}). Export it again."
        ) from error


def _read_zip(path: Path, reading: Reading, skipped: list[str]) -> list[tuple[PurePath, Table]]:
    """Each file is read from the archive itself, so its name never becomes a path on disk."""
    check_limit("bytes", path.stat().st_size)
    tables: list[tuple[PurePath, Table]] = []
    with _whole(".zip"), zipfile.ZipFile(path) as archive:
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        check_limit("bytes when expanded", sum(member.file_size for member in members))
        check_limit("files", len(members))
        for member in members:
            name = PurePosixPath(member.filename.replace("\\", "/"))
            if member.is_dir() or name.name.startswith((".", "~$")) or "__MACOSX" in name.parts:
                continue
            suffix = name.suffix.lower()
            if suffix not in SUFFIXES or name.stem.lower() in ("readme", "license", "licence"):
                skipped.append(name.name)
                continue
            with naming(name), _opened(archive, member) as file:
                tables.append((name, _read_file(file, suffix, member.file_size, reading)))
    if not tables:
        raise InputError("The zip holds no table. Put CSV, Excel, Parquet or JSON files in it.")
    return tables


def _opened(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    try:
        return archive.open(member)
    except RuntimeError as error:
        raise InputError(
            "The file needs a password, or is packed in an unusual way. Unpack the zip first."
        ) from error


def _read_file(file: BinaryIO, suffix: str, size: int, reading: Reading) -> Table:
    if size == 0:
        raise InputError("The file is empty. Choose one with a header and at least one row.")
    with _whole(suffix):
        if suffix in EXCEL:
            table = workbook.read_workbook(file, reading.sheet)
        elif suffix == ".parquet":
            table = read_parquet(file)
        else:
            with _as_text(file, reading.encoding) as text:
                if suffix in JSON:
                    return tools.read_export(read_records(text, reading.rows))
                table = read_delimited(text, reading.separator, reading.rows)
    return tools.recognise(drop_stray_rows(table))


@contextmanager
def _as_text(file: BinaryIO, name: str | None) -> Iterator[io.TextIOWrapper]:
    try:
        encoding = codecs.lookup(name or "utf-8").name
        text = io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding)
    except LookupError as error:
        raise InputError(
            f"{quoted(name)} is no text encoding. Give --encoding a name such as "
            "cp1252, utf-16 or gb18030."
        ) from error
    try:
        with text:
            yield text
    except UnicodeError as error:
        raise InputError(
            f"The file is not {encoding.upper()} text. Name its encoding with --encoding, such as "
            "cp1252 for Excel on Windows or utf-16 for Unicode text. If it is a binary file, "
            "export it as CSV, Excel, Parquet or JSON."
        ) from error
