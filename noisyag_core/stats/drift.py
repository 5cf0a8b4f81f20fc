"""Tests for a slice in which the team's labels, or one annotator's, are worse than elsewhere.

Each label has a score from 0 to 1, such as whether it matches gold. A slice's mean is compared with
that of the other slices and, where slices are in order, with that of the earlier ones. The null
hypothesis is that scores were dealt to slices at random. The permutation distribution of a slice's
sum has known moments, and a Pearson type III curve through the first three gives its tail. A normal
curve would raise false alerts wherever mistakes are rare.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy  # Its `stats` loads on first use. That takes a second, and advice needs none of it.

from noisyag_core.stats.counts import NONE, share
from noisyag_core.stats.votes import Votes

TEAM = NONE
"""Stands for all annotators together."""
LEVEL = 0.05
"""The most that the chance of any false alert may be, over all comparisons."""
FEWEST = 10
"""A comparison needs this many scores on each side."""
SMALLEST_FALL = 0.02
"""A fall that is smaller raises no alert, however certain it is."""


@dataclass(frozen=True, eq=False)
class Marks:
    """Each vote's score: whether it is its item's class in `true`, which is -1 where unknown.

    Without `true`, it is the share of the item's other votes that agree.
    """

    votes: Votes
    true: np.ndarray | None = None

    @cached_property
    def own(self) -> np.ndarray:
        """NaN for a vote that cannot be scored."""
        rows, _, labels = self.votes
        if self.true is None:
            return share(self.votes.support - 1, self.votes.per_item[rows] - 1)
        return np.where(self.true[rows] == NONE, np.nan, labels == self.true[rows])

    def of_rest(self, groups: np.ndarray) -> np.ndarray:
        """For each vote, the mean score on its item if the votes of its group were not there."""
        rows = self.votes.rows
        cells = np.unique(rows * (groups.max(initial=0) + 1) + groups, return_inverse=True)[1]
        rest = self.votes.per_item[rows] - np.bincount(cells)[cells]
        if self.true is not None:
            hits = np.bincount(rows, self.own)[rows] - np.bincount(cells, self.own)[cells]
            return share(hits, rest)
        allies, allies_in_group = (
            self.votes.support - 1,
            replace(self.votes, rows=cells).support - 1,
        )
        lost = np.bincount(cells, 2 * allies - allies_in_group)[cells]
        return share(np.bincount(rows, allies)[rows] - lost, rest * (rest - 1))


def compare(marks: Marks, slices: np.ndarray, in_order: bool) -> pd.DataFrame:
    """A row for each comparison that has enough scores. `slices` has the slice of each vote.

    Scores must fall both outright and behind the rest of the votes on the same items. So a hard
    batch alerts on the team and not on each member, and hard items that were sent back alert on
    nobody. The team's unit is an item, because an item's votes are not independent.

    Returns:
        `annotator`, `slice`, whether the baseline is the `earlier` slices or all others, the
        `count` of scores, their mean `value`, the `baseline`'s mean, and the one-sided `p`.
    """
    rows, annotators, _ = marks.votes
    scores = pd.DataFrame({"row": rows, "annotator": annotators, "slice": slices})
    scores = scores.assign(score=marks.own).dropna()
    mutual = marks.true is None

    def or_usual(rest: pd.Series) -> pd.Series:
        """A score with nothing beside it is held against the mean of all such scores."""
        return rest.fillna(scores["score"][rest.isna()].mean())

    added_later = slices > pd.Series(slices).groupby(rows).transform("min")
    before = pd.Series(marks.of_rest(slices)).where(added_later)
    team = scores.assign(rest=or_usual(before), annotator=TEAM)
    team = team.groupby(["row", "annotator", "slice"], as_index=False).mean()
    peers = pd.Series(marks.of_rest(annotators)).fillna(_elsewhere_in_slice(scores, mutual))
    # Whoever works alone can be measured by the truth, but not by agreement.
    members = scores.assign(rest=peers if mutual else or_usual(peers)).dropna()

    units = pd.concat([team, members], ignore_index=True)
    outright = _falls(units, in_order)
    behind = _falls(units.assign(score=units["score"] - units["rest"]), in_order)
    return outright.assign(p=np.maximum(outright["p"], behind["p"]))


def holm(p: np.ndarray) -> np.ndarray:
    """P-values that allow for how many there are (Holm, 1979)."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def lower_tail(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The chance that as many scores, drawn from the whole, sum to the part's sum or less.

    Each argument holds the sums of the scores' powers 0 to 3, along its last axis.
    """
    drawn, total = part[..., 0], whole[..., 0]
    mean, square, cube = (whole[..., power] / total for power in (1, 2, 3))
    variance = square - mean**2
    varies = variance > 1e-12
    variance = np.where(varies, variance, 1)
    spread = np.sqrt(drawn * (total - drawn) / (total - 1))
    skew = (cube - 3 * mean * square + 2 * mean**3) / variance**1.5
    skew *= (total - 2 * drawn) / (total - 2) / spread
    z = (part[..., 1] + 0.5 - drawn * mean) / (spread * np.sqrt(variance))  # Half a score's step.
    return np.where(varies, scipy.stats.pearson3.cdf(z, skew), 1.0)


def _elsewhere_in_slice(scores: pd.DataFrame, mutual: bool) -> pd.Series:
    """The mean of the scores in a vote's slice on which its annotator had no influence."""
    scores = scores.assign(count=1)[["score", "count", "row", "annotator", "slice"]]
    sums = ["score", "count"]
    touched = scores.groupby(["row", "slice"])[sums].transform("sum") if mutual else scores[sums]
    own = touched.groupby([scores["annotator"], scores["slice"]]).transform("sum")
    rest = scores.groupby("slice")[sums].transform("sum") - own
    return rest["score"] / rest["count"].where(rest["count"] >= FEWEST)


def _falls(scores: pd.DataFrame, in_order: bool) -> pd.DataFrame:
    powers = pd.DataFrame(np.vander(scores["score"], 4, increasing=True), scores.index)
    cells = powers.groupby([scores["annotator"], scores["slice"]]).sum()
    by_annotator = cells.groupby(level="annotator")
    everything, so_far = by_annotator.transform("sum"), by_annotator.cumsum()
    is_last = so_far[0] == everything[0]
    sides = [(cells, everything, is_last & in_order)]
    if in_order:
        sides.append((cells[~is_last], so_far[~is_last], True))

    found = []
    for part, whole, earlier in sides:
        rest = whole - part
        rows = pd.DataFrame({"earlier": earlier, "count": part[0].astype(int)})
        rows = rows.assign(value=part[1] / part[0], baseline=rest[1] / rest[0])
        enough = (part[0] >= FEWEST) & (rest[0] >= FEWEST)
        p = lower_tail(part[enough].to_numpy(), whole[enough].to_numpy())
        found.append(rows[enough].assign(p=p))
    return pd.concat(found).reset_index()
