"""A table of text cells: the form that every source takes before its columns get their roles."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from noisyag_core.data.spelling import key

ROLE_NAMES = {
    "item": ("item", "item_id", "id", "task", "task_id"),
    "text": ("text",),
    "gold": ("gold", "gold_label", "ground_truth", "true_label", "gt"),
    "annotator": ("annotator", "annotator_id", "worker", "worker_id", "rater", "rater_id", "coder"),
    "label": ("label",),
}
KNOWN_NAMES = frozenset(name for names in ROLE_NAMES.values() for name in names)
SOLE_ANNOTATOR = "label"
"""The annotator's name where a source gives none."""


def header_key(name: str) -> str:
    return key(name).replace(" ", "_")


@dataclass(frozen=True)
class Tool:
    """What a labelling tool's format says about the columns.

    Attributes:
        roles: The column of each role that it fixes. Beside the roles that a user can give, these
            are `seconds`, `revised` (when a label was last changed), `starred` (filled where a
            label is ground truth) and `returned` (the id of an item that was sent back).
        answers: The columns that may hold the annotators' answers. No other does.
        gold: The column of true answers for each of those.
    """

    roles: Mapping[str, str] = field(default_factory=dict)
    answers: tuple[str, ...] = ()
    gold: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Table:
    """A source's rows. Only filled cells are held, so a sparse table costs what is in it.

    Attributes:
        filled: Each column's cells that are not empty, indexed by the row's position.
        numbers: Each row's number in the source, for messages.
        vectors: The columns that hold lists of numbers, as arrays.
    """

    filled: Mapping[str, pd.Series]
    numbers: np.ndarray
    vectors: Mapping[str, np.ndarray] = field(default_factory=dict)
    tool: Tool = field(default_factory=Tool)
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self.filled)

    def __contains__(self, name: object) -> bool:
        return name in self.filled

    def __getitem__(self, name: str) -> pd.Series:
        """A whole column, with "" for an empty cell."""
        return self.filled[name].reindex(pd.RangeIndex(len(self)), fill_value="").rename(name)

    @property
    def cells(self) -> pd.DataFrame:
        """Every cell, indexed by the rows' numbers."""
        return self.frame(self).set_axis(self.numbers)

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self[name] for name in names}, pd.RangeIndex(len(self)))

    def by_key(self) -> dict[str, str]:
        return {header_key(name): name for name in self}

    def take(self, rows: np.ndarray) -> "Table":
        """The rows at these positions, which must not decrease."""
        copies = np.bincount(rows, minlength=len(self))
        first = np.cumsum(copies) - copies

        def taken(cells: pd.Series) -> pd.Series:
            old = cells.index.to_numpy()
            source = np.repeat(np.arange(len(old)), copies[old])
            nth = np.arange(len(source)) - np.searchsorted(source, source)
            return pd.Series(cells.array.take(source), first[old[source]] + nth)

        return replace(
            self,
            filled={name: taken(cells) for name, cells in self.filled.items()},
            numbers=self.numbers[rows],
            vectors={name: array[rows] for name, array in self.vectors.items()},
        )

    def head(self, count: int) -> "Table":
        return self.take(np.arange(min(count, len(self))))

    def without(self, names: Iterable[str]) -> "Table":
        dropped = set(names)
        return replace(self, filled={n: c for n, c in self.filled.items() if n not in dropped})

    def having(self, columns: Mapping[str, pd.Series]) -> "Table":
        """The table with these columns added or replaced."""
        filled = {name: cells[cells != ""].astype("str") for name, cells in columns.items()}
        return replace(self, filled={**self.filled, **filled})

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *filter(None, notes)))
