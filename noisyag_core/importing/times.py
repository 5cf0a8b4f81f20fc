"""Dates and times as tools and spreadsheets write them."""

import warnings

import pandas as pd

from noisyag_core.importing.spec import Doubt
from noisyag_core.wording import quoted

_SHORT_DATE = r"^(\d{1,2})[/.-](\d{1,2})[/.-](?:\d{4}|\d{2})\b"
_HAS_YEAR = r"\d{4}[^\d.]|\d{4}\.\d+\.|[^\d.]\d{4}|^\d{8}$|^\d+[/.-]\d+[/.-]\d\d"
_ZONES = {"PST": "-0800", "PDT": "-0700"}
"""Mechanical Turk writes its own time zone by name."""


def read_times(cells: pd.Series, order: str | None = None) -> pd.Series:
    """Each cell's time in UTC, or NaT. A time without a zone is taken as it stands.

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
        raise Doubt(
            f"The column {quoted(column)} has the date {quoted(texts[unclear[0]])}, which can be "
            "read in two ways.",
            {
                "If the day comes first": {"dates": "day-first"},
                "If the month comes first": {"dates": "month-first"},
            },
        )
    return bool(days_first)
