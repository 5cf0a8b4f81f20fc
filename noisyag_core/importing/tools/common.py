"""What the tools' readers share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.limits import check_limit
from noisyag_core.importing.cells import as_text, flatten
from noisyag_core.importing.profiles import Profile, is_bookkeeping, varies_within
from noisyag_core.importing.table import KNOWN_NAMES, ROLE_NAMES, Table, Tool, header_key
from noisyag_core.wording import counted, listed, quoted

_OWN_IDS = ("item", "item_id", "id", "uid", "uuid", "text_id", "doc_id", "sample_id", "example_id")
_PREFIXES = ("input.", "input:", "meta.", "metadata.", "_data_")
_RETURNED = "noisyag"
"""Tasks that were sent back to a tool have this field, and their item's id in the field `item`."""


def with_tool(
    table: Table,
    answers: Sequence[str],
    gold: Mapping[str, str] | None = None,
    **roles: str | None,
) -> Table:
    """The table with these answers and roles. A role whose column is absent is left open."""
    known = {role: name for role, name in roles.items() if name and name in table}
    blank = [
        r for r in ("time", "revised", "seconds") if r in known and table.filled[known[r]].empty
    ]
    table = table.without([known.pop(role) for role in blank])
    fields = own_fields(table, [*known.values(), *answers])
    for role in ("text", "gold"):
        if role not in known and (names := [fields[n] for n in ROLE_NAMES[role] if n in fields]):
            known[role] = names[0]
    return replace(table, tool=Tool(known, tuple(answers), gold or {}))


def own_fields(table: Table, taken: Iterable[str]) -> dict[str, str]:
    """The project's columns, by their names without the tool's prefix."""
    fields: dict[str, str] = {}
    for name in table.without(taken):
        prefix = next((p for p in _PREFIXES if header_key(name).startswith(p)), "")
        fields.setdefault(header_key(name).removeprefix(prefix), name)
    return fields


def with_own_ids(table: Table) -> Table:
    """Prefer the ids that the user gave the items, which outlast the tool's numbers."""
    roles = dict(table.tool.roles)
    fields = own_fields(table, [*table.tool.answers, roles.get("item", "")])
    returned = np.zeros(len(table), bool)
    if _RETURNED in fields and "item" in fields:
        returned = ((table[fields[_RETURNED]] != "") & (table[fields["item"]] != "")).to_numpy()
        ids = table[fields["item"]]
        table = table.without([fields[_RETURNED]])
        if returned.all():
            roles["item"] = fields["item"]
        elif (ids[~returned] == "").all():
            table = table.without([fields.pop("item")])
        table = table.having({_RETURNED: ids.where(returned, "")})
        roles["returned"] = _RETURNED
    if table.tool.answers and not returned.all():
        own = (fields[name] for name in _OWN_IDS if name in fields)
        if name := next((name for name in own if _tells_items_apart(table, name, ~returned)), None):
            table = table.noting(f"Took your own column {quoted(name)} as the items' ids.")
            roles["item"] = name
    return replace(table, tool=replace(table.tool, roles=roles))


def _tells_items_apart(table: Table, name: str, among: np.ndarray) -> bool:
    ids = table[name][among]
    same = table.tool.roles.get("text") or table.tool.roles.get("item")
    groups = pd.factorize(table[name])[0]
    return not ((ids == "").any() or (same and varies_within(groups, table[same][among])))


def dropping(table: Table, rows: pd.Series, what: str) -> Table:
    """The table without the answers of some rows. Their items stay."""
    if not rows.any():
        return table
    emptied = {name: table[name].mask(rows, "") for name in table.tool.answers}
    return table.having(emptied).noting(dropped(int(rows.sum()), what))


def dropped(count: int, what: str) -> str:
    return f"Dropped {counted(count, what)}." if count else ""


def skipped(answers: Iterable[str], kind: str = "") -> str:
    names = list(answers)
    return f"Skipped {listed(names)}: {kind or 'free text'} is no class." if names else ""


def choices_among(table: Table, answers: Sequence[str]) -> tuple[Table, list[str]]:
    """The table without the answers that are typed, and those that are picked from a list."""
    profiles = {name: Profile(table.filled[name]) for name in answers if len(table.filled[name])}
    typed = [name for name, p in profiles.items() if p.is_prose or not p.is_classes]
    if len(typed) == len(profiles):
        return table, list(profiles or answers)
    return table.without(typed).noting(skipped(typed)), [n for n in profiles if n not in typed]


def unmarked_answers(
    table: Table, item: str, candidates: Iterable[str]
) -> tuple[list[str], list[str]]:
    """Where a header does not tell answers from the task's data: those that are, and that may be.

    A task's data is the same in all of its rows, so a column of classes that varies is an answer.
    """
    items = pd.factorize(table[item])[0]
    profiles = {name: Profile(table.filled[name]) for name in candidates}
    profiles = {
        name: profile
        for name, profile in profiles.items()
        if profile.is_classes and not profile.is_prose and not is_bookkeeping(name)
        if header_key(name) == "label" or header_key(name) not in KNOWN_NAMES
    }
    fullest = max((len(profile.filled) for profile in profiles.values()), default=0)
    usual = [name for name, profile in profiles.items() if len(profile.filled) >= fullest / 2]
    if sure := [name for name in usual if varies_within(items, table.filled[name])]:
        return sure, [name for name in usual if name not in sure]
    columns = table.by_key()
    if anchor := columns.get("label") or columns.get("gold"):
        classes = set(Profile(table.filled[anchor]).counts)
        usual = [name for name in usual if profiles[name].share_in(classes) >= 0.5] or usual
    return [], usual


def spread_objects(table: Table, name: str, prefix: str, parse: Callable[[str], Any]) -> Table:
    """Turn a column of JSON objects into a column for each key, as a nested record gives."""
    columns: dict[str, dict[int, str]] = {}
    for position, cell in table.filled[name].items():
        if not isinstance(content := parse(cell), dict):
            return table
        for field, value in flatten(content, prefix).items():
            columns.setdefault(field, {})[position] = as_text(value)
        check_limit("columns", len(table.filled) + len(columns))
    spread = {field: pd.Series(cells, dtype="str") for field, cells in columns.items()}
    return table.without([name]).having(spread) if spread else table
