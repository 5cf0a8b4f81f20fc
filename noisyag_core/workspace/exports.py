"""Tables and results as they leave the product."""

import io
import re
from pathlib import Path

import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.wording import quoted
from noisyag_core.workspace.storage import staged

_FORMULA = re.compile(r"(?![+-]\d+([.,]\d+)?([eE][+-]?\d+)?\Z)([\t\r]|\s*[=+\-@])")
"""What a spreadsheet would run. A plain number with a sign is no formula."""
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SHEET_ROWS, _SHEET_CELL = 1_048_575, 32_767


def guarded(cell: object) -> object:
    """Return a cell with an apostrophe in front, if a spreadsheet would run it as a formula.

    A cell that looks guarded already gets one more, so that `unguarded` can undo it exactly.
    """
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell.lstrip("'")) else cell


def unguarded(cells: pd.Series) -> pd.Series:
    """Return a CSV's column of texts without the apostrophes that `to_csv` put there.

    A column that holds a bare formula was not written by `to_csv`, and stays as it is.

    Example:
        >>> unguarded(pd.Series(["'@ana hi", "'tis", "+1"])).tolist()
        ['@ana hi', "'tis", '+1']
    """
    if not cells.str.startswith("'").any() or any(map(_FORMULA.match, cells)):
        return cells
    return cells.mask([guarded(cell) != cell for cell in cells], cells.str[1:])


def to_csv(table: pd.DataFrame) -> bytes:
    """Return the table as CSV, with `'` before any text that a spreadsheet would run as a formula.

    It starts with a byte-order mark, without which Excel does not read it as UTF-8.
    """
    safe = table.astype(object).map(guarded).rename(columns=guarded)
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def excel_problem(table: pd.DataFrame) -> str:
    """Return why a workbook cannot hold the table, or "" if it can."""
    if len(table) > _SHEET_ROWS:
        return f"Excel holds {_SHEET_ROWS:,} rows, and this table has more. Choose another format."
    for _, column in table.select_dtypes(exclude="number").items():
        cells = column.astype("str")
        for cell in cells[cells.str.len() > _SHEET_CELL // len("_x0000_")]:
            if len(_NOT_XML.sub("_x0000_", cell)) > _SHEET_CELL:
                return (
                    f"Excel holds {_SHEET_CELL:,} characters in a cell, and the text "
                    f"{quoted(cell, 30)} needs more. Choose another format."
                )
    return ""


def to_excel(table: pd.DataFrame) -> bytes:
    """Return the table as a workbook. Text goes into text cells, which a spreadsheet never runs."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if problem := excel_problem(table):
        raise InputError(problem)
    rows = [table.columns.tolist(), *table.astype(object).where(table.notna(), None).to_numpy()]
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def typed(value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        cell = WriteOnlyCell(sheet, _NOT_XML.sub(lambda c: f"_x{ord(c[0]):04X}_", str(value)))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in rows:
        sheet.append([typed(value) for value in row])
    book.save(content := io.BytesIO())
    return content.getvalue()


def to_json_lines(table: pd.DataFrame) -> bytes:
    lines = table.to_json(orient="records", lines=True, force_ascii=False, date_format="iso")
    return lines.encode()


WRITERS = {
    ".csv": to_csv,
    ".xlsx": to_excel,
    ".jsonl": to_json_lines,
    ".parquet": lambda table: table.to_parquet(index=False),
}


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in WRITERS or path.is_dir():
        raise InputError(
            f"Cannot write {path}. Name a file ending in .csv, .xlsx, .jsonl or .parquet."
        )


def write_table(table: pd.DataFrame, path: Path) -> list[str]:
    """Write the table in the format of the path's ending. Returns a note on any guarded cells."""
    check_destination(path)
    content = WRITERS[path.suffix.lower()](table)
    with staged(path) as temporary:
        temporary.write_bytes(content)
    cells = table.to_numpy(object).flat if path.suffix.lower() == ".csv" else ()
    count = sum(guarded(cell) is not cell for cell in cells)
    return [messages.storage.guarded(count)] if count else []
