"""What is known of a dataset's true classes, and on what basis.

Gold comes first, and then checks. With neither, the annotators' disagreement or a model can only
suggest a figure. Every rate, share, matrix and accuracy in the product is read from here.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import chances, sampling
from noisyag_core.labels.checks import Checks, read_checks
from noisyag_core.labels.voting import dawid_skene_of, main_labels, voters
from noisyag_core.stats.confident_learning import confident_chances
from noisyag_core.stats.counts import NONE, count_pairs
from noisyag_core.stats.evidence import FEWEST_TEXTS
from noisyag_core.stats.inference import Sample, assign
from noisyag_core.stats.votes import FEWEST_SHARED

Basis = Literal["gold", "checks", "disagreement", "model", "none"]
Pooling = Literal["no", "votes", "everything"]
"""What a label set was pooled from. Those sources cannot also grade it."""
GOLD, OTHERS = "gold", "other annotators' consensus"
NAMES = {
    "gold": GOLD,
    "checks": "checks",
    "disagreement": "Dawid-Skene consensus",
    "model": "confident learning",
}
CAVEATS = {
    "checks": (
        "Estimated from the checks, with a model's help. The model narrows the intervals, and "
        "cannot bias them. The checks themselves are taken to be right."
    ),
    "disagreement": (
        "This is what the annotators' disagreement suggests, not a measurement. A mistake that "
        "they share is invisible to it, so the true error rate can be several times as high."
    ),
    "model": (
        "This is what a model's predictions suggest, not a measurement. A mistake that annotators "
        "share is invisible to it, as it learns that mistake, and its own errors count as noise."
    ),
}


@dataclass(frozen=True)
class Truth:
    """Gold, or the estimate that stands in for it, for one label set.

    Attributes:
        labels: The class of each item, where it is known or estimated.
        counts: Those classes by the set's labels.
    """

    name: str
    labels: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, name: str, true: np.ndarray, labels: np.ndarray, classes: int) -> "Truth":
        return cls(name, true, count_pairs(true, labels, classes))


@dataclass(frozen=True, eq=False)
class Knowledge:
    """`sample` gives any figure. If the basis is `none`, `reason` says why there is no sample."""

    basis: Basis
    sample: Sample | None = None
    reason: str = ""

    def truth(self, labels: np.ndarray, blind: np.ndarray | None, classes: int) -> Truth | None:
        """A class for each labelled item, as many of each as the estimate expects."""
        if self.sample is None or self.sample.chances is None:
            return None
        known = self.sample.known
        before = labels if blind is None else np.where(known == NONE, labels, blind)
        rows, true = np.flatnonzero(before != NONE), np.where(labels == NONE, NONE, known)
        true[rows] = assign(self.sample, rows, before[rows], before[rows])
        return Truth.of(NAMES[self.basis], true, labels, classes)


def knowledge(dataset: Dataset, features: str | None = None, pooled: Pooling = "no") -> Knowledge:
    """The best basis that the dataset has now for a label set that was `pooled` in this way."""
    checks = read_checks(dataset)
    draws = (
        sampling.design_of(checks).drawn.any() if not sampling.gold_is_complete(dataset) else False
    )
    reviewed = draws and any(each.chance for each in checks.turns)
    if sampling.gold_suffices(dataset) and not reviewed:
        return of_gold(dataset)
    if len(dataset.classes) < 2:
        return Knowledge("none", reason="With only one class, no label can be wrong.")
    features = chances.review_features(dataset, features)
    return _of_checks(checks, features) if draws else unchecked(dataset, features, pooled)


@lru_cache(maxsize=4)
def of_gold(dataset: Dataset) -> Knowledge:
    return Knowledge("gold", Sample(dataset.gold))


@lru_cache(maxsize=4)
def _of_checks(checks: Checks, features: str) -> Knowledge:
    blind = chances.blind_chances(checks.dataset, checks.known, features)
    return Knowledge("checks", Sample(checks.known, blind, sampling.design_of(checks)))


@lru_cache(maxsize=8)
def unchecked(dataset: Dataset, features: str, pooled: Pooling) -> Knowledge:
    """What the labels suggest by themselves."""
    rows, votes, nothing = sampling.labelled(dataset), voters(dataset), np.full(len(dataset), NONE)
    mostly_pooled = 2 * (votes.per_item > 1).sum() > rows.sum()
    if pooled == "everything":
        return Knowledge("none", reason="A consensus cannot grade itself.")
    if votes.enough_overlap and not (pooled == "votes" and mostly_pooled):
        found = dawid_skene_of(dataset).posterior(np.flatnonzero(rows))
        return Knowledge("disagreement", Sample(nothing, chances.for_every_item(rows, found)))
    shared = int((votes.per_item > 1).sum())
    if votes.enough_overlap:
        reason = "A consensus cannot be graded by its own votes"
    elif shared:
        reason = f"Too few items have two labels ({shared}, where it takes {FEWEST_SHARED})"
    else:
        reason = "No item has two labels"
    if rows.sum() >= FEWEST_TEXTS:
        evidence = chances.evidence_of(dataset, main_labels(dataset), features)
        if evidence.can_estimate:
            found = confident_chances(evidence.labels, evidence.sources["model"])
            rare = np.isin(evidence.labels, evidence.rare)
            found[rare] = np.eye(evidence.classes)[evidence.labels[rare]]
            return Knowledge("model", Sample(nothing, chances.for_every_item(rows, found)))
        if evidence.skill is not None:
            weak = (
                "is near chance" if evidence.near_chance else "errs too often to judge the labels"
            )
            return Knowledge("none", reason=f"{reason}, and a model of these texts {weak}.")
    return Knowledge("none", reason=f"{reason}, and a model needs {FEWEST_TEXTS} labelled texts.")
