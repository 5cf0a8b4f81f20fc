"""What to do about each annotator, and what would follow from dropping them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.voting import by_people, with_a_vote
from noisyag_core.results import Result, plain
from noisyag_core.stats import advice
from noisyag_core.stats.accuracy import Scores
from noisyag_core.stats.advice import ADVICE, DROP, RETRAIN, UNKNOWN
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.knowledge import Basis
from noisyag_core.stats.ordinal import median_merit
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.stats.votes import Votes
from noisyag_core.wording import counted, figure, listed, percent, quoted

WORDS = {**{name: name for name in ADVICE}, UNKNOWN: "too few labels scored"}
_DETAILED = 20
"""A summary has the details of at most this many annotators, the worst."""
_EXAMPLES = 3
_UNMEASURED = "and is not measured: a mistake that annotators share counts as right."
_RESTS_ON = {
    "gold": "The advice rests on accuracy against gold.",
    "checks": "The advice rests on the checks. More of them settle more annotators.",
    "disagreement": f"The advice rests on agreement with the other annotators, {_UNMEASURED}",
    "model": f"The advice rests on agreement with a model of the texts, {_UNMEASURED}",
    "none": "Advice needs gold, checks, or items with several labels.",
}


@dataclass(frozen=True)
class Mistake:
    """An annotator's commonest confusion: `count` of their `out_of` items of one class."""

    true: str
    given: str
    count: int
    out_of: int
    items: pd.DataFrame

    def __str__(self) -> str:
        return (
            f"Most often labels {quoted(self.true)} as {quoted(self.given)}: "
            f"{self.count:,} of {counted(self.out_of, 'such item')}."
        )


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

    def __str__(self) -> str:
        said = (
            f"Without these {counted(self.labels, 'label')}, the majority changes on "
            f"{counted(self.changed, 'item')}."
        )
        if self.unlabelled:
            said += f" {counted(self.unlabelled, 'item')} would have no label left."
        if None not in self.alpha:
            said += f" α goes from {figure(self.alpha[0])} to {figure(self.alpha[1])}."
        if self.error:
            said += " The majority's error against gold goes from {} to {}.".format(
                *map(percent, self.error)
            )
        return said


@dataclass(frozen=True, eq=False, repr=False)
class Advice(Result):
    """Keep, retrain or drop, for each annotator. It reads the intervals of their `scores`."""

    dataset: Dataset
    scores: Scores
    basis: Basis

    @property
    def caveat(self) -> str:
        """What the advice rests on."""
        return _RESTS_ON[self.basis]

    @cached_property
    def obstacle(self) -> str:
        """Why nobody can be judged, if that is so."""
        if self.dataset.anonymous:
            return "These votes name no annotators, so there is no advice for any."
        if self.basis == "disagreement" and len(self.dataset.annotators) < 3:
            return (
                "With fewer than three annotators, disagreement cannot show who is wrong. "
                "Check some labels in Review to get advice."
            )
        return ""

    def table(self) -> pd.DataFrame:
        """A row for each annotator, the worst first. `peers` is the accuracy that is expected."""
        return self._table

    @cached_property
    def _table(self) -> pd.DataFrame:
        votes, scores = self.dataset.votes(), self.scores.table
        judged = (scores["scored"] >= advice.FEWEST) & (not self.obstacle)
        accuracy, low, high = scores[["accuracy", "low", "high"]].where(judged).to_numpy(float).T
        guess = advice.guessing(votes, self.scores.true)
        peers = advice.typical(accuracy) - advice.handicap(votes, self.dataset.gold)
        table = pd.DataFrame({"annotator": self.dataset.annotators})
        table["advice"] = advice.advise(low, high, guess, peers)
        table = table.join(scores[["labels", "accuracy", "low", "high"]])
        table = table.assign(peers=peers, guessing=guess)
        order = np.lexsort((table["high"], [ADVICE.index(each) for each in table["advice"]]))
        return table.iloc[order].reset_index(drop=True)

    def named(self, *kinds: str) -> list[str]:
        """The annotators who get any of these kinds of advice, the worst first."""
        return self._table.loc[self._table["advice"].isin(kinds), "annotator"].tolist()

    @property
    def flags(self) -> np.ndarray:
        """For each annotator in the dataset's order, why they need a closer look, or nothing."""
        own = self.scores.table["flag"]
        behind = [np.isin(self.dataset.annotators, self.named(kind)) for kind in (DROP, RETRAIN)]
        return np.select([own != "", *behind], [own, "far behind peers", "behind peers"], "")

    def reason(self, annotator: str) -> str:
        """The advice for one annotator, with the figures behind it."""
        row = self._table.set_index("annotator").loc[annotator]
        if self.obstacle or pd.isna(row["peers"] + row["low"]):
            return self.obstacle or "Too few labels can be scored."
        return (
            f"{WORDS[row['advice']].capitalize()}: accuracy is {percent(row['accuracy'], 0)} "
            f"({percent(row['low'], 0)} to {percent(row['high'], 0)}), where "
            f"peers score {percent(row['peers'], 0)} and guessing {percent(row['guessing'], 0)}."
        )

    def mistake(self, annotator: str) -> Mistake | None:
        """Their commonest confusion, with its texts."""
        number, classes = self.dataset.annotators.index(annotator), self.dataset.classes
        counts = self.scores.confusion(number)
        wrong = counts - np.diag(counts.diagonal())
        if not wrong.any():
            return None
        true, given = np.unravel_index(wrong.argmax(), wrong.shape)
        rows, annotators, labels = self.dataset.votes()
        rows = rows[(annotators == number) & (self.scores.true == true) & (labels == given)]
        items = self.dataset.items.iloc[rows][["item", "text"]]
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
        said = [
            f"{kind.capitalize()} {listed(groups[kind], 3)}"
            + f" ({len(groups[kind]):,} in all)" * (len(groups[kind]) > 3)
            + "."
            for kind in (DROP, RETRAIN)
            if groups[kind]
        ]
        unknown = counted(len(groups[UNKNOWN]), "annotator has", "annotators have")
        if len(groups[UNKNOWN]) == len(self._table):
            return self.obstacle or "No annotator has enough scored labels for advice."
        said = said or ["No annotator is clearly behind the others."]
        return " ".join(
            said + [f"{unknown} too few labels scored to tell."] * bool(groups[UNKNOWN])
        )

    def sentences(self, most: int = 5) -> list[str]:
        """The finding, and a paragraph on each of the worst."""
        said = [f"{self.finding} {self.caveat}"] * bool(self.dataset.annotators)
        for name in self.named(DROP, RETRAIN)[:most]:
            parts = [f"{quoted(name)}.", self.reason(name)]
            if mistake := self.mistake(name):
                parts.append(str(mistake))
                if self.dataset.has_texts:
                    parts.append(f"For example: {listed(mistake.items['text'].head(2))}.")
            said.append(" ".join([*parts, str(self.dropping(name))]))
        return said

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
    merit, best = median_merit(votes) if ordered else votes.support, np.zeros(votes.n_items, int)
    np.maximum.at(best, votes.rows, merit)
    leading = merit == best[votes.rows]
    return np.unique((votes.rows * votes.n_classes + votes.labels)[leading])
