"""A table's rows, joined into items as a spec says: their ids, texts and other columns."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.identity import loosely
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import (
    as_json,
    each,
    read_times,
)
from noisyag_core.importing.profiles import varies_within
from noisyag_core.importing.spec import FILE, RECORD, ImportSpec
from noisyag_core.importing.table import RETURNED, Table
from noisyag_core.text import FIELD_BREAK
from noisyag_core.wording import counted, quoted

TIMING = ("time", "revised", "seconds")
MOST_SLICES = 100


@dataclass(frozen=True)
class Items:
    """A table's rows, joined into items.

    Attributes:
        of_row: Each row's item.
        frame: Each item's `item` and `text`.
        details: For each row, its timing and the unused columns that vary within an item.
    """

    of_row: np.ndarray
    frame: pd.DataFrame
    has_ids: bool
    slices: pd.DataFrame
    details: pd.DataFrame
    vectors: Mapping[str, np.ndarray]
    notes: Sequence[str]


def items_of(table: Table, spec: ImportSpec) -> Items:
    """Join a table's rows into items, and keep its other columns as slices."""
    of_row, has_ids, notes = item_codes(table, spec), _has_ids(table, spec), []
    fields = spec.names("text")
    if has_ids:
        ids = required(table, _ids(table, spec), "".join(spec.names("item")[:1]))
        loose = pd.factorize(loosely(pd.Series(ids.unique())))[0][of_row]
        are_apart = any(varies_within(loose, table.filled[name]) for name in fields)
        if (merged := of_row.max() - loose.max()) and spec.annotator and not are_apart:
            of_row = loose
            notes.append(
                f"Joined {counted(int(merged), 'id')} to one that is the same number, as 3.0 to 3."
            )
    elif spec.annotator and spec.annotator != (FILE,) and not spec.has_votes:
        if len(spec.annotator) == 1 and not (fields or spec.item):
            raise InputError(messages.importing.no_item())
        if fields:
            required(table, _joined(table, fields, ""), fields[0])
    elif not (fields or spec.item) and of_row.max() + 1 < len(table):
        if table[FILE].value_counts().nunique() > 1:
            raise InputError(messages.importing.no_item())
        notes.append("The files share no ids and no texts, so their rows were joined in order.")
    first = np.unique(of_row, return_index=True)[1]
    check_limit("items", len(first))
    own = ids.array[first] if has_ids else np.arange(1, len(first) + 1).astype(str)
    frame = pd.DataFrame({"item": own}, dtype="str")
    texts = {n: one_each(table, n, "text", of_row, frame["item"]) for n in fields}
    frame["text"] = joined_texts(Table({}, first).having(texts), fields)
    # The parts of an id, and a time that the user named, also serve to slice the data by.
    used = {*spec.but(item=spec.item if len(spec.names("item")) == 1 else (), time="").roles()}
    if table.tool or key(spec.time or "") == "time":
        used.add(spec.time or "")
    others = [
        n
        for n, c in table.without([*used, *table.aside, RECORD, RETURNED]).filled.items()
        if len(c)
    ]
    others = [name for name in others if name != FILE or not _are_joined(table, spec)]
    details, slices = _timing(table, spec), {}
    for name in others[:MOST_SLICES]:
        title = f"{name} (as typed)" if name in TIMING else name
        if len(first) < len(table) and varies_within(of_row, table.filled[name]):
            details[title] = table[name]
        else:
            slices[title] = per_item(table.filled[name], of_row)[0]
    rows = pd.DataFrame(details, pd.RangeIndex(len(table)))
    vectors = {name: array[first] for name, array in table.vectors.items()}
    return Items(of_row, frame, has_ids, pd.DataFrame(slices, frame.index), rows, vectors, notes)


def item_codes(table: Table, spec: ImportSpec) -> np.ndarray:
    """Return each row's item, numbered in the order in which the items first occur."""
    if _has_ids(table, spec):
        return pd.factorize(_ids(table, spec))[0]
    texts = spec.names("item") or spec.names("text")
    by_file = FILE in table and (spec.annotator == (FILE,) or _are_joined(table, spec))
    by_text = spec.item or (len(spec.annotator or ()) == 1 and not spec.has_votes)
    if not (by_file or (by_text and texts)):
        return np.arange(len(table))
    codes = pd.factorize(_joined(table, texts, FIELD_BREAK).str.strip())[0]
    if by_file:  # The copies of a text in one file, or rows without texts, are joined in turn.
        turn = pd.Series(codes).groupby([codes, pd.factorize(table[FILE])[0]]).cumcount()
        codes = pd.factorize(codes * len(table) + turn.to_numpy())[0]
    return codes


def _are_joined(table: Table, spec: ImportSpec) -> bool:
    """Return whether the files hold other columns of the same items, and not more rows."""
    if spec.annotator or spec.question == FILE:
        return False
    return all(len(files_of(table, name)) < 2 for name in (spec.labels or ())[:100])


def files_of(table: Table, name: str) -> list[str]:
    return table.filled[FILE].iloc[table.filled[name].index].unique().tolist()


def _has_ids(table: Table, spec: ImportSpec) -> bool:
    if RETURNED in table and len(table.filled[RETURNED]) == len(table):
        return True
    return not {*spec.names("item")} <= {*spec.names("text"), RECORD}


def _joined(table: Table, names: Sequence[str], joiner: str) -> pd.Series:
    """Return the columns' cells joined into one, which is empty where all of them are."""
    if len(names) < 2:
        return table[names[0]] if names else pd.Series("", range(len(table)), dtype="str")
    cells = table[names[0]].str.cat([table[name] for name in names[1:]], joiner)
    return cells.mask(cells == joiner * (len(names) - 1), "")


def _ids(table: Table, spec: ImportSpec) -> pd.Series:
    """Return each row's id. Several columns give one such as `7/gpt`, with a digest for a text."""
    names = spec.names("item")
    if len(names) > 1:
        table = table.having({name: each(table[name], _id_part) for name in names})
    ids = _joined(table, names, "/").str.strip()
    return table[RETURNED].where(table[RETURNED] != "", ids) if RETURNED in table else ids


def _id_part(cell: str) -> str:
    short = cell.strip().replace("/", "\\/")
    return short if len(short) <= 60 else hashlib.sha256(short.encode()).hexdigest()[:12]


def required(table: Table, cells: pd.Series, name: str) -> pd.Series:
    """Return the cells, or refuse the first row in which one is empty."""
    if len(blank := cells.index[cells == ""]):
        raise InputError(
            f"{place_of(table, blank[0])} has nothing in the column {quoted(name)}. "
            "Fill it in, or remove the row."
        )
    return cells


def place_of(table: Table, row: int) -> str:
    return f"Row {table.numbers[row]}" + (
        f" of {quoted(table[FILE][row])}" if FILE in table else ""
    )


def joined_texts(table: Table, fields: Sequence[str]) -> pd.Series:
    """Return each row's texts as one. A list of tokens or of a chat's turns is written out."""

    def written(cell: str) -> str:
        parts = as_json(cell)
        if not (parts and isinstance(parts, list)):
            return cell
        if all(isinstance(part, dict) and {"role", "content"} <= part.keys() for part in parts):
            return "\n\n".join(f"{part['role']}: {part['content']}" for part in parts)
        return " ".join(parts) if all(isinstance(part, str) for part in parts) else cell

    lists = (n for n in fields if len(c := table.filled[n]) and c.str.startswith("[").all())
    return _joined(table.having({n: each(table[n], written) for n in lists}), fields, FIELD_BREAK)


def _timing(table: Table, spec: ImportSpec) -> dict[str, pd.Series]:
    timing = {}
    if spec.time:
        timing["time"] = read_times(table[spec.time], spec.dates)
    if spec.revised:
        timing["revised"] = read_times(table[spec.revised], spec.dates or "month-first")
    if spec.seconds:
        timing["seconds"] = pd.to_numeric(table[spec.seconds], errors="coerce").astype(float)
    return timing


def per_item(stated: pd.Series, of_row: np.ndarray) -> tuple[pd.Series, np.ndarray]:
    """Return each item's first filled cell, and the rows whose cell differs from it."""
    codes, values = pd.factorize(stated)
    items = of_row[stated.index]
    chosen = np.full(of_row.max() + 1, -1)
    chosen[items[::-1]] = codes[::-1]
    rivals = np.flatnonzero(chosen[items] != codes)
    pairs = zip(values[codes[rivals]], values[chosen[items[rivals]]], strict=True)
    differ = np.array([key(one) != key(other) for one, other in pairs], bool)
    shared = values.array.take(chosen, allow_fill=True, fill_value="")
    return pd.Series(shared, dtype="str"), stated.index[rivals[differ]].to_numpy()


def one_each(table: Table, name: str, role: str, of_row: np.ndarray, ids: pd.Series) -> pd.Series:
    """Return a column's one value for each item, and refuse an item that has two."""
    if of_row[-1] + 1 == len(table):
        return table[name]
    shared, clashes = per_item(table.filled[name], of_row)
    for row in clashes[:1]:
        item, cell = ids[of_row[row]], table.filled[name][row]
        raise InputError(messages.importing.clash(place_of(table, row), item, role, cell))
    return shared
