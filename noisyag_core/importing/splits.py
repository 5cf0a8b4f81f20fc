"""Telling the rows to train on from the dev and test rows, by a column or by their files' names."""

import re

import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import each
from noisyag_core.importing.spec import FILE, Choice, ImportSpec, Question
from noisyag_core.importing.table import Table
from noisyag_core.wording import listed, quoted

_PART = re.compile(
    r"(?<![a-z])(?:(?P<train>train(ing)?)|(?P<dev>dev(el(opment)?)?|val(id(ation)?)?)"
    r"|(?P<test>test(ing)?))(?![a-z])"
)


def part_of(name: str) -> str:
    """Return `train`, `dev` or `test` if a name has such a word, or else ""."""
    found = _PART.search(name.lower())
    return str(found.lastgroup) if found else ""


def split_off(table: Table, said: ImportSpec) -> dict[str, Table]:
    """Return the table of `items`, and those of `dev` and `test` where the rows have a split."""
    name = _splitting_column(table) if said.split is None else said.split
    if not name or (name == FILE and not (FILE in table and _are_splits(table.filled[FILE]))):
        return {"items": table}
    column = table.locate([name])[0]
    parts = each(table[column], part_of).replace("", "" if column == FILE else "train")
    tables = {}
    for part, rows in parts.groupby(parts).indices.items():
        own = table.take(rows)
        # Numbered files are pieces of one table, and others may be annotators.
        is_one = column != FILE or len({re.sub(r"\d", "", n) for n in own[FILE].unique()}) == 1
        empty = [name for name, cells in own.filled.items() if cells.empty]
        tables[part] = own.without([*empty, *[column] * is_one])
    if "train" not in tables:
        raise InputError(
            f"No row is marked train in {quoted(column)}. Name another split, or none."
        )
    notes: list[str] = [messages.importing.split(column)]
    if tables.pop("", None):
        notes.append(messages.importing.no_tables(table[FILE][parts == ""].unique()))
    return {"items": tables.pop("train").noting(*notes), **tables}


def _are_splits(cells: pd.Series) -> bool:
    return {"train"} < {*map(part_of, cells.unique()[:100])} - {""}


def _splitting_column(table: Table) -> str:
    """Ask about a column that holds the names of splits. Without one, only files can be splits."""
    for name, cells in table.without([FILE]).filled.items():
        if any(map(_PART.fullmatch, cells.iloc[:1].str.lower())) and _are_splits(cells):
            raise Question(
                f"The column {quoted(name)} holds {listed(cells.unique())}.",
                [
                    Choice("Hold out its dev and test rows.", {"split": name}),
                    Choice("Keep every row as an item.", {"split": ""}),
                ],
            )
    return FILE
