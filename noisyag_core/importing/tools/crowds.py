"""Crowdsourcing platforms: Mechanical Turk, Toloka and Appen. Each writes a row for each answer."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.limits import check_limit
from noisyag_core.importing.cells import as_json, read_times
from noisyag_core.importing.formats.records import spread_objects
from noisyag_core.importing.spec import Choice, ImportSpec, Question
from noisyag_core.importing.table import Table, header_key
from noisyag_core.importing.tools.common import as_export, dropping, joined_options

_MTURK = {
    "item": "hitid",
    "annotator": "workerid",
    "time": "submittime",
    "seconds": "worktimeinseconds",
}
_NUMBER = re.compile(r"[_-]?(\d+)")
_TOLOKA_WORKERS = ("assignment:worker_id", "assignment:user_id")
_APPEN_KEPT = ("_unit_id", "_worker_id", "_created_at", "_country", "_channel")


def _group(table: Table, prefix: str) -> list[str]:
    return [name for name in table if header_key(name).startswith(prefix)]


def _has(table: Table, column: str | None, word: str) -> pd.Series:
    return table[column].str.strip().str.lower() == word if column else pd.Series(False)


def is_mturk(columns: Collection[str]) -> bool:
    return {"hitid", "workerid"} <= {*columns} and any(n.startswith("answer.") for n in columns)


def read_mturk(table: Table, said: ImportSpec) -> Table:
    """Read a batch's results, with `Input.` and `Answer.` columns."""
    columns = table.by_key()
    roles = {role: columns.get(name) for role, name in _MTURK.items()}
    rejected = _has(table, columns.get("assignmentstatus"), "rejected")
    kept = {*roles.values(), *_group(table, "input."), *_group(table, "answer.")}
    table = table.setting_aside(table.without(filter(None, kept)))
    if packed := columns.get("answer.taskanswers"):
        table = spread_objects(table, packed, "Answer.", _task_answers)
    table = dropping(table, _group(table, "answer."), rejected, "rejected assignment")
    table = _one_item_a_row(table, columns["hitid"], roles["seconds"], said)
    table = joined_options(table, _group(table, "answer."))
    return as_export(table, _group(table, "answer."), (), **roles)


def _task_answers(cell: str) -> Any:
    content = as_json(cell)
    return content[0] if isinstance(content, list) and len(content) == 1 else content


def _one_item_a_row(table: Table, hit: str, seconds: str | None, said: ImportSpec) -> Table:
    """Give a row to each item of a HIT that shows several, in columns such as `Input.text3`."""
    inputs = _numbered(_group(table, "input."), -1)
    slots = sorted({slot for by_slot in inputs.values() for slot in by_slot})
    fitting = (_numbered(_group(table, "answer."), which) for which in (-1, 0))
    answers = next((a for a in fitting if a and all(sorted(s) == slots for s in a.values())), None)
    if not answers or said.numbered_items is False:
        return table
    if len(slots) == 2 and said.numbered_items is None:  # This may be a pair, with two questions.
        one, other = ({*table.filled[n]} for n in next(iter(answers.values())).values())
        if one.isdisjoint(other):
            return table
        raise Question(
            messages.importing.numbered_in_doubt([*next(iter(inputs.values())).values()]),
            [
                Choice(messages.importing.numbered(each), {"numbered_items": each})
                for each in (True, False)
            ],
        )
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
    """Group the columns that differ only in one number: the first in their names, or the last."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        if numbers := list(_NUMBER.finditer(name)):
            number = numbers[which]
            found[name[: number.start()] + name[number.end() :]][int(number[1])] = name
    return {name: by_slot for name, by_slot in found.items() if len(by_slot) > 1}


def is_toloka(columns: Collection[str]) -> bool:
    return any(name in columns for name in _TOLOKA_WORKERS)


def read_toloka(table: Table, said: ImportSpec) -> Table:
    """Read assignments, with `INPUT:`, `OUTPUT:`, `GOLDEN:` and `ASSIGNMENT:` columns."""
    inputs, answers, gold = (_group(table, prefix) for prefix in ("input:", "output:", "golden:"))
    for state in ("rejected", "skipped", "expired"):
        rows = _has(table, table.named(["assignment:status"]), state)
        table = dropping(table, answers, rows, f"{state} answer")
    roles = {
        "item": table.named(["assignment:task_id"]),
        "annotator": table.named(_TOLOKA_WORKERS),
        "time": table.named(["assignment:submitted", "assignment:started"]),
        "text": inputs[0] if len(inputs) == 1 else None,
    }
    kept = {*roles.values(), *inputs, *answers, *gold, table.named(["assignment:pool_id"])}
    table = table.setting_aside(name for name in table if ":" in name and name not in kept)
    return as_export(table, answers, gold, **roles)


def is_appen(columns: Collection[str]) -> bool:
    return "_unit_id" in columns and ("_worker_id" in columns or "_trusted_judgments" in columns)


def read_appen(table: Table, said: ImportSpec) -> Table:
    """Read a report of Appen, once CrowdFlower. A question `q` has its gold in `q_gold`."""
    columns = table.by_key()
    fields = {k: name for k, name in columns.items() if k[0] != "_"}
    gold = [columns[f"{k}_gold"] for k in fields if f"{k}_gold" in columns]
    aggregated = [n for k, n in fields.items() if {f"{k}:confidence", f"{k}:variance"} & {*columns}]
    started, ended = (
        read_times(table[columns[name]], "month-first") if name in columns else None
        for name in ("_started_at", "_created_at")
    )
    if ended is not None:
        table = table.having({columns["_created_at"]: ended.astype("str").fillna("")})
    if started is not None and ended is not None:
        seconds: pd.Series = (ended - started).dt.total_seconds()
        table = table.having({"(seconds)": seconds.dropna().astype("str")})
    tainted = _has(table, columns.get("_tainted"), "true")
    table = dropping(table, fields.values(), tainted, "tainted judgment")
    table = table.setting_aside(
        n for k, n in columns.items() if k[0] == "_" and k not in _APPEN_KEPT
    )
    if "_worker_id" not in columns:
        table = table.noting(
            "This is Appen's aggregated report. Its full report has each contributor's answer."
        )
    named = {"item": "_unit_id", "annotator": "_worker_id", "time": "_created_at"}
    roles = {role: columns.get(name) for role, name in named.items()}
    return as_export(table, aggregated or None, gold, **roles, seconds="(seconds)")
