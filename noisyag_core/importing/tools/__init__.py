"""The exports of labelling tools, each turned into a row for each label.

A reader proposes a spec for the item, the annotator, the time and the answers, and sets the tool's
own bookkeeping aside. The user's flags overrule all of it, and `plain` turns the readers off.
"""

from dataclasses import replace
from itertools import chain

import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import flatten
from noisyag_core.importing.formats.records import Records
from noisyag_core.importing.profiles import varies_within
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import RETURNED, Table, from_records
from noisyag_core.importing.tools import apps, crowds, label_studio

_NESTED = {
    "Label Studio": (label_studio.wrote_record, label_studio.read_records),
    "Prodigy": (apps.is_prodigy, apps.read_prodigy),
    "Argilla": (apps.is_nested_argilla, apps.read_nested_argilla),
}
_FLAT = (
    (crowds.is_mturk, crowds.read_mturk),
    (label_studio.wrote_table, label_studio.read_table),
    (crowds.is_toloka, crowds.read_toloka),
    (crowds.is_appen, crowds.read_appen),
    (apps.is_argilla, apps.read_argilla),
    (apps.is_potato, apps.read_potato),
    (apps.is_doccano, apps.read_doccano),
)
_OWN_IDS = ("item", "item_id", "id", "uid", "uuid", "text_id", "doc_id", "sample_id", "example_id")


def read_export(records: Records, said: ImportSpec) -> Table:
    """Return the table of some JSON objects, through a tool's reader if that tool wrote them."""
    rest = iter(records)
    if (first := next(rest, None)) is None:
        return from_records([])
    records = chain([first], rest)
    for name, (wrote, read) in _NESTED.items():
        if wrote(first[1]) and not said.plain:
            try:
                return read(records)
            except (KeyError, TypeError, AttributeError, IndexError) as error:
                raise InputError(
                    f"This looks like an export of {name}, but a record is malformed ({error}). "
                    "Export the project again."
                ) from error
    return from_records((number, flatten(record)) for number, record in records)


def recognise(table: Table, said: ImportSpec) -> Table:
    """Apply a tool's conventions to a flat table that has its columns."""
    columns = table.by_key()
    read = next((read for wrote, read in _FLAT if wrote(columns)), None)
    if read and not (table.tool or said.plain):
        table = read(table, said)
    return _with_own_ids(_with_returned_ids(table))


def _with_returned_ids(table: Table) -> Table:
    """Restore the ids of tasks that we sent to a tool, whatever numbers the tool gave them."""
    mark, item = table.named([RETURNED]), table.named(["item"])
    if not (mark and item):
        return table
    ids = table[item].where(table[mark] != "", "")
    spent = [mark, item] if table.tool and ids.equals(table[item]) else [mark]
    return table.without(spent).having({RETURNED: ids})


def _with_own_ids(table: Table) -> Table:
    """Prefer the ids that the user gave the items, which outlast the tool's numbers."""
    if not (tool := table.tool):
        return table
    own = table[RETURNED] == "" if RETURNED in table else pd.Series(True, range(len(table)))
    same = table.named(["text"]) or "".join(tool.item or ())
    for name in filter(None, (table.named([name], tool.roles()) for name in _OWN_IDS)):
        ids = table[name]
        is_whole = own.any() and (ids[own] != "").all()
        if is_whole and not (same and varies_within(pd.factorize(ids)[0], table[same][own])):
            took = messages.importing.took(column=name, role="item")
            return replace(table, tool=tool.but(item=(name,))).noting(took)
    return table
