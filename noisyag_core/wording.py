"""Numbers and lists as they are written in messages."""

from collections.abc import Iterable
from itertools import islice
from typing import Any


def shortened(text: str, longest: int = 60) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def quoted(value: object, longest: int = 60) -> str:
    text = " ".join(str(value).split())
    return f"'{text}'" if len(text) <= longest else f"'{text[:longest]}…'"


def listed(values: Iterable[object], most: int = 8) -> str:
    shown = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (" and more" if len(shown) > most else "")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:.{digits}%}"


def figure(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def scientific(value: float | None) -> str:
    return "–" if value is None else f"{value:.2g}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def file_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def spanned(interval: Any, digits: int = 1) -> str:
    """The two ends of an interval of shares."""
    return f"{percent(interval.low, digits)} to {percent(interval.high, digits)}"


def points(gap: Any) -> str:
    """A difference of two shares, with its interval."""
    value, low, high = (f"{100 * each:.1f}" for each in (gap.value, gap.low, gap.high))
    return f"{value} points (95% interval {low} to {high})"


_HEADERS = {
    "low": "From",
    "high": "To",
    "macro_f1": "Macro-F1",
    "alpha": "α",
    "kappa": "κ",
    "p": "p",
    "h": "h",
    "s": "s",
}


def header(column: object) -> str:
    """A table's column in words. Any name but one of our own plain keys stays as it is."""
    name = str(column)
    is_key = name.isascii() and name.islower() and name.replace(" ", "_").isidentifier()
    return _HEADERS.get(name, name.replace("_", " ").capitalize()) if is_key else name
