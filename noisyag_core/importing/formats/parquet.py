"""Parquet. A file is measured before it is read, as it stores a repeated value only once."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noisyag_core.data.limits import check_limit
from noisyag_core.importing.table import Table
from noisyag_core.importing.tabulate import from_frame


def read_parquet(file: BinaryIO) -> Table:
    _measure(file)
    table = pq.read_table(file)
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return from_frame(table.to_pandas())


def _measure(file: BinaryIO) -> None:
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
    """The bytes of the texts, once each stands in every cell that has it."""
    if pa.types.is_dictionary(values.type):
        lengths = pc.binary_length(values.dictionary).take(values.indices)
        return pc.sum(lengths).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_size, values.flatten()))
    return _size(values.values) if pa.types.is_nested(values.type) else values.nbytes
