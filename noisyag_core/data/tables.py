"""The Parquet files of one version: whole tables, or patches to those of the version before."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.data.patches import SOURCE, apply_patch, as_source, make_patch, source_of, take
from noisyag_core.stats.counts import NONE
from noisyag_core.workspace import storage

Tables = dict[str, pa.Table]
_BY_ITEM = ("items", "ready_made", "slices", "vectors", "added_in")
_BY_VOTE = ("annotations", "annotation_slices")
_NAMES = (*_BY_ITEM, *_BY_VOTE, "dev", "test")
_SINCE_FORMAT_2 = ("slices", "annotation_slices", "vectors", "added_in")
_ORDER = "order.parquet"


def positions(wanted: Any, among: Any) -> np.ndarray:
    """Where each wanted value first stands among the others, or -1."""
    among = pd.Index(among)
    firsts = np.flatnonzero(~among.duplicated())
    return np.append(firsts, NONE)[among[firsts].get_indexer(pd.Index(wanted))]


def write_whole(dataset: Dataset, folder: Path) -> None:
    for name, table in _tables_of(dataset).items():
        pq.write_table(table, folder / f"{name}.parquet", write_page_checksum=True)


def write_patches(dataset: Dataset, before: Dataset, stored: Tables, folder: Path) -> None:
    """`stored` are the tables of the version before, exactly as a reader will have them."""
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


def read_tables(folders: Sequence[Path], began_in_format_1: bool) -> Tables:
    """A version's tables, from the folder of a whole version and those of the patches after it."""
    tables: Tables = {}
    for name in _NAMES:
        path = folders[0] / f"{name}.parquet"
        absent = began_in_format_1 and name in _SINCE_FORMAT_2 and not path.exists()
        tables[name] = pa.table({}) if absent else _read(path)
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
    """The tables as a Dataset holds them."""
    tables = dict(tables)
    stored, added_in = tables.pop("vectors"), tables.pop("added_in")
    vectors = {name: _from_bytes(stored[name]) for name in stored.column_names}
    frames: dict[str, Any] = {name: table.to_pandas() for name, table in tables.items()}
    ready_made = {name: codes.to_numpy() for name, codes in frames["ready_made"].items()}
    if added_in.num_columns:
        frames["added_in"] = added_in["version"].to_numpy()
    return frames | {"ready_made": ready_made, "vectors": vectors}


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
    """Each vector as one cell, so that a patch can leave an unchanged one out."""
    cells = pa.py_buffer(np.ascontiguousarray(vectors, "<f4"))
    return pa.Array.from_buffers(pa.binary(4 * vectors.shape[1]), len(vectors), [None, cells])


def _from_bytes(column: pa.ChunkedArray) -> np.ndarray:
    return np.frombuffer(bytearray().join(column.to_pylist()), "<f4").reshape(len(column), -1)


def _lined_up(tables: Tables, order: np.ndarray, annotators: np.ndarray) -> Tables:
    """A version's tables in the next one's order, so that a sorted file is a small patch.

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
