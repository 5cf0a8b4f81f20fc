"""The words behind mistakes.

A *kind* of mistake is a true class and a wrong label. A *trigger* is a term whose texts have that
mistake more often than the other texts of their class. A *pattern* is a group of triggers that
occur together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import stats

from noisyag_core import messages
from noisyag_core.results import Result
from noisyag_core.stats.counts import NONE, count_pairs, one_hot, row_shares, wilson
from noisyag_core.stats.words import FEWEST_TEXTS, Terms, distinct, is_unspaced, parts_of

Basis = Literal["gold", "checks", "votes"]
"""Where the true classes come from: gold, a model that learned from checks, or the majority."""

FALSE_DISCOVERY_RATE = 0.05
_LEAST_EXCESS, _LEAST_RATIO = 0.1, 4
"""A trigger's rate is this much above its class's, or else this many times as high."""
_SUSPECTED_RATIO = 3
"""A model's own errors inflate its counts, so a suspicion needs this many times the usual rate."""
_SPLIT_LEVEL = 0.001
"""With votes alone, a trigger's texts must be split more often than usual at this level."""
_FRAGMENT = 0.8
"""A run of characters is a fragment of a longer one that has this share of its mistakes."""
_TOGETHER = 1 / 3
"""A word joins a pattern if this share of its mistakes also hold the pattern's first word."""
_UNDILUTED = 0.6
"""Its rate must also be this share of the first word's."""
_EXPLAINED = 0.5
"""A word starts no pattern if this share of its mistakes are in other patterns."""
_SHARED_LEVEL = 0.005
"""Both sides of a shared pattern pass Fisher's test at this level."""
_COUNTED = {"code": int, "label": int, "word": str} | dict.fromkeys(
    ("items", "mistakes", "theirs", "both"), int
)


@dataclass(frozen=True, eq=False)
class Pattern:
    """Some `words` that go with texts of the class `code` getting the wrong `label`.

    Attributes:
        kind: The mistake in words, as in "World, labelled Business".
        rows: The texts of the class that hold any of the words.
        wrong: Those of them that got the label.
        usual: The share of the whole class that got it.
    """

    code: int
    label: int
    kind: str
    words: list[str]
    rows: np.ndarray
    wrong: np.ndarray
    usual: float

    @property
    def rate(self) -> float:
        return len(self.wrong) / len(self.rows)

    @property
    def first_words(self) -> str:
        """Its three strongest words. Those such as "were" say little, and come last."""
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        words = sorted(distinct(self.words), key=lambda term: {*term.split()} <= ENGLISH_STOP_WORDS)
        return ", ".join(words[:3])

    @property
    def title(self) -> str:
        return f"{self.kind}: {self.first_words}"


@dataclass(frozen=True, eq=False, repr=False)
class Triggers(Result):
    """The triggers of one set of labels, and their patterns.

    Attributes:
        name: The labels, as a sentence calls them.
        labels, true: A class code for each text. A text with -1 in either is left out.
        misjudged: With votes alone, the share of the split votes that the wrong class may have won.
    """

    name: str
    classes: Sequence[Any]
    labels: np.ndarray
    true: np.ndarray
    terms: Terms
    basis: Basis = "gold"
    misjudged: float = 0.0

    @cached_property
    def counts(self) -> np.ndarray:
        """The texts by true class and label, shaped (classes, classes)."""
        return count_pairs(self.true, self.labels, len(self.classes))

    @property
    def mistakes(self) -> int:
        return int(self.counts.sum() - self.counts.trace())

    def rows_of_class(self, code: int) -> np.ndarray:
        return np.flatnonzero((self.true == code) & (self.labels != NONE))

    @cached_property
    def found(self) -> pd.DataFrame:
        """The triggers by their codes, the strongest first.

        Benjamini and Hochberg's rule over all kinds and terms decides which kinds have any trigger.
        The same rule within each of those kinds then picks its terms.
        """
        tests, tried = self._tests()
        kinds = ["code", "label"]
        wrong_labels = (self.counts > 0).sum(1) - (self.counts.diagonal() > 0)
        overall = _discoveries(tests, tried @ wrong_labels)
        kept = [
            _without_repeats(_discoveries(own, tried[code]))
            for (code, _), own in tests.merge(overall[kinds].drop_duplicates()).groupby(kinds)
        ]
        return pd.concat([tests[:0], *kept]).sort_values("p", kind="stable", ignore_index=True)

    def _tests(self) -> tuple[pd.DataFrame, np.ndarray]:
        """Take Fisher's one-sided test of each term that raises the rate of a mistake enough.

        Returns:
            Those tests by their p-values, and for each class how many terms could have been tested.
        """
        counts, size, in_class = self.counts, len(self.classes), self.counts.sum(1)
        rows = np.flatnonzero((self.true != NONE) & (self.labels != NONE))
        held, true = self.terms.held[rows], self.true[rows].astype(np.int64)
        by_class = (one_hot(true, size).T @ held).tocsr().sorted_indices()
        by_kind = (one_hot(true * size + self.labels[rows], size**2).T @ held).tocsr()
        pairs = by_kind.tocoo()
        code, label = np.divmod(pairs.row, size)
        code, label, term, mistakes = np.array([code, label, pairs.col, pairs.data], int)[
            :, (code != label) & (pairs.data > 1)
        ]
        items, usual = _entries(by_class, code, term), counts[code, label] / in_class[code]
        least = np.minimum(usual + _LEAST_EXCESS, usual * _LEAST_RATIO)
        if self.basis == "checks":
            least = usual * _SUSPECTED_RATIO
        is_raised = mistakes >= items * np.minimum(least, (1 + usual) / 2)
        if self.basis == "votes":
            # Where the majority is wrong, the words of the text's real class look like triggers.
            # So the texts that hold a term must also be split between the two classes, whichever
            # won, more often than the texts of either class are.
            own, other, texts = counts[code, label], counts[label, code], held.sum(0)[term]
            rate = np.maximum(
                (own + self.misjudged * other) / in_class[code],
                (other + self.misjudged * own) / in_class[label].clip(1),
            )
            of_either = items + _entries(by_class, label, term)
            expected = of_either * rate + (texts - of_either) * (own + other) / len(rows)
            split = mistakes + _entries(by_kind.sorted_indices(), label * size + code, term)
            is_raised &= stats.binom.sf(split - 1, texts, expected / texts) < _SPLIT_LEVEL
        tests = pd.DataFrame(
            {"code": code, "label": label, "term": term, "word": self.terms.names[term]}
            | {"items": items, "mistakes": mistakes, "usual": usual}
        )[is_raised & (items >= FEWEST_TEXTS)]
        tests["p"] = self._fisher(tests)
        return tests.sort_values(["p", "term"]), (by_class >= FEWEST_TEXTS).sum(1)

    def _fisher(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the chance of each row's `mistakes` or more among as many random `items`."""
        in_class = self.counts.sum(1)[rows["code"]]
        tables = [rows["mistakes"] - 1, in_class, (rows["usual"] * in_class).round(), rows["items"]]
        different, inverse = np.unique(tables, axis=1, return_inverse=True)
        return stats.hypergeom.sf(*different)[inverse]

    @cached_property
    def patterns(self) -> list[Pattern]:
        """The patterns, with the one that explains most mistakes first.

        The trigger whose rate is most surely high starts a pattern, and takes those that occur with
        it. A broad word, whose mistakes are mostly in patterns already, starts none.
        """
        found, patterns = self.found, []
        found = found.assign(low=wilson(found["mistakes"], found["items"])[0])
        by_rate = found.sort_values("low", ascending=False, kind="stable")
        for (code, label), own in by_rate.groupby(["code", "label"]):
            rows, kind = (
                self.rows_of_class(code),
                f"{self.classes[code]}, labelled {self.classes[label]}",
            )
            held = self.terms.held[rows][:, own["term"]].tocsc()
            is_wrong = self.labels[rows] == label
            in_mistakes, mistakes = held[is_wrong].T, own["mistakes"].to_numpy()
            rates = mistakes / own["items"].to_numpy()
            is_free, explained = np.ones(len(own), bool), np.zeros(is_wrong.sum())
            while is_free.any():
                first = is_free.argmax()
                is_together = in_mistakes @ in_mistakes[first].toarray() >= _TOGETHER * mistakes
                joins = is_free & is_together & (rates >= _UNDILUTED * rates[first])
                explained += in_mistakes.T @ joins
                is_free &= ~joins & (in_mistakes @ (explained > 0) < _EXPLAINED * mistakes)
                holding = np.unique(held[:, joins].indices)
                words = [*own["word"][joins].sort_index()]
                texts = rows[holding], rows[holding[is_wrong[holding]]]
                patterns.append(Pattern(code, label, kind, words, *texts, is_wrong.mean()))
        return sorted(patterns, key=lambda pattern: -len(pattern.wrong))

    @property
    def explained(self) -> float:
        """The share of all mistakes that are in some pattern."""
        return len({row for each in self.patterns for row in each.wrong}) / self.mistakes

    @property
    def reach(self) -> float:
        """The share of all texts that hold the words of some pattern of their class."""
        return len({row for each in self.patterns for row in each.rows}) / self.counts.sum()

    @property
    def finding(self) -> str:
        if not self.patterns:
            return messages.dependence.no_patterns(self.name, self.basis)
        return messages.dependence.patterns(self)

    def table(self) -> pd.DataFrame:
        """Each trigger, the strongest first.

        Of the `items` of the true `class` that hold the `word`, `mistakes` got the `label`. `usual`
        is the rate of that label in the whole class.
        """
        return self._named(self.found)

    def _named(self, rows: pd.DataFrame, *more: str) -> pd.DataFrame:
        classes = np.array(self.classes, object)
        named = pd.DataFrame({"class": classes[rows["code"]], "label": classes[rows["label"]]})
        figures = rows[["word", "items", "mistakes", "usual", *more]]
        return named.join(figures.reset_index(drop=True))


class Contrast:
    """Two sets of labels, on the texts that both have labelled.

    The words are those on which either set errs. That choice cannot favour a side, so McNemar's
    exact test may then ask of each word whether one side errs on it more often.

    Attributes:
        either: The triggers of the mistakes that either side made.
    """

    def __init__(self, own: Triggers, name: str, labels: np.ndarray) -> None:
        true = np.where((own.labels != NONE) & (labels != NONE), own.true, NONE)
        self.own = replace(own, true=true)
        self.other = replace(self.own, name=name, labels=labels)
        wrong = np.maximum(*(np.where(each == true, NONE, each) for each in (own.labels, labels)))
        self.either = replace(self.own, labels=np.where(wrong == NONE, true, wrong))

    def _compared(self, groups: list[tuple[int, int, str, np.ndarray]]) -> pd.DataFrame:
        """Count both sides' mistakes in some groups of texts: a class, a label, words and rows."""
        counted = []
        for code, label, word, rows in groups:
            own, other = self.own.labels[rows] == label, self.other.labels[rows] == label
            counted.append(
                (code, label, word, len(rows), own.sum(), other.sum(), (own & other).sum())
            )
        found = pd.DataFrame(counted, columns=[*_COUNTED]).astype(_COUNTED)
        first, second = found["mistakes"] - found["both"], found["theirs"] - found["both"]
        p = 2 * stats.binom.cdf(np.minimum(first, second), first + second, 0.5)
        cells = found["code"], found["label"]
        found = found.assign(
            p=p, usual=row_shares(self.own.counts)[cells], beside=found["theirs"] / found["items"]
        )
        theirs = found.assign(mistakes=found["theirs"], usual=row_shares(self.other.counts)[cells])
        is_shared = np.maximum(self.own._fisher(found), self.own._fisher(theirs)) < _SHARED_LEVEL
        differing = _discoveries(found.sort_values("p"), len(found)).index
        return found.assign(differs=found.index.isin(differing), is_shared=is_shared)

    def table(self) -> pd.DataFrame:
        """The words on which the sides differ, with the other side's rate as `beside`."""
        held, groups = self.either.terms.held.tocsc(), []
        for each in self.either.found.itertuples():
            rows = held[:, [each.term]].indices
            groups.append(
                (each.code, each.label, each.word, rows[self.own.true[rows] == each.code])
            )
        found = self._compared(groups).sort_values("p", kind="stable")
        return self.own._named(found[found["differs"]], "beside")

    @cached_property
    def sides(self) -> pd.DataFrame:
        """Each `pattern`, both sides' `rate`s, and `whose` it is: `own`, `other` or `shared`.

        A pattern is a side's own if that side errs on it more, and at least twice as often. One
        that is neither that nor more common than usual on both sides is left out.
        """
        patterns = self.either.patterns
        found = self._compared([(p.code, p.label, p.title, p.rows) for p in patterns])
        whose = {
            "own": found["differs"] & (found["mistakes"] >= 2 * found["theirs"]),
            "other": found["differs"] & (found["theirs"] >= 2 * found["mistakes"]),
            "shared": found["is_shared"],
        }
        return found.assign(
            pattern=patterns,
            rate=found["mistakes"] / found["items"],
            whose=np.select([*whose.values()], [*whose], ""),
        ).query("whose != ''")

    @property
    def finding(self) -> str:
        return messages.dependence.contrast(self.own.name, self.other.name, self.sides)


def _entries(matrix: Any, rows: Any, columns: Any) -> np.ndarray:
    """Read some entries of a sparse matrix. scipy gives a sparse result if none is asked for."""
    return matrix[rows, columns].astype(int) if len(rows) else np.zeros(0, int)


def _discoveries(tests: pd.DataFrame, tried: int) -> pd.DataFrame:
    """Apply Benjamini and Hochberg's rule to the best of `tried` tests, which are sorted by `p`."""
    ranks = np.arange(len(tests)) + 1
    return tests[: ranks[tests["p"] * tried <= FALSE_DISCOVERY_RATE * ranks].max(initial=0)]


def _without_repeats(found: pd.DataFrame) -> pd.DataFrame:
    """Drop the fragments of words, and each phrase or run that overlaps a stronger term."""
    mistakes = dict(zip(found["word"], found["mistakes"], strict=True))
    fragments = {
        part
        for term in filter(is_unspaced, mistakes)
        for part in parts_of(term) - {term}
        if mistakes[term] >= _FRAGMENT * mistakes.get(part, 0)
    }
    words = [term for term in mistakes if " " not in term and not is_unspaced(term)]
    return found[found["word"].isin(words + distinct(t for t in mistakes if t not in fragments))]
