"""What a column's cells look like."""

import re
from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd
import regex

from noisyag_core.data.limits import LIMITS
from noisyag_core.data.spelling import is_number, key
from noisyag_core.importing.table import header_key

SAMPLE = 20_000
BLANKS = ("na", "n/a", "#n/a", "nan", "null", "-", "-1")
"""Common ways to write an empty cell."""

_PHRASE = regex.compile(r"\p{L}.*\s.*\p{L}|[^\x00-\u24ff]{4}")
_BOOKKEEPING = re.compile(
    r"(batch|fold|split|round|wave|week|day|month|year|page|source|lang|language|country|version"
    r"|confidence|length|seconds|duration|time)(_?(id|no|nr|num|number))?"
)


class Profile:
    def __init__(self, filled: pd.Series) -> None:
        self.filled = filled
        step = 1 + len(filled) // SAMPLE
        self.cells: list[str] = (filled.iloc[::step] if step > 1 else filled).tolist()

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each name occurs, however it is spelled. A long text goes by its start."""
        counts: Counter[str] = Counter()
        for cell, count in Counter(self.cells).items():
            counts[key(cell) if len(cell) < 200 else f"{cell[:200]} {hash(cell)}"] += count
        return counts

    @cached_property
    def is_numbers(self) -> bool:
        return all(map(is_number, self.counts))

    @cached_property
    def is_prose(self) -> bool:
        """Whether the cells are phrases that seldom repeat."""
        if len(self.counts) <= min(30, len(self.cells) / 2):
            return False
        return sum(bool(_PHRASE.search(name)) for name in self.counts) > len(self.counts) / 2

    @cached_property
    def is_classes(self) -> bool:
        """Whether the cells come from a short list. A few cells can only be judged by length."""
        if len(self.cells) <= 20:
            return bool(self.cells) and max(map(len, self.cells)) <= 60
        return len(self.counts) <= min(LIMITS["classes"], 0.7 * len(self.cells))

    @property
    def is_counter(self) -> bool:
        if len(self.cells) <= 4 or self.cells[0] not in ("0", "1"):
            return False
        start = int(self.cells[0])
        return all(cell == str(number) for number, cell in enumerate(self.cells, start))

    def share_in(self, classes: set[str]) -> float:
        known = sum(count for name, count in self.counts.items() if name in classes)
        return known / max(1, len(self.cells))

    def fits(self, share: float) -> bool:
        """Whether this share of known classes makes it a column of labels.

        Most cells must be, or, among a handful of words, any.
        """
        few = len(self.cells) <= 20 and not self.is_numbers
        return share >= 0.5 or (few and share > 0 and not self.is_prose)


def is_bookkeeping(name: str) -> bool:
    """Whether a column's name is that of a fact about the work, and not of an annotator."""
    return _BOOKKEEPING.fullmatch(header_key(name)) is not None


def varies_within(groups: np.ndarray, cells: pd.Series) -> bool:
    """Whether two of these cells differ in one group. The cells are indexed by position."""
    codes, among = pd.factorize(cells)[0], groups[cells.index]
    last = np.zeros(len(groups) and groups.max() + 1, np.int64)
    last[among] = codes
    return bool((last[among] != codes).any())


def kappa(first: pd.Series, second: pd.Series) -> float:
    """Cohen's kappa of two columns' filled cells, or NaN where they share fewer than eight rows."""
    one, other = first.iloc[:SAMPLE].align(second.iloc[:SAMPLE], join="inner")
    pairs = [(key(a), key(b)) for a, b in zip(one.tolist(), other.tolist(), strict=True)]
    if len(pairs) < 8:
        return np.nan
    left, right = (Counter(side) for side in zip(*pairs, strict=True))
    chance = sum(count * right[name] for name, count in left.items()) / len(pairs) ** 2
    agreed = sum(a == b for a, b in pairs) / len(pairs)
    return (agreed - chance) / (1 - chance) if chance < 1 else np.nan
