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
from itertools import takewhile
from operator import or_
from os import PathLike
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import is_number, key
from noisyag_core.errors import InputError
from noisyag_core.importing import tools
from noisyag_core.importing.formats import arrow, workbook
from noisyag_core.importing.formats.delimited import read_delimited
from noisyag_core.importing.formats.records import read_records, unnested
from noisyag_core.importing.profiles import ENOUGH
from noisyag_core.importing.spec import FILE, Choice, ImportSpec, Question
from noisyag_core.importing.table import ROLE_NAMES, Table, from_frame, header_key, known_names
from noisyag_core.importing.tools.apps import POTATO_FILE
from noisyag_core.notes import Note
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
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sums?|count|average|avg|mean|summe|gesamt|totaal|totale|итого"
    r"|合计|总计|合計)( ?\(.*\))?:?"
)
_FIGURE = re.compile(r"(n ?= ?)?[-+]?[\d.,]+ ?%?( \w+)?|=.*")
_UNIT = re.compile(
    r"\(.*\)|\[[^'\"]*\]|<[^<>]*>|:?-+:?|\d+ ?(-|–|\.\.|to) ?\d+|(free )?text|str(ing)?|int(eger)?"
    r"|number|numeric|float|categor(y|ical)|class|id|units?|date|bool(ean)?"
)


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
                tables.append((path, _without_strays(from_frame(source), said)))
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
        table = table.noting(Note("importing.no_tables", names=skipped[:9]))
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
            cause = Note("importing.within", place=file, note=error.cause)
            raise Question(cause, error.choices) from error
        raise InputError(Note("importing.within", place=file, note=error.args[0])) from error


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
    sheets = {name: _without_strays(table, said) for name, table in sheets.items()}
    if suffix != ".parquet" and said.only("header", "header_rows", "skip_rows") == ImportSpec():
        for table in sheets.values():
            _ask_about_headings(table)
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
        raise InputError(Note("importing.no_encoding", name=name)) from error
    try:
        with text:
            yield text
    except UnicodeError as error:
        raise InputError(Note("importing.other_encoding", name=encoding)) from error


def _without_strays(table: Table, said: ImportSpec) -> Table:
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
            table = table.noting(Note("importing.left_out_rows", rows=numbers, kind=kind))
    kept = np.setdiff1d(np.arange(len(table)), [p for some in strays.values() for p in some])
    if not len(kept):
        raise InputError("The data has no rows below its header. Choose a file with labels in it.")
    return table if len(kept) == len(table) else table.take(kept)


def _ask_about_headings(table: Table) -> None:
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
            Note("importing.headings", row=rows[0], cells=[*_row(table, 0).values()][:5]),
            [Choice(Note("importing.heading", **way), way) for way in ways],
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
