"""What a cell spells: a text, a list, an object, an amount or a time."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import key
from noisyag_core.importing.spec import Choice, Question

Record = dict[str, Any]
NO_CHOICE = "[]"
"""An answer that picks no label. It is missing, unless each label is a question of its own."""

BLANKS = ("na", "n/a", "#n/a", "nan", "null", "-", "-1")
"""Common ways to write an empty cell."""

NAMED_VOTE = re.compile(r"([^\W\d][\w.@ -]{0,40}?) ?[:=] ?([^:=/]{1,40})")
"""A vote with its annotator, as `ana: good`."""

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|-?\d+(?:\.\d*)?|None|null|nan|NaN|[Tt]rue|[Ff]alse|[][(){{}}]")
_LIST = re.compile(rf"(?=\[|[({{].*[,'])(?:{_TOKEN.pattern}|[\s,])*+")
_NUMPY = re.compile(r"\b(?:np\.\w+|array|list)\(([^()]*?)(?:,\s*dtype=[^()]*)?\)")
_IN_PYTHON = {"(": "[", "{": "[", "[": "[", "true": "True,", "false": "False,"}
_IN_PYTHON |= dict.fromkeys(")}]", "],") | dict.fromkeys(("null", "nan", "NaN"), "None,")
_MARKS = dict.fromkeys(("true", "on", "yes", *"yx×✓✔✗✘☑"), 1) | {"false": 0, "no": 0, "n": 0}
_AMOUNT = re.compile(r"\d+(\.\d+)?(e[+-]?\d\d?)?")
_SHORT_DATE = r"^(\d{1,2})[/.-](\d{1,2})[/.-](?:\d{4}|\d{2})\b"
_HAS_YEAR = r"\d{4}[^\d.]|\d{4}\.\d+\.|[^\d.]\d{4}|^\d{8}$|^\d+[/.-]\d+[/.-]\d\d"
_DATE_ORDERS = ("day-first", "month-first")
_ZONES = {"PST": "-0800", "PDT": "-0700"}
"""Mechanical Turk writes its own time zone by name."""


def as_text(value: object, depth: int = 0) -> str:
    """Return a value of any type as a cell. A list of one plain value becomes that value."""
    if isinstance(value, str):
        return value
    check_limit("levels of nesting", depth)
    is_list = isinstance(value, list | tuple | np.ndarray)
    if isinstance(value, dict) or (is_list and any(isinstance(e, dict) for e in value)):  # type: ignore[attr-defined]
        return json.dumps(_plain(value, depth), ensure_ascii=False)
    if is_list:
        values = [as_text(entry, depth + 1) for entry in value]  # type: ignore[attr-defined]
        if depth:  # Each level doubles the backslashes of the one inside it.
            check_limit("characters in one cell", sum(map(len, values)))
        is_plain = len(values) == 1 or not (values or depth)
        return "".join(values) if is_plain else json.dumps(values, ensure_ascii=False)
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
    """Return the record with a key `a.b` for each key `b` of a nested object `a`."""
    check_limit("levels of nesting", depth)
    flat = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{name}.", depth + 1))
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def as_json(cell: str) -> Any:
    """Return the list or object that a cell holds as JSON or Python writes it, or `None`."""
    for parse in (json.loads, ast.literal_eval) if cell[:1] in ("[", "{") else ():
        try:
            with warnings.catch_warnings(action="ignore"):
                return parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def as_list(cell: str) -> list[str] | None:
    """Return the entries of a list, tuple or set as JSON, Python or numpy prints it, or `None`."""
    cell = cell.strip()
    if cell[:1] not in "[({" or not _LIST.fullmatch(cell := _NUMPY.sub(r"\1", cell)):
        return None
    source = "".join(_IN_PYTHON.get(token, f"{token},") for token in _TOKEN.findall(cell))
    values = (cell[0] == "[" and '"' in cell and "," in cell and as_json(cell)) or as_json(
        source[:-1]
    )
    return [as_text(value, 1) for value in values] if isinstance(values, list) else None


def entries(cell: str, joiner: str = "") -> list[str]:
    """Return the values in a cell: those of a list, or its joined parts, or the cell itself."""
    if (listed := as_list(cell)) is not None:
        return listed
    return [part.strip() for part in cell.split(joiner.replace("\\n", "\n"))] if joiner else [cell]


def amount(cell: str) -> float:
    """Return the count or share in a cell, 1 or 0 for a mark, or else NaN."""
    name = key(cell)
    return float(name) if _AMOUNT.fullmatch(name) else _MARKS.get(name, np.nan)


def each(cells: pd.Series, change: Callable[[str], Any], dtype: Any = "str") -> pd.Series:
    """Apply a function to the cells, calling it once for each distinct one."""
    codes, distinct = pd.factorize(cells)
    changed = pd.Series([change(cell) for cell in distinct.tolist()], dtype=dtype).array
    return pd.Series(changed.take(codes), cells.index, name=cells.name)


def read_times(cells: pd.Series, order: str | None = None) -> pd.Series:
    """Return each cell's time in UTC, or NaT. A time without a zone is taken as it stands.

    Args:
        order: `day-first` or `month-first`. It is needed only where no date in the column tells.
    """
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(distinct, dtype="str").str.strip()
    times = pd.Series(pd.NaT, texts.index, dtype="datetime64[us, UTC]")
    for pattern, unit in ((r"\d{9,10}(\.\d+)?", "s"), (r"\d{12,13}(\.0)?", "ms")):
        since_1970 = texts[texts.str.fullmatch(pattern)].astype(float)
        times[since_1970.index] = pd.to_datetime(since_1970, unit=unit, utc=True).dt.as_unit("us")
    dated = texts[times.isna() & texts.str.contains(_HAS_YEAR)]
    short = dated.str.extract(_SHORT_DATE).dropna().astype(int)
    day_first = _is_day_first(short, dated, order, str(cells.name))
    times[short.index] = _parsed(dated[short.index], format="mixed", dayfirst=day_first)
    rest = dated.drop(short.index)
    times[rest.index] = _parsed(rest, format="ISO8601")
    rest = rest[times[rest.index].isna()]
    for zone, offset in _ZONES.items():
        rest = rest.str.replace(rf" {zone} (\d{{4}})$", rf" \1 {offset}", regex=True)
    if len(rest) and _parsed(rest.iloc[:20], format="mixed").notna().any():
        times[rest.index] = _parsed(rest, format="mixed")
    return pd.Series(times.dt.tz_localize(None).to_numpy()[codes], cells.index)


def _parsed(texts: pd.Series, **how: object) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(texts, errors="coerce", utc=True, **how).dt.as_unit("us")


def _is_day_first(short: pd.DataFrame, texts: pd.Series, order: str | None, column: str) -> bool:
    if order:
        return order == "day-first"
    days_first, days_second = (short[0] > 12).any(), (short[1] > 12).any()
    unclear = short.index[short[0] != short[1]]
    if len(unclear) and days_first == days_second:
        raise Question(
            messages.importing.date_in_doubt(column, date=texts[unclear[0]]),
            [Choice(f"The {o.partition('-')[0]} comes first.", {"dates": o}) for o in _DATE_ORDERS],
        )
    return bool(days_first)
