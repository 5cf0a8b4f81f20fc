"""Tables that spread an answer over a column for each class: one-hot marks, or counts of votes."""

import json
import os.path
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import NO_CHOICE, each
from noisyag_core.importing.profiles import BLANKS, SAMPLE, Profile
from noisyag_core.importing.spec import Doubt
from noisyag_core.importing.table import Table
from noisyag_core.stats.seeds import stream
from noisyag_core.wording import listed, quoted

_MARKS = {"1": 1, "true": 1, "x": 1, "yes": 1, "y": 1, "✓": 1, "0": 0, "false": 0, "no": 0, "n": 0}
_PERSON = re.compile(
    r"(annot|rater|coder|worker|judge|label+er|rule|lf|ann|r|a)\w*?[ _-]?\d+", re.I
)
_AMOUNT = re.compile(r"\d+(\.\d+)?(e\+?\d\d?)?")
_FEWEST_ROWS = 6
_MOST_COLUMNS = 300


def find_spread(table: Table, free: Mapping[str, Profile]) -> tuple[str, list[str]] | None:
    """The layout and its columns, where the columns add up as no annotators' labels do."""
    numbers = {
        name: profile
        for name, profile in free.items()
        if profile.cells and not profile.is_counter and not _PERSON.fullmatch(name)
        if _is_mostly(profile, _is_count)
    }
    if len(table) < _FEWEST_ROWS or not 2 <= len(numbers) <= _MOST_COLUMNS:
        return None
    marks = [
        name
        for name, profile in numbers.items()
        if _is_mostly(profile, lambda n: _count(n) in (0, 1))
    ]
    if found := _one_hot(table, marks):
        return "one-hot", found
    counts = _counts(
        table,
        [
            name
            for name, profile in numbers.items()
            if _is_mostly(profile, lambda n: n[:1].isdecimal())
        ],
    )
    return ("counts", counts) if counts else None


def _is_mostly(profile: Profile, fits: Callable[[str], bool]) -> bool:
    """A slip in a cell, such as n/a, does not change what a column is. A larger number does."""
    odd = {name: count for name, count in profile.counts.items() if not fits(name)}
    is_rare = sum(odd.values()) <= min(max(1, len(profile.cells) / 50), len(profile.cells) / 8)
    return is_rare and not any(map(str.isdecimal, odd))


def _is_count(name: str) -> bool:
    return _count(name) >= 0


def _count(name: str) -> int:
    """The whole number that a cell's key stands for, or -1."""
    value = float(name) if _AMOUNT.fullmatch(name) else _MARKS.get(name, -1)
    return int(value) if value < 1e6 and value == int(value) else -1


def _amounts(table: Table, names: Sequence[str], most: int | None = None) -> np.ndarray:
    """A column of whole numbers for each name, with -1 for an empty cell.

    With `most`, only the first rows are read, for a look at them, and a slip counts as empty.
    """
    amounts = np.full((min(len(table), most or len(table)), len(names)), -1, np.int32)
    for position, name in enumerate(names):
        cells = table.filled[name]
        cells = each(cells[cells.index < len(amounts)], key)
        codes, distinct = pd.factorize(cells)
        if not most and (odd := [c for c in distinct if not _is_count(c) and c not in BLANKS]):
            raise InputError(
                f"Row {table.numbers[cells.index[cells == odd[0]][0]]} has {quoted(odd[0])} in the "
                f"column {quoted(name)}, which is no mark and no count. Write 1 or 0, or a count."
            )
        values = [_count(cell) for cell in distinct]
        amounts[cells.index, position] = np.array(values, np.int32)[codes]
    return amounts


def _runs(count: int) -> Iterator[slice]:
    """Neighbouring columns, the longest run first. Up to four others may stand around them."""
    for size in range(count, max(1, count - 5), -1):
        yield from (slice(start, start + size) for start in range(count - size + 1))


def _answered(amounts: np.ndarray) -> np.ndarray | None:
    """The rows with an entry, unless zeros and gaps are mixed, as in annotators' columns."""
    amounts = amounts[(amounts >= 0).any(axis=1)]
    if len(amounts) < _FEWEST_ROWS or (
        (amounts == 0).any() and (amounts < 0).sum() > 1 + amounts.size / 50
    ):
        return None
    return np.maximum(amounts, 0)


def _one_hot(table: Table, names: list[str]) -> list[str]:
    amounts = _amounts(table, names, SAMPLE)
    exact, near = [], []
    for run in _runs(len(names)):
        if (marks := _answered(amounts[:, run])) is None:
            continue
        sums, is_all = marks.sum(axis=1), marks.shape[1] == len(names)
        single = (sums == 1).mean()
        if single == 1 and (is_all or (len(sums) >= 20 and marks.shape[1] > len(names) / 2)):
            exact.append(names[run])
        elif is_all and len(sums) >= 20:
            apart = sums.max() == 1 and single >= 0.5
            near += [names] * bool(apart or (single >= 0.8 and len(names) > 2))
    return next(iter(exact + near), [])


def _counts(table: Table, names: list[str]) -> list[str]:
    """Votes for one class are votes against the others, so a sum varies less than its parts."""
    amounts = _amounts(table, names, SAMPLE)
    likely = []
    for run in _runs(len(names)):
        counts = _answered(amounts[:, run])
        if counts is None or counts.max() < 2 or counts.min(axis=0).any():
            continue
        whole = np.maximum(amounts[:, run], 0).sum(axis=1)
        others = np.delete(amounts, run, axis=1)
        has_total = (others == whole[:, None]).all(axis=0).any() and counts.any(axis=0).sum() > 1
        sums = counts.sum(axis=1)
        opposed = sums.var() < counts.var(axis=0).sum() / 2
        if has_total or (opposed and (sums == np.median(sums)).mean() >= 0.9):
            return names[run]
        likely += [names[run]] * bool(opposed and len(sums) >= 20)
    if likely:
        raise Doubt(
            f"The columns {listed(likely[0])} look like counts of votes, one for each class.",
            {
                "If they are": {"layout": "counts", "labels": likely[0]},
                "If they are annotators": {"layout": "wide"},
            },
        )
    return []


def class_names(columns: Sequence[str]) -> dict[str, str]:
    """Each column's class: its name without what all share, such as `label_` or `_votes`."""
    start = re.sub(r"[^\W_]*$", "", os.path.commonprefix(list(columns)))  # noqa: RUF071
    end = re.sub(r"[^\W_]*$", "", os.path.commonprefix([name[::-1] for name in columns]))  # noqa: RUF071
    return {name: name[len(start) : len(name) - len(end)] or name for name in columns}


def chosen_classes(table: Table, classes: Mapping[str, str]) -> pd.Series:
    """Each row's marked class, or the list of them."""
    marks, names = _amounts(table, list(classes)), np.array(list(classes.values()), object)
    patterns, pattern = np.unique(
        np.clip(marks, -1, 1).astype(np.int8), axis=0, return_inverse=True
    )

    def spelled(row: np.ndarray) -> str:
        chosen = names[row > 0].tolist()
        if len(chosen) > 1:
            return json.dumps(chosen, ensure_ascii=False)
        return chosen[0] if chosen else NO_CHOICE * bool((row == 0).any())

    return pd.Series(pd.array([spelled(row) for row in patterns], dtype="str").take(pattern))


def counted_votes(table: Table, classes: Mapping[str, str]) -> pd.DataFrame:
    """A `row`, `annotator` and `label` for each vote. An item's votes are numbered at random."""
    classes = dict(sorted(classes.items()))
    counts = np.maximum(_amounts(table, list(classes)), 0)
    check_limit("labels", int(counts.sum(dtype=np.int64)))
    rows, labels = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(classes))
    labels = labels[np.lexsort((stream(0, "counted votes").random(len(rows)), rows))]
    nth = np.arange(len(rows)) - np.searchsorted(rows, rows)
    most = int(counts.sum(axis=1).max())
    voters = pd.array([f"vote {n:0{len(str(most))}}" for n in range(1, most + 1)], dtype="str")
    names = pd.array(list(classes.values()), dtype="str")
    return pd.DataFrame({"row": rows, "annotator": voters.take(nth), "label": names.take(labels)})
