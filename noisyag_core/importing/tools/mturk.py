"""Mechanical Turk's batch results: a row for each assignment, with `Input.` and `Answer.`."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.limits import check_limit
from noisyag_core.importing.cells import as_json
from noisyag_core.importing.spread import chosen_classes
from noisyag_core.importing.table import Table, header_key
from noisyag_core.importing.tools import common

_ROLES = {
    "item": "hitid",
    "annotator": "workerid",
    "time": "submittime",
    "seconds": "worktimeinseconds",
}
_NUMBER = re.compile(r"[_-]?(\d+)")


def wrote_table(columns: Collection[str]) -> bool:
    return "hitid" in columns and "workerid" in columns


def read_table(table: Table) -> Table:
    columns = table.by_key()
    roles = {role: columns.get(name) for role, name in _ROLES.items()}
    status = columns.get("assignmentstatus")
    kept = {*roles.values(), status, *_group(table, "input."), *_group(table, "answer.")}
    table = table.without(name for name in table if name not in kept)
    if packed := columns.get("answer.taskanswers"):
        table = common.spread_objects(table, packed, "Answer.", _task_answers)
    rejected = table[status].str.strip().str.lower() == "rejected" if status else pd.Series(False)
    table = table.noting(common.dropped(int(rejected.sum()), "rejected assignment"))
    if rejected.any():
        table = table.having({a: table[a].mask(rejected, "") for a in _group(table, "answer.")})
    table = _one_item_a_row(table.without([status or ""]), columns["hitid"], roles["seconds"])
    table = _join_buttons(table)
    table, answers = common.choices_among(table, _group(table, "answer."))
    return common.with_tool(table, answers, None, **roles)


def _group(table: Table, prefix: str) -> list[str]:
    return [name for name in table if header_key(name).startswith(prefix)]


def _task_answers(cell: str) -> Any:
    content = as_json(cell)
    return content[0] if isinstance(content, list) and len(content) == 1 else content


def _join_buttons(table: Table) -> Table:
    """A group of buttons gives `Answer.GROUP.CLASS` or `Answer.CLASS.on`, each true or false."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in _group(table, "answer."):
        cells = table.filled[name].str.strip().str.lower()
        if len(cells) and cells.isin(["true", "false"]).all():
            group, _, choice = name.removesuffix(".on").partition(".")[2].partition(".")
            groups[f"Answer.{group}" if choice else "Answer.choice"][name] = choice or group
    for group, buttons in groups.items():
        if len(buttons) > 1:
            table = table.without(buttons).having({group: chosen_classes(table, buttons)})
    return table


def _one_item_a_row(table: Table, hit: str, seconds: str | None) -> Table:
    """A HIT may show several items, in numbered columns such as `Input.text3` and `Answer.q_3`."""
    inputs = _numbered(_group(table, "input."), -1)
    slots = sorted({slot for by_slot in inputs.values() for slot in by_slot})
    fitting = (_numbered(_group(table, "answer."), which) for which in (-1, 0))
    answers = next((a for a in fitting if a and all(sorted(s) == slots for s in a.values())), None)
    if not answers:
        return table
    check_limit("rows", len(table) * len(slots))
    stacked = {
        name: pd.concat(
            table.filled[column].set_axis(
                table.filled[column].index * len(slots) + slots.index(slot)
            )
            for slot, column in by_slot.items()
        ).sort_index()
        for name, by_slot in (inputs | answers).items()
    }
    numbered = (column for by_slot in (inputs | answers).values() for column in by_slot.values())
    rows = table.without(numbered).take(np.repeat(np.arange(len(table)), len(slots)))
    ids = rows[hit] + pd.Series([f"-{slot}" for slot in slots] * len(table), dtype="str")
    rows = replace(rows, filled={**rows.filled, **stacked}).having({hit: ids})
    if seconds:
        each = pd.to_numeric(rows[seconds], errors="coerce").dropna() / len(slots)
        rows = rows.having({seconds: each.astype("str")})
    shown = np.unique(np.concatenate([stacked[name].index for name in inputs]))
    return rows.take(shown).noting(f"Read each assignment as {len(slots)} items, by their numbers.")


def _numbered(names: list[str], which: int) -> dict[str, dict[int, str]]:
    """The columns that differ only in one number: the first in their names, or the last."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        if numbers := list(_NUMBER.finditer(name)):
            number = numbers[which]
            found[name[: number.start()] + name[number.end() :]][int(number[1])] = name
    return {name: by_slot for name, by_slot in found.items() if len(by_slot) > 1}
