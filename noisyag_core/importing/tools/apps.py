"""Labelling apps: Prodigy, Argilla, doccano and Potato."""

import os.path
import re
from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import NO_CHOICE, Record, as_text, entries, flatten
from noisyag_core.importing.formats.records import Records
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import ROLE_NAMES, SOLE_ANNOTATOR, Table, from_records
from noisyag_core.importing.tools.common import as_export, dropped, joined_options, skipped
from noisyag_core.wording import listed

_SITTING = re.compile(r"(.*-)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")
_OTHER_ANSWERS = ("spans", "relations", "audio_spans", "user_input")
_NOT_DATA = {"answer", "accept", "options", "config", "tokens", "versions", "sessions", "label"}
_USERS = ".responses.users"
_ARGILLA_OWN = ("status", "_server_id", "inserted_at", "updated_at")
_USER = "(user)"
_POTATO_OWN = re.compile(r"^(behavioral_data|span_annotations|spans|links)\b|\._spans$")


def is_prodigy(task: Record) -> bool:
    return "answer" in task and ("_input_hash" in task or "_task_hash" in task)


def read_prodigy(records: Records) -> Table:
    """Read Prodigy's tasks. A choice gives its option's id, and a verdict `accept` or `reject`."""
    tasks = list(records)
    binary = [task for _, task in tasks if "options" not in task and "accept" not in task]
    asked = {as_text(task.get("label")) for task in binary}
    others = [name for name in _OTHER_ANSWERS if any(task.get(name) for _, task in tasks)]
    if others and len(binary) == len(tasks) and asked == {""}:
        raise InputError(
            f"The export's only answers are {listed(others)}. Choices and yes-or-no tasks are read."
        )
    verdicts = len(asked) == 1 or any(_verdict(task) == "reject" for task in binary)
    pairs = {(task.get("_input_hash"), as_text(task.get("label"))) for task in binary}
    by_task = verdicts and len(pairs) > len({text for text, _ in pairs})
    people, ignored = _people({_session(task) for _, task in tasks}), 0

    def rows() -> Iterator[tuple[int, Record]]:
        nonlocal ignored
        for number, task in tasks:
            label = _prodigy_label(task, verdicts)
            ignored += label is None
            data = {k: v for k, v in task.items() if k not in _NOT_DATA and k[:1] != "_"}
            hashes = [task[name] for name in ("_input_hash", "_task_hash") if name in task]
            yield (
                number,
                {
                    "_task_hash" if by_task else "_input_hash": hashes[-by_task],
                    **flatten({k: v for k, v in data.items() if k not in _OTHER_ANSWERS}),
                    **({"asked": task.get("label")} if verdicts and len(asked) > 1 else {}),
                    "_annotator_id": people[_session(task)],
                    "_session_id": _session(task),
                    "_timestamp": task.get("_timestamp"),
                    "label": label,
                },
            )

    table = from_records(rows())
    table = table.noting(*dropped(ignored, "ignored or rejected answer"), *skipped(others))
    if len(set(people.values())) < len(people):
        table = table.noting(messages.importing.sessions(len(people)))
    else:
        table = table.without(["_session_id"])
    if verdicts and len(asked) > 1:
        table = table.noting(messages.importing.verdicts())
    item = "_task_hash" if by_task else "_input_hash"
    return as_export(table, ["label"], item=item, annotator="_annotator_id", time="_timestamp")


def _session(task: Record) -> str:
    return as_text(task.get("_annotator_id") or task.get("_session_id"))


def _people(sessions: set[str]) -> dict[str, str]:
    """Return the person of each session, which is called DATASET-PERSON or after its start."""
    named = [session for session in sessions if session and not _SITTING.fullmatch(session)]
    dataset = os.path.commonprefix(named).rpartition("-")[0]  # noqa: RUF071
    people = {n: n[len(dataset) + 1 :] if dataset else n.rpartition("-")[2] for n in named}
    if dataset and len({person.rpartition("-")[0] for person in people.values()} - {""}) > 1:
        last = {session: session.rpartition("-")[2] for session in named}  # As in round-1-ana.
        people = last if len(set(last.values())) < len(last) else people
    return {session: people.get(session) or SOLE_ANNOTATOR for session in sessions}


def _verdict(task: Record) -> str:
    return key(as_text(task.get("answer")))


def _prodigy_label(task: Record, verdicts: bool) -> object:
    verdict = _verdict(task)
    if "options" in task or "accept" in task:
        return task.get("accept") or NO_CHOICE if verdict == "accept" else None
    if verdicts:
        return verdict if verdict in ("accept", "reject") else None
    return task.get("label") if verdict == "accept" else None


def is_nested_argilla(record: Record) -> bool:
    return isinstance(record.get("fields"), dict) and isinstance(record.get("responses"), dict)


def read_nested_argilla(records: Records) -> Table:
    """Flatten the records as Argilla itself does."""

    def rows() -> Iterator[tuple[int, Record]]:
        for number, record in records:
            own = (record.get(part) or {} for part in ("fields", "metadata", "vectors"))
            row = {"id": record.get("id") or number}
            row |= {name: value for part in own for name, value in flatten(part).items()}
            for question, responses in (record["responses"] or {}).items():
                row[f"{question}.responses"] = [response["value"] for response in responses]
                row[question + _USERS] = [response["user_id"] for response in responses]
                row[f"{question}.responses.status"] = [r.get("status") for r in responses]
            row |= {f"{name}.suggestion": "any" for name in record.get("suggestions") or ()}
            yield number, row

    return read_argilla(from_records(rows()), ImportSpec()).noting(
        "Argilla's nested export has no statuses, so drafts count. One with flatten=True has them."
    )


def is_argilla(columns: Collection[str]) -> bool:
    return any(name.endswith(_USERS) for name in columns)


def read_argilla(table: Table, said: ImportSpec) -> Table:
    """Read Argilla 2's records, as its `GenericIO` flattens them."""
    questions = [name.removesuffix(_USERS) for name in table if name.endswith(_USERS)]
    given: dict[tuple[int, str], dict[str, str]] = {}
    unsubmitted: Counter[str] = Counter()
    for question in questions:
        for position, user, value, status in _responses(table, question):
            if status in ("submitted", ""):
                given.setdefault((position, user), {})[question] = value
            else:
                unsubmitted[status] += 1
    answered = {position for position, _ in given}
    rows = sorted([*given, *((p, "") for p in range(len(table)) if p not in answered)])
    suggestions = [name for name in table if name.endswith(".suggestion")]
    own = [name for name in table if ".responses" in name or ".suggestion" in name]
    item = "id" if "id" in table else None
    table = table.without(own).setting_aside({*table} & {*_ARGILLA_OWN})
    table = table.without(questions).having(
        {f"_data_{q}": table[q] for q in questions if q in table}
    )
    columns = {q: [given.get(row, {}).get(q, "") for row in rows] for q in questions}
    columns[_USER] = [user for _, user in rows]
    table = table.take(np.array([position for position, _ in rows])).having(
        {name: pd.Series(cells, dtype="str") for name, cells in columns.items()}
    )
    spans = [q for q in questions if table.filled[q].str.match(r"\[?\{").any()]
    table = table.without(spans).noting(*skipped([*spans, *suggestions]))
    for status, count in unsubmitted.items():
        table = table.noting(*dropped(count, f"{status} response"))
    return as_export(table, questions, item=item, annotator=_USER)


def _responses(table: Table, question: str) -> Iterator[tuple[int, str, str, str]]:
    """Yield the position, user, value and status of each response, from three parallel lists."""
    values, statuses = (
        table[name].tolist() if name in table else [""] * len(table)
        for name in (f"{question}.responses", f"{question}.responses.status")
    )
    for position, cell in table.filled[question + _USERS].items():
        users = entries(cell)
        said = entries(values[position])
        if len(users) == 1:
            said = [as_text(said)]
        states = entries(statuses[position]) if statuses[position] else [""] * len(users)
        if users and not len(users) == len(said) == len(states):
            raise InputError(
                f"Row {table.numbers[position]} does not have one response for each of its users. "
                "Export the records from Argilla again, as JSON or Parquet."
            )
        for response in zip(users, said, map(key, states), strict=False):
            yield position, *response


def is_doccano(columns: Collection[str]) -> bool:
    """Return whether the columns are the id, the text, any others, the labels and the comments."""
    names = list(columns)
    starts = names[:2] in (["id", "text"], ["id", "data"], ["id", "filename"])
    ends = names[-1:] == ["comments"] and (names[-2:-1] == ["label"] or "cats" in names[-3:])
    return starts and ends and set(names).isdisjoint(ROLE_NAMES["annotator"])


def read_doccano(table: Table, said: ImportSpec) -> Table:
    """Propose doccano's roles. An ordinary sheet may have these columns, so none is changed."""
    answer = table.named(["cats", "label"])
    if table.filled[answer].str.match(r'\["(\[\\")?\d+\\?", \\?"\d+\\?", \\?"\D').any():
        raise InputError("The export's labels are spans. Export a text classification project.")
    spans = [name for name in ("label", "entities") if name in table and answer == "cats"]
    return as_export(
        table.setting_aside(spans), [answer], item=table.named(["id"]), text=[*table][1]
    )


def is_potato(columns: Collection[str]) -> bool:
    is_early = any(name.startswith("label_annotations.") for name in columns)
    return is_early or [*columns][:2] == ["instance_id", "user_id"]


def read_potato(table: Table, said: ImportSpec) -> Table:
    """Read Potato's export, in which a column `SCHEME.OPTION` is filled where it was chosen."""
    own = [name for name in table if _POTATO_OWN.search(name)]
    table = joined_options(table.setting_aside(own), table.without(own))
    roles = {"item": table.named(["instance_id", "id"]), "text": "displayed_text"}
    return as_export(table, None, (), **roles, annotator=table.named(["user_id", "user"]))
