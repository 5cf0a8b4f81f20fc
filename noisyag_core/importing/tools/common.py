"""What the tools' readers share."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import pandas as pd

from noisyag_core import messages
from noisyag_core.data.spelling import key
from noisyag_core.importing.cells import each
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import Table


def as_export(
    table: Table, answers: Sequence[str] | None, gold: Sequence[str] = (), **roles: str | None
) -> Table:
    """Return the table with the spec that its format proposes. An absent column gets no role.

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


def joined_options(table: Table, names: Iterable[str]) -> Table:
    """Return the table with one column `GROUP` for the columns `GROUP.OPTION` among these.

    An option is chosen where its cell is true, or repeats the option's name or number.
    """
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        group, _, option = name.removesuffix(".on").rpartition(".")
        option = option.removeprefix("scale_")
        cells = each(table.filled[name], key)
        if group and len(cells) and cells.isin(["true", "false", "on", key(option)]).all():
            groups["Answer.choice" if group == "Answer" else group][name] = option
    for group, options in groups.items():
        marks = {name: each(table.filled[name], _as_mark) for name in options}
        if len(options) > 1 or not group.startswith("Answer"):
            table = table.without(options).having({group: table.having(marks).marked(options)})
    return table


def _as_mark(cell: str) -> str:
    return "0" if key(cell) == "false" else "1"


def dropping(table: Table, answers: Iterable[str], rows: pd.Series, what: str) -> Table:
    """Return the table without the answers in some rows, and with a note. Their items stay."""
    if not rows.any():
        return table
    emptied = {name: table[name].mask(rows, "") for name in answers}
    return table.having(emptied).noting(*dropped(int(rows.sum()), what))


def dropped(count: int, what: str) -> list[str]:
    return [messages.importing.dropped_by_tool(count, what)] if count else []


def skipped(answers: Collection[str]) -> list[str]:
    return [messages.importing.no_choices(answers)] if answers else []
