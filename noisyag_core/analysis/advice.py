"""What to do about each annotator, and what would follow from dropping them."""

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
from noisyag_core.stats.accuracy import Scores
from noisyag_core.stats.advice import ADVICE, DROP, RETRAIN, UNKNOWN
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import PRECISE
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.stats.votes import Votes

_DETAILED = 20
"""A summary has the details of at most this many annotators, the worst."""
_EXAMPLES = 3


@dataclass(frozen=True)
class Mistake:
    """An annotator's commonest confusion: `count` of their `out_of` items of one class."""

    true: str
    given: str
    count: int
    out_of: int
    items: pd.DataFrame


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
        evidence: The best scores first. An annotator is judged by the first whose interval settles
            the matter, so a few checks never take away what the others' labels showed.
    """

    dataset: Dataset
    evidence: tuple[Scores, ...]

    @property
    def caveat(self) -> str:
        """What the advice rests on."""
        used = self._table.loc[self._table["advice"] != UNKNOWN, "basis"].tolist()
        bases = [each.basis for each in self.evidence]
        return messages.annotators.advice_rests_on(
            bases=[b for b in bases if b in used] or bases[:1]
        )

    @cached_property
    def obstacle(self) -> str:
        """Why nobody can be judged, if that is so."""
        if self.dataset.anonymous:
            return messages.annotators.anonymous()
        if not self.evidence and self.dataset.votes().overlap and len(self.dataset.annotators) < 3:
            return messages.annotators.only_two()
        return ""

    def table(self) -> pd.DataFrame:
        """A row for each annotator, the worst first.

        `score` is their accuracy or their agreement, as `basis` says, and `peers` the expected one.
        """
        return self._table

    @cached_property
    def _table(self) -> pd.DataFrame:
        unscored = Scores(self.dataset.votes(), "", np.full(len(self.dataset.annotations), NONE))
        table, *rest = map(self._judged, self.evidence or [unscored])
        for other in rest:
            says_more = (other["advice"] != UNKNOWN) | table["score"].isna()
            table = table.mask((table["advice"] == UNKNOWN) & says_more, other, axis=0)
        order = np.lexsort((table["high"], [ADVICE.index(each) for each in table["advice"]]))
        return table.iloc[order].reset_index(drop=True)

    def _judged(self, scores: Scores) -> pd.DataFrame:
        votes, table = self.dataset.votes(), scores.table
        judged = (table["scored"] >= advice.FEWEST) & (not self.dataset.anonymous)
        share, low, high = table[["share", "low", "high"]].where(judged).to_numpy(float).T
        guess = advice.guessing(votes, scores.true)
        peers = advice.typical(share) - advice.handicap(votes, self.dataset.gold)
        columns = {
            "annotator": self.dataset.annotators,
            "advice": advice.advise(low, high, guess, peers),
            "basis": scores.basis,
            "labels": table["labels"],
            "score": table["share"].where(table["high"] - table["low"] <= 2 * PRECISE),
        }
        return (
            pd.DataFrame(columns).join(table[["low", "high"]]).assign(peers=peers, guessing=guess)
        )

    def _scores_of(self, annotator: str) -> Scores | None:
        basis = self._table.set_index("annotator").loc[annotator, "basis"]
        return next((each for each in self.evidence if each.basis == basis), None)

    def named(self, *kinds: str) -> list[str]:
        """The annotators who get any of these kinds of advice, the worst first."""
        return self._table.loc[self._table["advice"].isin(kinds), "annotator"].tolist()

    @property
    def flags(self) -> np.ndarray:
        """For each annotator in the dataset's order, why they need a closer look, or nothing."""
        own = np.full(len(self.dataset.annotators), "", object)
        for scores in reversed(self.evidence):
            if scores.basis != "checks":  # Its classes are estimates, which flatter the labels.
                own = np.where(scores.table["scored"] >= advice.FEWEST, scores.table["flag"], own)
        behind = [np.isin(self.dataset.annotators, self.named(kind)) for kind in (DROP, RETRAIN)]
        return np.select([own != "", *behind], [own, "far behind peers", "behind peers"], "")

    def reason(self, annotator: str) -> str:
        """The advice for one annotator, with the figures behind it."""
        row = self._table.set_index("annotator").loc[annotator]
        is_scored = pd.notna(row["peers"] + row["low"])
        return self.obstacle or messages.annotators.reason(row if is_scored else None)

    def mistake(self, annotator: str) -> Mistake | None:
        """Their commonest confusion, with its texts."""
        number, classes = self.dataset.annotators.index(annotator), self.dataset.classes
        if (scores := self._scores_of(annotator)) is None:
            return None
        counts = scores.confusion(number)
        wrong = counts - np.diag(counts.diagonal())
        if not wrong.any():
            return None
        true, given = np.unravel_index(wrong.argmax(), wrong.shape)
        rows, annotators, labels = self.dataset.votes()
        rows = rows[(annotators == number) & (scores.true == true) & (labels == given)]
        items = self.dataset.shown(rows)
        return Mistake(classes[true], classes[given], len(rows), int(counts[true].sum()), items)

    def dropping(self, *annotators: str) -> Dropping:
        """What would change if these annotators' labels were left out."""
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
        return self.obstacle or messages.annotators.advice(groups)

    def summary(self) -> dict[str, Any]:
        """`advice` for everyone and `advice_details` for the worst, both with the worst first."""
        details = {}
        for name in self.named(DROP, RETRAIN)[:_DETAILED]:
            mistake = self.mistake(name)
            details[name] = {
                "reason": self.reason(name),
                "confusion": mistake and {**vars(mistake), "items": mistake.items[:_EXAMPLES]},
                "dropping": self.dropping(name),
            }
        verdicts = dict(self._table[["annotator", "advice"]].to_numpy())
        return plain({"advice": verdicts, "advice_details": details})


def _leaders(votes: Votes, people: np.ndarray, ordered: bool) -> np.ndarray:
    """Each item's leading classes, as cells of the table of items by classes."""
    votes = votes.subset(with_a_vote(votes, people))
    score, best = votes.majority_score(ordered), np.zeros(votes.n_items, int)
    np.maximum.at(best, votes.rows, score)
    leading = score == best[votes.rows]
    return np.unique((votes.rows * votes.n_classes + votes.labels)[leading])
