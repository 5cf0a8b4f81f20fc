"""The Parquet files of one version: whole tables, or patches to those of the version before."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.stats.counts import NONE
from noisyag_core.workspace import storage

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
    """Return rows as the column `SOURCE`, with a null for each -1.

    The other values mostly rise by one, and Parquet packs such steps away.
    """
    return pa.array(rows, mask=rows == NONE)


def source_of(table: pa.Table) -> np.ndarray:
    return table[SOURCE].fill_null(NONE).to_numpy()


def take(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Return these rows of a table, with a row of nulls for each -1."""
    return table.take(as_source(rows)) if table.num_columns else table


def make_patch(table: pa.Table, base: pa.Table, source: np.ndarray) -> pa.Table:
    """Return the table with a null in each cell that equals the base's, and the column `SOURCE`.

    `source` holds the base's row for each row of the table, or -1.
    """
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
    """Return the table from which `make_patch` made this patch."""
    if not patch.num_columns:
        return patch
    table, old = patch.drop_columns(SOURCE), take(base, source_of(patch))
    for index, name in _comparable(table, base):
        table = table.set_column(index, name, pc.coalesce(table[name], old[name]))
    return table


def _comparable(table: pa.Table, base: pa.Table) -> list[tuple[int, str]]:
    """Return the place and name of each plain column that the base has too, with the same type."""
    in_base = {each.name: each.type for each in base.schema}
    return [
        (index, each.name)
        for index, each in enumerate(table.schema)
        if each.type == in_base.get(each.name) and any(test(each.type) for test in _PLAIN)
    ]


Tables = dict[str, pa.Table]
_BY_ITEM = ("items", "ready_made", "slices", "vectors", "added_in")
_BY_VOTE = ("annotations", "annotation_slices")
_NAMES = (*_BY_ITEM, *_BY_VOTE, "dev", "test")
_ORDER = "order.parquet"


def positions(wanted: Any, among: Any) -> np.ndarray:
    """Return where each wanted value first stands among the others, or -1."""
    among = pd.Index(among)
    firsts = np.flatnonzero(~among.duplicated())
    return np.append(firsts, NONE)[among[firsts].get_indexer(pd.Index(wanted))]


def write_whole(dataset: Dataset, folder: Path) -> None:
    for name, table in _tables_of(dataset).items():
        pq.write_table(table, folder / f"{name}.parquet", write_page_checksum=True)


def write_patches(dataset: Dataset, before: Dataset, stored: Tables, folder: Path) -> None:
    """Write a version as its differences from the one before.

    `stored` holds the tables of the version before, exactly as a reader will have them.
    """
    order = positions(dataset.items["item"], before.items["item"])
    annotators = positions(before.annotators, dataset.annotators)
    tables, bases = _tables_of(dataset), _lined_up(stored, order, annotators)
    votes, old_votes = (
        each["annotations"]["row"].to_numpy() * len(dataset.annotators)
        + each["annotations"]["annotator"].to_numpy()
        for each in (tables, bases)
    )
    sources: dict[str, np.ndarray] = {
        **{
            part: positions(dataset.part(part)["text"], before.part(part)["text"]) for part in PARTS
        },
        **dict.fromkeys(_BY_ITEM, np.arange(len(dataset))),
        **dict.fromkeys(_BY_VOTE, positions(votes, old_votes)),
    }
    files = {f"{n}.patch.parquet": make_patch(tables[n], bases[n], sources[n]) for n in _NAMES}
    metadata = {"annotators": json.dumps(annotators.tolist())}
    for name, table in {
        **files,
        _ORDER: pa.table({SOURCE: as_source(order)}, metadata=metadata),
    }.items():
        steps = {f.name: "DELTA_BINARY_PACKED" for f in table.schema if _rises(f)}
        pq.write_table(
            table,
            folder / name,
            compression="zstd",
            use_dictionary=[column for column in table.column_names if column not in steps],
            column_encoding=steps,
            write_page_checksum=True,
        )


def _rises(column: pa.Field) -> bool:
    return column.name in (SOURCE, "row") and pa.types.is_integer(column.type)


def read_tables(folders: Sequence[Path]) -> Tables:
    """Read a version's tables, from a whole version's folder and those of the patches after it."""
    tables = {name: _read(folders[0] / f"{name}.parquet") for name in _NAMES}
    for folder in folders[1:]:
        with storage.reading(folder / _ORDER):
            order = _read(folder / _ORDER)
            annotators = np.array(json.loads(order.schema.metadata[b"annotators"]), np.int64)
            tables = _lined_up(tables, source_of(order), annotators)
        for name in _NAMES:
            with storage.reading(path := folder / f"{name}.patch.parquet"):
                tables[name] = apply_patch(_read(path), tables[name])
    return tables


def fields_of(tables: Tables) -> dict[str, Any]:
    """Convert a version's tables to the fields of a Dataset and of its Stamp."""
    tables = dict(tables)
    vectors = tables.pop("vectors")
    frames: dict[str, Any] = {name: table.to_pandas() for name, table in tables.items()}
    return frames | {
        "ready_made": {name: codes.to_numpy() for name, codes in frames["ready_made"].items()},
        "vectors": {name: _from_bytes(vectors[name]) for name in vectors.column_names},
        "added_in": frames["added_in"]["version"].to_numpy(),
    }


def _read(path: Path) -> pa.Table:
    with storage.reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        return file.read()


def _tables_of(dataset: Dataset) -> Tables:
    frames = {name: getattr(dataset, name) for name in _NAMES if name != "vectors"}
    frames["ready_made"] = pd.DataFrame(dict(dataset.ready_made))
    frames["added_in"] = pd.DataFrame({"version": dataset.added_in})
    tables = {name: pa.Table.from_pandas(f, preserve_index=False) for name, f in frames.items()}
    vectors = {name: _as_bytes(array) for name, array in dataset.vectors.items()}
    return tables | {"vectors": pa.table(vectors)}


def _as_bytes(vectors: np.ndarray) -> pa.Array:
    """Pack each vector into one cell, so that a patch can leave an unchanged one out."""
    cells = pa.py_buffer(np.ascontiguousarray(vectors, "<f4"))
    return pa.Array.from_buffers(pa.binary(4 * vectors.shape[1]), len(vectors), [None, cells])


def _from_bytes(column: pa.ChunkedArray) -> np.ndarray:
    return np.frombuffer(bytearray().join(column.to_pylist()), "<f4").reshape(len(column), -1)


def _lined_up(tables: Tables, order: np.ndarray, annotators: np.ndarray) -> Tables:
    """Put a version's tables in the next one's order, so that a sorted file is a small patch.

    Args:
        order: The row in this version of each item of the next, or -1.
        annotators: The position in the next version of each annotator of this one, or -1.
    """
    votes = tables["annotations"]
    rows = positions(votes["row"].to_numpy(), order)
    by = annotators[votes["annotator"].to_numpy()]
    kept = np.flatnonzero((rows != NONE) & (by != NONE))
    kept = kept[np.lexsort((by[kept], rows[kept]))]
    moved = {"annotations": pa.table({"row": rows, "annotator": by, "label": votes["label"]})}
    return {
        **tables,
        **{name: take(tables[name], order) for name in _BY_ITEM},
        **{name: take((tables | moved)[name], kept) for name in _BY_VOTE},
    }
