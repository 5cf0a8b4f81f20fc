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
ENOUGH = 20
"""Fewer items than this show a pattern too often by chance."""

PERSON = "annotator|annot|ann|rater|coder|worker|judge|labell?er|reviewer|expert|turker"
_NAMES = {
    "id": r"(.*_)?(u?u?id|idx|key|no|nr|num|number|ticket|item|hash)|.*(item|doc|tweet|post)id",
    "who": rf"(.*_)?({PERSON}|user|participant|respondent|assessor|evaluator|contributor|grader"
    r"|who|by)s?(_?(id|name|email|idx|code)s?)?",
    "person": rf"(.*_)?({PERSON}|rule|lf|model|human|group|label|vote|[rawp])_?\d+(_.*)?"
    rf"|(.*_)?({PERSON})_.+",
    "label": r"(.*_)?(label|class|category|answer|annotation|rating|score|choice|winner|vote|code"
    r"|prediction|judge?ment|response|sentiment|intent|topic|tag|preference|verdict|decision)s?",
    "question": r"(aspect|criterion|criteria|dimension|attribute|question|metric)(_(id|name))?",
    "property": r"(is|has)_.*|.{4,}(ness|ity|ency|ancy|ence|ance)(_score|_rating)?|q\d+.*",
    "gold": r"(.*_)?(gold|golden|truth|gt)(_.*)?|true_.+",
    "remark": r"(.*_)?(comments?|notes?|remarks?|reason(ing)?|rationale|explanation|justification"
    r"|parse)",
    "bookkeeping": r"(.*_)?(batch|fold|split|round|wave|week|day|month|year|page|source|lang"
    r"|language|country|channel|version|confidence|conf|length|seconds|duration|time|timestamp"
    r"|date|at|status)(_?(id|no|nr|num|number))?",
    "derived": r".*(major|consens|aggreg|plural|adjudic|resolv|combin|final|overall|winn|result"
    r"|agreed|merged|hard_label).*|(.*_)?(agg|mode|mv|maj|vote|voted|median|mean|avg)(_\D.*)?",
}
"""What a name suggests. A name ranks readings, and never removes one."""

_PHRASE = regex.compile(r"\p{L}.*\s.*\p{L}|[^\x00-\u24ff]{4}", regex.DOTALL)
_JOINERS = ("#", "|", ";", ",", "+", "&", "/", " ")
BOOLEANS = {"true": "1", "false": "0"}


@lru_cache(maxsize=LIMITS["columns"])
def words(name: str) -> str:
    """A name as `lower_case_words`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=Id$)", " ", bare(name))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def suggests(name: str, kind: str) -> bool:
    """A whole sentence, such as a text in the header, suggests nothing."""
    return name.count(" ") < 8 and re.fullmatch(_NAMES[kind], words(name)[:80]) is not None


def _value(cell: str) -> str:
    """What all spellings of a cell share. A long text goes by its start and its hash."""
    name = key(cell) if len(cell) < 200 else f"{cell[:200]} {hash(cell)}"
    return BOOLEANS.get(name, name)


class Profile:
    """One column, judged by cells from all along it."""

    def __init__(self, name: str, filled: pd.Series) -> None:
        self.name, self.filled = name, filled
        step = 1 + len(filled) // SAMPLE
        self.cells = Counter((filled.iloc[::step] if step > 1 else filled).tolist())

    def named(self, *kinds: str) -> bool:
        return any(suggests(self.name, kind) for kind in kinds)

    @cached_property
    def is_list(self) -> bool:
        return any(cell[0] == "[" and as_list(cell) for cell in self.cells)

    @cached_property
    def joiner(self) -> str:
        """What joins values that also occur alone or in another order, as in `billing#login`."""
        if self.is_list:
            return ","
        common = [(key(c), n) for c, n in self.cells.most_common(300) if len(c) < 1000]
        alone = {cell for cell, _ in common}
        for sign in (sign for sign in _JOINERS if any(sign in cell for cell in alone)):
            lists = [(entries(cell, sign), n) for cell, n in common if sign in cell]
            free = alone | ({p[0] for p, _ in lists} & {p[-1] for p, _ in lists})
            free |= {part for parts, _ in lists for part in parts if parts.count(part) > 1}
            fits = free.intersection if sign in "#|;" else free.issuperset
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
    def lists(self) -> list[list[str]]:
        return [entries(cell, self.joiner) for cell in self.cells]

    @cached_property
    def holds_votes(self) -> bool:
        """Only votes repeat a class in one cell, or have a name before each."""
        several = [parts for parts in self.lists if len(parts) > 1] if self.joiner else []
        repeating = (len({*p}) < len(p) or all(map(NAMED_VOTE.fullmatch, p)) for p in several)
        return sum(repeating) > len(several) / 10

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each value occurs, however it is spelled."""
        counts: Counter[str] = Counter()
        for cell, count in self.cells.items():
            for part in entries(cell, self.joiner) if self.joiner else [cell]:
                vote = self.holds_votes and NAMED_VOTE.fullmatch(part)
                counts[_value(vote[2] if vote else part)] += count
        return counts

    @cached_property
    def values(self) -> set[str]:
        return self.counts.keys() - {"", *BLANKS}

    @cached_property
    def is_numbers(self) -> bool:
        return bool(self.values) and all(map(is_number, self.values))

    @cached_property
    def is_amounts(self) -> bool:
        """Whether the cells are counts or marks, but for a rare slip."""
        odd = sum(self.counts[value] for value in self.values if np.isnan(amount(value)))
        total = self.counts.total()
        return bool(self.values) and odd <= min(max(1, total / 50), total / 8)

    @cached_property
    def is_measure(self) -> bool:
        """Whether the cells are shares or means. Halves may be steps of a scale."""
        fractions = [v for v in self.values if "." in v] if self.is_numbers else []
        is_share = all(0 <= float(value) <= 1 for value in self.values) if fractions else False
        return any(v[-2:] != ".5" or is_share or self.named("derived") for v in fractions)

    @cached_property
    def is_wordy(self) -> bool:
        return sum(bool(_PHRASE.search(cell[:200])) for cell in self.cells) > len(self.cells) / 2

    @cached_property
    def is_prose(self) -> bool:
        """Whether the cells are phrases, and either long or seldom repeated."""
        distinct, total = len(self.counts), self.counts.total()
        if not self.is_wordy or (self.joiner and not self.is_list) or self.named("bookkeeping"):
            return False
        if self.is_list:
            return "token" in self.name.lower() or distinct > max(100, total / 5)
        spaces = np.median([cell.count(" ", 0, 200) for cell in self.cells])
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
        head = self.filled.iloc[:100].tolist()
        runs = ([str(n) for n in range(start, start + len(head))] for start in (0, 1))
        return len(head) > 4 and head in runs

    def fits(self, classes: Collection[str]) -> bool:
        """Whether most of its cells are these classes or, among a handful of words, any."""
        known = sum(self.counts[value] for value in self.values if value in classes)
        if not known or self.is_measure or self.is_counter:
            return False
        is_few = self.counts.total() <= ENOUGH and not (self.is_numbers or self.is_prose)
        return is_few or 2 * known >= sum(self.counts[value] for value in self.values)


class Sample:
    """A table's columns, and some thousands of its rows in which to compare them.

    Attributes:
        table: The rows. They hold whole items, as far as those can be told before they are read.
        columns: The profile of each column that has a cell.
    """

    def __init__(self, whole: Table) -> None:
        self.columns = {name: Profile(name, c) for name, c in whole.filled.items() if len(c)}
        self.table = whole if len(whole) <= SAMPLE else whole.take(self._rows(whole))
        self._codes: dict[str, np.ndarray] = {}
        self._values: dict[str, pd.Series] = {}

    def __len__(self) -> int:
        return len(self.table)

    def _rows(self, whole: Table) -> np.ndarray:
        step = 1 + len(whole) // SAMPLE
        varied = [p for p in self.columns.values() if len(p.cells) > 100 and not p.is_measure]
        varied.sort(key=lambda p: (p.named("who", "bookkeeping"), -len(p.cells)))
        named = [*(whole.tool.names("item") if whole.tool else ()), whole.named(ROLE_NAMES["item"])]
        for name in [*filter(None, named), *(p.name for p in varied)][:4]:
            codes, distinct = pd.factorize(whole[name])
            if 10 * step < len(distinct) < len(whole):
                return np.flatnonzero(codes % step == 0)[: 4 * SAMPLE]
        return np.flatnonzero(np.arange(len(whole)) // 100 % step == 0)

    def values(self, name: str) -> pd.Series:
        """The filled cells in one spelling."""
        if name not in self._values:
            self._values[name] = each(self.table.filled[name], _value, object)
        return self._values[name]

    def codes(self, names: Iterable[str]) -> np.ndarray:
        """A number for each row, the same where these columns are."""
        codes = np.zeros(len(self), np.int64)
        for name in names:
            if name not in self._codes:
                self._codes[name] = pd.factorize(self.table[name])[0]
            codes = pd.factorize(codes * len(self) + self._codes[name])[0]
        return codes

    def distinct(self, names: Iterable[str]) -> int:
        return int(self.codes(names).max()) + 1

    def repeats(self, names: Sequence[str]) -> int:
        """How many of the rows that fill the last column are like an earlier one in all of them."""
        codes = self.codes(names)[self.table.filled[names[-1]].index]
        return len(codes) - len(np.unique(codes))

    def varies(self, name: str, groups: np.ndarray) -> bool:
        return varies_within(groups, self.values(name))

    def votes(self, names: Sequence[str], items: np.ndarray) -> Votes:
        """The columns as annotators of these items."""
        cells = [self.values(name) for name in names]
        rows = items[np.concatenate([own.index for own in cells]).astype(np.int64)]
        who = np.repeat(np.arange(len(names)), [len(own) for own in cells])
        labels, classes = pd.factorize(np.concatenate([own.to_numpy() for own in cells]))
        order = np.argsort(rows, kind="stable")
        return Votes(rows[order], who[order], labels[order], len(self), len(names), len(classes))

    def alpha(self, names: Sequence[str], items: np.ndarray) -> float:
        """How well the columns agree, or NaN where they share too few items to tell."""
        votes = self.votes(names[:100], items)
        value = krippendorff_alpha(votes) if (votes.per_item > 1).sum() >= 8 else None
        return np.nan if value is None else value


def varies_within(groups: np.ndarray, cells: pd.Series) -> bool:
    """Whether two of these cells differ in one group. The cells are indexed by position."""
    codes, among = pd.factorize(cells)[0], groups[cells.index]
    last = np.zeros(len(groups) and groups.max() + 1, np.int64)
    last[among] = codes
    return bool((last[among] != codes).any())


def against_majority(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """For each annotator: the votes that the others outvote, and those where they have no tie."""
    rows, annotators, _ = votes
    support, largest = votes.support, votes.largest_group[rows]
    leading = support == largest
    runner_up = np.zeros(votes.n_items, np.int64)
    np.maximum.at(runner_up, rows[~leading], support[~leading])
    tied = np.bincount(rows[leading], minlength=votes.n_items) > votes.largest_group
    rival = np.where(leading & ~tied[rows], runner_up[rows], largest)
    # Where two other classes tie, the others have no majority.
    rivals_tie = np.where(leading, support == 1, tied[rows]) & (votes.per_item[rows] > 2)
    decided = (rival != support - 1) & ~rivals_tie
    return (
        np.bincount(annotators[decided & (rival >= support)], minlength=votes.n_annotators),
        np.bincount(annotators[decided], minlength=votes.n_annotators),
    )


def beyond_chance(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """For each annotator: kappa against the others on the same items, and the number of items."""
    rows, annotators, labels = (column[votes.per_item[votes.rows] > 1] for column in votes)
    agreeing = (votes.support[votes.per_item[votes.rows] > 1] - 1) / (votes.per_item[rows] - 1)
    _, cell, own = np.unique(
        annotators * votes.n_classes + labels, return_inverse=True, return_counts=True
    )
    items = np.bincount(annotators, minlength=votes.n_annotators)
    totals = np.bincount(labels, minlength=votes.n_classes)
    chance = (totals[labels] - own[cell]) / np.maximum(len(rows) - items[annotators], 1)
    gained, possible = (
        np.bincount(annotators, values, votes.n_annotators)
        for values in (agreeing - chance, 1 - chance)
    )
    return gained / np.where(possible > 1e-9, possible, np.nan), items
