"""What the tools' readers share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from noisyag_core import messages
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import Table
from noisyag_core.wording import listed


def as_export(
    table: Table, answers: Sequence[str] | None, gold: Sequence[str] = (), **roles: str | None
) -> Table:
    """The table with the spec that its format gives. A role whose column is absent is left open.

    Args:
        answers: The only columns that can hold answers, where the format tells.
        gold: The columns of test questions' answers. Those, like starred annotations, are picked
            for being clear, so they are no random sample.
    """
    known = {role: name for role, name in roles.items() if name and name in table}
    timing = known.keys() & {"time", "revised", "seconds"}
    table = table.without([known.pop(role) for role in timing if table.filled[known[role]].empty])
    gold = [name for name in gold if len(table.filled[name])]
    labels = answers and [name for name in answers if name in table]
    return replace(table, tool=ImportSpec.of({**known, "labels": labels, "gold": gold or None}))


def dropping(table: Table, answers: Iterable[str], rows: pd.Series, what: str) -> Table:
    """The table without the answers in some rows. Their items stay."""
    if not rows.any():
        return table
    emptied = {name: table[name].mask(rows, "") for name in answers}
    return table.having(emptied).noting(*dropped(int(rows.sum()), what))


def dropped(count: int, what: str) -> list[str]:
    return [messages.importing.dropped(count, what)] if count else []


def skipped(answers: Iterable[str]) -> list[str]:
    return (
        [f"Skipped {listed(names)}: only people's choices about a whole text are read."]
        if (names := list(answers))
        else []
    )
