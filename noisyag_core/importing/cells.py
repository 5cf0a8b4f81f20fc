"""Values as text cells, and the lists and objects that a cell may spell out."""

import ast
import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.limits import check_limit

Record = dict[str, Any]
NO_CHOICE = "[]"
"""An answer that picks no label. It is missing, unless each label is a question of its own."""

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ENTRY = re.compile(rf"{_QUOTED}|-?\d+(?:\.\d+)?|None|null")
_FLAT_LIST = re.compile(rf"\[\s*(?:(?:{_ENTRY.pattern})(?:\s*,\s*|\s+|(?=\])))*+\]")


def as_text(value: object, depth: int = 0) -> str:
    """A value of any type as a cell. A list of one value is that value."""
    if isinstance(value, str):
        return value
    check_limit("levels of nesting", depth)
    if isinstance(value, list | tuple | np.ndarray):
        values = [as_text(entry, depth + 1) for entry in value]
        if depth:  # Each level doubles the backslashes of the one inside it.
            check_limit("characters in one cell", sum(map(len, values)))
        return json.dumps(values, ensure_ascii=False) if len(values) > 1 else "".join(values)
    if isinstance(value, dict):
        return json.dumps(_plain(value, depth), ensure_ascii=False)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if pd.isna(value) else str(value)


def _plain(value: object, depth: int) -> object:
    check_limit("levels of nesting", depth)
    if isinstance(value, dict):
        return {str(name): _plain(entry, depth + 1) for name, entry in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(entry, depth + 1) for entry in value]
    return as_text(value)


def flatten(record: Record, prefix: str = "", depth: int = 0) -> Record:
    """The record with `a.b` for the key `b` of a nested object `a`."""
    check_limit("levels of nesting", depth)
    flat = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{name}.", depth + 1))
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def as_json(cell: str) -> Any:
    """The list or object that a cell spells, or `None`."""
    try:
        return json.loads(cell) if cell[:1] in ("[", "{") else None
    except (ValueError, RecursionError):
        return None


def as_list(cell: str) -> list[str] | None:
    """The entries of a flat list as JSON, Python or numpy writes it, or else `None`."""
    if not _FLAT_LIST.fullmatch(cell := cell.strip()):
        return None
    if (entries := as_json(cell)) is not None:
        return [as_text(entry) for entry in entries]
    try:
        return [as_text(ast.literal_eval(entry)) for entry in _ENTRY.findall(cell)]
    except (ValueError, SyntaxError):
        return None


def each(cells: pd.Series, change: Callable[[str], str]) -> pd.Series:
    """The cells after a change, which is worked out once for each distinct one."""
    codes, distinct = pd.factorize(cells)
    changed = pd.array([change(cell) for cell in distinct.tolist()], dtype="str")
    return pd.Series(changed.take(codes), cells.index, name=cells.name)
