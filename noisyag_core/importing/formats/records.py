"""JSON and JSON Lines, and the objects that a table's cells may hold."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from noisyag_core.data.limits import LIMITS, check_limit
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import Record, as_json, as_text, flatten
from noisyag_core.importing.formats import chosen_tables
from noisyag_core.importing.spec import ALL_SHEETS, FILE, RECORD, Choice, ImportSpec, Question
from noisyag_core.importing.splits import part_of
from noisyag_core.importing.table import ROLE_NAMES, Table, header_key, known_names

Records = Iterable[tuple[int, Record]]
_ANNOTATIONS = re.compile("annot|label|rat(er|ing)|judg|vote|worker|coder|eval|assess", re.I)


def read_records(file: TextIO, said: ImportSpec, most: int | None) -> Records:
    """Yield the file's objects, each with its line, or with its position in a JSON list."""
    head = list(islice((line.strip() for line in file if line.strip()), 2))
    file.seek(0)
    one_a_line = len(head) == 2 and head[0].startswith("{") and head[0].endswith("}")
    numbered = _lines(file) if one_a_line else enumerate(_rows(_parse(file.read(), 0), said), 1)
    for number, record in islice(numbered, most):
        if not isinstance(record := _keyed(record), dict):
            raise InputError(f"Row {number} is not a JSON object. Give one object for each row.")
        yield number, _by_role(record)


def _keyed(row: Any) -> Any:
    """Return a row that is a list as an object."""
    if isinstance(row, list):
        return {f"column {position}": cell for position, cell in enumerate(row, 1)}
    return row


def _by_role(record: Record) -> Record:
    """Give a chat of one turn, as for fine-tuning a language model, a key for each speaker."""
    turns = record.get("messages")
    if not (isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)):
        return record
    said = {str(turn.get("role")): turn.get("content") for turn in turns}
    if len(said) < len(turns) or "assistant" not in said:
        return record
    rest = {name: value for name, value in record.items() if name != "messages"}
    return rest | {f"{role} message": content for role, content in said.items()}


def _lines(file: TextIO) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file, 1):
        if line.strip():
            yield number, _parse(line.rstrip(), number - 1)


def _parse(text: str, lines_before: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Row {lines_before + error.lineno} is not valid JSON ({error.msg}). "
            "If the file was cut off, export it again."
        ) from error
    except RecursionError as error:
        raise InputError("The JSON is nested too deeply. Give one object for each row.") from error
    except ValueError as error:
        raise InputError(
            "The JSON holds a number with too many digits. Put it in quotes."
        ) from error


def _rows(content: Any, said: ImportSpec) -> Iterable[Any]:
    """Return a JSON document's rows.

    They may be a list, a list under a key or for each split or class, rows by id, or in one of
    pandas' layouts.
    """
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    values = list(content.values())
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        return [dict(zip(content["columns"], row, strict=False)) for row in content["data"]]
    one_task = "annotations" in content and isinstance(content.get("data"), dict)
    if one_task or "_input_hash" in content or {"fields", "responses"} <= content.keys():
        return [content]
    if values and all(isinstance(value, dict) for value in values):
        return _by_key(content)
    if values and all(value and isinstance(value, list) for value in values):
        if not said.sheet and {"train"} < {*map(part_of, content)}:
            rows = ((name, _keyed(row)) for name in content for row in content[name])
            return [{FILE: name, **row} if isinstance(row, dict) else row for name, row in rows]
        if _are_classes(content, said):
            return [{"text": text, "label": name} for name in content for text in content[name]]
    if len(content) > 20 and not known_names(list(content)):
        return [{"id": name, "label": value} for name, value in content.items()]
    lists = [k for k, v in content.items() if v and isinstance(v, list) and isinstance(v[0], dict)]
    if lists and "text" not in content:
        lists.sort(key=lambda name: -len(content[name]))
        names = chosen_tables(lists, lists, said.sheet)
        if len(names) == 1:
            return content[names[0]]
        return [{FILE: name, **row} for name in names for row in content[name]]
    if values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    return [content]


def _are_classes(lists: dict[str, list[Any]], said: ImportSpec) -> bool:
    """Tell whether each list has the texts of a class. Equally long ones might be columns."""
    if known_names(list(lists)):
        return False
    if said.sheet == ALL_SHEETS or len({*map(len, lists.values())}) > 1:
        return _are_texts([value for values in lists.values() for value in values])
    if len(lists) == 1 or said.plain or not all(map(_are_texts, lists.values())):
        return False
    raise Question(
        "The file holds equally long lists of texts.",
        [
            Choice("Each list has the texts of one class.", {"sheet": ALL_SHEETS}),
            Choice("Each list is a column of texts.", {"plain": True}),
        ],
    )


def _are_texts(values: list[Any]) -> bool:
    """Tell whether most values are of several words and come once, unlike labels."""
    texts = {value for value in values if isinstance(value, str) and " " in value}
    return 2 * len(texts) > len(values)


def _by_key(content: dict[str, Record]) -> Iterator[Record]:
    """Yield the rows of an object of objects, where one level's keys are the ids."""
    inner = list(dict.fromkeys(name for value in content.values() for name in value))

    def like_ids(keys: list[str]) -> tuple[bool, int, int]:
        return all(map(str.isdigit, keys)), -known_names(keys), len(keys)

    if like_ids(inner) > like_ids(list(content)):
        content = {row: {k: v[row] for k, v in content.items() if row in v} for row in inner}
    is_counter = list(content) == [str(number) for number in range(len(content))]
    for name, row in content.items():
        has_id = any(header_key(column) in ROLE_NAMES["item"] for column in row)
        yield row if has_id or is_counter else {"id": name, **row}


def unnested(table: Table, sheet: str | None) -> Table:
    """Give each key of an object a column, and each object in a list of annotations a row."""
    lists = {}
    for name, cells in table.filled.items():
        first = as_json(cells.iloc[0]) if len(cells) and header_key(name) != "text" else None
        if isinstance(first, dict):
            table = spread_objects(table, name, f"{name}.", as_json)
        elif isinstance(first, list) and first and isinstance(first[0], dict):
            is_likely = _ANNOTATIONS.search(" ".join(map(str, [name, *first[0]])))
            lists[name] = bool(is_likely) and not {"start", "role"} & first[0].keys()
    likely = [name for name in lists if lists[name]]
    if not (likely or sheet in lists):
        return table
    names = chosen_tables(list(lists), likely, sheet if len(likely) > 1 or sheet in lists else None)
    entries: dict[int, list[Record]] = defaultdict(list)
    for name in names:
        for position, cell in table.filled[name].items():
            listed = as_json(cell) if cell[0] == "[" else None
            entries[position] += [e for e in listed or () if isinstance(e, dict)]
    rows = [(position, e) for position in range(len(table)) for e in entries[position] or [{}]]
    check_limit("rows", len(rows))
    table = table.having({RECORD: pd.Series(np.arange(1, len(table) + 1)).astype("str")})
    table = table.without(names).take(np.array([position for position, _ in rows]))
    columns = _columns(enumerate(entry for _, entry in rows), "")
    taken = {*table.by_key(), "id"}
    return table.having(
        {f"{names[0]}.{n}" if header_key(n) in taken else n: c for n, c in columns.items()}
    )


def spread_objects(table: Table, name: str, prefix: str, parse: Callable[[str], Any]) -> Table:
    """Turn a column of objects into a column for each key, as a nested record gives."""
    objects = table.filled[name].astype(object).map(parse)
    if not all(isinstance(content, dict) for content in objects):
        return table
    if not 0 < len({key for content in objects for key in content}) <= LIMITS["columns"]:
        return table
    return table.without([name]).having(_columns(objects.items(), prefix))


def _columns(objects: Records, prefix: str) -> dict[str, pd.Series]:
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    for position, content in objects:
        for name, value in flatten(content, prefix).items():
            columns[name][position] = as_text(value)
        check_limit("columns", len(columns))
    return {name: pd.Series(cells, dtype="str") for name, cells in columns.items()}
