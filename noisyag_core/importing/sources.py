"""Opening whatever the user names, as one table: files, a folder, a Hub dataset or a DataFrame."""

import codecs
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from os import PathLike
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from noisyag_core import messages
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing import tools
from noisyag_core.importing.formats import arrow, workbook
from noisyag_core.importing.formats.delimited import read_delimited
from noisyag_core.importing.formats.records import read_records, unnested
from noisyag_core.importing.spec import FILE, ImportSpec, Question
from noisyag_core.importing.strays import ask_about_headings, without_strays
from noisyag_core.importing.table import ROLE_NAMES, Table, from_frame, header_key
from noisyag_core.importing.tools.apps import POTATO_FILE
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
Tables: TypeAlias = list[tuple[PurePath, Table]]
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", *EXCEL, *JSON)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?")
_HUB_FILE = re.compile(r"(state|dataset_dict)\.json|(.*[/_.-])?train([/_.-].*)")
_DAMAGE = (*workbook.DAMAGE, pa.ArrowException, zipfile.BadZipFile, zlib.error, EOFError, OSError)


@dataclass(frozen=True)
class Reading:
    """How to open a file that is no import."""

    encoding: str | None = None
    sheet: str | None = None


def read_source(source: Source, reading: Reading) -> dict[str, Table]:
    """As `read_sources` gives them, with a file's own columns."""
    said = ImportSpec(encoding=reading.encoding, sheet=reading.sheet, header=True)
    return read_sources([source], said, unnest=False)


def read_sources(
    sources: Sequence[Source], said: ImportSpec, rows: int | None = None, unnest: bool = True
) -> dict[str, Table]:
    """The table of `items`, and those of `dev` and `test` where a Hub dataset has them.

    Args:
        rows: Stops a text file early, for a first look.
    """
    access.check_read()
    if not sources:
        raise InputError("There is nothing to read. Give at least one file.")
    check_limit("files", len(sources))
    tables: Tables = []
    parts: dict[str, Table] = {}
    skipped: list[str] = []
    for number, source in enumerate(sources, 1):
        path = Path(f"table {number}" if isinstance(source, pd.DataFrame) else source).expanduser()
        with naming(quoted(path.name) if len(sources) > 1 else ""):
            if isinstance(source, pd.DataFrame):
                tables.append((path, without_strays(from_frame(source), said)))
            elif _is_on_the_hub(path, str(source)):
                parts |= arrow.read_hub(str(path if path.is_dir() else source))
                tables.append((path, parts.pop("items")))
            elif path.is_dir():
                tables += _read_folder(path, said, skipped)
            elif not path.is_file():
                raise InputError(
                    f"There is no file {path}. Check the path, or give a Hub id as OWNER/NAME."
                )
            else:
                check_limit("bytes", path.stat().st_size)
                with path.open("rb") as file:
                    is_zip = path.suffix.lower() == ".zip"
                    tables += (
                        _read_zip(file, said, skipped) if is_zip else _read(file, path, said, rows)
                    )
    if not tables:
        raise InputError("There is no table in it. Give CSV, Excel, Parquet or JSON files.")
    tables = [(path, tools.recognise(table, said)) for path, table in tables]
    if unnest:
        tables = [(path, t if t.tool else unnested(t, said.sheet)) for path, t in tables]
    table = tables[0][1] if len(tables) == 1 else _stacked(tables)
    if skipped:
        table = table.noting(f"Skipped what is no table: {listed(skipped[:9])}.")
    return {"items": table, **parts}


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Say in which file a mistake is, if it has a name."""
    try:
        yield
    except InputError as error:
        if not file:
            raise
        if isinstance(error, Question):
            cause = messages.importing.within(place=file, note=error.cause)
            raise Question(cause, error.choices) from error
        raise InputError(messages.importing.within(place=file, note=error.args[0])) from error


def _is_on_the_hub(path: Path, source: str) -> bool:
    """A folder counts if the Hub's library saved it, or if it has a train split."""
    if path.is_dir():
        files = (file.relative_to(path).as_posix() for file in path.rglob("*"))
        return any(map(_HUB_FILE.fullmatch, files))
    is_id = _HUB_ID.fullmatch(source) and path.suffix.lower() not in (*SUFFIXES, ".zip")
    return bool(is_id) and not path.is_file()


def _tables_among(names: Sequence[PurePosixPath], skipped: list[str]) -> list[PurePosixPath]:
    hidden = (".", "~$", "__MACOSX")
    names = [n for n in names if not any(p != ".." and p.startswith(hidden) for p in n.parts)]
    if potato := [name for name in names if name.name == POTATO_FILE]:
        return [name for name in potato if len(name.parts) == max(len(n.parts) for n in potato)]
    prose = ("readme", "license", "licence")
    tables = [n for n in names if n.suffix.lower() in SUFFIXES and n.stem.lower() not in prose]
    skipped += [name.name for name in names if name not in tables]
    return tables


def _read_folder(folder: Path, said: ImportSpec, skipped: list[str]) -> Tables:
    files = sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    check_limit("files", len(files))
    names = _tables_among([PurePosixPath(file.as_posix()) for file in files], skipped)
    check_limit("bytes", sum((folder / name).stat().st_size for name in names))
    tables: Tables = []
    for name in names:
        with naming(quoted(name)), (folder / name).open("rb") as file:
            tables += _read(file, name, said)
    return tables


def _read_zip(zipped: BinaryIO, said: ImportSpec, skipped: list[str]) -> Tables:
    """Each file is read from the archive itself, so its name never becomes a path on disk."""
    tables: Tables = []
    with _whole(".zip"), zipfile.ZipFile(zipped) as archive:
        check_limit("bytes when expanded", sum(member.file_size for member in archive.infolist()))
        check_limit("files", len(archive.infolist()))
        members = {
            PurePosixPath(member.filename.replace("\\", "/")): member
            for member in archive.infolist()
            if not member.is_dir()
        }
        for name in _tables_among(sorted(members), skipped):
            with naming(quoted(name.name)), _opened(archive, members[name]) as file:
                tables += _read(file, name, said)
    return tables


def _opened(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    try:
        return archive.open(member)
    except RuntimeError as error:
        raise InputError(
            "The file needs a password, or is packed in an unusual way. Unpack the zip first."
        ) from error


def _read(file: BinaryIO, path: PurePath, said: ImportSpec, rows: int | None = None) -> Tables:
    with _whole(suffix := path.suffix.lower()):
        if not file.read(1):
            raise InputError("The file is empty. Choose one with a header and at least one row.")
        file.seek(0)
        if suffix in EXCEL:
            sheets = workbook.read_workbook(file, said)
        elif suffix == ".parquet":
            sheets = {"": arrow.read_parquet(file)}
        else:
            with _as_text(file, said.encoding) as text:
                if suffix in JSON:
                    return [(path, tools.read_export(read_records(text, said.sheet, rows)))]
                sheets = {"": read_delimited(text, said, rows)}
    sheets = {name: without_strays(table, said) for name, table in sheets.items()}
    if suffix != ".parquet" and said.only("header", "header_rows", "skip_rows") == ImportSpec():
        for table in sheets.values():
            ask_about_headings(table)
    return [(path / f"{n}{suffix}" if len(sheets) > 1 else path, t) for n, t in sheets.items()]


@contextmanager
def _whole(suffix: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"The file is damaged, cut off or not a {suffix} file ({error}). Export it again."
        ) from error


@contextmanager
def _as_text(file: BinaryIO, name: str | None) -> Iterator[io.TextIOWrapper]:
    try:
        encoding = codecs.lookup(name or "utf-8").name
        text = io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding)
    except LookupError as error:
        raise InputError(messages.importing.no_encoding(str(name))) from error
    try:
        with text:
            yield text
    except UnicodeError as error:
        raise InputError(messages.importing.other_encoding(encoding)) from error


def _stacked(tables: Tables) -> Table:
    """One table below the other. Columns of one name, or of one role by their names, are one."""
    check_limit("rows", sum(len(table) for _, table in tables))
    spelled: dict[str, str] = {}
    pieces: dict[str, list[pd.Series]] = {FILE: []}
    start = 0
    for file, (_, table) in zip(_short_names([path for path, _ in tables]), tables, strict=True):
        pieces[FILE].append(pd.Series(file, range(start, start + len(table)), dtype="str"))
        roles = {table.named(names): role for role, names in ROLE_NAMES.items()}
        for name, cells in table.without([FILE]).filled.items():
            alike = roles[name] if name in roles and not table.tool else header_key(name)
            own = spelled.setdefault(header_key(name), spelled.setdefault(alike, name))
            pieces.setdefault(own, []).append(cells.set_axis(cells.index + start))
        start += len(table)
    check_limit("columns", len(pieces))
    parts = [table for _, table in tables]
    shared = [
        name
        for name, first in parts[0].vectors.items()
        if all(name in t.vectors and t.vectors[name].shape[1] == first.shape[1] for t in parts)
    ]
    table = Table(
        {name: pd.concat(cells) for name, cells in pieces.items()},
        np.concatenate([t.numbers for t in parts]),
        {name: np.concatenate([t.vectors[name] for t in parts]) for name in shared},
        notes=tuple(dict.fromkeys(note for t in parts for note in t.notes)),
    )
    if not (specs := [t.tool for t in parts if t.tool]):
        return table
    labels = tuple(dict.fromkeys(name for spec in specs for name in spec.labels or ()))
    return replace(table, tool=reduce(or_, specs[::-1]).but(labels=labels or None))


def _short_names(paths: Sequence[PurePath]) -> list[str]:
    """The files' own names, or their folders' where those alone differ."""
    namings: tuple[Callable[[PurePath], str], ...] = (
        lambda path: path.stem,
        lambda path: path.parent.name,
        lambda path: f"{path.parent.name} {path.stem}".strip(),
        lambda path: f"{path.parent.name} {path.name}".strip(),
    )
    for name in namings:
        if len(set(map(key, names := [name(path) for path in paths])) - {""}) == len(paths):
            return names
    raise InputError("Two of the files have the same name. Give each file once, or rename one.")
