"""A table stored as its differences from an earlier one, the base.

A patch has the table's columns, and the base's row behind each row. A cell that equals the base's
is null, which costs next to nothing in Parquet.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisyag_core.stats.counts import NONE

SOURCE = "noisyag:source"
_PLAIN = (
    pa.types.is_boolean,
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_timestamp,
    pa.types.is_large_string,
    pa.types.is_fixed_size_binary,
)


def as_source(rows: np.ndarray) -> pa.Array:
    """With a null for each -1, the rest mostly rise by one, and Parquet packs such steps away."""
    return pa.array(rows, mask=rows == NONE)


def source_of(table: pa.Table) -> np.ndarray:
    return table[SOURCE].fill_null(NONE).to_numpy()


def take(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """These rows, with a row of nulls for each -1."""
    return table.take(as_source(rows)) if table.num_columns else table


def make_patch(table: pa.Table, base: pa.Table, source: np.ndarray) -> pa.Table:
    """`source` holds the base's row for each row of the table, or -1."""
    if not table.num_columns:
        return table
    old = take(base, source)
    for name in set(table.column_names) & set(base.column_names):
        emptied = pc.and_(table[name].is_null(), old[name].is_valid())
        source = np.where(emptied.to_numpy(), NONE, source)  # Its null would read as "unchanged".
    old = take(base, source)
    for index, name in _comparable(table, base):
        unchanged = pc.equal(table[name], old[name]).fill_null(False)
        table = table.set_column(index, name, pc.if_else(unchanged, None, table[name]))
    return table.append_column(SOURCE, as_source(source))


def apply_patch(patch: pa.Table, base: pa.Table) -> pa.Table:
    if not patch.num_columns:
        return patch
    table, old = patch.drop_columns(SOURCE), take(base, source_of(patch))
    for index, name in _comparable(table, base):
        table = table.set_column(index, name, pc.coalesce(table[name], old[name]))
    return table


def _comparable(table: pa.Table, base: pa.Table) -> list[tuple[int, str]]:
    """The columns of plain values that the base has too, with the same type."""
    in_base = {each.name: each.type for each in base.schema}
    return [
        (index, each.name)
        for index, each in enumerate(table.schema)
        if each.type == in_base.get(each.name) and any(test(each.type) for test in _PLAIN)
    ]
