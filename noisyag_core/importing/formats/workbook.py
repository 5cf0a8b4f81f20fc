"""Excel and OpenDocument. A workbook is measured before it is opened: a small one may be vast."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO, BinaryIO
from xml.parsers import expat

import python_calamine as calamine

from noisyag_core import messages
from noisyag_core.data.limits import check_limit
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import as_text
from noisyag_core.importing.formats import chosen_tables
from noisyag_core.importing.headers import from_rows
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import Table

DAMAGE = (calamine.CalamineError, expat.ExpatError)
_PLACE = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,9})["'][^>/]*>""")
_SHARED = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")


def read_workbook(file: BinaryIO, said: ImportSpec) -> dict[str, Table]:
    """Return the tables of the chosen sheets, by name."""
    _measure(file)
    with calamine.CalamineWorkbook.from_filelike(file) as book:
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
        sheets = {name: sheet for name, sheet in sheets.items() if sheet.height}
        if not sheets:
            raise InputError("The workbook is empty. Choose one with a header and a row.")
        likely = [n for n, s in sheets.items() if s.height > 1 and s.width > 1] or [*sheets]
        tables = {}
        for name in chosen_tables(list(sheets), likely, said.sheet):
            rows = sheets[name].to_python(skip_empty_area=False)
            cells = ([as_text(cell) for cell in row] for row in rows)
            tables[name] = from_rows(enumerate(cells, 1), said)
    if len(tables) == 1 < len(sheets):
        return {n: table.noting(messages.importing.sheet(n)) for n, table in tables.items()}
    return tables


def _measure(file: BinaryIO) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            check_limit("bytes when expanded", sum(part.file_size for part in archive.infolist()))
            if "content.xml" in archive.namelist():
                _measure_open_document(archive.open("content.xml"))
            else:
                _measure_excel(archive)
    file.seek(0)


def _measure_excel(archive: zipfile.ZipFile) -> None:
    """Check the limits on an Excel file, which stores a text once however many cells show it."""
    parts = {name.lower(): name for name in archive.namelist()}
    strings = parts.get("xl/sharedstrings.xml")
    lengths = dict(enumerate(_string_lengths(archive.open(strings)))) if strings else {}
    size = 0
    for name in (name for lowered, name in parts.items() if "sheets/" in lowered):
        height = width = 0
        for block in _blocks(archive.open(name)):
            size += sum(lengths.get(int(index), 0) for index in _SHARED.findall(block))
            places = _PLACE.findall(block)
            height = max([height, *(int(row) for _, row in places)])
            width = max([width, *map(_column_number, {letters for letters, _ in places})])
            check_limit("bytes when expanded", size)
            check_limit("cells in one sheet", height * width)


def _blocks(part: IO[bytes]) -> Iterator[bytes]:
    """Yield a file in blocks. Each repeats the end of the one before, so that no cell is cut."""
    carried = b""
    while block := part.read(4_000_000):
        yield carried + block
        carried = block[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _string_lengths(part: IO[bytes]) -> list[int]:
    lengths = [0]

    def start(tag: str, _: object) -> None:
        if tag.rpartition(":")[2] == "si":
            lengths.append(0)

    def text(characters: str) -> None:
        lengths[-1] += len(characters.encode())

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = start, text
    parser.ParseFile(part)
    return lengths[1:]


def _measure_open_document(part: IO[bytes]) -> None:
    """Check the limits on an OpenDocument file, which stores a repeated row or cell once."""
    size = rows = height = columns = width = 0
    down = across = 1

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows, height, columns, width, down, across
        if tag == "table:table":
            rows = height = width = 0
        elif tag == "table:table-row":
            down = _times(attributes, "table:number-rows-repeated")
            rows, columns = rows + down, 0
        elif tag.endswith("table-cell"):
            across = _times(attributes, "table:number-columns-repeated")
            columns += across
            if "office:value-type" in attributes:
                height, width = rows, max(width, columns)
                check_limit("cells in one sheet", height * width)
                add(len(attributes.get("office:string-value", "")))
        elif tag == "text:s":
            add(_times(attributes, "text:c"))

    def add(characters: int) -> None:
        nonlocal size
        check_limit("bytes when expanded", size := size + characters * down * across)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.CharacterDataHandler = lambda characters: add(len(characters))
    parser.ParseFile(part)


def _times(attributes: dict[str, str], name: str) -> int:
    count = attributes.get(name, "")[:18]
    return int(count) if count.isdecimal() else 1
