"""Do the models make the same mistakes? The overlap of their errors, and that of the people's."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.judges.ranking import AnswerKey
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.voting import by_people
from noisyag_core.results import Result
from noisyag_core.stats import judges
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval, Sample, Superpopulation, ends
from noisyag_core.stats.votes import Votes

FEWEST = 30
"""No overlap is given on fewer known items."""
MOST_PAIRED = 10
"""A larger group is given one error rate, since its members' own rates then hardly matter."""


@dataclass(frozen=True)
class Overlap:
    """How often two members of a group are wrong on one item.

    Attributes:
        items: The items that two of them labelled, and whose class is known.
        independent: What `both_wrong` would be if each erred alone, at their own rate.
        same_label: Of the times that both are wrong, the share with the same wrong label.
    """

    items: int
    both_wrong: Interval
    independent: float
    ratio: float
    same_label: float

    @property
    def beyond_chance(self) -> bool:
        return ends(self.both_wrong)[1] > self.independent


def measure_overlap(votes: Votes, sample: Sample | Superpopulation) -> Overlap | None:
    """Measure the overlap among these votes, unless too few of their items have a known class."""
    votes = votes.subset(votes.per_item[votes.rows] > 1)
    rows = np.unique(votes.rows)
    items = int((sample.known[rows] != NONE).sum())
    if items < FEWEST or not (both := sample.mean(rows, judges.both_wrong(votes)[rows])):
        return None
    rates = np.full(votes.n_annotators, ends(sample.mean(rows, judges.wrong(votes)[rows]))[0])
    if len(members := np.unique(votes.annotators)) <= MOST_PAIRED:
        for member in members:
            own = votes.annotators == member
            if right := sample.agreement(votes.rows[own], votes.labels[own]):
                rates[member] = 1 - right.value
    independent = float(judges.if_independent(votes, rates)[rows].mean())
    alike = ends(sample.mean(rows, judges.wrong_alike(votes)[rows]))[0]
    ratio = both.value / independent if independent > 0 else np.nan
    return Overlap(
        items, both, independent, ratio, min(1, alike / both.value) if both.value else np.nan
    )


@dataclass(frozen=True, repr=False)
class SharedErrors(Result):
    """The overlap of errors among the models and among the people, by one yardstick.

    People cannot be scored against a majority in which they vote, because two of three are then
    hardly ever wrong together. So without checks, half of each item's people are drawn as its
    referees. They score the models and the other people alike.
    """

    dataset: Dataset
    key: AnswerKey
    seed: int

    @cached_property
    def _tie_break(self) -> np.ndarray:
        drawn = self.dataset.stream(self.seed, "referees", over="votes")
        return drawn.random(len(self.dataset.annotations))

    @cached_property
    def _referees(self) -> np.ndarray:
        """Marks the referees' votes. With checks there are none."""
        votes, human = self.dataset.votes(), by_people(self.dataset)
        if self.key.basis == "checks":
            return np.zeros_like(human)
        rank = (
            pd.Series(np.where(human, self._tie_break, np.nan))
            .groupby(votes.rows)
            .rank()
            .to_numpy()
        )
        return rank <= (votes.subset(human).per_item // 2).clip(1)[votes.rows]

    @cached_property
    def _sample(self) -> Sample | Superpopulation:
        if self.key.basis == "checks":
            return self.key.sample
        panel = self.dataset.votes().subset(self._referees)
        return Superpopulation(
            panel.majority(self.dataset.ordered, self._tie_break[self._referees])
        )

    def _among(self, kept: np.ndarray) -> Overlap | None:
        return measure_overlap(self.dataset.votes().subset(kept & ~self._referees), self._sample)

    @cached_property
    def groups(self) -> dict[str, Overlap | None]:
        people = by_people(self.dataset)
        return {"models": self._among(~people), "people": self._among(people)}

    def table(self) -> pd.DataFrame:
        """Return a row for the models and one for the people, where each can be measured."""
        return self._table("among", self.groups)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row for each pair of the first models."""
        names, who = self.dataset.annotators, self.dataset.votes().annotators
        found = {
            " and ".join(pair): self._among(np.isin(who, [names.index(name) for name in pair]))
            for pair in combinations(self.dataset.models[:MOST_PAIRED], 2)
        }
        return self._table("pair", found).sort_values("ratio", ascending=False, ignore_index=True)

    @property
    def finding(self) -> str:
        return messages.judges.overlap(self.groups, FEWEST, self.key.basis == "checks")

    @property
    def notes(self) -> tuple[str, ...]:
        if not any(self.groups.values()):
            return ()
        notes = [messages.judges.hard_items()]
        if has_referees := bool(self._referees.any()):
            notes.append(messages.judges.referees())
        if not self.groups["people"] and by_people(self.dataset).any():
            notes.append(messages.judges.few_people(fewest=FEWEST, has_referees=has_referees))
        return tuple(notes)

    @property
    def column(self) -> str:
        """What the overlap is called. To differ from the referees need not be a mistake."""
        return "both_wrong" if self.key.basis == "checks" else "both_differ"

    def _table(self, first: str, found: dict[str, Overlap | None]) -> pd.DataFrame:
        rows = [
            (
                name,
                each.items,
                *ends(each.both_wrong),
                each.independent,
                each.ratio,
                each.same_label,
            )
            for name, each in found.items()
            if each
        ]
        names = ["items", self.column, "low", "high", "independent", "ratio", "same_label"]
        return pd.DataFrame(rows, columns=[first, *names])
