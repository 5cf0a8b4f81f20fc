"""Argilla 2, as `Record.to_dict` nests a record and `GenericIO` flattens it."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import Record, as_list, as_text, flatten
from noisyag_core.importing.formats.records import Records
from noisyag_core.importing.table import Table
from noisyag_core.importing.tabulate import from_records
from noisyag_core.importing.tools import common

_USERS = ".responses.users"
_USER = "(user)"


def wrote_record(record: Record) -> bool:
    return isinstance(record.get("fields"), dict) and isinstance(record.get("responses"), dict)


def read_records(records: Records) -> Table:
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

    return read_table(from_records(rows())).noting(
        "Argilla's nested export does not say which responses were submitted, so any drafts count. "
        "An export made with flatten=True does."
    )


def wrote_table(columns: Collection[str]) -> bool:
    return any(name.endswith(_USERS) for name in columns)


def read_table(table: Table) -> Table:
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
    table = table.without([*own, "status", "_server_id", "inserted_at", "updated_at"])
    table = table.without(questions).having(
        {f"_data_{q}": table[q] for q in questions if q in table}
    )
    columns = {q: [given.get(row, {}).get(q, "") for row in rows] for q in questions}
    columns[_USER] = [user for _, user in rows]
    table = table.take(np.array([position for position, _ in rows])).having(
        {name: pd.Series(cells, dtype="str") for name, cells in columns.items()}
    )
    structured = [q for q in questions if table.filled[q].str.match(r'(\[")?\{').any()]
    table, answers = common.choices_among(table, [q for q in questions if q not in structured])
    table = table.without(structured).noting(
        common.skipped(structured, "a span"),
        common.skipped(suggestions, "a suggestion").replace("is no class", "is nobody's answer"),
        *(common.dropped(count, f"{status} response") for status, count in unsubmitted.items()),
    )
    named = "label" if "label" in answers else None
    return common.with_tool(table, answers, item=item, annotator=_USER, label=named)


def _responses(table: Table, question: str) -> Iterator[tuple[int, str, str, str]]:
    """The position, user, value and status of each response. The three lists run side by side."""
    values, statuses = (
        table[name].tolist() if name in table else [""] * len(table)
        for name in (f"{question}.responses", f"{question}.responses.status")
    )
    for position, cell in table.filled[question + _USERS].items():
        users = _entries(cell)
        said = _entries(values[position])
        if len(users) == 1:
            said = [as_text(said)]
        states = _entries(statuses[position]) if statuses[position] else [""] * len(users)
        if users and not len(users) == len(said) == len(states):
            raise InputError(
                f"Row {table.numbers[position]} does not have one response for each of its users. "
                "Export the records from Argilla again, as JSON or Parquet."
            )
        for response in zip(users, said, map(key, states), strict=False):
            yield position, *response


def _entries(cell: str) -> list[str]:
    return [cell] if (entries := as_list(cell)) is None else entries
