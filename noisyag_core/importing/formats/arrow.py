"""Parquet files and Hugging Face datasets, which are both Arrow tables."""

from pathlib import Path, PurePath
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noisyag_core.data.limits import check_limit
from noisyag_core.errors import InputError
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import Table, Tables, from_frame
from noisyag_core.wording import listed


def read_parquet(file: BinaryIO, said: ImportSpec) -> dict[str, Table]:
    _measure(file)
    table = pq.read_table(file)
    if b"ClassLabel" in (table.schema.metadata or {}).get(b"huggingface", b""):
        import datasets

        return {"": _table(datasets.Dataset(table, fingerprint="parquet"))}
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return {"": from_frame(table.to_pandas())}


def _measure(file: BinaryIO) -> None:
    """Check the limits before a Parquet file is read, since it stores a repeated value once."""
    about = pq.read_metadata(file)
    check_limit("rows", about.num_rows)
    check_limit("columns", about.num_columns)
    groups = [about.row_group(group) for group in range(about.num_row_groups)]
    size = 0
    for position in range(about.num_columns):
        column, chunks = about.schema.column(position), [g.column(position) for g in groups]
        fixed = sum(chunk.num_values for chunk in chunks) * max(4, column.length)
        stored = sum(chunk.total_uncompressed_size for chunk in chunks)
        check_limit("bytes when expanded", size + max(fixed, stored))
        if column.physical_type != "BYTE_ARRAY":
            size += fixed
            continue
        by_prefix = any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings)
        opened = pq.ParquetFile(file, read_dictionary=None if by_prefix else [column.path])
        for batch in opened.iter_batches(256 if by_prefix else 500_000, columns=[column.path]):
            check_limit("bytes when expanded", size := size + sum(map(_size, batch.columns)))


def _size(values: pa.Array) -> int:
    """Return how many bytes the texts take once each is written out in every cell that has it."""
    if pa.types.is_dictionary(values.type):
        lengths = pc.binary_length(values.dictionary).take(values.indices)
        return pc.sum(lengths).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_size, values.flatten()))
    return _size(values.values) if pa.types.is_nested(values.type) else values.nbytes


def read_hub(source: str) -> Tables:
    """Return a table for each split. `source` is a saved folder, an id, or `id:configuration`."""
    splits = _load(source)
    if "train" not in splits and len(splits) > 1:
        raise InputError(
            f"The dataset has no train split, only {listed(splits)}. "
            "Save the split that you want as a file, and add that."
        )
    return {PurePath(name): _table(split) for name, split in splits.items()}


def _load(source: str) -> dict[str, Any]:
    import datasets

    datasets.disable_progress_bars()
    try:
        if Path(source).is_dir():
            loaded = datasets.load_from_disk(source)
        else:
            arguments = source.split(":", 1)
            builder = datasets.load_dataset_builder(*arguments)
            if builder.name not in ("arrow", "csv", "json", "parquet"):  # Others may unpickle.
                raise ValueError("its files are not Arrow, CSV, JSON or Parquet")
            check_limit("bytes", builder.info.dataset_size or 0)
            loaded = datasets.load_dataset(*arguments)
    except InputError:
        raise
    except Exception as error:  # The library raises its own types, and those of each file reader.
        raise InputError(
            f"{source} is no file here, and could not be loaded as a Hugging Face dataset "
            f"({' '.join(str(error).split())[:300]}). Check the path, or the id and the connection."
        ) from error
    return dict(loaded) if isinstance(loaded, dict) else {"train": loaded}


def _table(split: Any) -> Table:
    """Return a split's table, with the names of the classes in place of their numbers."""
    check_limit("rows", len(split))
    split = split.flatten()
    frame = split.to_pandas()
    for name, feature in split.features.items():
        if names := dict(enumerate(getattr(getattr(feature, "feature", feature), "names", ()))):
            named = np.vectorize(names.get, [object])
            frame[name] = (
                frame[name].map(named, "ignore")
                if frame[name].dtype == object
                else frame[name].map(names)
            )
    return from_frame(frame)
