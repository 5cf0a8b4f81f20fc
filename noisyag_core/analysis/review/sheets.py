"""A hand-out as a file: the workbook that a reviewer fills in, and the guard of a filled one."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.add import read_table
from noisyag_core.labels.ledger import NO_CLASS
from noisyag_core.wording import counted
from noisyag_core.workspace import exports, storage

_TEXT_WIDTH, _LINE_HEIGHT, _TALLEST_ROW = 90, 15, 409
"""In letters, in points, and Excel's limit in points."""
_HEAD = 65_536


def to_workbook(sheet: pd.DataFrame, classes: Sequence[str]) -> bytes:
    """Return a hand-out as an Excel file, with a dropdown of the classes under `checked`.

    The header stays in the first row, where programs expect it, with the instructions beside it.

    The dropdown refuses nothing, since several classes may be typed.
    """
    from openpyxl import load_workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = load_workbook(io.BytesIO(exports.to_excel(sheet)))
    page, letters = book.active, [*map(get_column_letter, range(1, sheet.shape[1] + 2))]
    texts = sheet.columns[1 : sheet.columns.get_loc("label")]
    text_width, class_width = _TEXT_WIDTH // len(texts), np.clip(max(map(len, classes)) + 3, 12, 36)
    widths = [12, *[text_width] * len(texts), *[int(class_width)] * 3, 15, 80]
    for letter, width in zip(letters, widths, strict=True):
        page.column_dimensions[letter].width = width
    page[f"{letters[-1]}1"] = str(messages.review.instructions())
    wrapped, shaded = Alignment(wrap_text=True, vertical="top"), PatternFill("solid", "FFF8E1")
    for row in page.iter_rows():
        for cell in row:
            cell.alignment = wrapped
        row[-3].fill, row[-3].number_format = shaded, "@"
        lines = max(_lines(cell.value or "", text_width) for cell in row[1 : 1 + len(texts)])
        page.row_dimensions[row[0].row].height = min(_LINE_HEIGHT * lines + 4, _TALLEST_ROW)
    for cell in page[1][:-1]:
        cell.font = Font(bold=True)
    page.row_dimensions[1].height, page.freeze_panes = 2 * _LINE_HEIGHT + 4, "A2"

    page.title, choices = "Checks", book.create_sheet("Classes")
    for number, name in enumerate([*classes, NO_CLASS], 1):
        choices.cell(number, 1, ILLEGAL_CHARACTERS_RE.sub("", name)).data_type = "s"
    choices.sheet_state, place = "hidden", f"Classes!$A$1:$A${choices.max_row}"
    page.add_data_validation(dropdown := DataValidation("list", place, allow_blank=True))
    dropdown.add(f"{letters[-3]}2:{letters[-3]}{len(sheet) + 2}")
    book.save(content := io.BytesIO())
    return content.getvalue()


def _lines(text: str, width: int) -> int:
    """Count the lines that a text takes in a cell of this many letters' width."""
    return sum(1 + len(line) // width for line in text.split("\n"))


def write_sheet(sheet: pd.DataFrame, classes: Sequence[str], path: Path) -> list[str]:
    """Write a hand-out in the format of the path's ending. Returns any notes."""
    if path.suffix.lower() != ".xlsx":
        return exports.write_table(sheet, path)
    with storage.staged(path) as temporary:
        temporary.write_bytes(to_workbook(sheet, classes))
    return []


def is_corrected(table: pd.DataFrame) -> bool:
    """Say whether this is a table of corrected labels, whose `checked` says only yes or no."""
    names = {key(str(name)): name for name in table.columns}
    has_both = {"original", "checked"} <= names.keys()
    return has_both and bool(table[names["checked"]].astype("str").isin(["0", "1"]).all())


def check_holds_no_answers(path: Path) -> None:
    """Refuse to overwrite a filled-in sheet, or a file that may be one and cannot be read."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        head = file.read(_HEAD).replace(b"\0", b"").lower()
    is_bare_header = path.suffix.lower() == ".csv" and len(head.splitlines()) < 2
    if is_bare_header or not (b"checked" in head or head.startswith((b"pk", b"par1"))):
        return
    try:
        table = read_table(path)
    except InputError as error:
        raise InputError(
            f"{path!s} may hold answers, so it was not overwritten. Name another file."
        ) from error
    filled = sum(int((table[name] != "").sum()) for name in table if key(name) == "checked")
    if filled and not is_corrected(table):
        raise InputError(
            f"{path!s} holds {counted(filled, 'answer')}, so it was not overwritten. If they "
            "are not in yet, give it to `noisyag review import`. Then name another file."
        )
