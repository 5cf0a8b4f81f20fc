"""The exports of labelling tools, each turned into a row for each label.

A tool's reader says which columns are the item, the annotator, the time and the answers, and drops
the tool's own bookkeeping. The project's other fields get their roles as any column does.
"""

from itertools import chain

from noisyag_core.errors import InputError
from noisyag_core.importing.cells import flatten
from noisyag_core.importing.formats.records import Records
from noisyag_core.importing.table import Table
from noisyag_core.importing.tabulate import from_records
from noisyag_core.importing.tools import (
    appen,
    argilla,
    doccano,
    label_studio,
    mturk,
    prodigy,
    toloka,
)
from noisyag_core.importing.tools.common import with_own_ids

_NESTED = {
    "Label Studio": label_studio,
    "Prodigy": prodigy,
    "Argilla": argilla,
    "doccano": doccano,
}
_FLAT = (mturk, label_studio, toloka, appen, argilla, doccano)


def read_export(records: Records) -> Table:
    """The table of some JSON objects, which may be a tool's."""
    rest = iter(records)
    if (first := next(rest, None)) is None:
        return from_records([])
    records = chain([first], rest)
    for name, tool in _NESTED.items():
        if tool.wrote_record(first[1]):
            try:
                return with_own_ids(tool.read_records(records))
            except (KeyError, TypeError, AttributeError, IndexError) as error:
                raise InputError(
                    f"This looks like an export of {name}, but a record is malformed ({error}). "
                    "Export the project again."
                ) from error
    return recognise(from_records((number, flatten(record)) for number, record in records))


def recognise(table: Table) -> Table:
    """Apply a tool's conventions to a flat table that has its columns."""
    columns = table.by_key()
    tool = next((tool for tool in _FLAT if tool.wrote_table(columns)), None)
    return with_own_ids(tool.read_table(table) if tool else table)
