"""The check that nothing is lost in silence: each row and column is used, or listed as left out."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from noisyag_core import messages
from noisyag_core.importing.spec import FILE, RECORD, ImportSpec
from noisyag_core.importing.table import RETURNED, Table

_SHOWN_AS = {"starred": "gold", "revised": "time", "label_sets": "label set"}
LEFT_OUT = "left out"


def accounted_for(source: Table, table: Table) -> Table:
    """Return the table with a note on every row of its source that it lacks.

    A row is listed whichever step dropped it, with the reason if that step gave one.
    """
    lost = defaultdict(list)
    for number in sorted({*np.setdiff1d(source.numbers, table.numbers).tolist(), *table.skipped}):
        lost[table.skipped.get(number, "tool")].append(number)
    notes = (messages.importing.left_out_rows(rows, why) for why, rows in lost.items())
    return replace(table, skipped={}).noting(*notes)


def column_roles(table: Table, spec: ImportSpec) -> tuple[dict[str, str], list[str]]:
    """Return the role of each of a file's columns, and notes on those that have none."""
    given = {name: _SHOWN_AS.get(role, role) for name, role in spec.roles().items()}
    if spec.annotator and len(spec.names("labels")) == 1:
        given[spec.names("labels")[0]] = "label"
    roles = dict.fromkeys(table.without([FILE, RECORD]), "unused")
    roles |= dict.fromkeys(sorted(table.aside), LEFT_OUT) | dict.fromkeys(table.vectors, "vectors")
    given |= {RETURNED: "item", spec.voters or "": "voters"}
    roles |= {name: role for name, role in given.items() if name in table}
    notes = []
    if unused := [
        name for name, role in roles.items() if role == "unused" and len(table.filled[name])
    ]:
        notes.append(messages.importing.unused(unused))
    if table.tool and (aside := [name for name, role in roles.items() if role == LEFT_OUT]):
        notes.append(messages.importing.tool_columns(aside))
    return roles, notes
