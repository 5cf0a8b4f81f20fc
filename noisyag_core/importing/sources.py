"""Opening whatever the user names, as one table: files, a folder, a Hub dataset or a DataFrame."""

import codecs
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from operator import or_
from os import PathLike
from pathlib import Path, PurePath
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from noisyag_core import messages
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing import tools
from noisyag_core.importing.accounting import accounted_for
from noisyag_core.importing.formats import arrow, lines, records, stata, workbook
from noisyag_core.importing.formats.delimited import read_delimited
from noisyag_core.importing.spec import FILE, Choice, ImportSpec, Question
from noisyag_core.importing.splits import split_off
from noisyag_core.importing.strays import without_strays
from noisyag_core.importing.table import ROLE_NAMES, Table, Tables, from_frame, header_key
from noisyag_core.wording import quoted
from noisyag_core.workspace import access

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
Reader: TypeAlias = Callable[[BinaryIO, ImportSpec], Mapping[str, Table]]
"""Takes an open file and what the user said, and returns the file's tables by name."""

BINARY_FORMATS: dict[str, Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), workbook.read_workbook),
    ".parquet": arrow.read_parquet,
    ".dta": stata.read_stata,
}
_JSON = (".json", ".jsonl", ".ndjson")
_PLAIN = (
    *(".txt", ".text", ".label", ".labels", ".in", ".pos", ".neg"),
    *(".train", ".dev", ".valid", ".test"),
)
SUFFIXES = (".csv", ".tsv", ".tab", *BINARY_FORMATS, *_JSON, *_PLAIN)
UNREAD_FORMATS = {
    **dict.fromkeys((".sav", ".zsav", ".por"), "an SPSS"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R"),
    **dict.fromkeys((".pkl", ".pickle"), "a pickled"),
    **dict.fromkeys((".feather", ".arrow"), "an Arrow"),
    ".sas7bdat": "a SAS",
    ".arff": "a Weka",
}
_PACKED = (".gz", ".tgz", ".bz2", ".xz", ".zst", ".tar", ".7z", ".rar")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?")
_CLUTTER = re.compile(r"(^|/)(\.[^./]|~\$|__MACOSX)")
_PROSE = ("readme", "license", "licence", "annotation_order")
_DAMAGE = (*workbook.DAMAGE, pa.ArrowException, zipfile.BadZipFile, zlib.error, EOFError, OSError)
_Files: TypeAlias = dict[PurePath, Callable[[], Any]]
"""For each file, a function that opens it for reading bytes."""


@dataclass(frozen=True)
class Reading:
    """How to open a file that is no import."""

    encoding: str | None = None
    sheet: str | None = None


def read_source(source: Source, reading: Reading) -> dict[str, Table]:
    """Return a source's tables with their own columns, for a caller that cannot ask about them."""
    said = ImportSpec(encoding=reading.encoding, sheet=reading.sheet)
    said = said.but(header=True, stray_quotes=False, split=FILE)
    tables = read_sources([source], said, unnest=False)
    return {part: table.without(table.aside) for part, table in tables.items()}


def read_sources(
    sources: Sequence[Source], said: ImportSpec, rows: int | None = None, unnest: bool = True
) -> dict[str, Table]:
    """Return the table of `items`, and those of `dev` and `test` where the sources have a split.

    Args:
        rows: Stops a text file early, for a first look.
        unnest: Whether objects and lists of annotations in cells get columns and rows of their own.
    """
    access.check_read()
    found: Tables = {}
    files: _Files = {}
    skipped: list[PurePath] = []
    with ExitStack() as archives:
        for number, source in enumerate(sources, 1):
            if isinstance(source, pd.DataFrame):
                found[PurePath(f"table {number}")] = from_frame(source)
            elif _is_on_the_hub(path := Path(source).expanduser(), str(source)):
                found |= arrow.read_hub(str(path if path.is_dir() else source))
            else:
                files |= _files_at(path, archives, skipped)
        found |= _read_files(files, said, rows, skipped)
    if not found:
        raise InputError("There is no table to read. Give CSV, Excel, Parquet, JSON or text files.")
    tables = {}
    for name, source_table in found.items():
        with naming(quoted(name.name) if len(found) > 1 else ""):
            table = tools.recognise(without_strays(source_table, said), said)
            table = records.unnested(table, said.sheet) if unnest and not table.tool else table
        tables[name] = accounted_for(source_table, table)
    table = _stacked(tables) if len(tables) > 1 else tables.popitem()[1]
    if skipped:
        table = table.noting(messages.importing.no_tables([path.name for path in skipped]))
    return split_off(table, said)


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Add a file's name, if it has one, to any mistake or question that is raised about it."""
    try:
        yield
    except InputError as error:
        if not file:
            raise
        if isinstance(error, Question):
            raise Question(messages.importing.within(file, error.cause), error.choices) from error
        raise InputError(messages.importing.within(file, error.args[0])) from error


def _is_on_the_hub(path: Path, source: str) -> bool:
    """Return whether a source is a Hub dataset's id, or a folder that the Hub's library saved."""
    if path.exists():
        return any((path / name).exists() for name in ("state.json", "dataset_dict.json"))
    return bool(_HUB_ID.fullmatch(source)) and path.suffix.lower() not in (*SUFFIXES, ".zip")


def _files_at(path: Path, archives: ExitStack, skipped: list[PurePath]) -> _Files:
    """Return a file, or those in a folder or a zip that could be data. The others are skipped."""
    if path.is_dir():
        inner = [file for file in sorted(path.rglob("*")) if file.is_file()]
        sizes = {file.relative_to(path).as_posix(): file.stat().st_size for file in inner}
        return _data_among(path, sizes, lambda name: (path / name).open("rb"), skipped)
    if not path.is_file():
        raise InputError(
            f"There is no file {path}. Check the path, or give a Hub id as OWNER/NAME."
        )
    check_limit("bytes", path.stat().st_size)
    if path.suffix.lower() != ".zip":
        return {path: partial(path.open, "rb")}
    # Each file is read from the archive itself, so its name never becomes a path on disk.
    with _whole(".zip"):
        archive = archives.enter_context(zipfile.ZipFile(path))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError("The zip needs a password. Unpack it first.")
    sizes = {m.filename: m.file_size for m in archive.infolist() if not m.is_dir()}
    return _data_among(path.with_suffix(""), sizes, archive.open, skipped)


def _data_among(
    root: Path, sizes: Mapping[str, int], opened: Callable[[str], Any], skipped: list[PurePath]
) -> _Files:
    files: _Files = {}
    size = 0
    for name in sorted(name for name in sizes if not _CLUTTER.search(name)):
        path = root / name.replace("\\", "/").lstrip("/")
        if path.suffix.lower() in ("", *SUFFIXES) and path.stem.lower() not in _PROSE:
            files[path] = partial(opened, name)
            check_limit("bytes when expanded", size := size + sizes[name])
        else:
            skipped.append(path)
    return files


def _read_files(
    files: _Files, said: ImportSpec, rows: int | None, skipped: list[PurePath]
) -> Tables:
    """Read files as a training set in plain text if they are one, and else each as a table."""

    def text(path: PurePath) -> str:
        with naming(quoted(path.name)), _whole("text"), _as_text(files[path](), said) as file:
            return file.read()

    plain = [path for path in files if path.suffix.lower() in ("", *_PLAIN)]
    if len(plain) > max(1, len(files) / 2):
        if texts := lines.in_class_folders(plain):
            skipped += sorted(files.keys() - texts)
            return lines.read_class_folders(texts, text)
        contents = {path: text(path) for path in plain}
        tables, rest = lines.read_parallel(contents)
        if not tables:
            tables, rest = lines.read_class_files(contents), []
        if tables:
            skipped += [*rest, *sorted(files.keys() - plain)]
            return tables
    check_limit("files", len(files))
    tables = {}
    for path, opened in files.items():
        with (
            naming(quoted(path.name) if len(files) > 1 else ""),
            _whole(path.suffix),
            opened() as file,
        ):
            sheets = _read(file, path.suffix.lower(), said, rows)
        for name, table in sheets.items():
            tables[path / f"{name}{path.suffix}" if len(sheets) > 1 else path] = table
    return tables


def _read(file: BinaryIO, suffix: str, said: ImportSpec, rows: int | None) -> Mapping[str, Table]:
    if suffix in UNREAD_FORMATS:
        raise InputError(f"This is {UNREAD_FORMATS[suffix]} file. Save it as CSV, and add that.")
    if suffix in _PACKED:
        raise InputError(f"This is a {suffix} archive. Unpack it, and add what it holds.")
    if not file.read(1):
        raise InputError("The file is empty. Choose one with a header and at least one row.")
    file.seek(0)
    if suffix in BINARY_FORMATS:
        return BINARY_FORMATS[suffix](file, said)
    with _as_text(file, said) as text:
        if suffix in _JSON:
            return {"": tools.read_export(records.read_records(text, said, rows), said)}
        head = text.read(100_000).strip().split("\n")
        text.seek(0)
        if lines.is_fasttext(head[0]):
            return {"": lines.read_fasttext(islice(text, rows))}
        if suffix in ("", *_PLAIN) and lines.start_with_labels(head[:-1]):
            if said.separator == "space":
                return {"": lines.read_labelled_lines(islice(text, rows))}
            if said.only("separator", "header") == ImportSpec():
                choice = Choice("That word is the label.", {"separator": "space"})
                raise Question("Each line starts with one of a few words.", [choice])
        return {"": read_delimited(text, said, rows)}


@contextmanager
def _whole(suffix: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, NotImplementedError) as error:
        raise InputError(
            f"The file is damaged, cut off or not a {suffix} file ({error}). Export it again."
        ) from error


@contextmanager
def _as_text(file: BinaryIO, said: ImportSpec) -> Iterator[io.TextIOWrapper]:
    try:
        encoding = codecs.lookup(said.encoding or "utf-8").name
        text = io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding)
    except LookupError as error:
        raise InputError(messages.importing.no_encoding(str(said.encoding))) from error
    with text:
        try:
            yield text
        except UnicodeError as error:
            file.seek(0)
            is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            raise InputError(messages.importing.other_encoding(encoding, is_utf16)) from error


def _stacked(tables: Tables) -> Table:
    """Put each table below the last. Columns of one name, or of one standard role, become one."""
    parts = [*tables.values()]
    check_limit("rows", sum(map(len, parts)))
    spelled: dict[str, str] = {}
    pieces: dict[str, list[pd.Series]] = {FILE: []}
    start = 0
    for file, table in zip(_short_names([*tables]), parts, strict=True):
        pieces[FILE].append(pd.Series(file, range(start, start + len(table)), dtype="str"))
        roles = {table.named(names): role for role, names in ROLE_NAMES.items()}
        for name, cells in table.without([FILE]).filled.items():
            alike = roles[name] if name in roles and not table.tool else header_key(name)
            own = spelled.setdefault(header_key(name), spelled.setdefault(alike, name))
            pieces.setdefault(own, []).append(cells.set_axis(cells.index + start))
        start += len(table)
    check_limit("columns", len(pieces))
    vectors = {
        name: np.concatenate([part.vectors[name] for part in parts])
        for name, first in parts[0].vectors.items()
        if all(np.shape(part.vectors.get(name, ()))[1:] == first.shape[1:] for part in parts)
    }
    table = Table(
        {name: pd.concat(cells) for name, cells in pieces.items()},
        np.concatenate([part.numbers for part in parts]),
        vectors,
        aside=frozenset(name for part in parts for name in part.aside),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )
    if not (specs := [part.tool for part in parts if part.tool]):
        return table
    labels = tuple(dict.fromkeys(name for spec in specs for name in spec.names("labels")))
    return replace(table, tool=reduce(or_, specs[::-1]).but(labels=labels or None))


def _short_names(paths: Sequence[PurePath]) -> list[str]:
    """Return the files' own names, or their folders' where those alone differ."""
    for form in ("{0.stem}", "{0.parent.name}", "{0.name}", "{0.parent.name} {0.name}"):
        if len({*map(key, names := [*map(form.format, paths)])} - {""}) == len(paths):
            return names
    raise InputError("Two of the files have the same name. Give each file once, or rename one.")
