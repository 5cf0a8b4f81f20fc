"""A dataset's versions. Format 1 had no lineage, and fewer tables."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from noisyag_core.migration import rewrite
from noisyag_core.workspace import storage


def lineage_of(name: str) -> str:
    """For the dataset of this name that began in format 1. Its versions and its runs all get it."""
    return storage.fingerprint("format 1", name)


def migrate_first_version(path: Path) -> None:
    header = storage.read_json(path)
    if not header.get("lineage"):
        _add_tables(path.parent)
    _migrate(path, path.parent.name)


def migrate_later_version(path: Path) -> None:
    _migrate(path, path.parents[2].name)


def _migrate(path: Path, name: str) -> None:
    header = storage.read_json(path)
    rewrite(path, header | {"lineage": header.get("lineage") or lineage_of(name)})


def _add_tables(folder: Path) -> None:
    with storage.reading(folder / "items.parquet"):
        items = pq.read_metadata(folder / "items.parquet").num_rows
    tables = dict.fromkeys(("slices", "annotation_slices", "vectors"), pa.table({}))
    tables["added_in"] = pa.table({"version": np.ones(items, np.int64)})
    for name, table in tables.items():
        if not (path := folder / f"{name}.parquet").exists():
            with storage.staged(path) as temporary:
                pq.write_table(table, temporary, write_page_checksum=True)
