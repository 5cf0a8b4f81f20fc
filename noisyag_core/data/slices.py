"""Cutting a dataset by one of its other columns, by time or by version."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.data.store import load_dataset
from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import listed, quoted

TIME, VERSION, LENGTH = "time", "version", "text length"
EMPTY, OTHER = "(empty)", "(other)"
PERIODS = ("hour", "day", "week", "month")
MOST_SLICES = 120
_RANGES = 5
"""A column of measurements is cut into this many ranges of about equal size."""
_DIGITS = re.compile(r"(\d+)")


@dataclass(frozen=True, eq=False)
class Slices:
    """The slice of each item and of each annotation, as a position in `names`.

    Attributes:
        in_order: Whether the slices follow one another, as weeks or numbered batches do.
        of_items: Where an item's labels fall in several slices, that of its first label.
        every: The length of a period, where the column holds times.
    """

    column: str
    names: tuple[str, ...]
    of_items: np.ndarray
    of_labels: np.ndarray
    in_order: bool
    every: str | None = None

    def title(self, name: str) -> str:
        """Return a slice as a sentence names it: the week of 2026-01-05, or source 'forum'."""
        if self.every and name != EMPTY:
            return f"the {self.every} of {name}"
        return f"{quoted(self.column)[1:-1]} {quoted(name)}"


def slice_columns(dataset: Dataset) -> list[str]:
    """Return the columns that the dataset can be cut by, with the time first."""
    names = [*dataset.annotation_slices, *dataset.slices]
    time, version = [TIME] * (TIME in names), [VERSION] * (dataset.version > 1)
    return list(dict.fromkeys([*time, *version, *names, *[LENGTH] * dataset.has_texts]))


def slice_by(dataset: Dataset, column: str, every: str | None = None) -> Slices:
    """Cut by a column of the items or of the annotations, by `version` or by `text length`.

    Args:
        every: One of `PERIODS`, for a column of times. By default it suits their span.
    """
    if every is not None and every not in PERIODS:
        raise InputError(f"{quoted(every)} is no period. Use one of {listed(PERIODS)}.")
    column, rows = _spelled(dataset, column), dataset.votes().rows
    values, by_item = _values(dataset, column)
    values = _typed(values.reset_index(drop=True))
    if pd.api.types.is_datetime64_any_dtype(values) and values.notna().any():
        every = every or _fitting_period(values)
        cut, in_order = _periods(values, every), True
    elif pd.api.types.is_numeric_dtype(values):
        every, cut, in_order = None, _ranges(values), False
    else:
        every, cut = None, _categories(values)
        in_order = len({_DIGITS.sub("0", name) for name in cut.categories}) == 1

    codes = np.where(cut.codes == NONE, len(cut.categories), cut.codes)
    if by_item:
        of_items, of_labels = codes, codes[rows]
    else:
        of_items, of_labels = np.full(len(dataset), len(cut.categories)), codes
        first = pd.Series(codes).groupby(rows).agg("min" if in_order else "first")
        of_items[first.index] = first
    any_empty = len(cut.categories) in of_items or len(cut.categories) in of_labels
    names = (*cut.categories, *[EMPTY] * any_empty)
    return Slices(column, names, of_items, of_labels, in_order, every)


def _spelled(dataset: Dataset, column: str) -> str:
    """Return a column's name as the dataset spells it. The file's name for the time also works."""
    offered = slice_columns(dataset)
    spellings = {key(name): TIME for name, role in dataset.columns.items() if role == TIME}
    spellings |= {key(name): name for name in [VERSION, *offered]}
    if found := column if column in offered else spellings.get(key(column)):
        return found
    remedy = f"Use one of {listed(offered)}." if offered else "Its file had no further columns."
    raise InputError(f"{quoted(dataset.name)} has no column {quoted(column)} to slice by. {remedy}")


def _values(dataset: Dataset, column: str) -> tuple[pd.Series, bool]:
    """Return a column, and whether it has a value for each item rather than for each annotation."""
    if column in dataset.annotation_slices:
        return dataset.annotation_slices[column], False
    if column in dataset.slices:
        return dataset.slices[column], True
    if column == LENGTH:
        return dataset.items["text"].str.len().astype(float), True
    return _first_versions(dataset), False


def _first_versions(dataset: Dataset) -> pd.Series:
    """Return for each annotation the version since which it has stood unchanged."""

    def identities(version: Dataset) -> pd.Series:
        rows, annotators, labels = version.votes()
        parts = [(version.items["item"], rows), (version.annotators, annotators)]
        hashed = [
            pd.util.hash_array(np.array(names, object))[codes]
            for names, codes in [*parts, (version.classes, labels)]
        ]
        return pd.util.hash_pandas_object(pd.DataFrame(np.stack(hashed, axis=1)), index=False)

    now = identities(dataset)
    since = pd.Series(dataset.version, now.index)
    for number in range(dataset.version - 1, 0, -1):
        earlier = identities(load_dataset(f"{dataset.name}@{number}"))
        since[(since == number + 1) & now.isin(earlier)] = number
    return since.astype("str")


def _typed(values: pd.Series) -> pd.Series:
    """Parse times and measurements, where they are too many to be names. All else stays text."""
    if pd.api.types.is_datetime64_any_dtype(values):
        return values
    text = values.astype("str").where(values.notna(), "").str.strip().replace("", None)
    distinct = text.nunique()
    if distinct <= 2 * _RANGES:
        return text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    numbers = pd.to_numeric(text, errors="coerce").replace([np.inf, -np.inf], np.nan)
    if numbers.count() == text.count():
        whole = not pd.api.types.is_float_dtype(values) and (numbers.dropna() % 1 == 0).all()
        return text if whole and distinct <= MOST_SLICES else numbers
    times = pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True)
    return times if times.count() == text.count() else text


def _fitting_period(times: pd.Series) -> str:
    days = (times.max().normalize() - times.min().normalize()).days
    return PERIODS[np.searchsorted([1, 14, 7 * 26], days, side="right")]


def _periods(times: pd.Series, every: str) -> pd.Categorical:
    """Cut times into periods, each named by its start.

    Weeks count from the first day, so that the first week is whole.
    """
    times = times.dt.tz_localize(None)
    unit = {"hour": "h", "day": "D", "month": "M"}.get(every)
    last_weekday = (times.min() - pd.Timedelta(days=1)).day_name()[:3].upper()
    starts = pd.Categorical(times.dt.to_period(unit or f"W-{last_weekday}").dt.start_time)
    if len(starts.categories) > 10 * MOST_SLICES:
        raise InputError(f"By the {every}, there are too many periods. Choose a longer one.")
    layout = {"hour": "%Y-%m-%d %H:%M", "month": "%Y-%m"}.get(every, "%Y-%m-%d")
    return starts.rename_categories(starts.categories.strftime(layout))


def _ranges(numbers: pd.Series) -> pd.Categorical:
    ranges = pd.Categorical(pd.qcut(numbers, _RANGES, labels=False, duplicates="drop"))
    ends = numbers.groupby(ranges, observed=True).agg(["min", "max"]).to_numpy()
    return ranges.rename_categories([f"{low:.12g} to {high:.12g}" for low, high in ends])


def _categories(text: pd.Series) -> pd.Categorical:
    """Make a slice of each value, with `week 2` before `week 10`.

    Where there are too many, the rarest share one slice.
    """

    def natural(name: str) -> list[str]:
        return [part.zfill(30) if part.isdigit() else part for part in _DIGITS.split(key(name))]

    sizes = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if len(sizes) <= MOST_SLICES:
        return pd.Categorical(text, sorted(sizes.index, key=natural))
    kept = sorted(sizes.index[: MOST_SLICES - 1].drop(OTHER, errors="ignore"), key=natural)
    return pd.Categorical(text.where(text.isin(kept) | text.isna(), OTHER), [*kept, OTHER])
