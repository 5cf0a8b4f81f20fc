"""What a column's name and cells look like, and how columns relate in a sample of the rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import regex

from noisyag_core.data.limits import LIMITS
from noisyag_core.data.spelling import is_number, key
from noisyag_core.importing.cells import BLANKS, NAMED_VOTE, amount, as_list, each, entries
from noisyag_core.importing.table import ROLE_NAMES, Table, bare
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.stats.votes import Votes

SAMPLE = 5_000
"""A table is judged by about this many rows."""

ENOUGH = 20
"""Fewer items than this show a pattern too often by chance."""

PERSON = "annotator|annot|ann|rater|coder|worker|judge|labell?er|reviewer|expert|turker"
_NAMES = {
    "id": r"(.*_)?(u?u?id|idx|index|key|no|nr|num|number|ticket|item|hash)"
    r"|.*(item|doc|tweet|post)id",
    "who": rf"(.*_)?({PERSON}|user|participant|respondent|assessor|evaluator|contributor|grader"
    r"|who|by)s?(_?(id|name|email|idx|code)s?)?",
    "person": rf"(.*_)?({PERSON}|rule|lf|model|human|group|label|vote|[rawp])_?\d+(_.*)?"
    rf"|(.*_)?({PERSON})_(?!(id|name|age|gender)$).+",
    "label": r"(.*_)?(label|class|category|answer|annotation|rating|score|choice|winner|vote|code"
    r"|prediction|judge?ment|response|sentiment|intent|topic|tag|preference|verdict|decision"
    r"|target|star|y)s?(_?\d+)?",
    "question": r"(aspect|criterion|criteria|dimension|attribute|question|metric)(_(id|name))?",
    "property": r"(is|has)_.*|.{4,}(ness|ity|ency|ancy|ence|ance)(_score|_rating)?|q\d+.*",
    "gold": r"(.*_)?(gold|golden|truth|gt)(_.*)?|true_.+|y_true",
    "remark": r"(.*_)?(comments?|notes?|remarks?|reason(ing)?|rationale|explanation|justification"
    r"|parse)",
    "bookkeeping": r"(.*_)?(batch|fold|split|round|wave|week|day|month|year|page|source|lang"
    r"|language|country|channel|version|confidence|conf|length|seconds|duration|time|timestamp"
    r"|date|at|status)(_?(id|no|nr|num|number))?",
    "derived": r".*(major|consens|aggreg|plural|adjudic|resolv|combin|final|overall|winn|result"
    r"|agreed|merged|hard_label).*|(.*_)?(agg|mode|mv|maj|vote|voted|median|mean|avg)(_\D.*)?",
}
"""What a name suggests. It decides between columns that their structure does not tell apart."""

_PHRASE = regex.compile(r"\p{L}.*\s.*\p{L}|[^\x00-\u24ff]{4}", regex.DOTALL)
_TIME = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{2,4}\b[\dT :.+APMZUC-]*|.{0,20} \d\d?:\d\d:\d\d.{0,12}"
)
_JOINERS = "#|;,+&/ "
BOOLEANS = {"true": "1", "false": "0"}


@lru_cache(maxsize=LIMITS["columns"])
def words(name: str) -> str:
    """Return a column's name as `lower_case_words`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=Id$)", " ", bare(name))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def _value(cell: str) -> str:
    """Return what all spellings of a cell share. A long text goes by its start and its hash."""
    name = key(cell) if len(cell) < 200 else f"{cell[:200]} {hash(cell)}"
    return BOOLEANS.get(name, name)


class Column:
    """One column, judged by cells from all along it.

    Attributes:
        filled: All its cells that are not empty.
        cells: How often each of the judged cells occurs, as it was typed.
        has_gaps: Whether any of its cells is empty.
        is_label: Whether it has the standard name `label`, or names the classes of that column.
    """

    def __init__(self, name: str, filled: pd.Series, rows: int) -> None:
        self.name, self.filled, self.has_gaps = name, filled, len(filled) < rows
        self.cells = Counter(filled.iloc[:: 1 + len(filled) // SAMPLE].tolist())
        self.is_label = words(name) == "label"

    def named(self, *kinds: str) -> bool:
        """Return whether the name suggests one of these kinds. A whole sentence suggests none."""
        name = words(self.name)[:80]
        return name.count("_") < 8 and any(re.fullmatch(_NAMES[kind], name) for kind in kinds)

    @cached_property
    def is_list(self) -> bool:
        """Whether more than a stray cell is a list."""
        lists = sum(count for cell, count in self.cells.items() if as_list(cell))
        return lists > self.cells.total() / 50

    @cached_property
    def joiner(self) -> str:
        """What joins values that also occur alone or in another order, as in `billing#login`."""
        if self.is_list:
            return ","
        common = {key(cell): n for cell, n in self.cells.most_common(300) if len(cell) < 1000}
        for sign in _JOINERS:
            lists = [(entries(cell, sign), n) for cell, n in common.items() if sign in cell]
            free = {*common} | ({p[0] for p, _ in lists} & {p[-1] for p, _ in lists})
            free |= {part for parts, _ in lists for part in parts if parts.count(part) > 1}
            fits = free.intersection if sign in "#|;," else free.issuperset
            joined = [
                count
                for parts, count in lists
                if all(parts) and (fits(parts) or all(map(NAMED_VOTE.fullmatch, parts)))
            ]
            is_common = sum(joined) >= self.cells.total() / 50 and len(joined) > len(lists) / 2
            is_few = len({part for parts, _ in lists for part in parts}) <= 12
            if is_common and (sign in "#|;," or (len(joined) > 1 and is_few)):
                return sign
        return ""

    @cached_property
    def _lists(self) -> list[list[str]]:
        return [entries(cell, self.joiner) for cell in self.cells] if self.joiner else []

    @cached_property
    def holds_votes(self) -> bool:
        """Whether the cells list votes, which alone repeat a class or have a name before each."""
        several = [parts for parts in self._lists if len(parts) > 1]
        repeating = (len({*p}) < len(p) or all(map(NAMED_VOTE.fullmatch, p)) for p in several)
        return len(self.cells) > 1 and sum(repeating) > len(several) / 10

    @cached_property
    def is_nested(self) -> bool:
        """Whether some votes are themselves lists of labels."""
        return any(as_list(part) is not None for parts in self._lists for part in parts)

    @cached_property
    def has_places(self) -> bool:
        """Whether the lists are equally long, with a blank for whoever did not vote."""
        has_blanks = len(self.values) < len(self.counts)
        return has_blanks and len({*map(len, self._lists)}) == 1

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each value occurs, however it is spelled, and also inside lists."""
        counts: Counter[str] = Counter()
        for cell, count in self.cells.items():
            parts = entries(cell, self.joiner) if self.joiner else [cell]
            for part in (inner for p in parts for inner in entries(p)) if self.is_nested else parts:
                vote = self.holds_votes and NAMED_VOTE.fullmatch(part)
                counts[_value(vote[2] if vote else part)] += count
        return counts

    @cached_property
    def values(self) -> set[str]:
        """The distinct values, without the common spellings of no label."""
        return self.counts.keys() - {"", *BLANKS}

    @cached_property
    def is_numbers(self) -> bool:
        return bool(self.values) and all(map(is_number, self.values))

    @cached_property
    def is_amounts(self) -> bool:
        """Whether the cells are counts or marks, but for a rare slip."""
        odd = sum(self.counts[value] for value in self.values if np.isnan(amount(value)))
        total = self.counts.total()
        return bool(self.values) and odd <= min(max(1, total / 50), total / 8) and not self.joiner

    @cached_property
    def most(self) -> float:
        """The largest amount, where a mark is 1."""
        return max(np.nan_to_num([*map(amount, self.values)]), default=0)

    @property
    def is_rule(self) -> bool:
        """Whether it gives one class or abstains, as a labelling function does."""
        return len(self.values) == 1 and (self.has_gaps or len(self.counts) > 1)

    @property
    def is_mark(self) -> bool:
        """Whether each cell is a cross, or the like, or else blank."""
        return self.has_gaps and len(self.counts) == 1 == self.most

    @property
    def is_nearly_constant(self) -> bool:
        """Whether so few cells differ from the rest that annotators may never have met on one."""
        return 0 < self.counts.total() - max(self.counts.values()) < 5

    @cached_property
    def is_measure(self) -> bool:
        """Whether the cells are times, shares or means. Halves may be steps of a scale."""
        if all(map(_TIME.fullmatch, self.cells)):
            return True
        fractions = [v for v in self.values if "." in v] if self.is_numbers else []
        return any(v[-2:] != ".5" or self.most <= 1 or self.named("derived") for v in fractions)

    @cached_property
    def is_wordy(self) -> bool:
        """Whether most cells have several words."""
        phrases = sum(bool(_PHRASE.search(cell[:200])) for cell in self.cells)
        return phrases > len(self.cells) / 2 and not self.is_measure

    @cached_property
    def is_prose(self) -> bool:
        """Whether the cells are phrases, and either long or seldom repeated."""
        distinct, total = len(self.counts), self.counts.total()
        if not self.is_wordy or (self.joiner and not self.is_list):
            return False
        if self.is_list:
            return "token" in self.name.lower() or distinct > max(100, total / 5)
        spaces = np.median([cell.count(" ", 0, 200) for cell in self.cells])
        if self.named("who") and spaces < 3:
            return False  # People's names.
        seldom = distinct > total / 2 or distinct > max(30, total / 10)
        return bool(seldom or (distinct > 8 and spaces > 3))

    @cached_property
    def is_classes(self) -> bool:
        """Whether the cells come from a short list. A few cells can only be judged by length."""
        if self.is_prose or self.is_measure or self.is_counter or not self.values:
            return False
        if self.counts.total() <= ENOUGH:
            return max(map(len, self.counts)) <= 60
        return len(self.counts) <= min(LIMITS["classes"], 0.7 * self.counts.total())

    @cached_property
    def is_counter(self) -> bool:
        """Whether the cells count the rows, from 0 or from 1."""
        head = self.filled.iloc[:100].tolist()
        runs = ([str(n) for n in range(start, start + len(head))] for start in (0, 1))
        return len(head) > 4 and head in runs

    @property
    def is_code(self) -> bool:
        """Whether the cells could be ids: named so, or single words, or numbers of one length."""
        if self.is_wordy or self.is_measure or self.joiner or self.named("bookkeeping", "who"):
            return False
        is_regular = len({*map(len, self.cells)}) == 1 or not self.is_numbers
        return self.named("id") or (is_regular and len(self.cells) >= ENOUGH)

    def lists_the_voters_of(self, votes: "Column") -> bool:
        """Return whether its cells list as many distinct names as those of `votes` list votes."""
        pairs = zip(self.filled.iloc[:200], votes.filled.iloc[:200], strict=False)
        return not self.is_prose and all(
            len({*entries(names, votes.joiner)}) == len(entries(cell, votes.joiner))
            for names, cell in pairs
        )

    def fits(self, classes: Collection[str]) -> bool:
        """Return whether most of its cells are these classes or, among a handful of words, any."""
        known = sum(self.counts[value] for value in self.values if value in classes)
        if not known or self.is_measure or self.is_counter:
            return False
        is_few = self.counts.total() <= ENOUGH and not (self.is_numbers or self.is_prose)
        return is_few or 2 * known >= sum(self.counts[value] for value in self.values)


class Sample:
    """A table's columns, and some thousands of its rows in which to compare them.

    Attributes:
        table: The rows. They hold whole items, as far as those can be told before they are read.
        columns: Each column that has a cell, by name.
    """

    def __init__(self, whole: Table) -> None:
        filled = whole.filled.items()
        self.columns = {
            name: Column(name, cells, len(whole)) for name, cells in filled if len(cells)
        }
        self.table = whole if len(whole) <= SAMPLE else whole.take(self._rows(whole))
        self._codes: dict[str, np.ndarray] = {}
        self._values: dict[str, pd.Series] = {}

    def __len__(self) -> int:
        return len(self.table)

    def _rows(self, whole: Table) -> np.ndarray:
        step = 1 + len(whole) // SAMPLE
        varied = [c for c in self.columns.values() if len(c.cells) > 100 and not c.is_measure]
        varied.sort(key=lambda column: (column.named("who", "bookkeeping"), -len(column.cells)))
        named = [*(whole.tool.names("item") if whole.tool else ()), whole.named(ROLE_NAMES["item"])]
        for column in [*self.of(named), *varied][:4]:
            codes, distinct = pd.factorize(whole[column.name])
            if 10 * step < len(distinct) < len(whole):
                return np.flatnonzero(codes % step == 0)[: 4 * SAMPLE]
        return np.flatnonzero(np.arange(len(whole)) // 100 % step == 0)

    def of(self, names: Iterable[str]) -> list[Column]:
        """Return the columns with these names, skipping any that is absent or empty."""
        return [self.columns[name] for name in names if name in self.columns]

    def values(self, name: str) -> pd.Series:
        """Return a column's filled cells, each in one spelling, indexed by the row's position."""
        if name not in self._values:
            self._values[name] = each(self.table.filled[name], _value, object)
        return self._values[name]

    def codes(self, names: Iterable[str], groups: np.ndarray | None = None) -> np.ndarray:
        """Return a number for each row, the same where these columns and these groups are."""
        codes = np.zeros(len(self), np.int64) if groups is None else groups
        for name in names:
            if name not in self._codes:
                self._codes[name] = pd.factorize(self.table[name])[0]
            codes = pd.factorize(codes * len(self) + self._codes[name])[0]
        return codes

    def distinct(self, names: Iterable[str]) -> int:
        """Return how many combinations of cells these columns have."""
        return int(self.codes(names).max()) + 1

    def _sizes(self, names: Sequence[str]) -> np.ndarray:
        """Return how many rows have each combination, among those that fill the last column."""
        return np.bincount(self.codes(names)[self.table.filled[names[-1]].index])

    def repeats(self, names: Sequence[str]) -> int:
        """Return how many rows are like an earlier one in all these columns."""
        return int((self._sizes(names) - 1).clip(0).sum())

    def shared(self, names: Sequence[str]) -> float:
        """Return the share of the rows that are like any other in all these columns."""
        sizes = self._sizes(names)
        return float(sizes[sizes > 1].sum() / len(self))

    def varies(self, name: str, groups: np.ndarray) -> bool:
        """Return whether a column has two values within one of these groups of rows."""
        return varies_within(groups, self.values(name))

    def votes(self, names: Sequence[str], items: np.ndarray) -> Votes:
        """Return the columns as annotators, given each row's item."""
        cells = [self.values(name) for name in names]
        rows = items[np.concatenate([own.index for own in cells]).astype(np.int64)]
        who = np.repeat(np.arange(len(names)), [len(own) for own in cells])
        labels, classes = pd.factorize(np.concatenate([own.to_numpy() for own in cells]))
        order = np.argsort(rows, kind="stable")
        return Votes(rows[order], who[order], labels[order], len(self), len(names), len(classes))

    def alpha(self, names: Sequence[str], items: np.ndarray) -> float:
        """Return how well the columns agree, or NaN where they share too few items to tell."""
        votes = self.votes(names[:100], items)
        value = krippendorff_alpha(votes) if (votes.per_item > 1).sum() >= ENOUGH else None
        return np.nan if value is None else value


def varies_within(groups: np.ndarray, cells: pd.Series) -> bool:
    """Return whether two of these cells differ in one group. The cells are indexed by position."""
    codes, among = pd.factorize(cells)[0], groups[cells.index]
    last = np.zeros(len(groups) and groups.max() + 1, np.int64)
    last[among] = codes
    return bool((last[among] != codes).any())
