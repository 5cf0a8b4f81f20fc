"""Toloka's table of assignments: `INPUT:`, `OUTPUT:`, `GOLDEN:` and `ASSIGNMENT:` columns."""

from collections.abc import Collection

import pandas as pd

from noisyag_core.importing.table import Table, header_key
from noisyag_core.importing.tools import common

_WORKERS = ("assignment:worker_id", "assignment:user_id")


def wrote_table(columns: Collection[str]) -> bool:
    return any(name in columns for name in _WORKERS)


def read_table(table: Table) -> Table:
    columns = table.by_key()

    def first(*names: str) -> str | None:
        return next((columns[name] for name in names if name in columns), None)

    def group(prefix: str) -> list[str]:
        return [name for name in table if header_key(name).startswith(prefix)]

    table, answers = common.choices_among(table, group("output:"))
    gold = {a: name for a in answers if (name := first("golden:" + header_key(a)[7:]))}
    inputs = group("input:")
    roles = {
        "item": first("assignment:task_id"),
        "annotator": first(*_WORKERS),
        "time": first("assignment:submitted", "assignment:started"),
        "text": inputs[0] if len(inputs) == 1 else None,
    }
    status = table[name].str.strip().str.upper() if (name := first("assignment:status")) else None
    kept = {
        *roles.values(),
        *inputs,
        *group("output:"),
        *gold.values(),
        first("assignment:pool_id"),
    }
    table = table.without(name for name in table if ":" in name and name not in kept)
    if len(inputs) > 1 and not roles["item"]:  # Without an id, a task is its inputs.
        digests = pd.util.hash_pandas_object(table.frame(inputs), index=False)
        table, roles["item"] = table.having({"(task)": digests.map("{:016x}".format)}), "(task)"
    table = common.with_tool(table, answers, gold, **roles)
    for state in ("rejected", "skipped", "expired") if status is not None else ():
        table = common.dropping(table, status == state.upper(), f"{state} answer")
    return table
