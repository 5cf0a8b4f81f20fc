"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TextIO

from noisyag_core.errors import InputError
from noisyag_core.importing.cells import Record
from noisyag_core.wording import listed

Records = Iterable[tuple[int, Record]]


def read_records(file: TextIO, most: int | None) -> Records:
    """The file's objects, each with its line, or with its position in a JSON list."""
    head = list(islice((line.strip() for line in file if line.strip()), 2))
    file.seek(0)
    one_a_line = len(head) == 2 and head[0].startswith("{") and head[0].endswith("}")
    numbered = _lines(file) if one_a_line else enumerate(_unwrap(_parse(file.read(), 0)), 1)
    for number, record in islice(numbered, most):
        if not isinstance(record, dict):
            raise InputError(f"Row {number} is not a JSON object. Give one object for each row.")
        yield number, record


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


def _unwrap(content: Any) -> Iterable[Any]:
    """The rows of a JSON document: a list, a list under one key, or pandas' layouts."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    values = list(content.values())
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        return [dict(zip(content["columns"], row, strict=False)) for row in content["data"]]
    one_task = "annotations" in content and isinstance(content.get("data"), dict)
    if one_task or "_input_hash" in content or {"fields", "responses"} <= content.keys():
        return [content]
    tables = [k for k, v in content.items() if v and isinstance(v, list) and isinstance(v[0], dict)]
    if len(tables) > 1:
        raise InputError(f"The JSON holds several lists of rows: {listed(tables)}. Keep only one.")
    if tables and "text" not in content:
        return content[tables[0]]
    if values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(map(str.isdigit, content)):
            return values
        rows: dict[str, Record] = {}
        for name, column in content.items():
            for row, value in column.items():
                rows.setdefault(row, {})[name] = value
        return rows.values()
    return [content]
