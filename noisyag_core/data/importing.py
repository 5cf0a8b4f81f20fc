"""`add_dataset`: from a user's source to a dataset in the workspace."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from noisyag_core.data import store
from noisyag_core.data.build import RawLabels, build_dataset
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.options import checked
from noisyag_core.data.readers.columns import AmbiguousColumns, Columns, find_columns
from noisyag_core.data.readers.layouts import extract
from noisyag_core.data.readers.sources import Reading, Source, read_source
from noisyag_core.data.readers.table import Table, header_key
from noisyag_core.errors import InputError
from noisyag_core.wording import listed

_LARGE_FILE = 50_000_000
FIRST_LOOK = 20_000


def add_dataset(
    source: Source,
    name: str,
    *,
    columns: Columns | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Import labels into the workspace.

    Args:
        source: A file, a DataFrame, or a Hugging Face dataset's id or folder.
        name: A name that no dataset has.
        columns: The roles of any columns whose names do not give them.
        dev, test: Further texts with gold.
        encoding: The encoding of text files that are not UTF-8.
        sheet: The sheet of a workbook that has several.

    Example:
        >>> table = pd.DataFrame({"text": ["Stocks fall", "A goal"], "label": ["money", "sport"]})
        >>> noisyag.add_dataset(table, "mine")
        Dataset('mine', 2 items, 2 classes)
    """
    store.check_free(name)
    given = {**asdict(columns or Columns()), "encoding": encoding, "sheet": sheet}
    [dataset] = assemble([source], name, given, dev=dev, test=test)
    store.save_dataset(dataset)
    return dataset


def assemble(
    sources: Sequence[Source],
    name: str,
    given: Mapping[str, Any],
    *,
    dev: Source | None = None,
    test: Source | None = None,
) -> list[Dataset]:
    """The dataset that the sources hold, or one for each of their questions. Nothing is saved."""
    options: Mapping[str, Any] = checked(given)
    [source] = sources
    columns = Columns(**{role: options.get(role) for role in asdict(Columns())})
    reading = Reading(options.get("encoding"), options.get("sheet"))
    if _is_large_text(source):  # Refuse a wrong choice of column before reading it all.
        _first_look(preview(source, reading), columns)
    tables = read_source(source, reading)
    for part, other in {"dev": dev, "test": test}.items():
        if other is not None:
            try:
                tables[part] = read_source(other, Reading(reading.encoding))["items"]
            except InputError as error:
                raise InputError(f"In the {part} file: {error}") from error
    return [dataset_from_tables(name, tables, columns)]


def read_table(
    source: Source, *, encoding: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """A file's cells as text, with "" for an empty one. The index is the row's number."""
    return read_source(source, Reading(encoding, sheet))["items"].cells


def dataset_from_tables(name: str, tables: dict[str, Table], given: Columns) -> Dataset:
    table = tables["items"]
    columns, notes = find_columns(table, given)
    raw: RawLabels = replace(extract(table, columns), notes=(*table.notes, *notes))
    held_out = {p: _held_out(p, other, columns) for p, other in tables.items() if p != "items"}
    unlabelled = [part for part, items in held_out.items() if (items["gold"] == "").all()]
    for part in unlabelled:
        del held_out[part]
        raw = replace(raw, notes=(*raw.notes, f"Left out the {part} data, which has no gold."))
    return build_dataset(name, raw, held_out)


def preview(source: Source, reading: Reading) -> Table:
    """Enough of a source to judge its columns by."""
    first = replace(reading, rows=FIRST_LOOK) if _is_large_text(source) else reading
    return read_source(source, first)["items"]


def read_texts(source: Source, column: str | None, reading: Reading) -> pd.Series:
    """The texts of a file, for prediction."""
    table = read_source(source, reading)["items"]
    if column is None and len(table.cells.columns) == 1:
        return table.cells.iloc[:, 0]
    text = find_columns(table, Columns(text=column, labels=()))[0].text
    if not text:
        raise InputError(f"None of {listed(table.cells)} holds texts. Name one with --text.")
    return table.cells[text]


def _is_large_text(source: Source) -> bool:
    if isinstance(source, pd.DataFrame) or not Path(source).is_file():
        return False
    by_line = Path(source).suffix.lower() in (".csv", ".tsv", ".jsonl")
    return by_line and Path(source).stat().st_size > _LARGE_FILE


def _first_look(table: Table, given: Columns) -> None:
    try:
        columns, _ = find_columns(table, given)
    except AmbiguousColumns:
        return
    named = [columns.gold, columns.label, *(columns.labels or ())]
    if any(named):
        extract(table, replace(columns, item="" if columns.text else columns.item))


def _held_out(part: str, table: Table, main: Columns) -> pd.DataFrame:
    """A dev or test table's `item`, `text` and `gold`. Its one label column counts as gold."""
    present = {header_key(name): name for name in table.cells}

    def like_main(names: Sequence[str | None]) -> str | None:
        return next((present[k] for n in names if n and (k := header_key(n)) in present), None)

    single = main.labels if main.labels and len(main.labels) == 1 else ()
    gold = like_main([main.gold, "gold", main.label, *single, "label"])
    try:
        given = Columns(text=like_main([main.text]), gold=gold, labels=(), item="")
        columns, _ = find_columns(table, given)
        if not (columns.text and columns.gold):
            raise InputError("It needs texts and true labels. Name those columns text and gold.")
        return extract(table, columns).items[["item", "text", "gold"]]
    except InputError as error:
        raise InputError(f"In the {part} data: {error}") from error
