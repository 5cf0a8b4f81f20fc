"""The exports of labelling tools, turned into a row for each label.

Each reader fixes the item and the annotator, and drops the tool's own bookkeeping. The project's
text and label fields keep their names, and get their roles as any other column does.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from noisyag_core.data.readers.records import Record, flatten
from noisyag_core.data.readers.table import Table, as_text, from_frame, header_key
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.wording import counted

Numbered = Sequence[tuple[int, Record]]
_ITEM, _ANNOTATOR = "(item)", "(annotator)"
_STUDIO_COLUMNS = ("annotation_id", "created_at", "updated_at", "lead_time", "agreement")


def from_records(records: Numbered) -> Table:
    if not records:
        raise InputError("The data is empty. Choose a file with at least one row.")
    first = records[0][1]
    if isinstance(first.get("data"), dict) and isinstance(first.get("annotations"), list):
        try:
            return _label_studio(records)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"This looks like a Label Studio export, but a task is malformed ({error}). "
                "Export the project again as JSON."
            ) from error
    if "answer" in first and ("_input_hash" in first or "_task_hash" in first):
        return _prodigy(records)
    return _table([(number, flatten(record)) for number, record in records])


def recognise(table: Table) -> Table:
    """Apply a tool's conventions to a flat table that has its columns."""
    columns = {header_key(name): name for name in table.cells}
    if {"hitid", "workerid"} <= columns.keys():
        return _mturk(table, columns)
    if {"id", "annotation_id", "annotator"} <= columns.keys():
        return _label_studio_flat(table, columns)
    if {"id", "comments", "label"} <= columns.keys():  # doccano: reviewers' comments are no text
        return replace(table, cells=table.cells.drop(columns=columns["comments"]))
    return table


def _table(rows: Numbered, *notes: str) -> Table:
    spelled: dict[str, str] = {}
    names = {
        name: spelled.setdefault(key(name), name)
        for name in dict.fromkeys(name for _, row in rows for name in row)
    }
    frame = pd.DataFrame([{names[k]: v for k, v in row.items()} for _, row in rows], dtype=object)
    cells = from_frame(frame).cells
    cells.index = pd.Index([rows[position - 1][0] for position in cells.index])
    roles = {"item": _ITEM, "annotator": _ANNOTATOR} if _ITEM in cells else {}
    return Table(cells, roles, notes)


def _dropped(count: int, what: str) -> tuple[str, ...]:
    return (f"Dropped {counted(count, what)}.",) if count else ()


def _label_studio(tasks: Numbered) -> Table:
    rows, cancelled = [], 0
    fields: set[str] = set()
    for number, task in tasks:
        kept = [entry for entry in task["annotations"] if not entry.get("was_cancelled")]
        cancelled += len(task["annotations"]) - len(kept)
        item = {_ITEM: task.get("id", number), **flatten(task["data"])}
        for annotation in kept or [{}]:
            who = annotation.get("completed_by")
            who = who.get("email") or who.get("id") if isinstance(who, dict) else who
            answers = _studio_answers(annotation.get("result") or [], task["data"])
            fields.update(answers)
            row = {**item, _ANNOTATOR: "label" if who is None else who, **answers}
            if annotation.get("ground_truth") and len(answers) == 1:
                row["gold"] = next(iter(answers.values()))
            rows.append((number, row))
    table = _table(rows, *_dropped(cancelled, "cancelled annotation"))
    return (
        replace(table, roles={**table.roles, "label": min(fields)}) if len(fields) == 1 else table
    )


def _studio_answers(results: list[Record], data: Record) -> Record:
    answers = {}
    taken = set(map(key, data))
    for result in results:
        value = result.get("value", {})
        kind = next((kind for kind in ("choices", "rating") if kind in value), None)
        if kind:
            name = result["from_name"]
            answers[f"{name} (answer)" if key(name) in taken else name] = value[kind]
    return answers


def _prodigy(answers: Numbered) -> Table:
    """Choices give their option's id. A yes-or-no task on one label gives `accept` or `reject`."""
    asked = {as_text(answer.get("label")) for _, answer in answers}
    rows, ignored = [], 0
    for number, answer in answers:
        verdict = answer.get("answer")
        if "options" in answer or "accept" in answer:
            label = answer.get("accept") if verdict == "accept" else None
        elif len(asked) == 1:
            label = verdict if verdict in ("accept", "reject") else None
        else:
            label = answer.get("label") if verdict == "accept" else None
        ignored += label is None
        own = {k: v for k, v in answer.items() if isinstance(v, str) and not k.startswith("_")}
        own.pop("answer", None)
        who = answer.get("_annotator_id") or answer.get("_session_id") or "label"
        item = answer.get("_input_hash", answer.get("_task_hash"))
        rows.append((number, {**own, _ITEM: item, _ANNOTATOR: who, "label": label}))
    return _table(rows, *_dropped(ignored, "ignored or rejected answer"))


def _label_studio_flat(table: Table, columns: dict[str, str]) -> Table:
    cells = table.cells.drop(columns=[columns[name] for name in _STUDIO_COLUMNS if name in columns])
    for name in cells:
        wrapped = cells[name].str.fullmatch(r'\[?\{"choices":.*\}\]?')
        cells.loc[wrapped, name] = cells.loc[wrapped, name].map(_choices)
    return Table(cells, {"item": columns["id"], "annotator": columns["annotator"]}, table.notes)


def _choices(cell: str) -> str:
    try:
        value: Any = json.loads(cell.removeprefix("[").removesuffix("]"))
    except json.JSONDecodeError:
        return cell
    return as_text(value["choices"])


def _mturk(table: Table, columns: dict[str, str]) -> Table:
    cells = table.cells
    if "assignmentstatus" in columns:
        rejected = cells[columns["assignmentstatus"]].map(key) == "rejected"
    else:
        rejected = pd.Series(False, cells.index)
    answers = [name for k, name in columns.items() if k.startswith("answer.")]
    inputs = {k.removeprefix("input."): name for k, name in columns.items() if k[:6] == "input."}
    roles = {"item": columns["hitid"], "annotator": columns["workerid"]}
    cells = cells[[*roles.values(), *inputs.values(), *answers]].copy()
    cells.loc[rejected, answers] = ""
    roles.update({role: inputs[role] for role in ("text", "gold") if role in inputs})
    if len(answers) == 1:
        roles["label"] = answers[0]
    return Table(cells, roles, (*table.notes, *_dropped(rejected.sum(), "rejected assignment")))
