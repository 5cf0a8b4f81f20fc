"""Appen, once Figure Eight and CrowdFlower: the full report, or the aggregated one."""

from collections.abc import Collection

import pandas as pd

from noisyag_core.importing.table import Table
from noisyag_core.importing.times import read_times
from noisyag_core.importing.tools import common

_KEPT = ("_unit_id", "_worker_id", "_created_at", "_country", "_channel")
_AGGREGATES = (":confidence", ":variance")


def wrote_table(columns: Collection[str]) -> bool:
    return "_unit_id" in columns and ("_worker_id" in columns or "_trusted_judgments" in columns)


def read_table(table: Table) -> Table:
    """A question `q` has its test answers in `q_gold`, and `q:confidence` once aggregated."""
    columns, whole = table.by_key(), table
    worker = columns.get("_worker_id")
    table = table.without(name for k, name in columns.items() if k[0] == "_" and k not in _KEPT)
    fields = {k: name for k, name in columns.items() if k[0] != "_" and len(table.filled[name])}
    gold = {name: columns[f"{k}_gold"] for k, name in fields.items() if f"{k}_gold" in columns}
    aggregated = [name for k, name in fields.items() if any(k + a in columns for a in _AGGREGATES)]
    table, answers = common.choices_among(table, aggregated or [*gold])
    if worker:
        others = (
            name
            for k, name in fields.items()
            if "_gold" not in k and name not in gold and name in table
        )
        sure, maybe = common.unmarked_answers(table, columns["_unit_id"], others)
        answers = [*answers, *sure] or maybe
    else:
        table = table.noting(
            "This is Appen's aggregated report, with one answer for each item. Its full report "
            "has each contributor's."
        )
    started, ended = (
        read_times(whole[columns[name]], "month-first") if name in columns else None
        for name in ("_started_at", "_created_at")
    )
    if ended is not None:
        table = table.having({columns["_created_at"]: ended.astype("str").fillna("")})
    if started is not None and ended is not None:
        seconds: pd.Series = (ended - started).dt.total_seconds()
        table = table.having({"(seconds)": seconds.dropna().astype("str")})
    table = common.with_tool(
        table,
        answers,
        gold,
        item=columns["_unit_id"],
        annotator=worker,
        time=columns.get("_created_at"),
        seconds="(seconds)",
    )
    if "_tainted" not in columns:
        return table
    tainted = whole[columns["_tainted"]].str.strip().str.lower() == "true"
    return common.dropping(table, tainted, "tainted judgment")
