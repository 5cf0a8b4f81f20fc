"""What to do about each annotator, and what would follow from dropping them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.voting import by_people, with_a_vote
from noisyag_core.results import Result, plain
from noisyag_core.stats import advice
from noisyag_core.stats.accuracy import TRUE_CLASSES, Scores
from noisyag_core.stats.advice import ADVICE, KEEP, UNKNOWN
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import PRECISE
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.stats.votes import Votes

_DETAILED = 20
"""A summary has the details of at most this many annotators, the worst."""
_EXAMPLES = 3
_BEST_FIRST = ("checks", "gold", "others", "model")


@dataclass(frozen=True)
class Mistake:
    """An annotator's commonest confusion: `count` of their `out_of` items of one class.

    Unless it `is_certain`, `true` is only the class that the others, or a model, give those items.
    """

    true: str
    given: str
    count: int
    out_of: int
    items: pd.DataFrame
    is_certain: bool


@dataclass(frozen=True)
class Dropping:
    """What would change without some annotators. Each pair is a figure with them, then without.

    Attributes:
        unlabelled: The items that would be left with no label.
        changed: The other items whose leading classes would change, by a tie made or broken too.
        error: The majority's error against gold, on the items that keep a label.
    """

    labels: int
    unlabelled: int
    changed: int
    alpha: tuple[float | None, float | None]
    error: tuple[float, float] | None


@dataclass(frozen=True, eq=False, repr=False)
class Advice(Result):
    """Keep, retrain or drop, for each annotator.

    Attributes:
        evidence: The scores of this dataset's labels, on each basis that it allows.
        totals: For each question of the file, `stats.advice.totals` by basis and annotator.
    """

    dataset: Dataset
    evidence: tuple[Scores, ...]
    totals: Sequence[Mapping[str, pd.DataFrame]]

    @property
    def caveat(self) -> str:
        """What the advice rests on."""
        used = {*self._table.loc[self._table["advice"] != "unknown", "basis"]}
        bases = [basis for basis in self._bases if basis in used] or self._bases[:1]
        return messages.annotators.advice_rests_on(bases, bool(self.dataset.models))

    @cached_property
    def obstacle(self) -> str:
        """Why nobody can be judged, if that is so."""
        votes = self.dataset.votes()
        if self.dataset.anonymous:
            return messages.annotators.anonymous()
        if self._bases or not (votes.overlap or votes.are_rules):
            return ""
        return messages.annotators.needs_checks(votes.are_rules, votes.enough_overlap)

    def table(self) -> pd.DataFrame:
        """Return a row for each annotator, the worst first.

        `score` is their accuracy or their agreement, as `basis` says, and `peers` the expected one.
        """
        return self._table.drop(columns="flag").reset_index()

    @cached_property
    def _bases(self) -> list[str]:
        """The kinds of evidence, the best first. One that covers more questions is better."""
        covered = Counter(basis for question in self.totals for basis in question)
        return sorted(covered, key=lambda basis: (-covered[basis], _BEST_FIRST.index(basis)))

    @cached_property
    def _table(self) -> pd.DataFrame:
        """The advice by the best evidence, sharpened by the rest.

        Weaker evidence counts where the better leaves the matter open, or has not ruled out its
        graver advice. So a few checks never take away what the others' labels showed.
        """
        table, *weaker = map(self._judged, self._bases or ["others"])
        for other in weaker:
            is_graver = other["advice"] < table["advice"].clip(upper=UNKNOWN)
            settles = (other["advice"] == KEEP) | table["score"].isna()
            says_more = is_graver | (settles & (table["advice"] == UNKNOWN))
            table = table.mask(says_more & (other["advice"] >= table["worst"]), other, axis=0)
        table = table.drop(columns="worst").sort_values(["advice", "high"])
        return table.assign(
            advice=np.array(ADVICE)[table["advice"]],
            score=table["score"].where(table["high"] - table["low"] <= 2 * PRECISE),
        )

    def _judged(self, basis: str) -> pd.DataFrame:
        """Return the advice on one basis, from all the questions that have it."""
        found = [question[basis] for question in self.totals if basis in question]
        unscored = Scores(self.dataset.votes(), basis, np.full(len(self.dataset.annotations), NONE))
        own = named_totals(self.dataset, unscored)
        sums = pd.concat([own * 0, *found] if found else [own]).groupby("annotator").sum()
        table = advice.advise(sums, basis in TRUE_CLASSES, sums.index.isin(self.dataset.models))
        table.insert(1, "basis", basis)
        return table.loc[own.index]

    def named(self, *kinds: str) -> list[str]:
        """Return the annotators who get any of these kinds of advice, the worst first."""
        return self._table.index[self._table["advice"].isin(kinds)].tolist()

    @property
    def flags(self) -> np.ndarray:
        """For each annotator in the dataset's order, why they need a closer look, or nothing."""
        return self._table["flag"].reindex(self.dataset.annotators).to_numpy()

    def reason(self, annotator: str) -> str:
        """Return the advice for one annotator, with the figures behind it."""
        row = self._table.loc[annotator]
        is_scored = pd.notna(row["peers"] + row["low"])
        return self.obstacle or messages.annotators.reason(row if is_scored else None)

    def mistake(self, annotator: str) -> Mistake | None:
        """Return an annotator's commonest confusion in this dataset, with its texts."""
        number, classes = self.dataset.annotators.index(annotator), self.dataset.classes
        basis = self._table.loc[annotator, "basis"]
        if not (scores := next((each for each in self.evidence if each.basis == basis), None)):
            return None
        counts = scores.confusion(number)
        wrong = counts - np.diag(counts.diagonal())
        if not wrong.any():
            return None
        true, given = np.unravel_index(wrong.argmax(), wrong.shape)
        rows = scores.items_in(number, int(true), int(given))
        items = self.dataset.shown(rows)
        out_of = int(counts[true].sum())
        return Mistake(classes[true], classes[given], len(rows), out_of, items, scores.is_accuracy)

    def dropping(self, *annotators: str) -> Dropping:
        """Return what would change if these annotators' labels were left out."""
        before, gold, ordered = self.dataset.votes(), self.dataset.gold, self.dataset.ordered
        numbers = [self.dataset.annotators.index(name) for name in annotators]
        kept = ~np.isin(before.annotators, numbers)
        after = before.subset(kept)
        labelled = after.per_item > 0
        people = by_people(self.dataset)
        leaders = [_leaders(before, people, ordered), _leaders(after, people[kept], ordered)]
        changed = np.unique(
            np.setxor1d(leaders[0], leaders[1], assume_unique=True) // before.n_classes
        )
        scored = labelled & (gold != NONE)

        def error(cells: np.ndarray) -> float:
            """A tie among three classes is right a third of the time."""
            rows, classes = np.divmod(cells, before.n_classes)
            right = (classes == gold[rows]) / np.bincount(rows)[rows]
            return float(1 - right[scored[rows]].sum() / scored.sum())

        return Dropping(
            labels=int((~kept).sum()),
            unlabelled=int(((before.per_item > 0) & ~labelled).sum()),
            changed=int(labelled[changed].sum()),
            alpha=(krippendorff_alpha(before, ordered), krippendorff_alpha(after, ordered)),
            error=(error(leaders[0]), error(leaders[1])) if scored.any() else None,
        )

    @property
    def finding(self) -> str:
        groups = {kind: self.named(kind) for kind in ADVICE}
        return self.obstacle or messages.annotators.advice(groups, len(self.totals))

    def summary(self) -> dict[str, Any]:
        """`advice` for everyone and `advice_details` for the worst, both with the worst first."""
        details = {}
        for name in self.named("drop", "retrain")[:_DETAILED]:
            mistake = self.mistake(name)
            details[name] = {
                "reason": self.reason(name),
                "confusion": mistake and {**vars(mistake), "items": mistake.items[:_EXAMPLES]},
                "dropping": self.dropping(name),
            }
        verdicts = self._table["advice"].to_dict()
        return plain({"advice": verdicts, "advice_details": details})


def named_totals(dataset: Dataset, scores: Scores) -> pd.DataFrame:
    """Return the `totals` by annotator's name, which is what the questions of a file share."""
    return advice.totals(scores).set_axis(pd.Index(dataset.annotators, name="annotator"))


def _leaders(votes: Votes, people: np.ndarray, ordered: bool) -> np.ndarray:
    """Return each item's leading classes, as cells of the table of items by classes."""
    votes = votes.subset(with_a_vote(votes, people))
    score, best = votes.majority_score(ordered), np.zeros(votes.n_items, int)
    np.maximum.at(best, votes.rows, score)
    leading = score == best[votes.rows]
    return np.unique((votes.rows * votes.n_classes + votes.labels)[leading])
